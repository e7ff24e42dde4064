"""The usual ways in which one program runs another, for a row's `runs`."""

import itertools

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import Machine
from hookd.analysis.programs import options
from hookd.analysis.programs.program import Invocation, Launcher
from hookd.analysis.syntax.limits import OutOfSteps
from hookd.util.regexes import lazy_regex

MAX_REPLACED = 64  # The items for which a `{}` is filled in one at a time.
MAX_FILLED_CHARS = 1_000_000

_ASSIGNMENT = lazy_regex(r"[A-Za-z_]\w*\+?=")
_REMOTE_COMMAND = lazy_regex(r"(?is)\s*RemoteCommand[\s=]+(.*)")
_VERSION = lazy_regex(r"(?<=\w)@[\w.^~-]+$")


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
        if words:  # A package may be named with its version, as in `npx rimraf@5`.
            words[0] = _VERSION.sub("", words[0])
        unset = [f"{name}=" for name in given.given("--unset")]
        command = Invocation(
            words, directories=given.given(*directory), assignments=unset + settings
        )
        command.clears_environment = given.has("--ignore-environment") or "-" in settings
        if scripts := given.given(*script):
            command.runs = " ".join([scripts[-1], *words])
        elif joins:
            command.runs = " ".join(words)
        elif not words and runs_input and stdin:
            command.runs, command.takes_input = stdin, False
        return [command] if command.runs else []

    return runs


def runs_after(marker: str) -> Launcher:
    """For a command that follows a fixed word, such as `--`."""

    def runs(args: list[str], _: str | None) -> list[Invocation]:
        return [Invocation(args[args.index(marker) + 1 :])] if marker in args[:-1] else []

    return runs


def script_or_command(words: list[str]) -> list[str] | str:
    """A single word is a script, and several are a command."""
    return words[0] if len(words) == 1 else words


def for_each_item(words: list[str], placeholder: str, items: list[str]) -> list[Invocation]:
    """Return the command once for each item, which takes the place of `placeholder`."""
    if sum(word.count(placeholder) for word in words) * sum(map(len, items)) > MAX_FILLED_CHARS:
        raise OutOfSteps
    commands = [
        [word.replace(placeholder, item) for word in words] for item in items[:MAX_REPLACED]
    ]
    if rest := items[MAX_REPLACED:]:  # One last command gets all the others at once.
        commands.append(
            [new for word in words for new in (rest if word == placeholder else [word])]
        )
    return [Invocation(command, takes_input=False) for command in commands if command]


def with_placeholder(words: list[str]) -> list[str]:
    """A command that has no `{}` gets its item as a last argument."""
    return words if any("{}" in word for word in words) else [*words, "{}"]


def runs_remotely(
    usage: str = "",
    *,
    host: tuple[str, ...] = (),  # The flags that name the machine, if the first operand does not.
    script: tuple[str, ...] = (),  # The flags whose value is the command.
    login: bool = False,  # A shell at home gets the words, joined, or else the input.
    inert: tuple[str, ...] = (),
    anywhere: bool = False,  # Options may follow any word, and only `script` is a command.
) -> Launcher:
    """For `program [options] machine [options] [--] command`."""

    def runs(args: list[str], stdin: str | None) -> list[Invocation]:
        if anywhere:
            given, words = options.parse(args, usage), []
        else:
            # Options may follow the machine's name too.
            own_operands = 0 if host else 1
            given = options.parse(args, usage, own_operands=own_operands)
            words = given.operands[own_operands:]
        if given.has("--help", *inert):
            return []
        names = given.given(*host) if host else given.operands[:1]
        name = names[-1] if names else ""
        command: list[str] | str = words
        settings = map(_REMOTE_COMMAND.match, given.given("-o"))
        if scripts := given.given(*script) or [found[1] for found in settings if found][:1]:
            command = scripts[-1]
        elif login and name.startswith("dokku@"):  # That account has no shell.
            command = ["dokku", *" ".join(words).split()]
        elif login:
            command = " ".join(words) or stdin or ""
        invocation = Invocation(
            command,
            directories=given.given("--workdir", "--cwd", "--working-directory"),
            assignments=given.given("--env"),
            takes_input=bool(words or scripts),
            machine=Machine(name.rpartition("@")[2] or marks.UNKNOWN, login),
        )
        return [invocation] if command else []

    return runs
