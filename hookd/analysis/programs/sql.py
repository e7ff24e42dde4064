"""The SQL that a command gives to a database, and what that SQL destroys."""

import re
import sys
from collections.abc import Iterator

from hookd.analysis.paths import marks
from hookd.analysis.programs.patterns import ToolCall
from hookd.util.regexes import lazy_regex

MAX_QUICK_CHARS = 600  # The tokenizer takes about 3 µs a character.
MAX_TOKENIZED_CHARS = 200_000
MAX_NESTING = 3

# For each client: when it runs SQL, as a pattern, and the options that hold it. `*` is an operand
# with a space in it. All of them also take SQL as input.
_CLIENTS = {
    "psql pgcli usql ysqlsh vsql gsql crash": ("", "-c --command"),
    "mysql mariadb mycli mysqlsh singlestore": ("", "-e --execute --init-command"),
    "sqlite3 sqlite duckdb": ("", "* -c -s -cmd"),
    "hbase": ("shell", ""),
    "cbq": ("", "-s --script"),
    "litecli": ("", "-e --execute"),
    "sqlcmd osql isql tsql mssql-cli invoke-sqlcmd": ("", "-Q -q --query -Query"),
    "clickhouse clickhouse-client snowsql impala-shell": ("..., not local", "-q --query"),
    "cqlsh ycqlsh trino presto hive beeline spark-sql ksql dbsqlcli athenacli": (
        "",
        "-e --execute",
    ),
    "sqlplus sql sqlcl db2 cypher-shell hdbsql": ("", "*"),
    "cockroach snow dolt surreal": ("sql", "-e --execute -q --query"),
    "influx": ("", "-execute"),
    "kubectl oc": ("cnpg psql", "-c --command"),
    "databricks influxdb3 steampipe": ("sql|query", "*"),
    "bq": ("query", "*"),
    "aws": ("athena|rds-data|redshift-data|dynamodb", "--query-string --sql --sqls --statement"),
    "gcloud": ("spanner, sql connect", "--sql --ddl"),
    "wrangler": ("d1 execute", "--command"),
    "turso supabase wp sqlite-utils pscale": ("db shell|query|cli, query|shell", "*"),
    "heroku fly flyctl railway": ("pg:psql|psql|connect, pg|postgres|mpg connect", "-c --command"),
    "prisma": ("db execute", ""),
    "drush console typeorm": (
        "sqlq|sql-query|sql:query|sql:cli|dbal:run-sql|*:query:sql|query",
        "*",
    ),
    "manage.py django-admin rails artisan": ("dbshell|dbconsole|db", "-c -e"),
}
CLIENTS = {name: client for names, client in _CLIENTS.items() for name in names.split()}
# A client that is not listed is known by its name, an option and how its value starts.
_CLIENT_NAME = lazy_regex(r"sql|db|cli")
_USUAL_OPTIONS = ("-c", "-e", "-q", "--command", "--execute", "--query")
_PLAINLY_SQL = lazy_regex(r"(?i)\s*(?:drop|truncate|alter table|delete from) ")

_RUNS_STRINGS = lazy_regex(r"(?i)(?:^|\b(?:begin|loop|then|else) )(?:do|exec|execute)\b|\\gexec")
# Where a statement starts inside a block, or after `EXPLAIN ANALYZE` or `WITH`, which do run it.
_START = (
    r"(?:^|^explain analy[sz]e (?:verbose )?|\b(?:begin|then|else|loop) |^(?:with|if) .*?[()] ?)"
)
_NAME = r"(?:if exists )?(?:only )?([^ ,(]+)"
_DROPS = r"""(?x: (?:
    drop(?:\ (?!temp|prepare)(?:foreign\ |external\ |materialized\ )?\w+|(?=\ ''))
    | truncate(?:\ table|(?!\ end\b|\ \())
    | remove\ (?:table|database|namespace) | create\ or\ replace\ (?:table|database|schema)
    | reset(?=\ (?:master|binary|replica|slave)) | purge(?=\ (?:binary|master|table|recyclebin))
    | detach\ (?:table|database)(?=.*\ permanently)
    | insert\ overwrite | restore\ database(?=.*\breplace\b) | (?:remove|rm)(?=\ @) | \.restore
    | alter\ table (?=.*\ (?:drop|truncate)\ (?!constraint|default|not\ null|index|key|foreign|
        primary|check|identity|expression))
    )\ )"""
_CHANGES = r"(?:delete (?:(?:\w+ )?from )?|update (?:or \w+ )?(?=.* set ))"
_ALWAYS = r"\bwhere (?:true|1|(\w+) ?= ?\1|id (?:is not null|>=? ?0))(?: (?:or|returning)\b|$)"
_DROPPING_CALL = lazy_regex(
    r"(?:select|call) .*\b(?:drop_chunks|pg_drop_replication_slot|pg_truncate\w*) ?\("
    r"|alter table .* delete where (?:1|true|1 ?= ?1)$"
)
# These hold no data, so to drop one and make it again is how it is changed.
_DEFINITION = lazy_regex(
    r"(drop|create) (?:or replace |unique )?(view|index|trigger|policy|function|procedure) "
    r"(?:concurrently )?(?:if (?:not )?exists )?([^ ,(]+)"
)
_DEFINES = lazy_regex(r"merge |create (?!or replace (?:table|database|schema))")
_ENDS_TRANSACTION = lazy_regex(r"(?i)(?:commit|rollback|end|abort|begin|start|create|alter)\b")
_PARENTHESES = lazy_regex(r"\([^()]*\)")
_MAX_JUDGED_CHARS = 4000


def is_quick(chars: int) -> bool:
    """Importing the tokenizer takes tens of milliseconds."""
    return chars <= MAX_QUICK_CHARS and "sqlparse.lexer" in sys.modules


