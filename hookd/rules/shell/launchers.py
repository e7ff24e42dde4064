"""Works out what a program that runs another would run."""

import itertools
import re
import shlex
from collections.abc import Callable

import msgspec

from hookd.rules.shell import find, git, marks, options
from hookd.rules.shell.limits import OutOfSteps
from hookd.rules.shell.state import ASSIGNMENT
from hookd.rules.shell.usages import USAGES
from hookd.rules.shell.wrappers import WRAPPERS, Wrapper

MAX_REPLACED = 64  # The items for which a `{}` is filled in one at a time.
MAX_FILLED_CHARS = 1_000_000
SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "mksh", "ash", "rbash", "fish", "csh", "tcsh")


class Invocation(msgspec.Struct):
    runs: list[str] | str  # A command's words, or a script.
    arguments: list[str] | None = None  # The script's, from `$1` on.
    directories: list[str] = []
    assignments: list[str] = []
    takes_input: bool = True
    reads: list[str] = []  # Files that the launcher reads for it.


Launcher = Callable[[list[str], str | None], list[Invocation]]


def _wrapped(wrapper: Wrapper, args: list[str], stdin: str | None) -> list[Invocation]:
    given = options.parse(args, wrapper.usage, own_operands=wrapper.own_operands)
    if given.has("--help", "--version", *wrapper.inert):
        return []
    words = [] if wrapper.own_operands is None else given.operands[wrapper.own_operands :]
    settings = list(itertools.takewhile(lambda word: word == "-" or ASSIGNMENT.match(word), words))
    launch = Invocation(words[len(settings) :], None, given.given(*wrapper.directory), settings)
    if scripts := given.given(*wrapper.script):
        launch.runs = " ".join([scripts[-1], *launch.runs])
    elif wrapper.joins:
        launch.runs = " ".join(launch.runs)
    elif not launch.runs and wrapper.is_shell and stdin:
        launch.runs, launch.takes_input = stdin, False
    return [launch] if launch.runs else []


def _shell(args: list[str], stdin: str | None) -> list[Invocation]:
    args = ["-" + arg[1:] if arg in ("+o", "+O", "+e", "+x", "+u") else arg for arg in args]
    given = options.parse(args, "-o= -O= --rcfile= --init-file= -c/--command", own_operands=0)
    operands = given.operands
    if given.has("-n"):
        return []
    if given.has("-c"):
        return [Invocation(script, operands[2:]) for script in operands[:1]]
    if stdin and (given.has("-s") or operands[:1] in ([], ["-"], ["/dev/stdin"])):
        return [Invocation(stdin, operands if given.has("-s") else operands[1:], takes_input=False)]
    return []


def _runuser(args: list[str], stdin: str | None) -> list[Invocation]:
    names_user = any(arg.startswith(("-u", "--user")) for arg in args[:2])
    return _wrapped(WRAPPERS["runuser" if names_user else "su"], args, stdin)


def _filled(words: list[str], placeholder: str, items: list[str]) -> list[Invocation]:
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
    "-P/--max-procs= -s/--max-chars= -0/--null"
)


def _xargs(args: list[str], stdin: str | None) -> list[Invocation]:
    given = options.parse(args, _XARGS, own_operands=0)
    words, text = given.operands or ["echo"], None if given.has("-a") else stdin
    lines = [line for line in re.split(r"[\n\0]", text or "") if line]
    if given.has("-I", "-J", "-i"):
        placeholder = "".join(given.given("-I", "-J", "-i")[-1:]) or "{}"
        return _filled(words, placeholder, lines or [placeholder])
    if text is None:
        return [Invocation([*words, marks.MORE], takes_input=False, reads=given.given("-a"))]
    items = lines if given.has("-0", "-d") else [w.strip("'\"") for w in " ".join(lines).split()]
    return [Invocation(words + items, takes_input=False)]


def _parallel(args: list[str], stdin: str | None) -> list[Invocation]:
    operands = options.parse(args, "-j/--jobs= -n= -N= -S= -a=", own_operands=0).operands
    words = list(itertools.takewhile(lambda word: word != ":::", operands))
    items = operands[len(words) + 1 :] or (stdin or "").splitlines() or [marks.MORE]
    return [
        Invocation(" ".join(one.runs)) for one in _filled(_with_placeholder(words), "{}", items)
    ]


def _with_placeholder(words: list[str]) -> list[str]:
    return words if any("{}" in word for word in words) else [*words, "{}"]


def _find(args: list[str], _: str | None) -> list[Invocation]:
    search = find.search(args)
    items = search.selected or ["{}"]
    return [launch for words in search.commands for launch in _filled(words, "{}", items)]


def _trap(args: list[str], _: str | None) -> list[Invocation]:
    operands = options.parse(args, own_operands=0).operands
    return [Invocation(operands[0])] if len(operands) > 1 and operands[0] != "-" else []


_TMUX_RUNS = re.compile(r"new|split|respawn|run|popup|display-popup")


def _tmux(args: list[str], _: str | None) -> list[Invocation]:
    outer = options.parse(args, "-L= -S= -f= -c=", own_operands=0)
    launches = [Invocation(script) for script in outer.given("-c")]
    for is_separator, group in itertools.groupby(outer.operands, ";".__eq__):
        action, *rest = group
        given = options.parse(rest, "-s= -t= -n= -c= -e= -x= -y= -F= -p=", own_operands=0)
        words = given.operands
        if action in ("send", "send-keys"):
            launches.append(
                Invocation(" ".join("\n" if w in ("Enter", "C-m") else w for w in words))
            )
        elif words and not is_separator and _TMUX_RUNS.match(action):
            launches.append(Invocation(words if words[1:] else words[0], None, given.given("-c")))
    return launches


