"""What a command does to a database, a cloud, a service or the machine: the field `effect`."""

import functools
import re
from collections.abc import Mapping

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.globs import is_temporary
from hookd.analysis.programs import PROGRAMS, UNKNOWN, sql
from hookd.analysis.programs.effects import http, unlisted
from hookd.analysis.programs.effects.cloud import CLOUD, INFRASTRUCTURE
from hookd.analysis.programs.effects.containers import CONTAINERS, KUBERNETES
from hookd.analysis.programs.effects.database import DATABASE
from hookd.analysis.programs.effects.hosting import HOSTING, PUBLISHING
from hookd.analysis.programs.effects.services import SERVICES
from hookd.analysis.programs.effects.system import SYSTEM
from hookd.analysis.programs.options import Option, options_of
from hookd.analysis.programs.patterns import Row, Table, ToolCall, names, read
from hookd.util.regexes import lazy_regex

# By the pack that guards them.
TABLES: dict[str, Table] = {
    "database": DATABASE,
    "cloud": CLOUD,
    "kubernetes": KUBERNETES,
    "containers": CONTAINERS,
    "infrastructure": INFRASTRUCTURE,
    "publishing": PUBLISHING,
    "hosting": HOSTING,
    "services": SERVICES,
    "system": SYSTEM,
}
MAX_RUNNERS = 4

# Their first word may name the tool, as in `php artisan` and `microk8s kubectl`.
_RUNNERS = names(
    """python pypy php node ruby java go npx bunx pnpx npm pnpm yarn bun deno dotnet sail symfony
    cargo ddev lando spring microk8s k3s k0s minikube rancher bash sh tsx ts-node"""
)
_OF_COMPOSE = "-p/--project-name= --profile="  # Their values may look like verbs.
_BEFORE_TOOL = frozenset({"run", "exec", "x", "dlx", "tool", "workspace"})
# These only check a script's syntax. Python's module is a command of its own.
_RUNS_NO_SCRIPT = frozenset({"-n", "-l", "--check", "-m"})
_ALIASES = {
    "k": "kubectl",
    "kubecolor": "kubectl",
    "microk8s.kubectl": "kubectl",
    "tf": "terraform",
    "awsv2": "aws",
    "helm3": "helm",
    "aws-cli": "aws",
    "aws2": "aws",
    "mysql.server": "mysql",
}
# Tools whose names have only a shape in common, and the name that stands for them in a table.
_FAMILIES = {
    # PowerShell has a command for each kind of resource.
    "remove-az*": r"remove-(?:az|s3|ec2|rds|iam|gce|gcs|ddb|dynamo|cfn|lm|ecs|eks|ecr|r53|sqs)\w+",
    "remove-ad*": r"remove-(?:ad|mg|msol|entra|spo|pnp|mailbox|dnsserver|team|unifiedgroup)\w*",
    # A script that is named for it does the same as the tool behind it.
    "reset-db*": r"(?:(?:reset|drop|wipe|nuke|truncate)[_-]?(?:all[_-])?(?:db|database|tables)"
    r"|(?:db|database)[_-]?(?:reset|drop|wipe|nuke))\.\w+",
}
_DECORATION = lazy_regex(
    r"(?<=.)@[^/]*$|\.(?:exe|cmd|bat|phar)$|(?:(?<=^python)|(?<=^php))[\d.]+$|[-_]v?\d[\d.]*$"
)
ONLY_REHEARSES = """--help|--dry-run|--dry-run=client|--dry-run=server|--dry-run=true|--dryrun|
    --dry|--dry_run|--what-if|-WhatIf|--usage|--print-only|--dump-sql|--dryRun|
    --dry-run=True|--whatif|--noop|--no-op|--simulate|--pretend|--validate-only, help"""

LOOPBACK = (
    r"(?:[\w.-]+\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\]|localhost\.localstack\.cloud"
    r"|host\.docker\.internal"
)
_ON_LOOPBACK = lazy_regex(rf"(?i)(\w+://)?(?:[^/@\s]*@)?(?:{LOOPBACK})(:[\w${{}}]+)?(?:[/?,].*)?")
_HOST_OPTIONS = ("-h", "-H", "-s", "--host", "--hostname", "--server", "--address")
_NOT_THE_SERVER = frozenset({"-x", "--proxy", "-e", "--referer", "-d", "--data", "--data-raw"})
_ADDRESS_VARIABLE = lazy_regex(r"(?:VAULT|BAO|NOMAD|CONSUL_HTTP)_ADDR|AWS_ENDPOINT_URL|NATS_URL")
_IN_A_FILE = frozenset({"sqlite3", "sqlite", "duckdb", "litecli"})
_FILE_URL = lazy_regex(r"(?:^|=)(?:jdbc:)?(?:sqlite[\w+]*|file|duckdb):(?://(?=/))?([^?]*)")


@functools.cache
def _rows() -> dict[str, list[tuple[str, str, Row]]]:
    """Return each program's rows, with their pack and effect."""
    found: dict[str, list[tuple[str, str, Row]]] = {name: [] for name in (*_RUNNERS, *sql.CLIENTS)}
    for pack, table in TABLES.items():
        for effect, rows in table.items():
            for programs, row in rows.items():
                for name in programs.split():
                    found.setdefault(name, []).append((pack, effect, row))
    return found


