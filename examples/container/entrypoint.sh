#!/bin/sh
# Runs a job with its agent guarded, and holds the container until the audit events have left.
# Usage: entrypoint.sh AGENT COMMAND...
set -eu

hookd policy update >&2
hookd check >&2
hookd install "$1" >&2
shift

status=0
"$@" || status=$?
hookd webhooks flush --timeout "${FLUSH_SECS:-60}" >&2 || status=1
hookd stop >&2
exit "$status"
