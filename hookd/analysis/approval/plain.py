"""Accepts only the shell syntax that bash, zsh and dash all read alike, and that runs nothing.

The parser takes far more, and drops details that no guard needs, such as the variable that
`{name}>file` sets. So a line must first be made of these tokens alone.
"""

import re

from hookd.analysis.approval.project import NotApproved
from hookd.analysis.syntax import scanner
from hookd.analysis.syntax.limits import MAX_STEPS, Meter, OutOfSteps, Unreadable
from hookd.analysis.syntax.nodes import Script
from hookd.util.regexes import lazy_regex

MAX_LINE_CHARS = 8000

# After a bare name, zsh reads `:h` as a modifier and `[` as a subscript.
_VARIABLE = r"\$\{[a-z]+\}|\$(?:[a-z]++|\?)(?![\w\[]|:[\w&])"
# In a terminal, `!` before most characters brings back an earlier command.
_BANG = r"!(?=[ =])"
_QUOTED = rf"""'[^']*+'|"(?:[^"\\$`!]|\\[^\n]|{_BANG}|{_VARIABLE}|\$(?=["|)/ \\]))*+\""""
# zsh has globs with `^`, and expands `=name`.
_UNQUOTED = r"[\w@%+=:,./*?~-]|(?<=HEAD)\^+|(?<=[0-9a-f]{7})\^+|\{(?:[\w/,-]|\.(?!\.))+\}|\\[^\n]"
_WORD = rf"(?!=[^= ])(?:{_UNQUOTED}|{_QUOTED}|{_VARIABLE})++|[\[\]!]"
_TOKEN = lazy_regex(
    r"(?P<blank>(?:[ \t]|(?<=[ \t])\\\n)+|(?<![^\s;])#[^\n]*)"
    r"|(?P<operator>&&|\|\||\|(?!&)|;(?![;&|])|\n)"
    # To dash, `&>` ends the command, and a word after its target starts another.
    r"|(?P<redirection>(?:[12]?>>? *|&> *(?=/dev/null *(?:[;&|)\n]|\Z)))/dev/null(?=[\s;&|)]|\Z)"
    r"|[12]?>&[12](?=[\s;&|)]|\Z)|<(?![<>&(]))"
    rf"|(?P<open>\((?!\s*[()]))|(?P<close>\))|(?P<word>(?:{_WORD})(?=[ \t\n;&|)]|\Z))"
)
_BEFORE_COMMAND = frozenset({"if", "then", "elif", "else", "do", "!"})
# The parser takes these for a `for` loop, or passes over them.
_OTHER_KEYWORDS = frozenset({"select", "foreach", "repeat", "coproc", "time", "always"})


def parse_plain(line: str) -> Script:
    if len(line) > MAX_LINE_CHARS:
        raise NotApproved(f"the line has over {MAX_LINE_CHARS} characters")
    # A terminal acts on control characters, and the analysis has a use for noncharacters.
    if re.search(r"[\0-\x08\x0b-\x1f\x7f\ud800-\udfff\ufdd0-\ufdef]", line):
        raise NotApproved("the line has a control character")
    at, starts_command = 0, True
    while at < len(line):
        token = _TOKEN.match(line, at)
        if token is None or not _may_stand(token, starts_command):
            raise NotApproved(f"the shell may do more than pass on `{line[at : at + 20]}`")
        if token.lastgroup != "blank":
            is_keyword = starts_command and token[0] in _BEFORE_COMMAND
            starts_command = is_keyword or token.lastgroup in ("operator", "open")
        at = token.end()
    try:
        return scanner.parse(line, Meter(MAX_STEPS))
    except (Unreadable, OutOfSteps, RecursionError):
        raise NotApproved("the line cannot be parsed") from None


def _may_stand(token: re.Match[str], starts_command: bool) -> bool:
    if starts_command:
        return token[0] not in _OTHER_KEYWORDS
    return token.lastgroup != "open"
