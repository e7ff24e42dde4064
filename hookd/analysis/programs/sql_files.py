"""The SQL files that a database client runs."""

import re
from collections.abc import Iterator

from hookd.analysis.programs import sql
from hookd.analysis.programs.program import Invocation, Program
from hookd.analysis.programs.sources import Launch, NotFollowed, SourceFile
from hookd.util.regexes import lazy_regex

MAX_CHARS = 100_000

# sqlite's `.read`, psql's `\i` and `\ir`, and mysql's `source`.
_INCLUDE = lazy_regex(
    r"""(?im)(?:^|;)[ \t]*(\.read|\\ir?|\\include(?:_relative)?|source|\\\.)"""
    r"""[ \t]+["']?([^\s;"']+)"""
)
# In a dump, rows of data follow `COPY … FROM stdin;` up to a line that is `\.`.
_COPIED_ROWS = lazy_regex(r"(?im)^(copy .{,2000} from stdin;)$((?s:.*?)^\\\.$|(?s:.*))")
_STATEMENT_START = lazy_regex(r"(?im)(?:^|;)[ \t]*(?=[a-z])")
_CREATES_TABLE = lazy_regex(r"""(?i)\bcreate\s+(?:unlogged\s+)?table\s+(?!if\b)(["`\w.]+)""")


def runs_sql_files(launch: Launch, program: Program) -> list[Invocation]:
    if not program.sql:
        return []
    call = program.call(launch.name, launch.args, launch.stdin)
    if not call.fits(program.sql.when):
        return []
    named = call.given(*program.sql.file_options.split())
    for script in sql.scripts_of(call):
        named += [found[2] for found in _INCLUDE.finditer(script)]
    files = [*filter(None, map(launch.read, named)), *launch.read_input()]
    return [each for file in files for each in _with_includes(launch, file, ())]


def _with_includes(
    launch: Launch, file: SourceFile, outer: tuple[str, ...]
) -> Iterator[Invocation]:
    if len(file.text) > MAX_CHARS:
        raise NotFollowed(file.path, "is too large")
    if file.path in outer:
        raise NotFollowed(file.path, "runs itself")
    launch.meter.spend(len(file.text) // 8)
    text, start = file.parsed(_judged)
    yield Invocation(text, origin=file.origin(start), is_sql=True)
    for found in _INCLUDE.finditer(file.text):
        directory = f"{file.path}/.." if found[1].endswith(("ir", "relative")) else "."
        if included := launch.read(directory, found[2]):
            yield from _with_includes(launch, included, (*outer, file.path))


def _judged(file: SourceFile) -> tuple[str, int]:
    """Return the SQL, and where its first statement that destroys something starts.

    A table that the file makes and later drops is marked as the temporary one that it is.
    """
    # The rows are blanked, not cut, so that what follows keeps its place.
    text = _COPIED_ROWS.sub(lambda found: found[1] + re.sub(".", " ", found[2]), file.text)
    last_drops = {
        found[1].lower(): found.start()
        for found in re.finditer(r"""(?i)\bdrop\s+table\s+(?:if\s+exists\s+)?(["`\w.]+)""", text)
    }

    def marked(found: re.Match[str]) -> str:
        is_dropped = last_drops.get(found[1].lower(), 0) > found.start()
        return f"CREATE TEMP TABLE {found[1]}" if is_dropped else found[0]

    judged = _CREATES_TABLE.sub(marked, text)
    if effects := set(sql.effects(tuple(sql.statements(judged)))):
        for start in _STATEMENT_START.finditer(text):
            statement = text[start.end() : start.end() + 400].partition(";")[0]
            if re.match(r"(?i)drop|truncate|delete|update|alter", statement):
                if effects.intersection(sql.effects(tuple(sql.statements(statement)))):
                    return judged, start.end()
    return judged, 0
