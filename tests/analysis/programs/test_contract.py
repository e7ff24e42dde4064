"""What holds for every `Program`, and for one that only this file defines."""

import random
import re
from collections import Counter

import pytest

from hookd.analysis.line import Line
from hookd.analysis.programs import PROGRAMS, identify
from hookd.analysis.programs.catalog import ROWS
from hookd.analysis.programs.launchers import runs_operands
from hookd.analysis.programs.options import options_of
from hookd.analysis.programs.program import Files, Program, reads_operands
from hookd.analysis.programs.traits import Trait
from hookd.rules.command_fields import COMMAND_FIELDS
from tests.analysis.test_commands import PLACE, texts
from tests.support.analysis import texts_of

TOY = Program(
    "toy toy2",
    global_options="-z/--zone=",
    subcommands=(
        Program("wipe", "-k/--keep=", lambda given: Files(deletes=given.operands)),
        Program("job", subcommands=(Program("run", runs=runs_operands("-u/--user=")),)),
    ),
)
every_program = pytest.mark.parametrize(
    "row",
    [*(row for row in ROWS if row.knows_arguments), TOY],
    ids=lambda row: row.names.split()[0],
)


@pytest.fixture(autouse=True)
def toy_is_a_row(monkeypatch):
    for name in TOY.names.split():
        monkeypatch.setitem(PROGRAMS, name, TOY)


def names_of(row):
    return [name.replace("*", "x") for name in row.names.split()]


def with_subcommands(row, words):
    yield row, words
    for name, inner in row.by_subcommand.items():
        yield from with_subcommands(inner, [*words, name])


def test_no_two_rows_have_a_name_in_common():
    names = [name.lower() for row in ROWS for name in f"{row.names} {row.aliases}".split()]

    assert [name for name, count in Counter(names).items() if count > 1] == []
    for row in ROWS:
        assert all(identify(name, [])[0] is row for name in names_of(row)), row.names


def test_a_row_has_the_trait_that_its_other_fields_need():
    assert [row.name for row in ROWS if row.acts and Trait.READER not in row.traits] == []
    assert [row.name for row in ROWS if row.filter and Trait.FILTER not in row.traits] == []


@every_program
def test_its_options_are_well_formed(row):
    for one, _ in with_subcommands(row, []):
        for entry in one.usage.split():
            assert re.fullmatch(r"!|(?:--?[\w.#:@-]+/)*--?[\w.#:@-]+(?:=*|\?)", entry), entry


@every_program
def test_any_arguments_can_be_read(row):
    rng = random.Random(0)
    for one, words in with_subcommands(row, [rng.choice(names_of(row))]):
        choices = [*options_of(one.usage), "a", "''", "-", "--", "$X", "/*", "a=b", "h:/a", "{}"]
        for count in [0, 1, 1, 2, 2, 3, 3, 5, 8]:
            line = " ".join(["echo a |", *words, *rng.choices(choices, k=count), ">/out"])

            commands = Line(line, PLACE).read()

            assert "/out" in {
                text for c in commands for name in COMMAND_FIELDS for text in texts_of(c, name)
            }


@every_program
def test_a_global_option_never_hides_the_subcommand(row):
    name = names_of(row)[0]
    for flag, option in options_of(row.global_options).items():
        if option.takes == "=" and Trait.WRAPPER not in row.traits:
            assert texts(f"{name} {flag} v first second", "subcommand")[:2] == [
                "first",
                "first second",
            ]


@every_program
def test_it_shows_rules_no_less_than_an_unknown_program_would(row):
    name = names_of(row)[0]
    if row.files and Trait.WRAPPER not in row.traits:
        assert "/srv/a" in texts(f"{name} other --input-file=/srv/a", "reads")
    if row.files is reads_operands and Trait.WRAPPER not in row.traits and not row.runs:
        assert "/srv/a" in texts(f"{name} other /srv/a", "reads")


def test_a_row_can_nest_subcommands_with_their_own_files_and_commands():
    assert texts("toy -z eu wipe -k /a /b", "deletes") == ["/b"]
    assert texts("toy2 job --zone eu run -u me rm /c", "deletes") == ["/c"]
    assert "--zone=eu" in texts("toy -z eu wipe", "flag")


@pytest.mark.parametrize(
    ("line", "field", "expected"),
    [
        ("kubectl -n prod delete pod a", "subcommand", "delete pod"),
        ("aws --profile p s3 rb s3://b", "subcommand", "s3 rb"),
        ("aws s3 --region r rb s3://b", "subcommand", "s3 rb"),
        ("gh api --input=.env", "reads", "/home/you/app/.env"),
    ],
)
def test_options_hide_nothing(line, field, expected):
    assert expected in texts(line, field)
