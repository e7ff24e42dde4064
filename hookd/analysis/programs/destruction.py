"""Works out the field `effect`: what a command does to a database, a service or a machine."""

import re
from collections.abc import Mapping

from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.globs import is_temporary
from hookd.analysis.programs import sql, unlisted
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.lookup import identify
from hookd.analysis.programs.patterns import ONLY_REHEARSES, ToolCall
from hookd.analysis.programs.program import Program
from hookd.analysis.programs.senders import LOOPBACK
from hookd.analysis.programs.traits import Trait
from hookd.util.regexes import lazy_regex

MAX_TOOLS = 4  # That run one another in one command.

_COMPOSE_OPTIONS = "-p/--project-name= --profile="  # Their values may look like verbs.
_RUN_WORDS = frozenset({"run", "exec", "x", "dlx", "tool", "workspace"})
# These only check a script's syntax. Python's module is a command of its own.
_RUNS_NO_SCRIPT = frozenset({"-n", "-l", "--check", "-m"})
# On this machine, these packs' servers are emulators and hold nothing real.
_EMULATED_PACKS = frozenset({"cloud", "publishing", "services"})

_ON_LOOPBACK = lazy_regex(rf"(?i)(\w+://)?(?:[^/@\s]*@)?(?:{LOOPBACK})(:[\w${{}}]+)?(?:[/?,].*)?")
_HOST_OPTIONS = ("-h", "-H", "-s", "--host", "--hostname", "--server", "--address")
_NOT_THE_SERVER = frozenset({"-x", "--proxy", "-e", "--referer", "-d", "--data", "--data-raw"})
_ADDRESS_VARIABLE = lazy_regex(r"(?:VAULT|BAO|NOMAD|CONSUL_HTTP)_ADDR|AWS_ENDPOINT_URL|NATS_URL")
_FILE_URL = lazy_regex(r"(?:^|=)(?:jdbc:)?(?:sqlite[\w+]*|file|duckdb):(?://(?=/))?([^?]*)")


def tool_calls(name: str, args: list[str], stdin: str | None) -> list[ToolCall]:
    """Return the command if it may have an effect, and then each tool that it runs in turn."""
    row = row_of(name)
    if not row.is_tool:
        return [row.call(name, args)] if unlisted.may_destroy(row, name, args) else []
    calls: list[ToolCall] = []
    while len(calls) < MAX_TOOLS:
        options = _COMPOSE_OPTIONS if args[:1] == ["compose"] else ""
        calls.append(row.call(name, args, stdin, options))
        if not (inner := _tool_run_by(row, calls[-1])):
            break
        row, name, args = inner
    return calls


def row_of(name: str) -> Program:
    return identify(name, [])[0]


def _tool_run_by(row: Program, call: ToolCall) -> tuple[Program, str, list[str]] | None:
    """Find `artisan` in `php artisan migrate`, and `prisma` in `npm exec prisma migrate`."""
    if Trait.RUNS_TOOLS not in row.traits or not _RUNS_NO_SCRIPT.isdisjoint(call.args[:1]):
        return None
    is_asked_to_run = Trait.NEEDS_RUN_WORD not in row.traits
    for index, word in enumerate(call.words):
        if word in _RUN_WORDS:
            is_asked_to_run = True
        elif is_asked_to_run and row_of(word).is_tool:
            return identify(word, call.args[call.positions[index] + 1 :])
        elif index not in call.maybe_values and call.words[index - 1] != "workspace":
            break
    return None


def effects_of(
    calls: list[ToolCall],
    statements: tuple[str, ...],
    variables: Mapping[str, str],
    context: PathContext,
    cwd: str,
) -> tuple[str, ...]:
    """Return at most one effect for each pack. `statements` is the SQL of the last call."""
    by_pack: dict[str, Effect] = {}
    for call in calls:
        row = row_of(call.name)
        effects = _effects_by_pack(row, call, statements if call is calls[-1] else ())
        if call is not calls[0]:  # A package's script called `reboot` is not the system's command.
            effects.pop("system", None)
        if not effects or _only_rehearses(row, call):
            continue
        if not context.is_elsewhere:
            if _is_on_loopback(row, call, variables, context):
                effects = {pack: e for pack, e in effects.items() if pack not in _EMULATED_PACKS}
            if _is_scratch_database(row, call, variables, context, cwd):
                effects.pop("database", None)
        by_pack |= effects
    return tuple(effect.label for effect in by_pack.values())


def _effects_by_pack(
    row: Program, call: ToolCall, statements: tuple[str, ...]
) -> dict[str, Effect]:
    """What the SQL does comes before what the row says."""
    patterns = row.destroys if row.is_tool else unlisted.DESTROYS
    fitting = {effect for effect, pattern in patterns.items() if call.fits(pattern)}
    by_pack: dict[str, Effect] = {}
    for effects in (set(sql.effects(statements)), fitting):
        for effect in sorted(effects):
            by_pack.setdefault(effect.pack, effect)
    return by_pack


def _only_rehearses(row: Program, call: ToolCall) -> bool:
    asks_for_help = call.args[-1:] == ["-h"] and Trait.DASH_H_IS_NOT_HELP not in row.traits
    return asks_for_help or call.fits(ONLY_REHEARSES)


def _is_on_loopback(
    row: Program, call: ToolCall, variables: Mapping[str, str], context: PathContext
) -> bool:
    """Whether the command names a server on this machine, and no other."""
    if call.fits("--unix-socket"):
        return True
    is_http = Trait.HTTP_CLIENT in row.traits
    values = call.given(*(call.values.keys() - _NOT_THE_SERVER))
    values += [value for name, value in variables.items() if _ADDRESS_VARIABLE.fullmatch(name)]
    hosts = [*call.given(*_HOST_OPTIONS), *(call.words if is_http else ())]
    is_local = False
    for word in (*call.words, *values):
        text = re.sub(r"^\$(\w+)", lambda found: context.variable(found[1]) or found[0], word)
        if found := _ON_LOOPBACK.fullmatch(text):
            has_scheme_or_port = bool(found[1] or found[2])
            is_local = is_local or has_scheme_or_port or word in hosts
        elif is_http and re.match(r":\d*(?:/|$)", text):  # HTTPie's short form.
            is_local = True
        elif re.match(r"https?://", text) and (is_http or word in hosts):
            return False
    return is_local


def _is_scratch_database(
    row: Program, call: ToolCall, variables: Mapping[str, str], context: PathContext, cwd: str
) -> bool:
    """Whether the database is in memory, or a file in a temporary directory."""
    if Trait.DATABASE_IN_FILE in row.traits:
        if re.search(r"(?i)\battach\b|\.open\b", " ".join(sql.scripts_of(call))):
            return False
        paths = [operand.removeprefix("file:").partition("?")[0] for operand in call.operands[:1]]
    else:
        urls = [*call.args, variables.get("DATABASE_URL", "")]
        paths = [found[1] for found in map(_FILE_URL.search, urls) if found]
        if not paths:
            return False
    return all(
        path.lstrip("/") in ("", ":memory:") or is_temporary(context.resolve(path, cwd), context)
        for path in paths
    )
