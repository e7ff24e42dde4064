#!/bin/sh
# Tells the agent where the project's workflow stands.
set -eu
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/lib/common.sh"

standards="$workflow/standards"
index="$standards/index.yml"

count_standards() {
  find "$standards" -type f -name '*.md' -exec printf '.%.0s' {} + | wc -c | tr -d ' '
}

clear_expired_cache

mission="missing"
[ -f "$workflow/product/mission.md" ] && mission="present"

count=0
state="missing"
if [ -f "$index" ]; then
  state="current"
  [ -n "$(find "$standards" -name '*.md' -newer "$index")" ] && state="stale"
fi
if [ -d "$standards" ]; then
  # A standard that was added or removed since outdates the count at once.
  entry="$cache/standards-count"
  [ -f "$entry" ] && [ -n "$(find "$standards" -type d -newer "$entry")" ] && rm -f "$entry"
  count=$(cached standards-count count_standards)
fi

spec=$(active_spec)
context="Mission: $mission. Standards index: $state. Standards: $count. Active spec: ${spec:-none}."
printf '{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":%s}}\n' \
  "$(json_string "$context")"
