#!/bin/sh
# Notes each written file in the log of the spec that is in progress.
set -eu
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib/common.sh"

spec=$(active_spec)
[ -n "$spec" ] || exit 0

path=$(written_path | tr '\000-\037' ' ')
case "$path" in
  "" | *.local.md) ;;
  *) printf '%s | %s\n' "$(date -u +%Y-%m-%dT%H:%M:%SZ)" "$path" >>"$workflow/specs/$spec/delegation.log" ;;
esac
