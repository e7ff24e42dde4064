"""The commands of Windows and PowerShell. Their ways to delete files each become an `rm`."""

from hookd.analysis.paths import marks
from hookd.analysis.programs.catalog.interpreters import runs_download
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.patterns import ALWAYS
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


def _words_of(statement: str) -> list[str]:
    return [double or single or bare for double, single, bare in _WORD.findall(statement)]


def _parsing_steps(args: list[str], _: str | None) -> int:
    return sum(map(len, args)) // _CHARS_PER_STEP


def _shell_runs(args: list[str], _: str | None) -> list[Invocation]:
    at = next((at for at, arg in enumerate(args) if _RUNS_THE_REST.fullmatch(arg)), len(args))
    statements = _STATEMENT.findall(" ".join(args[at + 1 :]))
    if len(statements) > MAX_COMMANDS:
        raise OutOfSteps
    commands = [_words_of(statement) for statement in statements]
    deleting = [words[1:] for words in commands if words and _DELETES.fullmatch(words[0])]
    return [command for words in deleting for command in _removal(words)]


def _if_given(switch: str) -> Launcher:
    """Other systems have a program of the same name."""
    return lambda args, _: _removal(args) if switch in map(str.lower, args) else []


ROWS = (
    Program("cmd", runs=_shell_runs, steps=_parsing_steps),
    Program(
        "pwsh powershell",
        runs=_shell_runs,
        steps=_parsing_steps,
        destroys={Effect.RUN_DOWNLOAD: runs_download},
    ),
    Program("Remove-Item", files=takes_names, runs=lambda args, _: _removal(args)),
    Program("rmdir rd del", files=takes_names, runs=_if_given("/s")),
    # PowerShell has a command for each kind of resource.
    Program(
        "Remove-AzResource",
        name_pattern=r"remove-(?:az|s3|ec2|rds|iam|gce|gcs|ddb|dynamo|cfn|lm|ecs|eks|ecr|r53|sqs)\w+",
        destroys={Effect.DELETE_RESOURCE: ALWAYS},
    ),
    Program(
        "Remove-ADUser",
        name_pattern=r"remove-(?:ad|mg|msol|entra|spo|pnp|mailbox|dnsserver|team|unifiedgroup)\w*",
        destroys={Effect.DELETE_SERVICE_DATA: ALWAYS},
    ),
    Program("Stop-Computer Restart-Computer", destroys={Effect.SHUT_DOWN: ALWAYS}),
    Program(
        "net",
        destroys={Effect.STOP_SERVICE: "stop|delete", Effect.REMOVE_ACCOUNT: "user ... /delete"},
    ),
    Program("sc", destroys={Effect.STOP_SERVICE: "stop|delete"}),
    Program("Stop-Service Remove-Service", destroys={Effect.STOP_SERVICE: ALWAYS}),
    Program(
        "netsh",
        destroys={Effect.CUT_NETWORK: "advfirewall reset, advfirewall set ... off, ... reset"},
    ),
    Program("schtasks", destroys={Effect.REMOVE_SCHEDULE: "... /delete"}),
    Program("taskkill", destroys={Effect.KILL_MANY: "... /im|//im"}),
    Program("Stop-Process", destroys={Effect.KILL_MANY: "-Name"}),
    Program("vssadmin wbadmin", destroys={Effect.DESTROY_STORAGE: "delete"}),
    Program("Remove-VM", destroys={Effect.DESTROY_STORAGE: ALWAYS}),
    Program("wsl", destroys={Effect.DESTROY_STORAGE: "--unregister"}),
    Program("bcdedit", destroys={Effect.WEAKEN_SYSTEM: "/delete"}),
    Program("reg", destroys={Effect.WEAKEN_SYSTEM: "delete"}),
    Program("wevtutil", destroys={Effect.WEAKEN_SYSTEM: "cl|clear-log"}),
)