@functools.lru_cache(maxsize=1024)
def tool_named(word: str) -> str | None:
    """Return the name that the tables have for a program, a script or a package."""
    word = _DECORATION.sub("", word.lower())
    base = word.rpartition("/")[2]
    for name in (word, base):
        if (name := _ALIASES.get(name, name)) in _rows():
            return name
    return next((name for name, shape in _FAMILIES.items() if re.fullmatch(shape, base)), None)


@functools.cache
def _options(name: str, usage: str) -> Mapping[str, Option]:
    row = PROGRAMS.get(name, UNKNOWN)
    deletes = row.by_subcommand.get("delete", UNKNOWN)
    return options_of(f"{usage} {row.usage} {deletes.options}")


def words_of(name: str, args: list[str], stdin: str | None = None, usage: str = "") -> ToolCall:
    return read(name, args, marks.shown(stdin or ""), _options(name, usage))


def tool_calls(program: str, args: list[str], stdin: str | None) -> list[ToolCall]:
    """Return the command if the tables know it, and then the tool that it is a runner for."""
    found: list[ToolCall] = []
    name = tool_named(program)
    if (
        not name
        and not PROGRAMS.get(program, UNKNOWN).knows_arguments
        and unlisted.may_destroy(program, args)
    ):
        return [words_of(program, args)]
    while name and len(found) < MAX_RUNNERS:
        usage = _OF_COMPOSE if args[:1] == ["compose"] else ""
        found.append(command := words_of(name, args, stdin, usage))
        if name not in _RUNNERS or not _RUNS_NO_SCRIPT.isdisjoint(args[:1]):
            break
        is_asked_to_run, name = name not in ("npm", "go"), None
        for at, word in enumerate(command.words):
            if word in _BEFORE_TOOL:
                is_asked_to_run = True
            elif is_asked_to_run and (name := tool_named(word)):
                args = args[command.starts[at] + 1 :]
                break
            elif at not in command.maybe_values and command.words[at - 1] != "workspace":
                break
    return found


def effects_of(
    commands: list[ToolCall],
    statements: tuple[str, ...],
    variables: Mapping[str, str],
    place: PathContext,
    cwd: str,
) -> tuple[str, ...]:
    found: dict[str, str] = {}  # By pack.
    for command in commands:
        given = statements if command is commands[-1] else ()
        by_sql = max(sql.effects(given), default=None)  # Dropping comes last, and is the worse.
        own = {"database": by_sql} if by_sql else {}
        for pack, effect, row in _rows().get(command.program, _rows()[unlisted.ANY]):
            # A package's script called `reboot` is not the system's command.
            if (
                pack not in own
                and (pack != "system" or command is commands[0])
                and command.fits(row)
            ):
                own[pack] = effect
        if not own or _only_rehearses(command):
            continue
        if not place.is_elsewhere:
            if _is_on_loopback(command, variables, place):
                own = {k: v for k, v in own.items() if k not in ("cloud", "publishing", "services")}
            if _is_scratch_database(command, variables, place, cwd):
                own.pop("database", None)
        found |= own
    return tuple(found.values())


def _only_rehearses(command: ToolCall) -> bool:
    asks_for_help = command.args[-1:] == ["-h"] and command.program != "shutdown"
    return asks_for_help or command.fits(ONLY_REHEARSES)


def _is_on_loopback(command: ToolCall, variables: Mapping[str, str], place: PathContext) -> bool:
    if command.fits("--unix-socket"):
        return True
    is_http = command.program in http.HTTP_CLIENTS.split()
    values = [
        one for flag in command.values.keys() - _NOT_THE_SERVER for one in command.values[flag]
    ]
    values += [value for name, value in variables.items() if _ADDRESS_VARIABLE.fullmatch(name)]
    hosts = [*command.given(*_HOST_OPTIONS), *(command.words if is_http else ())]
    is_local = False
    for word in (*command.words, *values):
        text = re.sub(r"^\$(\w+)", lambda found: place.variable(found[1]) or found[0], word)
        if found := _ON_LOOPBACK.fullmatch(text):
            is_local |= bool(found[1] or found[2]) or word in hosts
        elif is_http and re.match(r":\d*(?:/|$)", text):  # HTTPie's short form.
            is_local = True
        elif re.match(r"https?://", text) and (is_http or word in hosts):
            return False
    return is_local


def _is_scratch_database(
    command: ToolCall,
    variables: Mapping[str, str],
    place: PathContext,
    cwd: str,
) -> bool:
    if command.program in _IN_A_FILE:
        scripts = " ".join(sql.scripts_of(command))
        if re.search(r"(?i)\battach\b|\.open\b", scripts):
            return False
        paths = [
            command.args[at].removeprefix("file:").partition("?")[0] for at in command.starts[:1]
        ]
    else:
        given = [*command.args, variables.get("DATABASE_URL", "")]
        paths = [found[1] for found in map(_FILE_URL.search, given) if found]
        if not paths:
            return False
    return all(
        path.lstrip("/") in ("", ":memory:") or is_temporary(place.resolve(path, cwd), place)
        for path in paths
    )
