"""Grants a few exact commands, and has no opinion on the rest."""

import json
import sys

READ_ONLY = {"git status", "git diff", "git log", "ls", "pwd"}

if json.load(sys.stdin)["tool_input"].get("command") in READ_ONLY:
    answer = {"permissionDecision": "allow", "permissionDecisionReason": "This only reads."}
    print(json.dumps({"hookSpecificOutput": answer}))
