"""The interpreters, and where each takes its code from."""

import re
from collections.abc import Callable

from hookd.analysis.programs import inline
from hookd.analysis.programs.catalog.shared import LOAD_OPTIONS
from hookd.analysis.programs.catalog.text import edits_in_place
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.languages import JAVASCRIPT, PERL, PYTHON, RUBY, Language
from hookd.analysis.programs.options import Arguments, parse
from hookd.analysis.programs.patterns import ALWAYS, ToolCall
from hookd.analysis.programs.program import (
    Files,
    Invocation,
    Launcher,
    Program,
    reads_operands,
)
from hookd.analysis.programs.scripts.code import commands_in_file
from hookd.analysis.programs.sources import Launch
from hookd.analysis.programs.traits import Trait
from hookd.util.regexes import lazy_regex

_CHARS_PER_STEP = 8
_CODE_OR_MODULE = lazy_regex(r"-[bBdEiIOPqsSuvx]*[cm]")
_PYTHON_OPTIONS = "-m= -c= -W= -X= --check-hash-based-pycs="
_NODE_OPTIONS = (
    "-e/--eval= -p/--print -c/--check -r/--require= --import= --loader/--experimental-loader= "
    "--input-type= --env-file= -C/--conditions= --title= --disable-warning= --cwd="
)
_PERL_OPTIONS = "-e/-E= -i? -I= -M? -m? -F? -x? -C? -d? -D? -V?"
_RUBY_OPTIONS = "-e= -i? -I= -r= -C= -E/--encoding= -F? -x? -W? --enable= --disable="
_FORKS_FOREVER = lazy_regex(
    r"(?:while ?\(?(?:True|1|true)\)?|loop) ?(?:[:{]|do)\s{0,40}"
    r"(?:os\.)?fork(?:\(\))?\s{0,9}(?:$|[;}]|end)"
    r"|\bfork(?:\(\))? while (?:1|true|fork)"
)


def _commands_in(code: str | None, language: Language, args: list[str]) -> list[Invocation]:
    if not code or not re.search(language.worth_parsing, code):
        return []
    return inline.commands_in(code, language, args)


def parsing_steps(language: Language) -> Callable[[list[str], str | None], int]:
    def steps(args: list[str], stdin: str | None) -> int:
        codes = [text for text in (*args, stdin or "") if len(text) > _CHARS_PER_STEP]
        chars = sum(len(code) for code in codes if re.search(language.worth_parsing, code))
        return chars // _CHARS_PER_STEP

    return steps


def _evaluates(language: Language, usage: str) -> Launcher:
    """The code is the value of `-e`, or else the input, unless a script is named."""

    def runs(args: list[str], stdin: str | None) -> list[Invocation]:
        given = parse(args, usage, own_operands=0)
        operands = given.operands
        if given.has("--check"):
            return []
        # `node -p` prints the value of its code, which matters if that is the environment.
        if given.has("--print") and (codes := given.given("-e") or operands[:1]):
            if codes[0].startswith("process.env") and ";" not in codes[0]:
                return _commands_in(f"console.log({codes[0]})", language, [])
        if given.has("-e"):
            return _commands_in("\n".join(given.given("-e")), language, operands)
        if given.has("--print") and operands:
            return _commands_in(operands[0], language, operands[1:])
        is_input = operands[:1] in ([], ["-"], ["/dev/stdin"])
        return _commands_in(stdin, language, operands[1:]) if is_input else []

    return runs


def _python_arguments(args: list[str]) -> tuple[Arguments, int]:
    """Return Python's own arguments and their count. `-c` and `-m` end them."""
    own = next((at for at, arg in enumerate(args) if _CODE_OR_MODULE.match(arg)), len(args))
    has_separate_value = own < len(args) and _CODE_OR_MODULE.fullmatch(args[own])
    own += 2 if has_separate_value else 1
    return parse(args[:own], _PYTHON_OPTIONS, own_operands=0), own


def _python_runs_file(launch: Launch) -> list[Invocation]:
    given, own = _python_arguments(launch.args)
    script, *args = [*given.operands, *launch.args[own:]] or ["-"]
    if module := given.last("-m").replace(".", "/"):
        args = launch.args[own:]
        names = [f"{top}/{module}{end}.py" for top in (".", "src") for end in ("/__main__", "")]
        files = [launch.read_first(".", *names)]
    elif given.has("-c", "-V", "--version"):
        return []
    elif script == "-":
        files = [*launch.read_input()]
    else:
        files = [launch.read_first(".", script, f"{script}/__main__.py")]
    found = (commands_in_file(launch, file, PYTHON, args) for file in files if file)
    return [invocation for invocations in found for invocation in invocations]


