"""The readers that have a language of their own, in which a script could write or run things."""

import re

from hookd.analysis.paths import marks
from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.reading.usage import Reading, Usage
from hookd.util.regexes import lazy_regex


def _sed_regex(end: str) -> str:
    """Versions of sed differ on whether a delimiter in brackets ends the regex, so none may."""
    brackets = rf"\[\^?+\]?+(?:\[:\w+:\]|[^][\n{end}])*+\]"
    return rf"(?:\\[^\n]|{brackets}|[^\\\n[{end}])*+[{end}]"


_ADDRESS = rf"(?:[0-9]++(?:~[0-9]+)?|\$|/{_sed_regex('/')}I?)"
_SUBSTITUTE = "|".join(
    rf"s[{end}]{_sed_regex(end)}(?:\\[^\n]|[^\\\n{end}])*+[{end}][gpiI0-9]*+" for end in "/|#,:@"
)
# Commands that select, print and replace. Not `w`, `r` or `e`, and none that takes text or a label.
_SED_SCRIPT = lazy_regex(
    rf"(?:[\s;}}]|(?:{_ADDRESS}(?:, *(?:\+[0-9]+|{_ADDRESS}))?)? *+!? *+"
    rf"(?:\{{|(?:[pPdDqQnNhHgGx=]|{_SUBSTITUTE}) *+(?=[;}}\n]|\Z)))*+"
)
# All the ways in which awk reaches a file, a program or the environment, apart from `>` and `|`.
_AWK_REACHES_OUT = lazy_regex(r"system|getline|extension|ARG[VC]|ENVIRON|SYMTAB|PROCINFO|@|\\\r?\n")
_JQ_REACHES_OUT = lazy_regex(r"(?<![\w.])(?:env|import|include|modulemeta)\b|\bENV\b")


def _is_spelled_out(script: str) -> bool:
    return marks.shown(script) == script


def _sed(given: Arguments) -> Reading | None:
    scripts, paths = given.given("-e"), given.operands
    if not scripts:
        scripts, paths = paths[:1], paths[1:]
    is_known = all(_is_spelled_out(script) and _SED_SCRIPT.fullmatch(script) for script in scripts)
    return Reading(paths=paths) if scripts and is_known else None


def _awk(given: Arguments) -> Reading | None:
    script, paths = given.first_operand, given.operands[1:]
    if not _is_spelled_out(script) or _AWK_REACHES_OUT.search(script):
        return None
    # Only a `print` or `printf` before it makes either sign a redirection.
    after_print = script.partition("print")[2].replace(">=", "").replace("||", "")
    if ">" in after_print or "|" in after_print:
        return None
    if not all(re.match(r"(?:[a-z]\w*|O?[FR]S)=", setting) for setting in given.given("-v")):
        return None
    return None if any("=" in path for path in paths) else Reading(paths=paths)


def _jq(given: Arguments) -> Reading | None:
    script = given.first_operand
    return None if _JQ_REACHES_OUT.search(script) else Reading(paths=given.operands[1:])


def printf(args: list[str]) -> Reading | None:
    """`-v` and `%n` set a variable, and zsh evaluates what it is given for `%d`."""
    is_plain = args and re.fullmatch(r"(?!-)(?:[^%\\]|\\[nt]|%%|%-?[0-9]{,3}s)*", args[0])
    return Reading() if is_plain else None


def test(args: list[str]) -> Reading | None:
    """Only the tests of one file: `-v` and the comparisons of numbers can evaluate their words."""
    match args[:-1] if args[-1:] == ["]"] else args:
        case ["!", flag, path] | [flag, path] if re.fullmatch(r"-[defhLrswx]", flag):
            return Reading(paths=[path])
    return None


SED = Usage("-n/--quiet --silent -E -r/--regexp-extended -e/--expression=", _sed)
AWK = Usage("-F= -v=", _awk)
JQ = Usage(
    """-r/--raw-output -j/--join-output -c/--compact-output -s/--slurp -e/--exit-status
    -n/--null-input -R/--raw-input -S/--sort-keys -M/--monochrome-output -C/--color-output --tab""",
    _jq,
    permutes=True,
)
