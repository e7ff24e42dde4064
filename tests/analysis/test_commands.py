"""`runs`, and the fields and operators that go with it."""

import random
import sys

import pytest

from hookd.analysis.line import Line
from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.globs import PathList
from hookd.analysis.programs import LAUNCHERS
from hookd.rules.command_fields import COMMAND_FIELDS
from tests.support.analysis import texts_of

PLACE = PathContext("/home/you/app", "/home/you/app", {"HOME": "/home/you", "OUT": "/srv/out"})


def texts(line, field):
    return [text for one in Line(line, PLACE).read() for text in texts_of(one, field)]


@pytest.mark.parametrize(
    ("line", "field", "expected"),
    [
        ("X=1 sudo -u a /bin/ls 'a b' >out | wc", "runs", ["ls a b", "wc"]),
        ('echo ~ "$KEY" $(date)', "runs", ["date", "echo ~ $KEY $(…)"]),
        ("xargs -n1 wc -l", "runs", ["wc -l"]),
        ("find src -exec wc {} +", "program", ["find", "wc"]),
        ("sudo -l", "program", ["sudo"]),
        ("a 'b; c", "runs", ["a 'b; c", "a b", "c"]),
        ("sudo sh -c 'nice ls'", "wrapper", ["sudo", "sh", "nice"]),
        ("git -C x -c a=b stash -q drop", "subcommand", ["stash", "stash drop"]),
        ("docker compose down -v", "subcommand", ["compose", "compose down"]),
        ("git push origin -f", "flag", ["-f", "--force"]),
        ("git gc --pru=now", "flag", ["--prune", "--prune=now"]),
        ("git -c a.b=c status", "flag", ["--config=a.b=c"]),
        ("tool -ab x -- -c", "flag", ["-ab", "-a", "-b"]),
        ("tool -ab x -- -c", "operand", ["x", "-c"]),
        ("git commit -m text a.py", "operand", ["a.py"]),
        ("cd ..; ls a//b/. ~/c", "path", ["/home/you", "/home/you/a/b", "/home/you/c"]),
        ("ls $OUT/a $OTHER/b '~'", "path", ["/srv/out/a", "$OTHER/b", "/home/you/app/~"]),
        ("cd /a; cd /b && c | d & ls e", "path", ["/a", "/b", "/a/e"]),
        ("git -C /x add y", "path", ["/x/y"]),
        ("a </in >/out 2>&1", "redirect", ["/in", "/out"]),
        ("cp /a /b/ </c", "reads", ["/a", "/c"]),
        ("cp /a /b/ >/c", "writes", ["/b/a", "/c"]),
        ("git -C /a apply <<E\n--- a/b\n+++ b/b\n+x\nE", "writes", ["/a/b"]),
        ("git apply --check <<E\n+++ b/b\nE", "writes", []),
        ("patch -p 1 <<E\n+++ b/b\t2020\n+++ /dev/null\nE", "writes", ["/home/you/app/b"]),
        ("mv /a /b", "deletes", ["/a"]),
        ("mv /a /b", "changes", ["/b", "/a"]),
    ],
)
def test_what_each_field_holds(line, field, expected):
    assert texts(line, field) == expected


@pytest.mark.parametrize(
    ("pattern", "word", "matches", "covers"),
    [
        ("/srv/data", "/srv/data/", True, True),
        ("/srv/data", "/srv", False, True),
        ("/srv/data", "/srv/data/*", False, True),
        ("/srv/data", "/srv/d?t[a-c]", True, True),
        ("/srv/data", "'/srv/*'", False, False),
        ("/srv/data", "/srv/data/one", False, False),
        ("/srv/*", "/srv/a", True, True),
        ("/srv/**", "/srv/a/b", True, False),
        ("/srv/**/b", "/srv/b", True, True),
        ("/srv/**, !*.log", "/srv/a/b.log", False, False),
        ("*.sql", "db/A.SQL", True, False),
        ("db/*.sql", "$UNKNOWN/db/a.sql", True, False),
        ("db", ".", False, True),
        (".env", "*", False, True),
        ("data.*", "*.json", False, False),
        ("~/notes", "../notes", True, True),
        ("$PROJECT/**", "/home/you/apple", False, False),
    ],
)
def test_the_operators_on_paths(pattern, word, matches, covers):
    (path,) = Line(f"ls {word}", PLACE).read()[0].paths
    paths = PathList(pattern)

    assert (paths.matches(path, PLACE), paths.is_covered_by(path, PLACE)) == (matches, covers)