def node_runs_file(launch: Launch) -> list[Invocation]:
    """Also for `deno run`, `bun run` and `tsx watch`."""
    given = parse(launch.args, _NODE_OPTIONS, own_operands=0)
    if launch.name != "node" and given.first_operand in ("run", "watch"):
        given = parse(given.operands[1:], _NODE_OPTIONS, own_operands=0)
    if given.has("--eval", "--print", "--check", "--version"):
        return []
    script, *args = given.operands or ["-"]
    if given.has("--run"):
        return [Invocation(["npm", "run", "--ignore-scripts", script, *args])]
    if script == "-":
        files = [*launch.read_input()]
    else:
        files = list(filter(None, [launch.read_first(".", script, f"{script}.js")]))
    return [each for file in files for each in commands_in_file(launch, file, JAVASCRIPT, args)]


def _python_runs(args: list[str], stdin: str | None) -> list[Invocation]:
    given, own = _python_arguments(args)
    if modules := given.given("-m"):
        return [Invocation([*modules, *args[own:]])]
    if given.has("-c"):
        return _commands_in(given.given("-c")[0], PYTHON, args[own:])
    is_input = given.operands[:1] in ([], ["-"], ["/dev/stdin"])
    return _commands_in(stdin, PYTHON, [*given.operands[1:], *args[own:]]) if is_input else []


def _python_files(given: Arguments) -> Files:
    """A module is a command of its own, whose row says what it reads."""
    return Files() if given.args[:1] == ["-m"] else reads_operands(given)


def _deno_eval(args: list[str], _: str | None) -> list[Invocation]:
    code, *rest = parse(args, "--ext= -c/--config=").operands or [""]
    return _commands_in(code, JAVASCRIPT, rest)


def runs_download(call: ToolCall) -> bool:
    """An interpreter that is given no program takes it from its input."""
    if "$…download" in call.given("-c", "-e", "-r"):
        return True
    if call.stdin.strip() != "$…download":
        return False
    return call.args[:1] == ["-"] or not call.fits("-c|-e|-E|-m|-r|-p|-n, [!-]*")


def _forks_forever(call: ToolCall) -> bool:
    return any(map(_FORKS_FOREVER.search, (*call.given("-c", "-e"), call.stdin)))


node_runs = _evaluates(JAVASCRIPT, _NODE_OPTIONS)

ROWS = (
    Program(
        "python python2 python3 python2.* python3.* pypy pypy3",
        options=_PYTHON_OPTIONS,
        files=_python_files,
        runs=_python_runs,
        runs_files=_python_runs_file,
        steps=parsing_steps(PYTHON),
        traits=Trait.RUNS_TOOLS,
        destroys={Effect.FORK_FOREVER: _forks_forever, Effect.RUN_DOWNLOAD: runs_download},
    ),
    Program(
        "node nodejs tsx ts-node zx",
        options=LOAD_OPTIONS,
        runs=node_runs,
        runs_files=node_runs_file,
        steps=parsing_steps(JAVASCRIPT),
        traits=Trait.RUNS_TOOLS,
        destroys={Effect.RUN_DOWNLOAD: runs_download},
    ),
    Program(
        "deno",
        options=LOAD_OPTIONS,
        subcommands=(Program("eval", runs=_deno_eval), Program("run", runs=node_runs)),
        runs_files=node_runs_file,
        steps=parsing_steps(JAVASCRIPT),
        traits=Trait.RUNS_TOOLS,
        destroys={
            Effect.PUBLISH_PACKAGE: "publish, not -n",
            Effect.DELETE_HOSTED: "deploy ... delete",
        },
    ),
    Program(
        "perl",
        options=_PERL_OPTIONS,
        files=edits_in_place,
        runs=_evaluates(PERL, f"{_PERL_OPTIONS} -c/--check"),
        steps=parsing_steps(PERL),
        traits=Trait.FILTER,
        destroys={Effect.FORK_FOREVER: _forks_forever, Effect.RUN_DOWNLOAD: runs_download},
    ),
    Program(
        "ruby",
        options=_RUBY_OPTIONS,
        files=edits_in_place,
        runs=_evaluates(RUBY, f"{_RUBY_OPTIONS} -c/--check"),
        steps=parsing_steps(RUBY),
        traits=Trait.FILTER | Trait.RUNS_TOOLS,
        destroys={Effect.FORK_FOREVER: _forks_forever, Effect.RUN_DOWNLOAD: runs_download},
    ),
    # A download that is itself run, as in `sh -c "$(curl …)"`.
    Program("$…download", destroys={Effect.RUN_DOWNLOAD: ALWAYS}),
    Program("iex", destroys={Effect.RUN_DOWNLOAD: runs_download}),
    Program("php", traits=Trait.RUNS_TOOLS, destroys={Effect.RUN_DOWNLOAD: runs_download}),
    Program("java symfony spring", traits=Trait.RUNS_TOOLS),
)
