"""The ways to delete of `cmd` and PowerShell, each of which becomes an `rm`."""

from hookd.analysis.paths import marks
from hookd.analysis.programs.program import Invocation, Launcher, Program, takes_names
from hookd.analysis.syntax.limits import MAX_COMMANDS, OutOfSteps
from hookd.util.regexes import lazy_regex

_CHARS_PER_STEP = 2
_STATEMENT = lazy_regex(r"""(?:"[^"]*"|'[^']*'|[^;&|\n"'])+""")
_WORD = lazy_regex(r""""([^"]*)"|'([^']*)'|([^\s,]+)""")
_RUNS_THE_REST = lazy_regex(r"(?i)//?[ck]|-c(?:ommand)?")
_DELETES = lazy_regex(r"(?i)remove-item|ri|rm|rmdir|rd|del|erase")
_SWITCH = lazy_regex(r"(?i)-\w\S*|(?://?[afpqs])+")
_RECURSIVE = lazy_regex(r"(?i)-r\w*|.*/s.*")
_HOME = lazy_regex(r"(?i)^(?:~|\$home\b|\$env:(?:userprofile|home)\b|%userprofile%)")
_TEMPORARY = lazy_regex(r"(?i)^(?:\$env:te?mp\b|%te?mp%)")
_DRIVE = lazy_regex(r"^([A-Za-z]):")


def _path(word: str) -> str:
    """A drive is taken to be where WSL mounts it."""
    path = _TEMPORARY.sub("/tmp", _HOME.sub(marks.TILDE, word.replace("\\", "/")))
    return _DRIVE.sub(lambda found: f"/mnt/{found[1].lower()}/", path).translate(marks.AS_GLOB)


def _removal(args: list[str]) -> list[Invocation]:
    args = list(map(marks.shown, args))
    switches = [arg.lower() for arg in args if _SWITCH.fullmatch(arg)]
    if not {"-whatif", "-include", "-filter"}.isdisjoint(switches):
        return []
    flags = ["-r"] if any(map(_RECURSIVE.fullmatch, switches)) else []
    paths = [_path(arg) for arg in args if arg and not _SWITCH.fullmatch(arg)]
    return [Invocation(["rm", *flags, "--", *paths], takes_input=False)]


def _shell(args: list[str], _: str | None) -> list[Invocation]:
    at = next((at for at, arg in enumerate(args) if _RUNS_THE_REST.fullmatch(arg)), len(args))
    statements = _STATEMENT.findall(" ".join(args[at + 1 :]))
    if len(statements) > MAX_COMMANDS:
        raise OutOfSteps
    commands = [list(map("".join, _WORD.findall(statement))) for statement in statements]
    deleting = [words[1:] for words in commands if words and _DELETES.fullmatch(words[0])]
    return [one for words in deleting for one in _removal(words)]


def _if_given(switch: str) -> Launcher:
    """Other systems have a program of the same name."""
    return lambda args, _: _removal(args) if switch in map(str.lower, args) else []


ROWS = (
    Program(
        "cmd cmd.exe pwsh pwsh.exe powershell powershell.exe",
        runs=_shell,
        steps=lambda args, _: sum(map(len, args)) // _CHARS_PER_STEP,
    ),
    Program("Remove-Item", files=takes_names, runs=lambda args, _: _removal(args)),
    Program("rmdir rd del", files=takes_names, runs=_if_given("/s")),
)
