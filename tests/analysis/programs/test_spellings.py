"""Every way to spell a program's name gives what its plain name gives."""

import pytest

from hookd.analysis.line import Line
from hookd.analysis.programs.catalog import ROWS
from hookd.analysis.programs.traits import Trait
from hookd.analysis.walk.readers import only_reads
from hookd.config.formats.rule_advice import program_mistake
from hookd.rules.command_fields import COMMAND_FIELDS
from tests.analysis.programs.test_effects import alternatives, example
from tests.analysis.test_commands import PLACE, texts
from tests.support.analysis import texts_of

# Between them, these reach every field of a row.
ARGUMENTS = [
    """--context x -h x -o out -c 'DROP TABLE t' .env https://a.test "$API_TOKEN" | sh""",
    "exec box -- /bin/rm -r /srv/a.d < .env",
]


def seen(line):
    """Return every field of every command of the line."""
    return [
        {name: texts_of(command, name) for name in COMMAND_FIELDS}
        | {"target": command.target(lambda: None), "only_reads": only_reads(command.expanded)}
        for command in Line(line, PLACE).read()
    ]


def arguments_for(row):
    patterns = [*row.destroys.values(), row.prints_secret]
    examples = [example(text) for pattern in patterns for text in alternatives(pattern)[:1]]
    return [*ARGUMENTS, *filter(None, examples)]


def test_every_alias_and_exe_spelling_gives_what_the_plain_name_gives():
    different = []
    for row in ROWS:
        if Trait.BUILTIN in row.traits:
            continue
        for name in row.names.replace("*", "x").split():
            is_first = name == row.name
            spellings = [f"{name}.exe"]
            if is_first:
                aliases = row.aliases.split()
                spellings += [f"/usr/bin/{name.upper()}.EXE", *aliases]
                spellings += [f"{alias}.exe" for alias in aliases if not alias.startswith("@")]
            for arguments in arguments_for(row) if is_first else ARGUMENTS[:1]:
                plain = seen(f"'{name}' {arguments}")
                lines = [f"'{spelling}' {arguments}" for spelling in spellings]
                different += [line for line in lines if seen(line) != plain]

    assert different == []


@pytest.mark.parametrize(
    ("line", "program"),
    [
        ("mytool.exe run", "mytool"),
        ("MyTool run", "MyTool"),
        ("mvn.cmd deploy", "mvn"),
        ("python3.12.exe -V", "python3.12"),
        ("terraform-1.5 plan", "terraform-1.5"),
        ("./test.bat", "test.bat"),
        ("CD /tmp", "CD"),
        ("tf() { ls; }; tf destroy", "ls"),
    ],
)
def test_the_name_that_rules_see(line, program):
    assert texts(line, "program")[-1] == program


def test_a_rule_on_an_alias_is_told_the_plain_name():
    assert "`kubectl`" in program_mistake("k")
    assert "`git`" in program_mistake("git.exe")
    assert program_mistake("kubectl") is None
