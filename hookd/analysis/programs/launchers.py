"""The programs that run others in a way of their own: shells, `xargs`, `tmux` and the like."""

import itertools
import re

from hookd.analysis.paths import marks
from hookd.analysis.programs import options
from hookd.analysis.programs.program import Invocation, Launcher, Program, Trait
from hookd.analysis.syntax.limits import OutOfSteps
from hookd.util.regexes import lazy_regex

MAX_REPLACED = 64  # The items for which a `{}` is filled in one at a time.
MAX_FILLED_CHARS = 1_000_000

_ASSIGNMENT = lazy_regex(r"[A-Za-z_]\w*\+?=")
_VERSION = lazy_regex(r"(?<=\w)@[\w.^~-]+$")
_TMUX_RUNS = lazy_regex(r"new|split|respawn|run|popup|display-popup")


def runs_operands(
    usage: str = "",
    own_operands: int | None = 0,  # Before the command. None if no command follows them.
    script: tuple[str, ...] = (),  # The flags whose value a shell runs.
    directory: tuple[str, ...] = (),  # The flags whose value is where the command runs.
    inert: tuple[str, ...] = (),  # With one of these flags it runs nothing.
    joins: bool = False,  # A shell gets the words of the command, joined.
    runs_input: bool = False,  # Given no command, it runs its input.
) -> Launcher:
    """For a command that comes after some options, as in `sudo` and `uv run`."""

    def runs(args: list[str], stdin: str | None) -> list[Invocation]:
        given = options.parse(args, usage, own_operands=own_operands)
        if given.has("--help", "--version", *inert):
            return []
        words = [] if own_operands is None else given.operands[own_operands:]
        settings = list(itertools.takewhile(lambda w: w == "-" or _ASSIGNMENT.match(w), words))
        words = words[len(settings) :]
        # A package may be named with its version, as in `npx rimraf@5`.
        words[:1] = [_VERSION.sub("", word) for word in words[:1]]
        unset = [f"{name}=" for name in given.given("--unset")]
        command = Invocation(words, None, given.given(*directory), unset + settings)
        command.clears_environment = given.has("--ignore-environment") or "-" in settings
        if scripts := given.given(*script):
            command.runs = " ".join([scripts[-1], *words])
        elif joins:
            command.runs = " ".join(words)
        elif not words and runs_input and stdin:
            command.runs, command.takes_input = stdin, False
        return [command] if command.runs else []

    return runs


def behind(marker: str) -> Launcher:
    return lambda args, _: (
        [Invocation(args[args.index(marker) + 1 :])] if marker in args[:-1] else []
    )


def _shell(args: list[str], stdin: str | None) -> list[Invocation]:
    args = ["-" + arg[1:] if arg in ("+o", "+O", "+e", "+x", "+u") else arg for arg in args]
    given = options.parse(
        args, "-o= -O= --rcfile= --init-file= --emulate= -c/--command", own_operands=0
    )
    operands = given.operands
    if given.has("-n"):
        return []
    if given.has("-c"):
        return [Invocation(script, operands[2:]) for script in operands[:1]]
    if stdin and (given.has("-s") or operands[:1] in ([], ["-"], ["/dev/stdin"])):
        return [Invocation(stdin, operands if given.has("-s") else operands[1:], takes_input=False)]
    return []


def filled(words: list[str], placeholder: str, items: list[str]) -> list[Invocation]:
    """Return the command once for each item, which takes the place of `placeholder`."""
    if sum(word.count(placeholder) for word in words) * sum(map(len, items)) > MAX_FILLED_CHARS:
        raise OutOfSteps
    commands = [
        [word.replace(placeholder, item) for word in words] for item in items[:MAX_REPLACED]
    ]
    if rest := items[MAX_REPLACED:]:
        commands.append(
            [new for word in words for new in (rest if word == placeholder else [word])]
        )
    return [Invocation(command, takes_input=False) for command in commands if command]


_XARGS = (
    "-a/--arg-file= -d/--delimiter= -E= -I= -J= -i/--replace? -L= -l? -e? -n/--max-args= "
    "-P/--max-procs= -s/--max-chars= -0/--null -R= -S= --process-slot-var="
)


def _xargs(args: list[str], stdin: str | None) -> list[Invocation]:
    given = options.parse(args, _XARGS, own_operands=0)
    words, text = given.operands or ["echo"], None if given.has("-a") else stdin
    lines = [line for line in re.split(r"[\n\0]", text or "") if line]
    if given.has("-I", "-J", "-i"):
        placeholder = "".join(given.given("-I", "-J", "-i")[-1:]) or "{}"
        return filled(words, placeholder, lines or [placeholder])
    if text is None:
        lists = [("<", path) for path in given.given("-a")]
        return [Invocation([*words, marks.MORE], takes_input=False, redirects=lists)]
    items = lines if given.has("-0", "-d") else [w.strip("'\"") for w in " ".join(lines).split()]
    return [Invocation(words + items, takes_input=False)]


