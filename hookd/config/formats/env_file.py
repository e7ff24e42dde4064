"""Reads the `env` file, which holds the values for `${VAR}` in webhooks."""

import re

from hookd.config.formats.parsed import Origin, Parsed

_ASSIGNMENT = re.compile(r"(?:export\s+)?([A-Za-z0-9_]+)\s*=(.*)")
_QUOTED = re.compile(r"""(?:"((?:\\.|[^"\\])*)"|'([^']*)')\s*(?:#.*)?""")
_QUOTES = ('"', "'", "\u201c", "\u2018")


def parse(text: str, origin: Origin) -> Parsed:
    """No diagnostic quotes a line, which may be a secret."""
    parsed = Parsed(origin)
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        if not (found := _ASSIGNMENT.fullmatch(line)):
            parsed.report("error", "expected NAME=value", number)
            continue
        name, rest = found[1], found[2].strip()
        if quoted := _QUOTED.fullmatch(rest):
            value = quoted[2] or re.sub(r"""\\(["\\])""", r"\1", quoted[1] or "")
        elif rest.startswith(_QUOTES):
            parsed.report("error", "a quoted value needs two straight quotes on one line", number)
            continue
        else:
            value = re.split(r"\s#", found[2])[0].strip()
        if re.search(r"\$[({]", value) and not rest.startswith("'"):
            parsed.report("warning", "no shell reads this, so `$` is not expanded", number)
        parsed.variables[name] = value
    return parsed
