"""Works out the field `database_use`: ordinary work that would do harm to a live database."""

from collections.abc import Iterator

from hookd.analysis.programs import sql
from hookd.analysis.programs.catalog.databases import CODE_CHANGES_ROWS
from hookd.analysis.programs.destruction import row_of
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.patterns import ONLY_REHEARSES, ToolCall, script_named
from hookd.analysis.programs.printed import SERVICE_TOOL
from hookd.analysis.programs.program import Program
from hookd.analysis.programs.traits import Trait

CHANGE_ROWS, MIGRATE, TEST = "change-rows", "migrate", "test"

_ONLY_LISTS = """--version|--collect-only|--co|--list|--listTests|--list-tests|--no-run|--fixtures|
    --plan|--check|--create-only|--show-config|--showConfig"""
_TESTS = script_named("test|t|tests|test[:_-]*|*[:_-]test|*[:_-]tests|spec|e2e|nextest|verify")
_MIGRATIONS = """migrate|migrate[:_-]*|*[:._-]migrate|*[:._-]migrate[:_-]*|flywaymigrate|
    migration:run|migration:up|migration:down|migration:revert|migrations:run|db[:_-]push|seed|
    *[:_-]seed|db:seed:*|db:rollback|db:prepare|ecto.rollback|loaddata|*migrations:execute"""
_MIGRATES = f"""{script_named(_MIGRATIONS)}, db push|seed|upgrade|downgrade|migrate|execute,
    ... database update, migration|migrations run|up|down|apply|revert|redo, schema apply,
    not ... status|diff|info|list|lint|new|add|create|generate|validate|hash|*[:_-]status|
    *[:_-]make|*[:_-]list|*[:_-]create|*[:_-]generate|*[:_-]new|*[:_-]check|*:currentversion,
    not --sql"""
# These words mean something else to a tool that has other jobs than migrations.
_MIGRATION_TOOL_MIGRATES = """... up|down|upgrade|downgrade|push|update|deploy|apply|rollback|redo,
    not --sql, not ... create|new|revision"""


def may_use_database(row: Program) -> bool:
    """This is quick, and rules out most programs."""
    is_client = bool(row.sql) or Effect.CHANGE_ALL_ROWS in row.destroys
    return is_client or _runs_the_app(row) or Trait.RUNS_TESTS in row.traits


def _runs_the_app(row: Program) -> bool:
    return Effect.RESET_DATABASE in row.destroys or Trait.RUNS_TOOLS in row.traits


def is_client(row: Program) -> bool:
    """Whether it is told which database to use. Any other goes by the app's settings."""
    if Trait.RUNS_TESTS in row.traits:
        return False
    return Effect.DELETE_HOSTED in row.destroys or not _runs_the_app(row)


def uses_of(call: ToolCall, statements: tuple[str, ...]) -> Iterator[str]:
    row = row_of(call.name)
    if not may_use_database(row) or call.fits((ONLY_REHEARSES, _ONLY_LISTS)):
        return
    if sql.changes_rows(statements) or call.fits(CODE_CHANGES_ROWS):
        yield CHANGE_ROWS
    if sql.changes_schema(statements) or (row.sql and call.fits("-f=*migrat*|--file=*migrat*")):
        yield MIGRATE
    if call.name == SERVICE_TOOL:
        yield from {CHANGE_ROWS, MIGRATE}.intersection(call.words[:1])
    elif Trait.RUNS_TESTS in row.traits:
        if not call.fits("install|init|list|codegen|show-report"):
            yield TEST
    elif _runs_the_app(row):
        only_migrates = list(row.destroys) == [Effect.RESET_DATABASE]
        runs_tests = call.words and Trait.RUNS_TESTS in row_of(call.words[0]).traits
        if call.fits(f"{_TESTS}, --test, not -n") or (runs_tests and call.name == "php"):
            yield TEST
        elif call.fits(_MIGRATES) or (only_migrates and call.fits(_MIGRATION_TOOL_MIGRATES)):
            yield MIGRATE