@pytest.mark.parametrize(
    "conditions",
    [
        [("runs", "starts_with", "npm publish"), ("runs", "not_contains", "--dry-run")],
        [("runs", "regex_match", "^npm publish"), ("flag", "not_one_of", "--dry-run")],
        [("subcommand", "one_of", "publish"), ("flag", "not_regex_match", "dry")],
        [("program", "equals", "npm"), ("runs", "regex_match", "publish$")],
    ],
)
def test_one_command_must_meet_all_the_conditions(here, conditions):
    here.add_rule("r", event="bash", action="block", conditions=conditions)

    assert here.bash("npm publish --dry-run && sh -c 'npm \"publish\"'").is_denied
    assert not here.bash("npm publish --dry-run; echo npm publish; npm ci >publish").is_denied


def test_one_rule_guards_a_path_from_the_shell_and_from_file_tools(here):
    here.add_rule("r", action="block", conditions=[("changes", "path_match", "$PROJECT/gen/**")])

    assert here.bash("cd gen && sed -i s/a/b/ api.py").is_denied
    assert here.tool("Edit", {"file_path": "gen/api.py"}).is_denied
    assert not here.tool("Read", {"file_path": "gen/api.py"}).is_denied
    assert not here.bash("cat gen/api.py > copy.py").is_denied


def test_path_operators_work_on_file_path(here):
    here.add_rule("r", action="block", conditions=[("file_path", "not_path_match", "$PROJECT/**")])

    assert here.tool("Write", {"file_path": "../a"}).is_denied
    assert not here.tool("Write", {"file_path": "a"}).is_denied


def test_paths_start_from_the_callers_home_and_directory(here):
    here.add_rule("r", action="block", conditions=[("deletes", "path_match", "/srv/a/b")])

    assert here.bash("unlink ~/b", env={"HOME": "/srv/a"}).is_denied
    assert here.tool("shell", {"command": ["sh", "-c", "unlink b"], "workdir": "/srv/a"}).is_denied
    assert not here.bash("unlink ~/b").is_denied


def test_the_parser_is_imported_only_when_a_line_needs_it(world):
    code = """if True:
        import sys, hookd.server.daemon
        from hookd.analysis.line import Line, PathContext
        for line in ("ls -l", "ls | wc"):
            Line(line, PathContext("/", "/", None))
            print("tree_sitter" in sys.modules)
    """

    assert world.run("-c", code, program=sys.executable).stdout.split() == ["False", "True"]


def test_the_command_line_writes_and_explains_such_a_rule(world):
    conditions = ["--condition", "program equals npm", "--condition", "flag one_of -g, --global"]
    examples = ["--match", "sudo npm i -g x", "--no-match", "echo npm -g"]
    world.run(
        "rules", "new", "local", "--event", "bash", "--message", "No.", *conditions, *examples
    )

    report = world.json("test", "local", "ls; npm install -D x")

    assert [(found["held"], found["texts"]) for found in report["conditions"]] == [
        (True, ["npm"]),
        (False, ["-D"]),
    ]
    assert not report["matched"]


FRAGMENTS = r"""
    ; & | ( ) { } [ ] < > << <<< $ ` ' " \ # ! = * ~ , - -- / .. é
    $( ${ $(( [[ ]] ;; {} {1..3} x= x=( $x ${x%a} ${x[1]} $@ $1 $'\x <( f()
    if then fi for in do done case esac while function time eval sh -c cd read set
    git checkout find -exec -name -o xargs -I cp mv tar rsync printf %s echo tmux env
"""


@pytest.mark.parametrize("seed", range(3))
def test_any_line_can_be_read(seed):
    rng, fragments = random.Random(seed), [*FRAGMENTS.split(), *LAUNCHERS, "\n", "\0", "\ufdd4"]
    for _ in range(3000):
        pieces = rng.choices(fragments, k=rng.randrange(12))
        line = "true; " + "".join(piece + rng.choice(["", " ", " ", " "]) for piece in pieces)

        commands = Line(line, PLACE).read()

        assert "true" in {
            text for one in commands for name in COMMAND_FIELDS for text in texts_of(one, name)
        }
