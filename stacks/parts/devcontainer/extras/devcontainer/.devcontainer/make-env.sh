#!/bin/sh
# Makes each missing .env from its env.template here, with N random hex digits for a value that ends in <random:N>.
set -eu

cd "$(dirname "$0")"
umask 077

fill() {
  while IFS= read -r line; do
    case $line in
    [A-Z]*=*'<random:'*'>')
      length=${line##*<random:}
      digits=$(od -An -v -N 512 -tx1 /dev/urandom | tr -d ' \n' | cut -c "1-${length%>}")
      line=${line%<random:*}$digits
      ;;
    esac
    printf '%s\n' "$line"
  done
}

find . -name env.template | while IFS= read -r template; do
  file=../${template%env.template}.env
  if [ ! -e "$file" ] && [ ! -L "$file" ]; then
    settings=$(fill <"$template")
    printf '%s\n' "$settings" >"$file"
  fi
done
