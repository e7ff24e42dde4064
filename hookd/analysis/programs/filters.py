"""The programs that print their input, and the ways in which they leave its values out."""

import re
from collections.abc import Callable
from typing import TypeAlias

import re2

from hookd.analysis.paths.marks import OPEN, shown
from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.patterns import names
from hookd.secrets.names import is_secret_name
from hookd.util.regexes import lazy_regex

# The lines that hold a secret, or None if they are not known. With none left, nothing is shown.
Lines: TypeAlias = tuple[str, ...] | None

MAX_PREVIEW_CHARS = 20  # So little of a line tells which key it is, and opens nothing.
_MAX_SCRIPT_CHARS = 500

_PRINT_IT = names(
    """cat gcat bat batcat tac nl less more most view pr fold fmt rev sort uniq shuf tr tee pv paste
    join comm column expand unexpand iconv dos2unix strings xxd od hexdump hd base64 base32 basenc
    zcat gzip gunzip dd envsubst xargs read perl ruby json.tool json_pp fx xmllint pygmentize glow
    sdiff colordiff delta tar zip age"""
)
_RE2_QUIET = re2.Options()
_RE2_QUIET.log_errors = False
_BASIC = lazy_regex(r"\\[|(){}+?<>]|[|(){}+?]")
# `^[A-Z_]*`, `^[^=]*`, `KEY=` and the like: a match that ends before the value.
_UP_TO_VALUE = lazy_regex(r".*=\)?|\^(?:[^.=\[\\]|\[\^#?=#?\]|\[[^^\]=]*\]+|\\[w+(){}|?])*|\w+")
_SUBSTITUTION = lazy_regex(r"s([^\w\s\\])((?:\\.|(?!\1)[^\\])*)\1((?:\\.|(?!\1)[^\\])*)\1(\w*)")
_DROPS_THE_REST = lazy_regex(r"""(?:\.|\[[^]]+\]+|\\[Sw])(?:\*|\\?\+|\\?\{\d+,\\?\})[$@"']?$""")
_MEASURED = lazy_regex(r"(?:length|substr) ?\([^()]*\)|\$\w+ ?(?:[=!]=|!?~|\?)|if ?\(\$\w+\)")
_PRINTS_A_VALUE = lazy_regex(r"\$(?!1\b)|print *(?:[;}]|$)")
_ABOUT_THE_DATA = lazy_regex(r"(?:^|[|(]) *(?:keys\w*|length|type|paths|has\(.*\)|empty)\b|[=!]= ")
_PLAIN_KEY = lazy_regex(
    r"(?i)\.\w*(?:name|email|id|type|at|date|expir\w*|version|serial|scopes?|region|mode|context)\b"
)


def _plain_or_none(text: str) -> str | None:
    return None if OPEN in text or len(text) > _MAX_SCRIPT_CHARS else shown(text)


def _script(given: Arguments) -> str:
    return _plain_or_none("\n".join(given.given("-e") or given.operands[:1])) or ""


def _grep(program: str, given: Arguments, lines: Lines) -> Lines:
    if given.has("-q", "-c", "-l", "--quiet", "--silent", "--count", "--files-with-matches"):
        return ()
    if program != "rg" and given.has("-L", "--files-without-match"):
        return ()
    pattern = _script(given)
    if given.has("-o", "--only-matching") and _UP_TO_VALUE.fullmatch(pattern):
        return ()
    if not (lines and pattern) or given.has("-A", "-B", "-C", "-f", "-z"):
        return lines
    choices = pattern.split("\n")
    if program == "fgrep" or given.has("-F", "--fixed-strings"):
        choices = list(map(re.escape, choices))
    elif program.endswith("grep") and program != "egrep" and not given.has("-E", "-P"):
        choices = [_BASIC.sub(_as_extended, one) for one in choices]
    regex = "|".join(choices)
    regex = rf"\b(?:{regex})\b" if given.has("-w") else regex
    try:
        ignores_case = given.has("-i", "--ignore-case", "-S")
        search = re2.compile(f"(?i){regex}" if ignores_case else regex, _RE2_QUIET).search
        is_inverted = given.has("-v", "--invert-match")
        return tuple([line for line in lines if bool(search(line)) != is_inverted])
    except (re2.error, UnicodeError):
        return lines


