"""The programs that run others in a way of their own: shells, `xargs`, `tmux` and the like."""

import itertools
import re

from hookd.analysis.paths import marks
from hookd.analysis.programs import options
from hookd.analysis.programs.catalog.shared import has_option
from hookd.analysis.programs.launchers import (
    for_each_item,
    runs_after,
    runs_operands,
    script_or_command,
    with_placeholder,
)
from hookd.analysis.programs.program import Invocation, Launcher, Program
from hookd.analysis.programs.sources import Launch
from hookd.analysis.programs.traits import Trait
from hookd.secrets.files import is_secret_file
from hookd.util.regexes import lazy_regex

_TMUX_RUNS = lazy_regex(r"new|split|respawn|run|popup|display-popup")
_ZMV_GROUP = lazy_regex(r"\$\{[^{}]*\}|\$\w+|\*+")
_XARGS_OPTIONS = (
    "-a/--arg-file= -d/--delimiter= -E= -I= -J= -i/--replace? -L= -l? -e? -n/--max-args= "
    "-P/--max-procs= -s/--max-chars= -0/--null -R= -S= --process-slot-var="
)
_PARALLEL_OPTIONS = (
    "! -j/--jobs= -P/--max-procs= -n/--max-args= -N= -L= -S/--sshlogin= -a/--arg-file= -I= "
    "-C/--colsep= -d/--delimiter= --joblog= --results= --halt= --timeout= --delay= --retries= "
    "--workdir/--wd= --tagstring= --block= --load= --memfree= --tmpdir= --env="
)
_perf_runs = runs_operands("-e/--event= -o/--output= -r/--repeat= -F/--freq=")


def _shell_arguments(args: list[str]) -> options.Arguments:
    # `+o` is an option too, and takes a value as `-o` does.
    args = ["-" + arg[1:] if arg in ("+o", "+O", "+e", "+x", "+u") else arg for arg in args]
    return options.parse(
        args, "-o= -O= --rcfile= --init-file= --emulate= -c/--command", own_operands=0
    )


def _shell_runs_file(launch: Launch) -> list[Invocation]:
    given = _shell_arguments(launch.args)
    if given.has("-n", "-c", "--version") or launch.name in ("fish", "csh", "tcsh"):
        return []
    script, *args = given.operands or ["-"]
    if given.has("-s") or script in ("-", "/dev/stdin"):
        args = given.operands if given.has("-s") else args
        return [Invocation(launch.name, args, file=file) for file in launch.read_input()]
    file = launch.read(script)
    return [Invocation(script, args, file=file)] if file else []


def _sourced_file(launch: Launch) -> list[Invocation]:
    """A file of secrets is left unread, so that none of its values can get into a reason."""
    script, *args = launch.args or [""]
    file = None if is_secret_file(launch.path(script) or "") else launch.read(script)
    return [Invocation(script, args or None, file=file)] if file else []


def _shell_runs(args: list[str], stdin: str | None) -> list[Invocation]:
    given = _shell_arguments(args)
    operands = given.operands
    if given.has("-n"):
        return []
    if given.has("-c"):
        return [Invocation(operands[0], operands[2:])] if operands else []
    if stdin and (given.has("-s") or operands[:1] in ([], ["-"], ["/dev/stdin"])):
        return [Invocation(stdin, operands if given.has("-s") else operands[1:], takes_input=False)]
    return []


def _xargs_runs(args: list[str], stdin: str | None) -> list[Invocation]:
    given = options.parse(args, _XARGS_OPTIONS, own_operands=0)
    words = given.operands or ["echo"]
    text = None if given.has("-a") else stdin
    lines = [line for line in re.split(r"[\n\0]", text or "") if line]
    if given.has("-I", "-J", "-i"):
        placeholder = given.last("-I", "-J", "-i") or "{}"
        return for_each_item(words, placeholder, lines or [placeholder])
    if text is None:
        lists = [("<", path) for path in given.given("-a")]
        return [Invocation([*words, marks.MORE], takes_input=False, redirects=lists)]
    items = lines if given.has("-0", "-d") else [w.strip("'\"") for w in " ".join(lines).split()]
    return [Invocation(words + items, takes_input=False)]


def _parallel_runs(args: list[str], stdin: str | None) -> list[Invocation]:
    operands = options.parse(args, _PARALLEL_OPTIONS, own_operands=0).operands
    words = list(itertools.takewhile(lambda word: word != ":::", operands))
    items = operands[len(words) + 1 :] or (stdin or "").splitlines() or [marks.MORE]
    commands = for_each_item(with_placeholder(words), "{}", items)
    return [Invocation(" ".join(command.runs)) for command in commands]


def _zargs_runs(args: list[str], stdin: str | None) -> list[Invocation]:
    """`zargs [options] -- items -- command`. With no options, the first `--` may be left out."""
    own_options: list[str] = []
    if "--" in args and args[0].startswith("-"):
        own_options, args = args[: args.index("--")], args[args.index("--") + 1 :]
    if "--" not in args:
        return []
    items, command = args[: args.index("--")], args[args.index("--") + 1 :]
    return _xargs_runs([*own_options, "-0", *command], "\0".join(items))


def _zmv_runs(args: list[str], _: str | None) -> list[Invocation]:
    """It expands a quoted pattern itself, and fills the pattern's groups into the new name."""
    given = options.parse(args, "-p= -P= -o=", own_operands=0)
    if given.has("-n") or len(given.operands) != 2:
        return []
    pattern, new_name = given.operands
    sources = re.sub(r"[()]", "", pattern).translate(marks.AS_GLOB)
    target = _ZMV_GROUP.sub(marks.UNKNOWN, new_name)
    if target.startswith(marks.UNKNOWN):
        target = f"./{target}"
    usual = "cp" if given.has("-C") else "ln" if given.has("-L") else "mv"
    return [Invocation([given.last("-p", "-P") or usual, sources, target])]


