"""The flags that describe an event, shared by `fire` and `test`."""

import os
import sys
from typing import Annotated, Any

import msgspec
import typer

from hookd.util.text import shorten, suggestion
from hookd_protocol import Event, HookdError, framing

Tool = Annotated[str | None, typer.Option("--tool", metavar="NAME", help="The tool, such as Bash.")]
Input = Annotated[
    str | None,
    typer.Option("--input", metavar="JSON", help="The tool's input; @FILE or - reads it."),
]
Output = Annotated[str | None, typer.Option("--output", metavar="TEXT", help="The tool's output.")]
Prompt = Annotated[str | None, typer.Option("--prompt", metavar="TEXT", help="The prompt.")]
Cwd = Annotated[
    str | None, typer.Option("--cwd", metavar="DIR", help="Where the agent works. Default: here.")
]
Fields = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="FIELD=VALUE", help="Any other field, such as response=Done."),
]

_JSON_FIELDS = {
    **dict.fromkeys(("edited_files", "attached_files"), '["a.py"]'),
    **dict.fromkeys(("tool_input", "env", "metadata", "extra"), '{"name":"value"}'),
}
_decoder = msgspec.json.Decoder()


def read_json(text: str, flag: str = "--input", example: str = '{"command":"ls"}') -> Any:
    if text == "-":
        data = sys.stdin.buffer.read()
    elif text.startswith("@"):
        with open(text[1:], "rb") as file:
            data = file.read()
    else:
        data = os.fsencode(text)
    try:
        return framing.decode(data.removeprefix(b"\xef\xbb\xbf"), _decoder)
    except ValueError as error:
        raise HookdError(f"{flag} is not JSON ({error}); it looks like '{example}'") from None


def make_event(name: str, cwd: str | None, assignments: list[str] | None, **fields: Any) -> Event:
    given = {key: value for key, value in fields.items() if value is not None}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals or key not in Event.__struct_fields__:
            hint = suggestion(key, Event.__struct_fields__)
            raise HookdError(f'--set needs FIELD=VALUE, and "{shorten(key)}" is no field{hint}')
        example = _JSON_FIELDS.get(key)
        given[key] = read_json(value, f"--set {key}", example) if example else value
    for key in ("cwd", "project_dir", "transcript_path"):
        if key in given:
            given[key] = os.path.abspath(given[key])
    base = {"event": name, "cwd": os.path.abspath(cwd or "."), "env": dict(os.environ)}
    try:
        return msgspec.convert(base | given, Event, strict=False)
    except msgspec.ValidationError as error:
        raise HookdError(f"bad field: {error}") from None
