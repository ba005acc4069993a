# shellcheck shell=bash
# Installs missing programs with apt, or says how to get them on other systems.

# Plans the installation of whichever of these programs are missing.
plan_programs() {
  local program missing=()
  for program in "$@"; do
    have_program "$program" || missing+=("$program")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  has_apt || explain_installation "${missing[@]}"

  local packages=()
  for program in "${missing[@]}"; do
    case $program in
    cc) packages+=(build-essential) ;;
    dockerd) packages+=(docker.io) ;;
    ip) packages+=(iproute2) ;;
    # Debian 13 split the client from docker.io. A pattern is no error where it matches nothing.
    docker) packages+=("'?exact-name(docker-cli)'") ;;
    *) packages+=("$program") ;;
    esac
  done
  plan_packages "${packages[@]}"

  # The package starts a system Redis, and Factory only ever uses private ones.
  if has_systemd && ! have redis-server && [[ " $* " == *" redis-server "* ]]; then
    plan_as_root "systemctl disable --now redis-server"
  fi
}

plan_packages() {
  # One unreachable third-party source fails the update, yet rarely the installation.
  plan_as_root "apt-get update -qq || true"
  plan_as_root "env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=300 $*"
}

have_program() {
  # macOS ships cc and git as stubs that only offer to install the real ones.
  if is_macos && [ "$1" = cc ]; then
    xcode-select --print-path >/dev/null 2>&1
  else
    have "$1"
  fi
}

explain_installation() {
  is_macos || give_up "install these with your package manager, then try again: $*"
  local program steps=()
  for program in "$@"; do
    case $program in
    cc) steps+=("xcode-select --install") ;;
    docker) steps+=("brew install colima docker && colima start    # or Docker Desktop") ;;
    redis-server) steps+=("brew install redis") ;;
    *) steps+=("brew install $program") ;;
    esac
  done
  give_up "install what is missing, then try again:" "${steps[@]}"
}
