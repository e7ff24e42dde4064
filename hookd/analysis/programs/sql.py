"""The SQL that a command gives to a database, and what that SQL destroys."""

import re
import sys
from collections.abc import Iterator

from hookd.analysis.paths import marks
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.lookup import identify
from hookd.analysis.programs.patterns import ToolCall
from hookd.util.regexes import lazy_regex

MAX_QUICK_CHARS = 600  # The tokenizer takes about 3 µs a character.
MAX_TOKENIZED_CHARS = 200_000
MAX_NESTING = 3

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
_CHANGES_ROWS = rf"(?:{_CHANGES}|(?:insert|merge|replace|upsert|load data) |\\?copy [^ (]+.* from )"
_CHANGES_SCHEMA = r"(?:alter|create(?! (?:\w+ )?temp)|rename) "
_ALWAYS_TRUE = r"\bwhere (?:true|1|(\w+) ?= ?\1|id (?:is not null|>=? ?0))(?: (?:or|returning)\b|$)"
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
_CREATES_TEMPORARY = lazy_regex(r"create (?:\w+ )?temp(?:orary)? table (?:if not exists )?([^ (]+)")
_DELETES_ALL_NODES = lazy_regex(r"match ?\(\w+(?::\w+)?\) (?:detach )?delete \w+")  # In Cypher.
_MAX_SUBQUERY_DEPTH = 8
_PARENTHESES = lazy_regex(r"\([^()]*\)")
_MAX_JUDGED_CHARS = 4000


def is_quick(chars: int) -> bool:
    """Importing the tokenizer takes tens of milliseconds."""
    return chars <= MAX_QUICK_CHARS and "sqlparse.lexer" in sys.modules


def scripts_of(call: ToolCall) -> list[str]:
    """Return the SQL that a command is given, as it is written."""
    client = identify(call.name, [])[0].sql
    if client is None:
        options = _USUAL_OPTIONS if _CLIENT_NAME.search(call.name) else ()
        return [text for text in call.given("--sql", *options) if _PLAINLY_SQL.match(text)]
    if not call.fits(client.when):
        return []
    scripts = [*call.given(*client.options.split()), call.stdin]
    if client.in_operands:
        scripts += [operand for operand in call.operands if re.search(r"[\s;]", operand)]
    return [script for script in dict.fromkeys(map(marks.shown, scripts)) if script.strip()]


def statements(script: str, depth: int = 0) -> list[str]:
    """Return each on one line, with no comments and with every string as `''`."""
    if len(script) <= MAX_TOKENIZED_CHARS and depth <= MAX_NESTING:
        # MySQL runs what is in `/*! … */`. SQL Server ends a batch with `GO`.
        plain = re.sub(r"/\*!\d*([^*]*)\*/", r" \1 ", script)
        plain = re.sub(r"(?im)^[ \t]*go[ \t\r]*$", ";", plain)
        # Dialects differ on whether a backslash escapes a quote, so both readings count.
        readings = dict.fromkeys([plain.replace("\\'", " '"), re.sub(r"\\[\\']", "  ", plain)])
        parsed = [found for text in readings if (found := _tokenized(text, depth)) is not None]
        if parsed:
            first, last = parsed[0], parsed[-1]
            known = set(first)
            return first + [statement for statement in last if statement not in known]
    return _as_text(script)


def _as_text(script: str) -> list[str]:
    """Split wherever a statement could start, with quotes and comments ignored."""
    pieces = re.split(r"(?i);|(?=\b(?:drop|truncate|delete|update)\s)", script)
    return [" ".join(piece.split()) for piece in pieces if piece.strip()]


