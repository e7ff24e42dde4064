import pytest

from hookd.util.repository import Repository, repository_of


@pytest.fixture
def git(world, need):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return lambda *args: world.run(*identity, *args, program=need("git"))


def test_it_follows_what_git_does(world, git):
    below = str(world.write("a/b/file", "").parent)
    assert repository_of(below) == Repository()

    git("init", "-q", "-b", "main")
    assert repository_of(below) == Repository(str(world.project), "main")
    git("commit", "-qm", "Start", "--allow-empty")
    git("remote", "add", "fork", "git@example.com:me/app.git")
    git("switch", "-qc", "fix/é")
    assert repository_of(below) == Repository(
        str(world.project), "fix/é", "git@example.com:me/app.git"
    )
    git("remote", "add", "origin", "https://example.com/app")
    git("worktree", "add", "-q", "../tree", "main")
    tree = str(world.root / "tree")
    assert repository_of(tree) == Repository(tree, "main", "https://example.com/app")
    git("switch", "-q", "--detach")
    assert repository_of(below).branch is None


@pytest.mark.parametrize("login", ["me:hunter2", "hunter2", "me:hun@ter2", "me:hun/te#r2"])
def test_a_remote_has_no_credentials(world, git, login):
    git("init", "-q")
    git("remote", "add", "origin", f"https://{login}@example.com:8443/app.git?token=hunter2")

    assert repository_of(str(world.project)).remote == "https://example.com:8443/app.git"
