"""What a service's tool, as of an MCP server, seems to do to a database or to the service's data.

The answer is a command of a stand-in program, so that the packs judge it like any client.
"""

import re
import shlex

from hookd.analysis.programs import verbs
from hookd.analysis.programs.printed import SERVICE_TOOL
from hookd.analysis.programs.verbs import parts_of, word_set
from hookd.model.tools import Args
from hookd.util.regexes import lazy_regex

_MAX_NAME_CHARS = 200

_DATABASE = lazy_regex(
    r"sql|postgre|maria|mongo|redis|valkey|supabase|neon|planetscale|turso|snowflake|bigquery|dynamo"
    r"|clickhouse|cockroach|oracle|redshift|databricks|duckdb|motherduck|prisma|neo4j|cassandra"
    r"|database|db\b|\b(?:db|pg|d1)"
)
_SQL_KEYS = word_set("sql ddl dml cypher")
_MAYBE_SQL_KEYS = word_set("query queries statement statements stmt migration script command")
_STARTS_LIKE_SQL = lazy_regex(
    r"(?is)(?:\s|--[^\n]*|/\*.*?\*/)*+(?:select|with|insert|update|delete|drop|truncate|alter|create"
    r"|begin|start|merge|replace|set|use|do|call|exec|explain|match|lock|pragma|show|grant)\b"
)
_RUNS_STATEMENTS = word_set("query execute exec run statement migration")
# A tool with one of these words in its name takes SQL without running it.
_ONLY_LOOKS = word_set(
    """search docs documentation explain validate lint format parse check analyze analyse translate
    convert generate preview estimate save transpile review optimize"""
)
_DELETES = word_set(
    """delete del destroy purge drop truncate wipe erase terminate remove flush flushall flushdb
    prune revoke expunge deprovision teardown nuke"""
)
_CHANGES_ROWS = word_set("insert update upsert write patch replace")
_OTHER_VERBS = verbs.READING | word_set(
    """search find read fetch check count preview plan can is create add set update restore recover
    cancel undo drag browser select"""
)
# To take one of these away loses nothing that is not put back at once.
_TRIFLES = word_set(
    """label reaction assignee reviewer watcher star background bg breakpoint filter listener cookie
    cache tab session process line text symbol import whitespace duplicate down watermark highlight
    annotation cart pending"""
)
_FILE_WORDS = word_set("file directory folder dir path")
_REMOTE = lazy_regex(
    r"\b(?:owner|repo|bucket|container|project id|host|s3|dropbox|box|s?ftp|git(?:hub|lab))\b"
    r"|drive|cloud|storage|sharepoint"
)
_PLACE_KEY = lazy_regex(
    r"(?:db|database)(?: name| id| path)?|project(?: id| ref| name)?|branch(?: name| id)?"
    r"|env(?:ironment)?|instance|cluster|connection(?: name| id)?|profile"
)
_SERVER_KEY = lazy_regex(r"host|dsn|connection (?:string|url|uri)|(?:db |database )?ur[li]")


def command_for(name: str, args: Args) -> str | None:
    """Return None unless the tool runs SQL, or is named for deleting or for changing rows."""
    server, _, tool = name[:_MAX_NAME_CHARS].removeprefix("mcp__").rpartition("__")
    words = _words(tool)
    is_database = bool(_DATABASE.search(" ".join(_words(name))))
    for key in ("params", "arguments", "input", "request"):  # Some servers wrap their arguments.
        if isinstance(inner := args.get(key), dict):
            args = inner | args
    by_key = {" ".join(_words(key)): value for key, value in args.items()}
    statements = _statements(by_key, words, is_database=is_database)
    # An agent's own tools, such as `TaskDelete`, have names of one piece.
    is_of_a_service = bool(server) or bool(re.search(r"[_-]", tool))
    action = _action(name, by_key, words, is_database=is_database) if is_of_a_service else None
    if not (action or statements):
        return None
    line = [SERVICE_TOOL, action or "run", *(f"--sql={text}" for text in statements)]
    servers = [server]
    for key, value in by_key.items():
        if value is True and key == "dry run":
            line.append("--dry-run")
        elif isinstance(value, str) and _SERVER_KEY.fullmatch(key):
            servers.append(value)
        elif isinstance(value, str) and _PLACE_KEY.fullmatch(key):
            is_file = value.endswith((".db", ".sqlite", ".sqlite3", ".duckdb", ":memory:"))
            line.append(f"--database={'file:' if is_file else ''}{value}")
    return shlex.join([*line, f"--server={servers[-1]}"])


def _words(name: str) -> list[str]:
    return parts_of(name[:_MAX_NAME_CHARS])


def _texts(value: object) -> list[str]:
    """A statement may be an object, with its parameters beside it."""
    items = value if isinstance(value, list) else [value]
    items = [
        item.get("sql", item.get("query")) if isinstance(item, dict) else item for item in items
    ]
    return [item for item in items if isinstance(item, str)]


def _statements(by_key: Args, words: list[str], *, is_database: bool) -> list[str]:
    runs = not _RUNS_STATEMENTS.isdisjoint(words)
    if not _ONLY_LOOKS.isdisjoint(words) and "execute" not in words:
        return []
    found = []
    for key, value in by_key.items():
        key_words = key.split()
        if not _SQL_KEYS.isdisjoint(key_words):
            found += _texts(value)
        elif (runs or is_database) and not _MAYBE_SQL_KEYS.isdisjoint(key_words[-1:]):
            # A search's `query` is prose, which may well start with "drop" or "delete".
            found += filter(_STARTS_LIKE_SQL.match, _texts(value))
    return found


def _action(name: str, by_key: Args, words: list[str], *, is_database: bool) -> str | None:
    # A tool with several jobs is told which one by an argument.
    for key in ("action", "operation", "method", "command"):
        if isinstance(job := by_key.get(key), str) and re.fullmatch(r"[\w-]{,40}", job):
            if key != "command" or is_database:
                words = _words(job) + words
    if {"empty", "trash"} <= set(words):
        return "delete"
    verb = next((word for word in words if word in _DELETES | _OTHER_VERBS | _CHANGES_ROWS), None)
    if verb in _DELETES:
        if _is_trifle(words) or _is_local_file(name, by_key, words):
            return None
        return "drop" if is_database else "delete"
    if not is_database:
        return None
    if verb in _CHANGES_ROWS and not {"query", "sql"} & set(words):
        return "change-rows"
    if verb is None and {"migrate", "migration", "migrations"} & set(words):
        return None if {"status", "dev", "prepare"} & set(words) else "migrate"
    return "drop" if "reset" in words and verb is None else None


def _is_trifle(words: list[str]) -> bool:
    nouns = [word.removesuffix("s") if word != "process" else word for word in words]
    after_verb = [noun for verb, noun in zip(words, nouns[1:], strict=False) if verb in _DELETES]
    return nouns[-1] in _TRIFLES or not _TRIFLES.isdisjoint(after_verb) or "pending" in words


def _is_local_file(name: str, by_key: Args, words: list[str]) -> bool:
    """The rules about paths judge that, and undo saves it."""
    has_path = any(
        _FILE_WORDS.intersection(word.removesuffix("s") for word in key.split()) and "id" not in key
        for key in by_key
    )
    is_remote = _REMOTE.search(" ".join([*_words(name), *by_key]))
    return has_path and not is_remote and not _DATABASE.search(" ".join(_words(name)))
