"""Quotes a command from a script, whose text neither the model nor the log has seen.

The message also names the file and line, so masking too much costs little.
"""

import re
from collections.abc import Iterable

from hookd.secrets.context import looks_like_password
from hookd.secrets.masking import CUT_MARGIN, MASK, mask
from hookd.secrets.names import may_name_a_secret
from hookd.util.regexes import lazy_regex

MIN_VALUE_CHARS = 4  # `USE_AUTH=1` must not hide every 1.

# In a shell script, a makefile, a justfile or a program.
_ASSIGNMENT = lazy_regex(
    r"""(?<![\w-])(\w{1,80}+)[ \t]*[:?]{,2}=[ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"';]+))"""
)
_OPTION = lazy_regex(r"(?<= )(--?\w[\w-]*+)(?:=| (?!-))(\S+)")
_WORD_AND_DIGITS = lazy_regex(r"[A-Za-z]{4,}\d+\W?")


def quoted_command(command: str, scripts: Iterable[str], limit: int) -> str:
    """Return `command` without the secrets that `scripts` assign, or that its options take."""
    command = command[: limit + CUT_MARGIN]
    names = {
        value: name
        for script in scripts
        for name, *values in _ASSIGNMENT.findall(script)
        if (value := "".join(values)) in command and may_name_a_secret(name)
    }
    for value in sorted(names, key=len, reverse=True):
        if len(value) >= MIN_VALUE_CHARS and not value.startswith("$"):
            command = re.sub(rf"(?<![\w$]){re.escape(value)}(?!\w)", f"${names[value]}", command)
    return _OPTION.sub(_masked_option, mask(command))[:limit]


def _masked_option(found: re.Match[str]) -> str:
    option, value = found.groups()
    is_password = (
        may_name_a_secret(option.lstrip("-"))
        or (option in ("-p", "-P") and _WORD_AND_DIGITS.fullmatch(value))
        or (looks_like_password(value) and "/" not in value)
    )
    return found[0].removesuffix(value) + MASK if is_password and value[0] != "$" else found[0]
