"""Codex tells a hook only a command's text. Its directory and shell are in the transcript."""

import os

import msgspec

from hookd.model.call import Call
from hookd.model.tools import Args
from hookd.util.files import open_regular

MAX_TAIL_BYTES = 256 << 10
# These say nothing about what the command does. Every request to leave the sandbox has the last.
_INCIDENTAL = frozenset(
    {"yield_time_ms", "max_output_tokens", "justification", "prefix_rule", "sandbox_permissions"}
)


class _Item(msgspec.Struct):
    type: str = ""
    call_id: str = ""
    arguments: str = "{}"


class _Line(msgspec.Struct):
    payload: _Item


def whole_inputs(call: Call) -> list[Args]:
    """Return the input of each call with this command that has no output yet."""
    if call.tool != "Bash" or not call.event.transcript_path:
        return [call.args]
    with open_regular(call.event.transcript_path) as file:
        file.seek(max(os.fstat(file.fileno()).st_size - MAX_TAIL_BYTES, 0))
        lines = file.read(MAX_TAIL_BYTES).splitlines()
    open_calls: dict[str, Args] = {}
    for line in lines:
        try:
            item = msgspec.json.decode(line, type=_Line).payload
            arguments = msgspec.json.decode(item.arguments, type=Args)
        except msgspec.DecodeError:  # Another kind of line, or the cut first one.
            continue
        if item.type == "function_call":
            open_calls[item.call_id] = {
                "command" if key == "cmd" else key: value
                for key, value in arguments.items()
                if key not in _INCIDENTAL
            }
        elif item.type == "function_call_output":
            open_calls.pop(item.call_id, None)
    return [args for args in open_calls.values() if args.get("command") == call.command_line]
