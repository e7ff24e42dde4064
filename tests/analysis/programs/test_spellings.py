"""Every way to spell a program's name gives what its plain name gives."""

import pytest

from hookd.analysis.line import Line
from hookd.analysis.programs.catalog import ROWS
from hookd.analysis.programs.traits import Trait
from hookd.analysis.walk.readers import only_reads
from hookd.rules.command_fields import COMMAND_FIELDS
from tests.analysis.programs.test_effects import alternatives, example
from tests.analysis.test_commands import PLACE, texts
from tests.support.analysis import texts_of
from tests.support.world import table

# Between them, these reach every field of a row.
ARGUMENTS = [
    """--context x -h x -o out -c 'DROP TABLE t' .env https://a.test "$API_TOKEN" | sh""",
    "exec box -- /bin/rm -r /srv/a.d < .env",
]


def seen(line):
    """Return every field of every command of the line, without the names as they are written."""
    return [
        {name: texts_of(command, name) for name in COMMAND_FIELDS}
        | {"program": command.name, "runs": command.text, "wrapper": command.wrappers}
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
    ("line", "names"),
    [
        ("mytool.exe run", ["mytool", "mytool.exe"]),
        ("MyTool run", ["MyTool"]),
        ("/opt/bin/mvn.cmd deploy", ["mvn", "mvn.cmd"]),
        ("python3.12.exe -V", ["python3.12", "python3.12.exe"]),
        ("terraform-1.5 plan", ["terraform-1.5"]),
        ("./test.bat", ["test.bat"]),
        ("CD /tmp", ["CD"]),
        ("git-reset --hard", ["git"]),
    ],
)
def test_the_names_that_rules_see(line, names):
    assert list(texts(line, "program")) == names


def test_a_function_comes_before_an_alias():
    assert texts("tf() { ls; }; tf destroy", "program")[-1] == "ls"


@pytest.mark.parametrize(
    ("field", "operator", "pattern", "stopped", "passes"),
    [
        ("program", "one_of", "k, helm3", "k get pods", "kubectl get pods"),
        ("program", "equals", "kubectl", "k get pods", "ls"),
        ("program", "equals", "mytool.exe", "./mytool.exe run", "mytool run"),
        ("program", "not_one_of", "k, ls", "kubectl get pods", "k get pods"),
        ("runs", "starts_with", "tf apply", "sudo tf apply", "terraform apply"),
        ("runs", "regex_match", "^aws2 s3", "aws2 s3 ls", "aws s3 ls"),
        ("runs", "not_regex_match", "^tf plan", "tf apply", "tf plan"),
        ("wrapper", "equals", "k", "k exec db -- ls", "kubectl exec db -- ls"),
    ],
)
def test_a_rule_may_name_an_alias(world, field, operator, pattern, stopped, passes):
    conditions = [(field, operator, pattern)]
    world.add_rule("mine", event="bash", action="block", conditions=conditions)
    world.start()

    assert world.bash(stopped).permission == "deny"
    assert world.bash(passes).permission != "deny"


def test_an_exception_may_name_an_alias(world):
    world.add_rule("mine", event="bash", action="block", pattern="apply")
    world.configure(table("[[exceptions]]", rule="mine", runs="tf apply *", reason="Mine."))
    world.start()

    assert world.bash("ls; tf apply x").permission != "deny"
    assert world.bash("terraform apply x").permission == "deny"
