"""An MCP server on stdio. Its one tool, `show`, answers with the result that a JSON file holds."""

import json
import sys
from pathlib import Path

SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}}
TOOL = {"name": "show", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}
ANSWERS = {
    "initialize": lambda params: {
        "protocolVersion": params["protocolVersion"],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "notes", "version": "1"},
    },
    "tools/list": lambda _: {"tools": [TOOL]},
    "tools/call": lambda params: json.loads(
        Path(sys.argv[1], params["arguments"]["name"]).read_text()
    ),
}

if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = ANSWERS.get(request["method"], lambda _: {})(request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
