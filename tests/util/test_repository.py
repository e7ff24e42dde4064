import tarfile
from pathlib import Path

import pytest

from hookd.util.repository import UnreadableRef, repository_of
from tests.support.world import rule


def seen_from(directory):
    repository = repository_of(str(directory))
    return repository and (repository.root, repository.branch(), repository.remote())


@pytest.fixture
def git(world, need):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return lambda *args: world.run(*identity, *args, program=need("git"))


def test_it_follows_what_git_does(world, git):
    below = str(world.write("a/b/file", "").parent)
    assert seen_from(below) is None

    git("init", "-q", "-b", "main")
    assert seen_from(below) == (str(world.project), "main", None)
    git("commit", "-qm", "Start", "--allow-empty")
    git("remote", "add", "fork", "git@example.com:me/app.git")
    git("switch", "-qc", "fix/é")
    assert seen_from(below) == (str(world.project), "fix/é", "git@example.com:me/app.git")
    git("remote", "add", "origin", "https://example.com/app")
    git("worktree", "add", "-q", "../tree", "main")
    tree = str(world.root / "tree")
    assert seen_from(tree) == (tree, "main", "https://example.com/app")
    git("switch", "-q", "--detach")
    assert repository_of(below).branch() is None


@pytest.mark.parametrize("login", ["me:hunter2", "hunter2", "me:hun@ter2", "me:hun/te#r2"])
def test_a_remote_has_no_credentials(world, git, login):
    git("init", "-q")
    git("remote", "add", "origin", f"https://{login}@example.com:8443/app.git?token=hunter2")

    assert repository_of(str(world.project)).remote() == "https://example.com:8443/app.git"


@pytest.fixture(params=["sha1", "sha256"])
def reftable(world, request):
    """Git 2.56 made these: 600 branches `old/N` and a tag, packed; then `old/7` was deleted,
    `release` was checked out, and the worktree `tree` was added on `side`."""
    with tarfile.open(Path(__file__).with_name("reftable.tar.gz")) as archive:
        archive.extractall(world.root, filter="data")
    world.project = world.root / request.param
    return world


def test_the_reftable_format_is_read(reftable):
    repository, worktree = (repository_of(str(reftable.project / name)) for name in (".", "tree"))
    names = ["main", "old/1", "old/7", "old/599", "old/600", "old/601", "side", "v1"]

    assert (repository.branch(), worktree.branch()) == ("release", "side")
    assert list(filter(worktree.has_branch, names)) == [
        "main",
        "old/1",
        "old/599",
        "old/600",
        "side",
    ]


def test_a_rule_on_the_branch_holds_with_the_reftable_format(reftable):
    conditions = [("subcommand", "equals", "push"), ("branch", "equals", "release")]
    text = rule(event="bash", action="block", conditions=conditions)
    reftable.write(".claude/hookify.no-push.local.md", text)
    reftable.start()

    assert reftable.bash("git push").permission == "deny"
    assert reftable.bash("git -C tree push").permission is None


@pytest.mark.parametrize("size", [0, 10, 30, 40])
def test_a_damaged_reftable_is_named(reftable, size):
    for table in (reftable.project / ".git/reftable").glob("*.ref"):
        table.write_bytes(table.read_bytes()[:size])

    with pytest.raises(UnreadableRef, match=r"\.git/(reftable|HEAD) is"):
        repository_of(str(reftable.project)).branch()
