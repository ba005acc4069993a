# shellcheck shell=bash
# Finds the Docker engine the user means, and starts it if it is this machine's own.

DEFAULT_ENGINE=unix:///var/run/docker.sock

# There, .env is the app's own.
inside_an_app() {
  local folder
  folder=$(pwd -P)
  until [ -e "$folder/.factory/app.json" ]; do
    [ -n "$folder" ] || return 1
    folder=${folder%/*}
  done
}

# factoryctl reads .env but not Docker contexts, and the docker client does the reverse.
# Exporting the choice makes both talk to one engine.
choose_engine() {
  local host=${DOCKER_HOST:-}
  if [ -z "$host" ] && [ -f .env ] && ! inside_an_app; then
    host=$(sed -nE "s/^ *(export +)?DOCKER_HOST *= *[\"']?([^\"'[:space:]#]*).*/\2/p" .env | head -n 1)
  fi
  if [ -z "$host" ] && have docker; then
    host=$(docker context inspect --format '{{.Endpoints.docker.Host}}' 2>/dev/null) || host=
    [ "$host" != "$DEFAULT_ENGINE" ] || host=
  fi
  [ -z "$host" ] || export DOCKER_HOST=$host
}

engine_is_ours() {
  case ${DOCKER_HOST:-$DEFAULT_ENGINE} in
  "$DEFAULT_ENGINE" | unix:///run/docker.sock) ! is_macos ;;
  *) false ;;
  esac
}

# Prints up, forbidden or down.
engine_state() {
  local reply
  if reply=$(docker version --format '{{.Server.Version}}' 2>&1); then
    echo up
  elif [[ $reply == *"permission denied"* ]]; then
    echo forbidden
  else
    echo down
  fi
}

plan_engine_start() {
  if has_systemd; then
    plan_as_root "systemctl start docker"
  else
    plan_as_root "$(lib_program start-engine)"
  fi
}

require_engine() {
  local host=${DOCKER_HOST:-$DEFAULT_ENGINE}
  have docker || give_up "the docker client is not installed; set-up needs it to reach the engine at $host"
  case $(engine_state) in
  up) ;;
  forbidden)
    give_up "$(id -un) may not use the Docker engine at $host. Join the docker group (its members are as powerful as root), then try again:" \
      "sudo usermod -aG docker $(id -un)" \
      "newgrp docker    # or log out and in again"
    ;;
  *)
    if is_macos; then
      give_up "no Docker engine answers at $host; open Docker Desktop or run 'colima start'"
    elif engine_is_ours; then
      give_up "no Docker engine answers at $host; 'docker version' shows why"
    fi
    give_up "no Docker engine answers at $host; start it, or unset DOCKER_HOST and use the default Docker context"
    ;;
  esac
}
