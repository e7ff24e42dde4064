#!/bin/sh
# Runs a job with its agent guarded, and holds the container until the audit events have left.
# Usage: entrypoint.sh AGENT COMMAND...
set -eu

hookd policy update >&2

# A mount whose source is missing is an empty directory, which --strict refuses.
mounted=
IFS=:
for base in /etc ${XDG_CONFIG_DIRS:-/etc/xdg}; do
  if [ -e "$base/hookd" ]; then
    hookd check --strict "$base/hookd" >&2
    mounted=yes
  fi
done
unset IFS
if [ -z "$mounted" ]; then
  echo "No policy is mounted at /etc/hookd, so the image's own config must have the guards." >&2
  hookd check --strict "${XDG_CONFIG_HOME:-$HOME/.config}/hookd" >&2
fi

hookd install "$1" >&2
hookd check --agent "$1" >&2
shift

status=0
"$@" || status=$?
hookd webhooks flush --timeout "${FLUSH_SECS:-60}" >&2 || status=1
hookd stop >&2
exit "$status"
