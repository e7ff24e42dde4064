#!/bin/sh
# Exit 2 denies the call, and the agent reads stderr.
if git -C "$(dirname "$HOOKD_FILE")" cat-file -e "HEAD:./$(basename "$HOOKD_FILE")" 2>/dev/null; then
    echo "This migration is committed. Write a new one instead of changing it." >&2
    exit 2
fi