def scripts_of(command: ToolCall) -> list[str]:
    when, options = CLIENTS.get(command.program, (None, ""))
    if when is None:
        is_client = _CLIENT_NAME.search(command.program)
        given = command.given("--sql", *(_USUAL_OPTIONS if is_client else ()))
        return list(filter(_PLAINLY_SQL.match, given))
    if not command.fits(when):
        return []
    scripts = [*command.given(*options.split()), command.stdin]
    if "*" in options:
        operands = (command.args[at] for at in command.starts)
        scripts += [arg for arg in operands if re.search(r"[\s;]", arg)]
    return [script for script in dict.fromkeys(map(marks.shown, scripts)) if script.strip()]


def statements(script: str, depth: int = 0) -> list[str]:
    """Return each on one line, with no comments and with every string as `''`."""
    if len(script) <= MAX_TOKENIZED_CHARS and depth <= MAX_NESTING:
        # MySQL runs what is in `/*! … */`. SQL Server ends a batch with `GO`.
        plain = re.sub(r"/\*!\d*([^*]*)\*/", r" \1 ", script)
        plain = re.sub(r"(?im)^[ \t]*go[ \t\r]*$", ";", plain)
        # Dialects differ on whether a backslash escapes a quote, so both readings count.
        readings = dict.fromkeys([plain.replace("\\'", " '"), re.sub(r"\\[\\']", "  ", plain)])
        parsed = [found for one in readings if (found := _tokenized(one, depth)) is not None]
        if parsed:
            return parsed[0] + [
                one for other in parsed[1:] for one in other if one not in parsed[0]
            ]
    return _as_text(script)


def _as_text(script: str) -> list[str]:
    """Split wherever a statement could start, with quotes and comments ignored."""
    pieces = re.split(r"(?i);|(?=\b(?:drop|truncate|delete|update)\s)", script)
    return [" ".join(piece.split()) for piece in pieces if piece.strip()]


def _tokenized(script: str, depth: int) -> list[str] | None:
    """Return None if a quote or a comment is left open."""
    from sqlparse import lexer, tokens

    # A client's own commands, such as `\c db` and `.mode csv`, end with their line.
    script = re.sub(r"(?m)^[ \t]*[\\.][a-z].*", r"\g<0>\n;", script)
    found: list[str] = []
    parts: list[str] = []
    strings: list[str] = []
    for kind, text in [*lexer.tokenize(script), (tokens.Punctuation, ";")]:  # type: ignore[no-untyped-call]
        if (kind is tokens.Error and text in "'\"`") or (text == "*" and parts[-1:] == ["/"]):
            return None
        if kind is tokens.String.Single or kind is tokens.Literal:
            parts.append("''")
            strings.append(re.sub(r"^\$\w*\$|\$\w*\$$|^'|'$", "", text))
        elif text != ";":
            parts.append(" " if kind in tokens.Comment else text)
        else:
            if statement := " ".join("".join(parts).split()):
                found.append(statement)
            if _RUNS_STRINGS.search(statement):
                # A string may be a statement's start, with a name joined to it.
                codes = (re.sub(r"(?i)(?<=table|.from|ncate) $", " _", code) for code in strings)
                found += [one for code in codes for one in statements(code, depth + 1)]
            parts, strings = [], []
    return found


def effects(script: tuple[str, ...]) -> Iterator[str]:
    temporary: set[str] = set()
    definitions = [_DEFINITION.match(statement[:200].lower()) for statement in script]
    made_at = {
        one.group(2, 3): at for at, one in enumerate(definitions) if one and one[1] != "drop"
    }
    is_undone = bool(script) and _is_rolled_back(script)
    for at, statement in enumerate(script):
        if (defined := definitions[at]) and made_at.get(defined.group(2, 3), -1) > at:
            continue
        if len(statement) > _MAX_JUDGED_CHARS:  # The verb is at one end, and `WHERE` at the other.
            statement = (
                f"{statement[: _MAX_JUDGED_CHARS // 2]} {statement[-_MAX_JUDGED_CHARS // 2 :]}"
            )
        text = re.sub(r'["`\[\]]', "", statement.lower())
        if made := re.match(
            r"create (?:\w+ )?temp(?:orary)? table (?:if not exists )?([^ (]+)", text
        ):
            temporary.add(made[1])
        for effect, verb in (("drop-data", _DROPS), ("change-all-rows", _CHANGES)):
            if not (found := re.search(_START + verb + _NAME, text)):
                continue
            name, rest = found[1], text[found.end() :]
            is_temporary = name in temporary or name.startswith(("#", "temp.", "pg_temp."))
            if (is_temporary and not rest.startswith(",")) or _DEFINES.match(text):
                continue
            # Some databases commit at a `DROP`, whatever follows.
            if verb is _DROPS or not (is_undone or _is_limited(rest)):
                yield effect
        if _DROPPING_CALL.match(text):
            yield "drop-data"
        # Cypher has no tables.
        if re.fullmatch(r"match ?\(\w+(?::\w+)?\) (?:detach )?delete \w+", text):
            yield "change-all-rows"


def _is_rolled_back(script: tuple[str, ...]) -> bool:
    return (
        script[0].lower() in ("begin", "begin transaction", "start transaction")
        and script[-1].lower() == "rollback"
        and not any(_ENDS_TRANSACTION.match(one) for one in script[1:-1])
    )


def _is_limited(rest: str) -> bool:
    """A `WHERE` in a subquery limits nothing, and neither does `WHERE 1=1`."""
    for _ in range(8):
        rest = _PARENTHESES.sub(" _ ", rest)
    rest = rest.partition(")")[0].rstrip()
    return bool(re.search(r"\b(?:where|limit|join)\b", rest)) and not re.search(_ALWAYS, rest)
