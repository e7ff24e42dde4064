"""How Cursor loads a `hooks.json`. For any one fault it drops the whole file, and says nothing."""

import json
import os
import re
from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec

from hookd.agents.adapter import Finding, Json, Site
from hookd.agents.installers import BOM

EVENTS = """
    afterAgentResponse afterAgentThought afterFileEdit afterMCPExecution afterShellExecution
    afterTabFileEdit beforeMCPExecution beforeReadFile beforeShellExecution beforeSubmitPrompt
    beforeTabFileRead postToolUse postToolUseFailure preCompact preToolUse sessionEnd sessionStart
    stop subagentStart subagentStop workspaceOpen
"""


class _Script(msgspec.Struct, rename={"fail_closed": "failClosed"}):
    type: Literal["command", "prompt"] = "command"
    command: str | None = None
    prompt: str = ""
    matcher: str = ""
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 60
    loop_limit: Annotated[int, msgspec.Meta(gt=0)] | None = None
    fail_closed: bool = False


class _File(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)]
    hooks: Json


def load(text: str) -> Json:
    """Return what Cursor makes of a text that parses. A `ValueError` has the cause and the fix."""
    if text.startswith(BOM):
        raise ValueError("it has a byte-order mark; save it as UTF-8 without one")
    # It takes out what looks like a comment wherever that stands, in strings too.
    bare = re.sub(r"(?s)/\*.*?\*/", "", re.sub(r"//[^\r\n]*", "", text))
    try:
        settings: Json = json.loads(bare)
    except ValueError:
        raise ValueError(_false_comment(text)) from None
    try:
        for event, scripts in msgspec.convert(settings, _File).hooks.items():
            _check_event(event, scripts)
    except msgspec.ValidationError as error:
        raise ValueError(f"{error}; mend that") from None
    return settings


def _false_comment(text: str) -> str:
    """Say where Cursor sees the start of a comment that is none."""
    for token in re.finditer(r'(?s)"(?:\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/', text):
        if token[0].startswith('"'):
            mark, fix = re.search(r"/[/*]", token[0]), r"write each `/` there as `\u002f`"
        else:
            mark, fix = re.match(r"(?s)/\*.*?//", token[0]), "take that out"
        if mark:
            line = text.count("\n", 0, token.start() + mark.end()) + 1
            return f"it takes the `{mark[0][-2:]}` on line {line} for a new comment; {fix}"
    return "it cannot take the comments out; remove them"


def _check_event(event: str, scripts: object) -> None:
    if event not in EVENTS.split():
        raise ValueError(f"it knows no event `{event}`; take that out, or mend its name")
    try:
        checked = msgspec.convert(scripts, list[_Script])
    except msgspec.ValidationError as error:
        raise ValueError(f"in `{event}`, {error}; mend that") from None
    for script in checked:
        is_whole = script.prompt.strip() if script.type == "prompt" else script.command is not None
        if not is_whole:
            raise ValueError(f"a hook of `{event}` has no `{script.type}`; give it one")
        if script.matcher != "*" and not _may_be_regex(script.matcher):
            raise ValueError(f"the matcher `{script.matcher}` is no regex; mend it")


def _may_be_regex(pattern: str) -> bool:
    """Escapes, classes and named groups differ in JavaScript, so only the rest is checked."""
    plain = re.sub(r"\\.|\[(?:\\.|[^\]\\])*\]", "x", pattern)
    try:
        re.compile(re.sub(r"\(\?<(?:\w+>|[=!])", "(", plain))
    except re.error:
        return False
    return True


def check_links(site: Site) -> Iterator[Finding]:
    """It loads no file of a project through a symlink."""
    if site.project and site.is_connected:
        for path in filter(os.path.islink, (site.folder, site.path("hooks.json"))):
            problem = f"Cursor skips the hooks of this project, since {path} is a symlink"
            yield Finding("cursor", "warning", problem, "put a copy in its place")