def _tokenized(script: str, depth: int) -> list[str] | None:
    """Return None if a quote or a comment is left open."""
    from sqlparse import lexer, tokens

    # What a client prints is prose, whose apostrophes open no string.
    script = re.sub(r"(?m)^[ \t]*(?:\\q?echo|\\warn|\.print) [^\\\n]*$", "", script)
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
                # In `'drop table ' || name` the string lacks its table, so `_` stands in.
                codes = (re.sub(r"(?i)(?<=table|.from|ncate) $", " _", code) for code in strings)
                for code in codes:
                    found += statements(code, depth + 1)
            parts, strings = [], []
    return found


def effects(script: tuple[str, ...]) -> Iterator[Effect]:
    temporary_tables: set[str] = set()
    is_rolled_back = _is_rolled_back(script)
    for statement in _without_redefinitions(script):
        if len(statement) > _MAX_JUDGED_CHARS:  # The verb is at one end, and `WHERE` at the other.
            half = _MAX_JUDGED_CHARS // 2
            statement = f"{statement[:half]} {statement[-half:]}"
        text = re.sub(r'["`\[\]]', "", statement.lower())
        if created := _CREATES_TEMPORARY.match(text):
            temporary_tables.add(created[1])
        # Some databases commit at a `DROP`, so a later `ROLLBACK` does not excuse one.
        if _after_lasting_table(_DROPS, text, temporary_tables) is not None:
            yield Effect.DROP_DATA
        rest = _after_lasting_table(_CHANGES, text, temporary_tables)
        if rest is not None and not is_rolled_back and not _is_limited(rest):
            yield Effect.CHANGE_ALL_ROWS
        if _DROPPING_CALL.match(text):
            yield Effect.DROP_DATA
        if _DELETES_ALL_NODES.fullmatch(text):
            yield Effect.CHANGE_ALL_ROWS


def changes_rows(script: tuple[str, ...]) -> bool:
    return _has_statement(_CHANGES_ROWS, script) and not _is_rolled_back(script)


def changes_schema(script: tuple[str, ...]) -> bool:
    return _has_statement(_CHANGES_SCHEMA, script) and not _is_rolled_back(script)


def _has_statement(verbs: str, script: tuple[str, ...]) -> bool:
    return any(re.search(_START + verbs, text[:_MAX_JUDGED_CHARS].lower()) for text in script)


def _without_redefinitions(script: tuple[str, ...]) -> Iterator[str]:
    """Leave out the statements about a view, an index or the like that a later one creates."""
    definitions = [_DEFINITION.match(statement[:200].lower()) for statement in script]
    created_at = {
        found.group(2, 3): index
        for index, found in enumerate(definitions)
        if found and found[1] == "create"
    }
    for index, (statement, found) in enumerate(zip(script, definitions, strict=True)):
        if not found or created_at.get(found.group(2, 3), -1) <= index:
            yield statement


def _after_lasting_table(verb: str, text: str, temporary_tables: set[str]) -> str | None:
    """Return what follows the table that `verb` acts on, or None if it is none that lasts."""
    found = re.search(_START + verb + _NAME, text)
    if not found or _DEFINES.match(text):
        return None
    name, rest = found[1], text[found.end() :]
    is_temporary = name in temporary_tables or name.startswith(("#", "temp.", "pg_temp."))
    return None if is_temporary and not rest.startswith(",") else rest


def _is_rolled_back(script: tuple[str, ...]) -> bool:
    return (
        bool(script)
        and script[0].lower() in ("begin", "begin transaction", "start transaction")
        and script[-1].lower() == "rollback"
        and not any(_ENDS_TRANSACTION.match(statement) for statement in script[1:-1])
    )


def _is_limited(rest: str) -> bool:
    """A `WHERE` in a subquery limits nothing, and neither does `WHERE 1=1`."""
    for _ in range(_MAX_SUBQUERY_DEPTH):
        rest = _PARENTHESES.sub(" _ ", rest)
    rest = rest.partition(")")[0].rstrip()
    return bool(re.search(r"\b(?:where|limit|join)\b", rest)) and not re.search(_ALWAYS_TRUE, rest)
