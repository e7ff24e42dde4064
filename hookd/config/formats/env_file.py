"""Reads the `env` file, which holds the values for `${VAR}` in webhooks."""

import re

from hookd.config.formats.parsed import Origin, Parsed

_ASSIGNMENT = re.compile(
    r"""(?:export\s+)?(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(.*?))(?:\s+#.*)?""", re.ASCII
)


def parse(text: str, origin: Origin) -> Parsed:
    parsed = Parsed(origin)
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if found := _ASSIGNMENT.fullmatch(line):
            parsed.variables[found[1]] = found[2] or found[3] or found[4] or ""
        elif line and not line.startswith("#"):
            parsed.report("error", "expected NAME=value", number)  # The line may be a secret.
    return parsed
