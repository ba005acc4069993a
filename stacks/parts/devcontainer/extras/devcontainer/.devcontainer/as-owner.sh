#!/bin/sh
# Gives the user dev the ids of the workspace's owner, so that what it writes is theirs, and runs a command as dev.
set -eu

uid=$(stat -c %u /workspace)
gid=$(stat -c %g /workspace)
[ "$(id -u):$(id -u dev)" != "$uid:$uid" ] || exec "$@"
[ "$(id -u)" = 0 ] || exec sudo --preserve-env PATH="$PATH" HOME="$HOME" sh "$0" "$@"

# Not usermod, which refuses while dev has a process.
sed -i "s/^dev:x:[0-9]*:[0-9]*:/dev:x:$uid:$gid:/" /etc/passwd
chown -R "$uid:$gid" /home/dev
exec setpriv --reuid "$uid" --regid "$gid" --clear-groups env HOME=/home/dev USER=dev LOGNAME=dev "$@"
