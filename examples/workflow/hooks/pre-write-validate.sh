#!/bin/sh
# Refuses writes to files that hold secrets or personal settings.
set -eu
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib/common.sh"

path=$(written_path)
if is_protected "$path"; then
  reason="${path##*/} is protected: it holds secrets or personal settings. Ask the person to edit it."
  printf '{"permissionDecision":"deny","reason":%s}\n' "$(json_string "$reason")"
fi
