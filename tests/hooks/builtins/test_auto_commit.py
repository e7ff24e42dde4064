import pytest

from tests.support.world import table


@pytest.fixture
def git(daemon, need):
    def run(*args, code=0):
        return daemon.run(*args, program=need("git"), code=code).stdout

    daemon.write(daemon.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
    for name in ("staged", "unstaged", "edited", "deleted"):
        daemon.write(name, "old\n")
    daemon.write(".gitignore", "ignored\n")
    run("init", "-q", "-b", "main")
    run("add", ".")
    run("commit", "-qm", "Start")
    daemon.configure(table("[builtins.auto-commit]", enabled=True, interval=2, timeout_secs=3))
    return run


def turn(world, *names):
    for name in names:
        world.write(name, "new\n")
        world.tool("Write", {"file_path": name}, "post_tool_use")
    return world.fire("turn_complete")


def test_it_commits_the_agents_files_and_nothing_else(daemon, git):
    for name in ("staged", "unstaged", "mine.txt"):
        daemon.write(name, "the person's\n")
    git("add", "staged")
    odd = ["*.txt", "--amend", ":(top)x", "sub/a b\nc", "é"]

    turn(daemon, "edited", "ignored", ".env", "../outside")
    assert git("log", "--format=%s") == "Start\n"
    (daemon.project / "deleted").unlink()
    daemon.tool("Write", {"file_path": "deleted"}, "post_tool_use")
    assert turn(daemon, *odd).system_messages == []

    assert git("log", "-1", "--format=%s") == "Auto-commit at turn #2 (7 files changed)\n"
    committed = git("show", "--name-only", "--format=", "-z").split("\0")[:-1]
    assert sorted(committed) == sorted([*odd, "edited", "deleted"])
    assert git("status", "--short") == "M  staged\n M unstaged\n?? .env\n?? mine.txt\n"
    daemon.write("edited", "the person's\n")
    turn(daemon)
    turn(daemon)
    assert git("rev-list", "--count", "HEAD") == "2\n"


def test_it_stands_back_during_a_merge_and_commits_later(daemon, git):
    git("checkout", "-qb", "other")
    git("commit", "-qm", "Other", "--allow-empty")
    git("checkout", "-q", "main")
    git("merge", "--no-ff", "--no-commit", "other")

    turn(daemon, "new")
    assert "merge" in turn(daemon).system_messages[0]
    assert git("log", "--format=%s") == "Start\n"
    git("merge", "--abort")
    turn(daemon)
    turn(daemon)

    assert git("log", "-1", "--format=%s") == "Auto-commit at turn #4 (1 files changed)\n"


@pytest.mark.parametrize(
    ("script", "cause"), [("echo No. >&2; exit 1", "No."), ("sleep 60", "timed out")]
)
def test_a_commit_that_fails_warns_and_leaves_the_index_alone(daemon, git, script, cause):
    daemon.script(".git/hooks/pre-commit", f"#!/bin/sh\n{script}\n")

    turn(daemon, "new")

    assert cause in turn(daemon).system_messages[0]
    assert git("status", "--short") == "?? new\n"
    assert not (daemon.project / ".git/index.lock").exists()


def test_a_file_in_a_submodule_does_not_hold_up_the_others(daemon, git):
    git("init", "-q", "inner")
    git("-C", "inner", "commit", "-qm", "Start", "--allow-empty")
    git("add", "inner")
    git("commit", "-qm", "Inner")

    turn(daemon, "inner/a", "edited")

    assert turn(daemon).system_messages == []
    assert git("show", "--name-only", "--format=") == "edited\n"
