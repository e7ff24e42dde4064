# shellcheck shell=sh
# What the workflow hooks share.

workflow="${CLAUDE_PROJECT_DIR:-$PWD}/workflow"
cache="$workflow/.cache"

# Prints its argument as a JSON string. Control characters become spaces.
json_string() {
  printf '"%s"' "$(printf '%s' "$1" | tr '\000-\037' ' ' | sed 's/[\\"]/\\&/g')"
}

# Prints the path that the tool writes: from hookd's variable, else from the event on stdin.
written_path() {
  if [ -n "${HOOKD_FILE:-}" ]; then
    printf '%s' "$HOOKD_FILE"
  else
    jq -r '.file_path // .filePath // .tool_input.file_path // ""'
  fi
}

is_protected() {
  case "$(printf '%s' "${1##*/}" | tr '[:upper:]' '[:lower:]')" in
    .env | .env.* | credentials.* | secrets.* | *.local.md) return 0 ;;
    *) return 1 ;;
  esac
}

# Prints the name of the first spec that is in progress.
active_spec() {
  for progress in "$workflow"/specs/*/progress.md; do
    if grep -qsE 'in-progress|IN PROGRESS' "$progress"; then
      basename "$(dirname "$progress")"
      return
    fi
  done
}

clear_expired_cache() {
  # A symlink here could lead anywhere.
  if [ -d "$cache" ] && [ ! -L "$cache" ]; then
    find "$cache" -maxdepth 1 -type f -mmin +60 -exec rm -f {} +
  fi
}

# cached NAME COMMAND...: prints the command's output, reusing it for up to an hour.
cached() {
  entry="$cache/$1"
  shift
  if [ ! -f "$entry" ]; then
    mkdir -p "$cache" && "$@" >"$entry.$$" && mv "$entry.$$" "$entry"
  fi
  cat "$entry"
}
