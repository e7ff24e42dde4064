"""Tells the calls that touch a secret file, whose text stays out of the log and the outbox."""

import functools
from collections.abc import Callable, Iterator

import re2

from hookd.model.call import Call
from hookd.rules.commands import line_of
from hookd.rules.shell.marks import shown
from hookd.util.masking import MASK, names_secret_file
from hookd.util.secrets import SECRET_FILE_HINT, is_secret_file


def concerns_secret_file(call: Call) -> bool:
    """Whether the call's output or error may quote a secret file."""
    fields = ("reads", "changes", "path")
    return names_secret_file(call.args) or any(_secret_files(call, fields))


def without_secret_text(call: Call) -> Call:
    """Return `call`, with a mask in place of a command or patch that writes to a secret file."""
    path = next(_secret_files(call, ("writes",)), None)
    if path is None:
        return call
    mask = f"{MASK} (text for {path[-200:]})"
    if call.tool == "Bash":
        return call.with_input(call.args | {"command": mask})
    return call.with_input(dict.fromkeys(call.args or ["command"], mask))


@functools.cache
def _hint() -> Callable[[bytes], object]:
    search: Callable[[bytes], object] = re2.compile(SECRET_FILE_HINT.encode()).search
    return search


def _secret_files(call: Call, fields: tuple[str, ...]) -> Iterator[str]:
    """Yield the secret files among these fields of a shell line, or in a call's parts."""
    if call.is_split:
        for part in call.parts():
            yield from filter(is_secret_file, [part.file or "", *_secret_files(part, fields)])
    # Most lines name no such file, and are not parsed for this.
    elif call.tool == "Bash" and _hint()(str(call.args.get("command")).encode(errors="replace")):
        commands = line_of(call).quick
        if commands is None:  # Too long to read on the event loop.
            yield "what may be a secret file"
        paths = (path for one in commands or () for field in fields for path in one.texts(field))
        yield from filter(is_secret_file, map(shown, paths))
