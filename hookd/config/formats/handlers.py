"""What the readers of agents' hook files share."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from hookd.config.formats.syntax import LineOf, Lines, as_list
from hookd.model.specs import Hook

_HANDLER_KEYS = ("command", "bash", "url", "prompt", "type")  # Each handler has one of these.


def handlers_of(groups: object) -> Iterator[tuple[object, object]]:
    """Yield each handler of an event with its matcher. It may stand alone or in a group."""
    for group in as_list(groups):
        fields = group if isinstance(group, dict) else {}
        for handler in as_list(fields.get("hooks", [group])):
            yield fields.get("matcher"), handler


class HandlerLines:
    """Finds the lines of handlers, which must be asked for in the order of the text."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._position = 0

    def of_next(self, table: object) -> LineOf:
        key = next((key for key in _HANDLER_KEYS if isinstance(table, dict) and key in table), None)
        if found := key and re.compile(rf'"{key}"\s*:').search(self._lines.text, self._position):
            self._position = found.end()
            return self._lines.within(found.start())
        return self._lines.within(self._position)


def digest(*words: str) -> str:
    return hashlib.sha256("\0".join(words).encode(errors="replace")).hexdigest()[:8]


def told_apart(hooks: list[Hook]) -> list[Hook]:
    """Give a name each to hooks that differ only in when they run."""
    counts = Counter(hook.name for hook in hooks)
    named = []
    for hook in hooks:
        if hook.via and counts[hook.name] > 1:
            filters = [one.text if one else "" for one in (hook.matcher, hook.via.only_if)]
            if entry := hook.via.entry:
                filters += [
                    entry.event,
                    entry.matcher.text if entry.matcher else "",
                    str(entry.env),
                ]
            via = replace(hook.via, shared_name=hook.name)
            hook = replace(hook, name=f"{hook.name}-{digest(*filters)[:6]}", via=via)
        named.append(hook)
    return named
