"""Claude Code's `/hookd:…` commands."""

import os
import shlex
from pathlib import Path

from hookd.setup.change import Change, read_text
from hookd.setup.programs import program_path

_MARK = "<!-- Written by `hookd install`. Delete this line to keep your own changes. -->\n"


def changes(agent: str, settings: str, *, install: bool) -> list[Change]:
    if agent != "claude":
        return []
    found = []
    for template in sorted((Path(__file__).parent / "commands").glob("*.md")):
        path = os.path.join(os.path.dirname(settings), "commands", "hookd", template.name)
        if _MARK not in (read_text(path) or _MARK):
            continue
        text = None
        if install:
            hookd = shlex.quote(program_path("hookd"))
            text = template.read_text(encoding="utf-8").replace("{hookd}", hookd) + "\n" + _MARK
        found.append(Change.to(path, text))
    return found
