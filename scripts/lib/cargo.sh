# shellcheck shell=bash
# Finds cargo and builds the workspace.

ROOT=$(cd "$LIB/../.." && pwd)

# cargo runs in the repository, but a relative target folder means the caller's.
case ${CARGO_TARGET_DIR:-/} in
/*) ;;
*) export CARGO_TARGET_DIR=$PWD/$CARGO_TARGET_DIR ;;
esac

require_cargo() {
  command -v cargo >/dev/null && return
  # rustup has only just been run, and this shell has not read its profile again.
  local bin=${CARGO_HOME:-${HOME:-}/.cargo}/bin
  [ -x "$bin/cargo" ] || give_up "cargo is not installed; get Rust from https://rustup.rs, then try again"
  PATH=$bin:$PATH
  SYSTEM_PATH=$bin:$SYSTEM_PATH
}

# The dev profile, so that scripts/factory and the tests share most of one build.
build_targets() {
  (cd "$ROOT" && cargo build --locked --workspace "$@") >&2 </dev/null ||
    give_up "the build failed; cargo's messages are above"
}

build() {
  build_targets --bins
}

factoryctl_path() {
  local target=${CARGO_TARGET_DIR:-}
  if [ -z "$target" ]; then
    # cargo's own configuration can move the folder too.
    target=$(cd "$ROOT" && cargo metadata --no-deps --format-version 1 |
      sed -n 's/.*"target_directory":"\([^"]*\)".*/\1/p')
  fi
  printf '%s\n' "${target:-$ROOT/target}/debug/factoryctl"
}
