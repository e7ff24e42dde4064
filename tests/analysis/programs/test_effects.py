"""The fields `effect` and `sql`, and the rows behind them."""

import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hookd.analysis.line import Line
from hookd.analysis.programs import unlisted
from hookd.analysis.programs.catalog import ROWS
from hookd.analysis.programs.effects import Effect
from hookd.rules.packs import pack_files
from tests.analysis.test_commands import PLACE, texts


def alternatives(pattern):
    """Return the wanted alternatives of a pattern, as far as it is written as text."""
    if isinstance(pattern, tuple):
        return [text for part in pattern for text in alternatives(part)]
    if not isinstance(pattern, str):
        return []
    written = re.sub(r"\|\s+", "|", pattern).split(",")
    return [text for text in written if text.split()[:1] != ["not"]]


def example(pattern):
    """Return arguments that fit a pattern, or None if that takes more than filling in."""
    words, flags = [], []
    for term in pattern.split():
        choice = term.split("|")[0].replace("*", "x").replace("?", " ")
        if "[" in choice or term[0] == "<":
            return None
        if term[0] == "-":
            flags.append(choice)
        elif term[0] != "!" and term not in ("...", "$"):
            words.append("things delete" if term == "DELETE" else f"'{choice}'")
    return " ".join([*words, *(f"'{flag}'" for flag in flags)])


@pytest.mark.parametrize("pack", sorted({effect.pack for effect in Effect}))
def test_each_effect_has_one_rule_in_its_pack(pack):
    rules = [Path(path).read_text() for path in pack_files(pack)]

    named = [re.search(r"field: effect\n.*\n +pattern: (.*)", rule) for rule in rules]

    assert sorted(found[1] for found in named if found) == sorted(
        effect.label for effect in Effect if effect.pack == pack
    )


def test_every_pattern_of_every_row_can_be_met_and_help_never_meets_it():
    wrong = []
    destroys = {name: row.destroys for row in ROWS for name in row.names.split()}
    for name, patterns in (destroys | {"unlisted": unlisted.DESTROYS}).items():
        for effect, pattern in patterns.items():
            for args in map(example, alternatives(pattern)):
                line = f"'{name.replace('*', 'x')}' {args}"
                if args is not None and (
                    not texts(line, "effect") or texts(f"{line} --help", "effect")
                ):
                    wrong.append((effect, line))

    assert wrong == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("psql -c 'select 1;  select\n 2;'", ["select 1", "select 2"]),
        ("psql -c \"select 'a;b' -- c\"", ["select ''"]),
        ("psql -c 'select/* x */$t$ a; $t$' -c vacuum", ["select ''", "vacuum"]),
        ("echo 'drop table \"a b\"' | sqlite3 a.db", ['drop table "a b"']),
        ("sqlcmd <<E\r\nuse a\r\nGO\r\nselect 1\r\nE", ["use a", "select 1 E"]),
        ("mysql -Bse 'show tables' shop", ["show tables"]),
        ("wrangler d1 execute db --command='select 1'", ["select 1"]),
        ('psql -c "select \'a; drop table t"', ["select 'a", "drop table t"]),
        ("psql -c 'select 1 /* drop table t'", ["select 1 /*", "drop table t"]),
        ("psql -f drop.sql", []),
        ("echo 'drop table t'", []),
    ],
)
def test_sql_has_one_entry_for_each_statement(line, expected):
    assert texts(line, "sql") == expected


def test_a_rule_on_sql_sees_commands_and_a_tools_own_key(here):
    condition = "  - field: sql\n    pattern: ^grant\\b\n"
    rule = f"---\nevent: PreToolUse\naction: block\nconditions:\n{condition}---\nNo.\n"
    here.write(".claude/hookify.grant.local.md", rule)

    assert here.bash("psql -c 'select 1; /* x */ GRANT ALL ON t TO public'").is_denied
    assert here.bash(f"psql <<E\n{'select 1;' * 500} grant all on t to me\nE").is_denied
    assert not here.bash("psql -c \"select '; grant'\"").is_denied
    assert here.tool("mcp__db__query", {"sql": "grant all on t to me"}).is_denied
    assert here.tool("Bash", {"command": "true", "sql": "grant all on t to me"}).is_denied


def test_the_tokenizer_is_imported_only_for_sql_and_never_on_the_event_loop():
    code = """if True:
        import sys, hookd.server.daemon
        from hookd.agents.calls import make_call
        from hookd.analysis import analyze
        from hookd_protocol import Event
        for text in ("aws s3 ls; psql -l", "psql -c 'select 1'", "psql -c 'select 2'"):
            event = Event("pre_tool_use", "/p", tool_name="Bash", tool_input={"command": text})
            analysis = analyze(make_call(event, 0))
            print(analysis.has_slow_sql, "sqlparse" in sys.modules)
            [command.effects for command in analysis.commands]
    """

    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout

    assert printed.splitlines() == ["False False", "True False", "False True"]


@pytest.mark.parametrize(
    "piece", ["(", "[", "`", "/*", "with a as (", "begin ", "update a ", "$a$ ", "\\\\", "do ;"]
)
def test_a_long_script_is_judged_to_its_end(piece):
    line = Line(f"psql <<'E'\n{piece * (60_000 // len(piece))}\n; drop table t\nE", PLACE)
    started = time.process_time()

    effects = [effect for command in line.read() for effect in command.effects]

    assert effects == ["drop-data"]
    assert time.process_time() - started < 5


def test_a_long_line_is_judged_like_a_short_one(here):
    here.write(".hookd.toml", 'packs = ["all"]\n')
    start = "grep -n word file | head -5; " * 100

    assert here.bash(start + "aws s3 ls").hooks == []
    decision = here.bash(start + "aws s3 rb s3://b; git reset --hard")

    assert {hook.name for hook in decision.hooks} == {"cloud-delete-objects", "git-reset-hard"}