_PARALLEL = (
    "! -j/--jobs= -P/--max-procs= -n/--max-args= -N= -L= -S/--sshlogin= -a/--arg-file= -I= "
    "-C/--colsep= -d/--delimiter= --joblog= --results= --halt= --timeout= --delay= --retries= "
    "--workdir/--wd= --tagstring= --block= --load= --memfree= --tmpdir= --env="
)


def _parallel(args: list[str], stdin: str | None) -> list[Invocation]:
    operands = options.parse(args, _PARALLEL, own_operands=0).operands
    words = list(itertools.takewhile(lambda word: word != ":::", operands))
    items = operands[len(words) + 1 :] or (stdin or "").splitlines() or [marks.MORE]
    return [Invocation(" ".join(one.runs)) for one in filled(with_placeholder(words), "{}", items)]


def with_placeholder(words: list[str]) -> list[str]:
    return words if any("{}" in word for word in words) else [*words, "{}"]


def _trap(args: list[str], _: str | None) -> list[Invocation]:
    operands = options.parse(args, own_operands=0).operands
    return [Invocation(operands[0])] if len(operands) > 1 and operands[0] != "-" else []


def _tmux(args: list[str], _: str | None) -> list[Invocation]:
    outer = options.parse(args, "-L= -S= -f= -c= -T=", own_operands=0)
    found = [Invocation(script) for script in outer.given("-c")]
    for is_separator, group in itertools.groupby(outer.operands, ";".__eq__):
        action, *rest = group
        given = options.parse(rest, "-s= -t= -n= -c= -e= -x= -y= -F= -p=", own_operands=0)
        words = given.operands
        if action in ("send", "send-keys"):
            found.append(Invocation(" ".join("\n" if w in ("Enter", "C-m") else w for w in words)))
        elif words and not is_separator and _TMUX_RUNS.match(action):
            found.append(Invocation(words if words[1:] else words[0], None, given.given("-c")))
    return found


def _screen(args: list[str], _: str | None) -> list[Invocation]:
    given = options.parse(
        args, "-S= -s= -c= -t= -p= -e= -h= -T= -Logfile= -ls -list", own_operands=0
    )
    words = given.operands
    if given.has("-X"):
        typed = words[1:2] if words[:1] == ["stuff"] else []
        return [Invocation(text.replace("\\n", "\n").replace("^M", "\n")) for text in typed]
    return [Invocation(words)] if words and not given.has("-r", "-x", "-ls", "-list") else []


def _crontab(_: list[str], stdin: str | None) -> list[Invocation]:
    jobs = re.findall(r"(?m)^[ \t]*+(?:@\w+|[\d*]\S*+(?:[ \t]++\S++){4})[ \t]+(.+)", stdin or "")
    return [Invocation(job, takes_input=False) for job in jobs]


def _capsh(args: list[str], stdin: str | None) -> list[Invocation]:
    return _shell(args[args.index("--") + 1 :], stdin) if "--" in args else []


def _eval(args: list[str], _: str | None) -> list[Invocation]:
    return [Invocation(" ".join(args[1:] if args[:1] == ["--"] else args))]


def _scripts(usage: str) -> Launcher:
    """Each operand is a script."""
    return lambda args, _: [Invocation(script) for script in options.parse(args, usage).operands]


def _rtk(args: list[str], _: str | None) -> list[Invocation]:
    """It shortens the output of the program that it is given."""
    name, *rest = options.parse(args, own_operands=0).operands or [""]
    if name in ("proxy", "err", "test", "summary"):
        return [Invocation(rest if rest[1:] else rest[0])] if rest else []
    return [Invocation(["cat" if name == "read" else name, *rest])] if name else []


_PERF = runs_operands("-e/--event= -o/--output= -r/--repeat= -F/--freq=")
_IP_EXEC = Program("exec", runs=runs_operands(own_operands=1))

ROWS = (
    Program("sh bash dash zsh ksh mksh ash rbash fish csh tcsh", runs=_shell, traits=Trait.WRAPPER),
    Program("source .", runs=_shell, traits=Trait.WRAPPER),
    Program("eval", runs=_eval, traits=Trait.WRAPPER),
    Program("trap", runs=_trap, traits=Trait.WRAPPER),
    Program("xargs gxargs", runs=_xargs, traits=Trait.WRAPPER),
    Program("parallel", runs=_parallel, traits=Trait.WRAPPER),
    Program("tmux", runs=_tmux, traits=Trait.WRAPPER),
    Program("screen", runs=_screen, traits=Trait.WRAPPER),
    Program("crontab", runs=_crontab),
    Program("rtk", runs=_rtk, traits=Trait.WRAPPER),
    Program("hyperfine", runs=_scripts("! -w/--warmup= -r/--runs= -n= -L== -P=== -S/--shell=")),
    Program("concurrently", runs=_scripts("! -n/--names= -c/--prefix-colors= -p/--prefix= -s=")),
    Program("gdb", runs=behind("--args"), traits=Trait.WRAPPER),
    Program("capsh", runs=_capsh, traits=Trait.WRAPPER),
    Program("perf", subcommands=(Program("stat record trace", runs=_PERF),), traits=Trait.WRAPPER),
    Program(
        "ip", subcommands=(Program("netns vrf", subcommands=(_IP_EXEC,)),), traits=Trait.WRAPPER
    ),
)
