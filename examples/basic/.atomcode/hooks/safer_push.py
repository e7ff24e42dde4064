"""Rewrites `git push --force` to `git push --force-with-lease`."""

import json
import re
import sys

context = json.load(sys.stdin)
arguments = json.loads(context["tool_args"])
command = arguments.get("command", "") if context["tool_name"] == "bash" else ""
safer = re.sub(r"(\bgit push\b[^;&|\n]* --force)(?!\S)", r"\1-with-lease", command)

if safer == command:
    print("ok")
else:
    # A rewrite replaces the whole input, so the other arguments go back too.
    print("modify:", json.dumps(arguments | {"command": safer}))