def _screen(args: list[str], _: str | None) -> list[Invocation]:
    given = options.parse(args, "-S= -c= -t= -p= -e= -h= -T= -Logfile= -ls -list", own_operands=0)
    words = given.operands
    if given.has("-X"):
        typed = words[1:2] if words[:1] == ["stuff"] else []
        return [Invocation(text.replace("\\n", "\n").replace("^M", "\n")) for text in typed]
    return [Invocation(words)] if words and not given.has("-r", "-x", "-ls", "-list") else []


def _crontab(_: list[str], stdin: str | None) -> list[Invocation]:
    jobs = re.findall(r"(?m)^[ \t]*+(?:@\w+|[\d*]\S*+(?:[ \t]++\S++){4})[ \t]+(.+)", stdin or "")
    return [Invocation(job, takes_input=False) for job in jobs]


def _git(args: list[str], _: str | None) -> list[Invocation]:
    if _GIT_LAUNCHES.isdisjoint(args):
        return []
    outer = options.parse(args, git.GLOBAL_USAGE, own_operands=0)
    name, *rest = outer.operands or [""]
    runs: list[list[str] | str] = []
    for setting in outer.given("-c"):
        if (alias := setting.removeprefix(f"alias.{name}=")) != setting:
            script = alias[1:] if alias.startswith("!") else f"git {alias}"
            runs.append(f"{script} {shlex.join(rest)}")
    words = options.parse(rest, own_operands=1).operands
    if (name, *words[:1]) in (("submodule", "foreach"), ("bisect", "run")):
        runs.append(words[1] if len(words) == 2 else words[1:])
    elif name == "rebase":
        runs += options.parse(rest, "-x/--exec=").given("-x")
    return [Invocation(one, None, outer.given("-C")) for one in runs if one]


_VERSION = re.compile(r"(?<=\w)@[\w.^~-]+$")
_GIT_LAUNCHES = frozenset({"-c", "foreach", "bisect", "rebase"})


def _after(subcommands: str, usage: str = "") -> Launcher:
    """For a program that runs another only with certain subcommands, like `uv run`."""
    names = subcommands.split()

    def launches(args: list[str], _: str | None) -> list[Invocation]:
        if names and (not args or args[0] not in names):
            return []
        words = options.parse(args[bool(names) :], usage, own_operands=0).operands
        # A package may be named with its version, as in `npx rimraf@5`.
        return [Invocation([_VERSION.sub("", words[0]), *words[1:]])] if words else []

    return launches


def _behind(marker: str) -> Launcher:
    return lambda args, _: (
        [Invocation(args[args.index(marker) + 1 :])] if marker in args[:-1] else []
    )


def _capsh(args: list[str], stdin: str | None) -> list[Invocation]:
    return _shell(args[args.index("--") + 1 :], stdin) if "--" in args else []


def _ip(args: list[str], _: str | None) -> list[Invocation]:
    return (
        [Invocation(args[3:])]
        if args[3:] and args[0] in ("netns", "vrf") and args[1] == "exec"
        else []
    )


def _fd(args: list[str], _: str | None) -> list[Invocation]:
    at = next(
        (n for n, arg in enumerate(args) if arg in ("-x", "-X", "--exec", "--exec-batch")), -1
    )
    if at < 0:
        return []
    given, words = options.parse(args[:at], USAGES["fd"]), args[at + 1 :]
    pattern, *roots = given.operands or ["."]
    is_whole = pattern in ("", ".", ".*") and not given.has("-e")
    below = marks.WHOLE_TREE if is_whole else f"/{marks.UNKNOWN}"
    return _filled(_with_placeholder(words), "{}", [root + below for root in roots or ["."]])


def _python(args: list[str], _: str | None) -> list[Invocation]:
    return [Invocation(args[1:])] if args[:2] == ["-m", "hookd"] else []


def _table_row(wrapper: Wrapper) -> Launcher:
    return lambda args, stdin: _wrapped(wrapper, args, stdin)


# These stand aside for what they run.
PURE: dict[str, Launcher] = {
    **{name: _table_row(wrapper) for name, wrapper in WRAPPERS.items()},
    **dict.fromkeys(SHELLS, _shell),
    **dict.fromkeys(("source", "."), _shell),
    "eval": lambda args, _: [Invocation(" ".join(args[args[:1] == ["--"] :]))],
    "trap": _trap,
    "runuser": _runuser,
    "xargs": _xargs,
    "parallel": _parallel,
    "tmux": _tmux,
    "screen": _screen,
    "crontab": _crontab,
    "perf": _after("stat record trace", "-e/--event= -o/--output= -r/--repeat= -F/--freq="),
    "gdb": _behind("--args"),
    "capsh": _capsh,
    "ip": _ip,
}
# These are commands in their own right as well.
LAUNCHERS = PURE | {
    "find": _find,
    "fd": _fd,
    "git": _git,
    "hub": lambda args, _: [Invocation(["git", *args])],
    **dict.fromkeys(("python", "python3"), _python),
    **dict.fromkeys(("npx", "bunx", "uvx"), _after("", "-p/--package= --from= --with=")),
    **dict.fromkeys(("uv", "poetry", "pipenv", "pipx"), _after("run", "--with= --env-file= -p=")),
    **dict.fromkeys(("pdm", "hatch", "pixi"), _after("run", "-e/--environment=")),
    **dict.fromkeys(("conda", "mamba", "micromamba"), _after("run", "-n/--name= -p/--prefix=")),
    "mise": _behind("--"),
    "direnv": lambda args, _: [Invocation(args[2:])] if args[2:] and args[0] == "exec" else [],
    "shx": _after(""),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bundle"), _after("exec dlx", "--package=")),
}