def _trap_runs(args: list[str], _: str | None) -> list[Invocation]:
    operands = options.parse(args, own_operands=0).operands
    return [Invocation(operands[0])] if len(operands) > 1 and operands[0] != "-" else []


def _tmux_runs(args: list[str], _: str | None) -> list[Invocation]:
    outer = options.parse(args, "-L= -S= -f= -c= -T=", own_operands=0)
    found = [Invocation(script) for script in outer.given("-c")]
    for is_separator, group in itertools.groupby(outer.operands, lambda word: word == ";"):
        action, *rest = group
        given = options.parse(rest, "-s= -t= -n= -c= -e= -x= -y= -F= -p=", own_operands=0)
        words = given.operands
        if action in ("send", "send-keys"):
            found.append(Invocation(" ".join("\n" if w in ("Enter", "C-m") else w for w in words)))
        elif words and not is_separator and _TMUX_RUNS.match(action):
            found.append(Invocation(script_or_command(words), directories=given.given("-c")))
    return found


def _screen_runs(args: list[str], _: str | None) -> list[Invocation]:
    given = options.parse(
        args, "-S= -s= -c= -t= -p= -e= -h= -T= -Logfile= -ls -list", own_operands=0
    )
    words = given.operands
    if given.has("-X"):
        if len(words) < 2 or words[0] != "stuff":  # `stuff` types its text into the session.
            return []
        return [Invocation(words[1].replace("\\n", "\n").replace("^M", "\n"))]
    return [Invocation(words)] if words and not given.has("-r", "-x", "-ls", "-list") else []


def _capsh_runs(args: list[str], stdin: str | None) -> list[Invocation]:
    return _shell_runs(args[args.index("--") + 1 :], stdin) if "--" in args else []


def _eval_runs(args: list[str], _: str | None) -> list[Invocation]:
    return [Invocation(" ".join(args[1:] if args[:1] == ["--"] else args))]


def _runs_each_operand(usage: str) -> Launcher:
    """Each operand is a script."""
    return lambda args, _: [Invocation(script) for script in options.parse(args, usage).operands]


def _concurrently_runs(args: list[str], _: str | None) -> list[Invocation]:
    """Each operand is a script, and `npm:build` is short for `npm run build`."""
    scripts = options.parse(args, "! -n/--names= -c/--prefix-colors= -p/--prefix= -s=").operands
    return [Invocation(re.sub(r"^(npm|pnpm|yarn|bun):", r"\1 run ", each)) for each in scripts]


def _rtk_runs(args: list[str], _: str | None) -> list[Invocation]:
    """It shortens the output of the program that it is given."""
    name, *rest = options.parse(args, own_operands=0).operands or [""]
    if name in ("proxy", "err", "test", "summary"):
        return [Invocation(script_or_command(rest))] if rest else []
    return [Invocation(["cat" if name == "read" else name, *rest])] if name else []


ROWS = (
    Program(
        "sh bash dash zsh ksh mksh ash rbash fish csh tcsh",
        runs=_shell_runs,
        runs_files=_shell_runs_file,
        traits=Trait.WRAPPER
        | Trait.READER
        | Trait.ONLY_USES_FILES
        | Trait.RUNS_TOOLS
        | Trait.SETS_SHELL_OPTIONS,
        acts=has_option(r"--rcfile|--init|-C"),
    ),
    Program(
        "source .",
        runs=_shell_runs,
        runs_files=_sourced_file,
        traits=Trait.WRAPPER | Trait.BUILTIN | Trait.SAME_SHELL | Trait.ONLY_USES_FILES,
    ),
    Program(
        "eval",
        runs=_eval_runs,
        traits=Trait.WRAPPER | Trait.READER | Trait.BUILTIN | Trait.SAME_SHELL,
    ),
    Program("trap", runs=_trap_runs, traits=Trait.WRAPPER | Trait.BUILTIN),
    Program("xargs gxargs", runs=_xargs_runs, traits=Trait.WRAPPER | Trait.READER | Trait.FILTER),
    Program("zargs", files=None, runs=_zargs_runs),
    Program("zmv", files=None, runs=_zmv_runs),
    Program(
        "emulate",
        files=None,
        runs=runs_operands("-c= -o=", None, ("-c",)),
        traits=Trait.BUILTIN | Trait.SAME_SHELL,
    ),
    Program("parallel", runs=_parallel_runs, traits=Trait.WRAPPER),
    Program("tmux", runs=_tmux_runs, traits=Trait.WRAPPER),
    Program("screen", runs=_screen_runs, traits=Trait.WRAPPER),
    Program("rtk", runs=_rtk_runs, traits=Trait.WRAPPER | Trait.READER),
    Program(
        "hyperfine", runs=_runs_each_operand("! -w/--warmup= -r/--runs= -n= -L== -P=== -S/--shell=")
    ),
    Program("concurrently", runs=_concurrently_runs),
    Program("gdb", runs=runs_after("--args"), traits=Trait.WRAPPER),
    Program("capsh", runs=_capsh_runs, traits=Trait.WRAPPER),
    Program(
        "perf", subcommands=(Program("stat record trace", runs=_perf_runs),), traits=Trait.WRAPPER
    ),
)