def _as_extended(found: re.Match[str]) -> str:
    text = found[0]
    return r"\b" if text[-1] in "<>" else text[1:] or "\\" + text


def _is_preview(size: str) -> bool:
    found = re.fullmatch(r"(?:1?-)?(\d{1,3})", size)
    return found is not None and int(found[1]) <= MAX_PREVIEW_CHARS


def _head(_: str, given: Arguments, lines: Lines) -> Lines:
    return () if any(size.isdigit() and _is_preview(size) for size in given.given("-c")) else lines


def _cut(_: str, given: Arguments, lines: Lines) -> Lines:
    only_names = given.given("-f") == ["1"] and given.given("-d") in (["="], [":"])
    return () if only_names or any(map(_is_preview, given.given("-c", "-b"))) else lines


def _sed(_: str, given: Arguments, lines: Lines) -> Lines:
    if given.has("-i"):
        return ()
    named: list[str] = []
    for _, pattern, replacement, flags in _SUBSTITUTION.findall(_script(given)):
        hides = _DROPS_THE_REST.search(pattern) and re.search(r"[=:]|\{\d|^\^?\.", pattern)
        if "&" not in replacement and (hides or (pattern == "." and "g" in flags)):
            if not (words := re.findall(r"[A-Za-z_]{3,}(?!:[]/\\])", pattern)):
                return ()
            named += map(str.lower, words)
    # It hides the values of only some names.
    if lines is None:
        return () if sum(map(is_secret_name, named)) > 1 else None
    return tuple([line for line in lines if not any(word in line.lower() for word in named)])


def _awk(_: str, given: Arguments, lines: Lines) -> Lines:
    script = _MEASURED.sub("", _script(given))
    splits = "$1" not in script or not {"=", ":"}.isdisjoint("".join(given.given("-F")))
    return () if "print" in script and splits and not _PRINTS_A_VALUE.search(script) else lines


def _jq(_: str, given: Arguments, lines: Lines) -> Lines:
    script = _script(given)
    results = re.split(",", script.rpartition("|")[2])
    is_plain = all(_PLAIN_KEY.search("." + one.rpartition(".")[2]) for one in results)
    return () if is_plain or _ABOUT_THE_DATA.search(script) else lines


def _diff(_: str, given: Arguments, lines: Lines) -> Lines:
    return () if given.has("-q", "--brief") else lines


def _gpg(_: str, given: Arguments, lines: Lines) -> Lines:
    return () if given.has("--import", "--verify", "--dearmor", "--show-keys") else lines


def _openssl(_: str, given: Arguments, lines: Lines) -> Lines:
    if given.operands[:1] not in (["rsa"], ["pkey"], ["ec"], ["pkcs8"], ["pkcs12"], ["base64"]):
        return ()
    is_public = given.has("-pubin", "-pubout", "-nokeys", "-RSAPublicKey_out", "-export")
    return lines if given.has("-text") or not (is_public or given.has("-noout")) else ()


_FILTERS: dict[str, Callable[[str, Arguments, Lines], Lines]] = {
    name: narrow
    for programs, narrow in {
        "grep egrep fgrep zgrep ggrep rg ag ack": _grep,
        "head tail": _head,
        "cut": _cut,
        "sed gsed": _sed,
        "awk gawk mawk nawk": _awk,
        "jq gojq jaq yq": _jq,
        "diff": _diff,
        "gpg gpg2": _gpg,
        "openssl": _openssl,
    }.items()
    for name in programs.split()
}


def is_filter(program: str) -> bool:
    return program in _PRINT_IT or program in _FILTERS


def filtered(program: str, given: Arguments, lines: Lines) -> Lines:
    """Return which of `lines` still hold their secret in the filter's output."""
    return narrow(program, given, lines) if (narrow := _FILTERS.get(program)) else lines
