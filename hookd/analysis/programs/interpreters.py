"""The interpreters, and where each takes its code from."""

import re
from collections.abc import Callable

from hookd.analysis.programs import inline
from hookd.analysis.programs.languages import JAVASCRIPT, PERL, PYTHON, RUBY, Language
from hookd.analysis.programs.options import Arguments, parse
from hookd.analysis.programs.program import Files, Invocation, Launcher, Program, reads_operands
from hookd.analysis.programs.text import edits_in_place
from hookd.util.regexes import lazy_regex

_CHARS_PER_STEP = 8
# The files that these options name are loaded or skipped, and never shown.
UNSHOWN = "--env-file= --exclude= --ignore= --ignore-pattern= --ignore-path="


def _followed(code: str | None, language: Language, args: list[str]) -> list[Invocation]:
    if not code or not re.search(language.hint, code):
        return []
    return inline.followed(code, language, args)


def _steps(language: Language) -> Callable[[list[str], str | None], int]:
    def steps(args: list[str], stdin: str | None) -> int:
        codes = [text for text in (*args, stdin or "") if len(text) > _CHARS_PER_STEP]
        return sum(len(code) for code in codes if re.search(language.hint, code)) // _CHARS_PER_STEP

    return steps


def _evaluates(language: Language, usage: str) -> Launcher:
    """The code is the value of `-e`, or else the input, unless a script is named."""

    def runs(args: list[str], stdin: str | None) -> list[Invocation]:
        given = parse(args, usage, own_operands=0)
        operands = given.operands
        if given.has("--check"):
            return []
        if given.has("--print") and (codes := given.given("-e") or operands[:1]):
            if codes[0].startswith("process.env") and ";" not in codes[0]:
                return _followed(f"console.log({codes[0]})", language, [])
        if given.has("-e"):
            return _followed("\n".join(given.given("-e")), language, operands)
        if given.has("--print") and operands:
            return _followed(operands[0], language, operands[1:])
        is_input = operands[:1] in ([], ["-"], ["/dev/stdin"])
        return _followed(stdin, language, operands[1:]) if is_input else []

    return runs


def _python(args: list[str], stdin: str | None) -> list[Invocation]:
    # `-c` and `-m` end Python's own options.
    own = next((at for at, arg in enumerate(args) if _CODE_OR_MODULE.match(arg)), len(args))
    own += 2 if _CODE_OR_MODULE.fullmatch("".join(args[own : own + 1])) else 1
    given = parse(args[:own], _PYTHON, own_operands=0)
    if modules := given.given("-m"):
        return [Invocation([*modules, *args[own:]])]
    if given.has("-c"):
        return _followed(given.given("-c")[0], PYTHON, args[own:])
    is_input = given.operands[:1] in ([], ["-"], ["/dev/stdin"])
    return _followed(stdin, PYTHON, [*given.operands[1:], *args[own:]]) if is_input else []


def _python_files(given: Arguments) -> Files:
    """A module is a command of its own, whose row says what it reads."""
    return Files() if given.args[:1] == ["-m"] else reads_operands(given)


def _deno_eval(args: list[str], _: str | None) -> list[Invocation]:
    code, *rest = parse(args, "--ext= -c/--config=").operands or [""]
    return _followed(code, JAVASCRIPT, rest)


_CODE_OR_MODULE = lazy_regex(r"-[bBdEiIOPqsSuvx]*[cm]")
_PYTHON = "-m= -c= -W= -X= --check-hash-based-pycs="
_NODE = _evaluates(
    JAVASCRIPT,
    "-e/--eval= -p/--print -c/--check -r/--require= --import= --loader/--experimental-loader= "
    "--input-type= --env-file= -C/--conditions= --title= --disable-warning= --cwd=",
)
_PERL = "-e/-E= -i? -I= -M? -m? -F? -x? -C? -d? -D? -V?"
_RUBY = "-e= -i? -I= -r= -C= -E/--encoding= -F? -x? -W? --enable= --disable="
NODE = Program("node nodejs tsx ts-node zx", UNSHOWN, runs=_NODE, steps=_steps(JAVASCRIPT))

ROWS = (
    Program(
        "python python2 python3 python3.* pypy pypy3",
        _PYTHON,
        _python_files,
        _python,
        steps=_steps(PYTHON),
    ),
    NODE,
    Program(
        "deno",
        UNSHOWN,
        subcommands=(Program("eval", runs=_deno_eval), Program("run", runs=_NODE)),
        steps=_steps(JAVASCRIPT),
    ),
    Program(
        "perl", _PERL, edits_in_place, _evaluates(PERL, f"{_PERL} -c/--check"), steps=_steps(PERL)
    ),
    Program(
        "ruby", _RUBY, edits_in_place, _evaluates(RUBY, f"{_RUBY} -c/--check"), steps=_steps(RUBY)
    ),
)
