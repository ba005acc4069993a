# shellcheck shell=bash
# Programs that Debian lacks, from conda-forge.

# Puts packages $2… on the PATH, installing them on first use in a cache folder named $1.
use_conda() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/factory/$1
  shift
  [ -e "$prefix/.complete" ] || exclusively install_conda "$prefix" "$@"
  PATH=$prefix/bin:$PATH
}

install_conda() {
  local quoted
  [ ! -e "$1/.complete" ] || return 0
  have micromamba || give_up "install these, or micromamba to fetch them, then try again: ${*:2}"
  quoted=$(printf %q "$1")
  plan "micromamba create --yes --quiet --prefix $quoted --override-channels --channel conda-forge ${*:2}"
  plan "touch $quoted/.complete"
  apply_plan "installing what is missing"
}

# Sets the array COMPOSE to the command that runs Docker Compose.
# shellcheck disable=SC2034
use_compose() {
  if docker compose version >/dev/null 2>&1; then
    COMPOSE=(docker compose)
  else
    have docker-compose || use_conda compose docker-compose
    COMPOSE=(docker-compose)
  fi
}
