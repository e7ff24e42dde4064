from datetime import date, timedelta

import pytest

from tests.support.world import World, hook, table


def exception(rule, reason="Ours.", **keys):
    return table("[[exceptions]]", rule=rule, reason=reason, **keys)


@pytest.fixture(scope="module")
def excusing():
    world = World().start()
    world.add_rule("no-zap", root=world.home, event="bash", action="block", pattern=r"zap\s+-f")
    world.configure(
        'packs = ["git", "secrets"]\n',
        exception("git-*", runs="git branch -D tmp/*"),
        exception("git-*", runs=["git reset --hard origin*"]),
        exception("secrets-*", paths=["tests/fixtures/**", "demo.pem"]),
        exception("*", paths="out/"),
        exception("*", runs="make *"),
        exception("no-zap", runs="zap -f build/*"),
        exception("no-zap", runs="zap -f old", until="2020-01-01"),
    )
    (fixtures := world.project / "tests/fixtures").mkdir(parents=True)
    (fixtures / "up").symlink_to("../..")
    (world.project / "out").symlink_to(world.root)
    yield world
    world.close()


@pytest.mark.parametrize(
    "command",
    [
        "git branch -D tmp/x",
        "cd sub && git branch -D 'tmp/x' tmp/y | cat",
        "git fetch; git reset --hard origin/main --quiet",
        "cat tests/fixtures/.env",
        "cd tests; diff fixtures/a/.env ../README.md",
        "cat certs/demo.pem",
        'ls; zap -f "build/x"',
        "zap -f build/x > log 2>&1",
        "CI=1 timeout 5 zap -f build/x",
        "git branch -D tmp/x 2> /dev/null",
        "cat tests/fixtures/.env | sort > /tmp/sorted",
        "echo zap -f > out/notes",
        "cat out/.env",
    ],
)
def test_what_fits_is_excused_and_the_log_says_so(excusing, command):
    decision = excusing.bash(command)
    assert decision.permission is None
    assert {run.outcome for run in decision.hooks} == {"exception"}


@pytest.mark.parametrize(
    "command",
    [
        "git branch -D tmp/x; git branch -D main",
        "git branch -D tmp/x main",
        "git branch -D tmp/$X",
        "git branch -D tmp/$(git reset --hard)",
        "git branch -D tmp/x && git reset --hard",
        "cat tests/fixtures/.env .env",
        "cat tests/fixtures/../../.env",
        "cat tests/fixtures/$X/.env",
        "cat ../other/tests/fixtures/.env",
        "ssh prod cat tests/fixtures/.env",
        "zap -f build/x; zap -f src",
        "zap -f build/x; zap -f build/x src",
        "zap -f build/../src",
        "zap -f build/$(zap -f src)",
        "git reset --hard > out/log",
        "zap -f src 2> out/log",
        "echo zap -f > out/notes > notes",
        "make all > .git/HEAD",
        "zap -f build/x; zap -f build/x '>' src",
        "zap -f build/x; X=src; zap -f build/x > log $X",
        "cat tests/fixtures/up/.env",
    ],
)
def test_the_rest_is_still_stopped(excusing, command):
    assert excusing.bash(command).permission


def test_paths_excuse_file_tools(excusing):
    assert not excusing.tool("Read", {"file_path": "tests/fixtures/.env"}).permission
    assert excusing.tool("Read", {"file_path": "tests/.env"}).permission


def test_an_expired_exception_is_a_warning_and_the_denial_mentions_it(excusing):
    decision = excusing.bash("zap -f old")
    assert decision.is_denied
    assert "expired on 2020-01-01" in " ".join(decision.system_messages)
    assert "expired on 2020-01-01" in excusing.run("check").stdout


def test_only_the_layer_that_locked_a_rule_can_excuse_it(daemon):
    tomorrow = f"until = {date.today() + timedelta(days=1)}\n"
    daemon.configure('locked_packs = ["git"]\n', exception("*", runs="git clean *"), tomorrow)
    daemon.write(".hookd.toml", exception("git-reset-hard", runs="*"))
    daemon.trust()
    assert not daemon.bash("git clean -fdx").permission
    assert daemon.bash("git reset --hard").is_denied
    assert "does not count" in daemon.run("check").stdout


def test_an_untrusted_project_softens_nothing(daemon):
    daemon.write(".hookd.toml", exception("*", runs="*") + '[pack_actions]\ngit = "log"\n')
    daemon.configure('packs = ["git"]\n')
    decision = daemon.bash("git reset --hard")
    assert decision.is_denied
    assert "the exception" in " ".join(decision.system_messages)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"runs": "*", "until": "next week"}, "write 2027-03-31"),
        ({"runs": "*", "untl": "2020-01-01"}, 'did you mean "until"'),
        ({"runs": "*", "reason": " "}, "`reason` is empty"),
        ({}, "give `runs` or `paths`"),
    ],
)
def test_a_bad_exception_is_an_error_and_excuses_nothing(world, keys, cause):
    world.configure('packs = ["git"]\n', exception("git-*", **keys))
    assert cause in world.run("check", code=1).stdout
    assert world.start().bash("git reset --hard").is_denied


def test_a_global_exception_is_doubted_only_if_it_nearly_names_a_pack_rule(world):
    names = ("git-rest-hard", "git-reset-hard", "git-*", "of-some-project")
    world.configure(*(exception(name, runs="*") for name in names))
    (found,) = world.json("check")["diagnostics"]
    assert 'did you mean "git-reset-hard"' in found["message"]


def test_an_exception_to_a_hook_is_a_warning(world):
    world.configure(hook("guard", "true"), exception("guard", runs="*"))
    assert "that is a hook" in world.run("check").stdout


def test_the_last_of_a_thousand_exceptions_counts(daemon):
    many = (exception("git-*", runs=f"git branch -D t{n}/*") for n in range(1000))
    daemon.configure('packs = ["git"]\n', *many)
    assert not daemon.bash("git branch -D t999/x").permission
    assert "failed" not in daemon.bash("git branch -D main").reason
