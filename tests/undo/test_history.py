"""Branches, tags, the stash, the index and worktrees: what is recorded, and what comes back."""

import contextlib

import pytest

from hookd.undo import Deadline
from hookd.undo.history import prune
from hookd.undo.records import blob_id
from tests.support.acting_agent import tree
from tests.undo.followed import Followed

GC = "git reflog expire --expire=now HEAD $(git for-each-ref refs/heads --format='%(refname)');"
GC += "git gc -q --prune=now"
STATE = (
    "git for-each-ref; git rev-parse --symbolic-full-name HEAD; git rev-parse HEAD;"
    "git stash list --format='%H %gs %gn'; git ls-files --stage; git fsck --no-dangling"
)


@pytest.fixture
def project(world, monkeypatch):
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, world.env[name])
    with contextlib.closing(Followed(world)) as made:
        made.sh(
            "git init -qb main; for n in 1 2 3; do echo $n > a; git add a; git commit -qm $n; done;"
            "git switch -qc side HEAD~; echo side > s; git add s; git commit -qm side;"
            "git switch -q main; git tag -am note v1;"
            "for n in 1 2 3; do echo stash $n > a; git stash push -qm $n; done"
        )
        yield made


def undo(project, *looks, **options):
    project.look()
    changes = [change for look in looks for change in look.refs]
    plan = project.history.plan(changes, Deadline(60), **options)
    plan.run(Deadline(60))
    return plan


def actions(plan):
    return {step.name: step.action for step in plan.steps}


@pytest.mark.parametrize(
    ("setup", "script"),
    [
        ("true", "git branch -D side"),
        ("true", "git branch -f side main; git tag -d v1"),
        ("true", "git stash drop -q stash@{1}"),
        ("true", "git stash drop -q stash@{2}; git stash drop -q"),
        ("true", "git stash clear"),
        ("echo 7 > a; git add a; echo 8 > a", "git add a"),
        ("git tag -d v1; git stash clear", "git reset -q --hard HEAD~2"),
        ("true", "git reset -q --soft HEAD~"),
        ("true", "git reset -q HEAD~"),
        ("git switch -q side", "git rebase -q main"),
        ("true", "git rebase -q main side"),
        ("echo x > a; git add a", "git commit -q --amend -m other"),
        ("echo staged > a; git add a; echo newer > a", "git reset -q --hard"),
        ("echo staged > n; git add n; git rm -q --cached a", "git add -A; git rm -qf n"),
        ("git switch -q --detach; echo x > a; git commit -qam x", "git switch -q main"),
    ],
)
def test_history_comes_back_after_a_gc_in_the_same_call(project, setup, script):
    project.sh(setup)
    before = project.sh(STATE)
    look = project.after(f"{script}; {GC}")
    for file in project.area.glob("store/git/*/objects/pack/local-*"):
        file.unlink()  # Later work replaces these.
    project.restart()

    plan = undo(project, look)

    assert set(actions(plan).values()) == {"restore"}
    assert project.sh(STATE) == before
    assert all(plan.takes_back(one.came_with) for one in look.paths if one.came_with)


def test_a_branch_comes_back_with_its_upstream(project):
    project.sh("git branch -qu main side")
    undo(project, project.after("git branch -D side"))
    assert project.sh("git rev-parse --abbrev-ref side@{upstream}") == "main\n"


def test_an_undo_that_got_only_as_far_as_the_branch_is_finished(project):
    before, commit = project.sh(STATE), project.sh("git rev-parse HEAD")
    look = project.after("git reset -q --hard HEAD~")
    project.sh(f"git update-ref refs/heads/main {commit}")
    plan = undo(project, look)
    assert project.sh(STATE) == before
    assert [plan.takes_back(change.came_with) for change in look.paths] == [True]


def test_an_undo_can_be_reversed(project):
    look = project.after("git branch -D side; git stash clear; git reset -q --hard HEAD~")
    after = project.sh(STATE)
    undo(project, look)
    undo(project, project.look(), reverses=True)
    assert project.sh(STATE) == after


@pytest.mark.parametrize(
    "script", ["echo x > a; git commit -qam x", "git switch -q side", "git merge -q side -m m"]
)
def test_a_head_that_only_advanced_or_switched_stays(project, script):
    look = project.after(script)
    after = project.sh(STATE)
    plan = undo(project, look)
    assert project.sh(STATE) == after
    assert not any(change.is_destructive for change in look.refs)
    assert not any(plan.takes_back(change.came_with) for change in look.paths)
    assert plan.notes[0].startswith("HEAD has moved from main (")


def test_what_advanced_before_a_loss_stays(project):
    commit = project.after("echo x > a; git commit -qam x")
    committed = project.sh(STATE)
    undo(project, commit, project.after("git reset -q --hard HEAD~2"))
    assert project.sh(STATE) == committed


def test_a_ref_that_has_moved_since_is_left(project):
    before = project.sh("git rev-parse main")
    look = project.after("git reset -q --hard HEAD~")
    project.sh("echo mine > b; git add b; git commit -qm mine")
    mine = project.sh(STATE)

    assert actions(undo(project, look)) == {"branch main": "leave"}
    assert project.sh(STATE) == mine
    undo(project, look, force=True)
    assert project.sh("git rev-parse main") == before


def test_a_branch_that_was_checked_out_since_is_left(project):
    look = project.after("git branch -f side main~2")
    project.sh("git switch -q side")
    assert actions(undo(project, look)) == {"branch side": "leave"}


def test_a_stash_that_was_made_since_stays_on_top(project):
    look = project.after("git stash drop -q")
    project.sh("echo mine > a; git stash push -qm mine")
    undo(project, look)
    assert project.sh("git stash list --format=%gs").replace("On main: ", "").split() == [
        *("mine", "3", "2", "1")
    ]


def test_a_removed_worktree_is_known_to_git_again(project):
    linked = project.inside("../linked")
    project.sh(f"git worktree add -q {linked} side; cd {linked}; echo staged > s; git add s")
    before, pointer = project.sh(f"cd {linked}; {STATE}"), (linked / ".git").read_text()
    look = project.after(f"git worktree remove --force {linked}; git branch -D side")
    assert project.changes(look)["../linked/.git"] == (pointer.strip(), "absent")
    project.sh(GC)

    undo(project, look)

    project.write("../linked/.git", pointer)
    assert project.sh(f"cd {linked}; {STATE}") == before


def test_pruned_objects_are_reported_missing(project):
    project.sh("git clone -q --bare . .git/remote; git fetch -q .git/remote side:refs/remotes/r/s")
    look = project.after("git branch -D side")
    project.sh(f"git branch -Dr r/s; {GC}")
    prune(str(project.area / "store"), before=float("inf"))
    assert actions(undo(project, look)) == {"branch side": "missing"}


@pytest.mark.parametrize(
    ("setup", "script", "lost"),
    [
        ("true", "git branch -D side", ["the branch side (1 commit)"]),
        ("true", "git stash drop -q", ["the stash `On main: 3`"]),
        ("git switch -q side", "git reset -q --hard HEAD~", ["1 commit of branch side"]),
        ("echo 8 > a; git add a; echo 9 > a", "git reset -q", ["the staged version of a"]),
        ("git switch -qd; echo x > a; git commit -qam x", "git switch -q -", ["1 commit of HEAD"]),
        ("git switch -q side", "git rebase -q --onto main side side", ["1 commit of branch side"]),
        (
            "git merge -q --squash side; echo more >> s; git commit -qam m",
            "git branch -D side",
            [],
        ),
        ("git merge -q side -m m", "git branch -d side", []),
        ("git merge -q --squash side; git commit -qm m", "git branch -D side", []),
        ("git update-ref refs/remotes/origin/side side", "git branch -D side", []),
        ("git switch -q side", "git reset -q HEAD~", []),
        ("git switch -q side", "git rebase -q main", []),
        ("git switch -q side; echo x > s", "git commit -qa --amend -m x", []),
        ("echo 8 > a; git add a", "git reset -q", []),
        ("true", "git stash pop -q; git tag -d v1; git branch -m side other", []),
    ],
)
def test_a_loss_is_work_that_is_nowhere_else(project, setup, script, lost):
    project.sh(setup)
    look = project.after(script)
    assert look.refs
    assert project.history.losses(look, Deadline(60)) == lost


def test_content_is_held_by_any_commit_stash_or_index_but_not_by_garbage(project):
    project.sh(
        "echo untracked > u; git stash -uq; echo garbage | git hash-object -w --stdin;"
        "echo staged > n; git add n"
    )
    project.look()
    held = {"s": "side\n", "a": "1\n", "u": "untracked\r\n", "n": "staged\n", "copy": "stash 1\n"}
    texts = held | {"g": "garbage\n", "new": "new\n"}
    files = {
        project.root + b"/" + name.encode(): (blob_id(text.encode()), text.encode())
        for name, text in texts.items()
    }
    assert set(map(project.name, project.history.held(files, Deadline(60)))) == held.keys()


def test_looking_writes_nothing_into_the_repository(project):
    project.look()
    project.sh("git branch -D side; git stash clear; git reset -q --hard HEAD~; git rm -q a")
    before = tree(project.inside(".git"))
    look = project.look()
    project.history.losses(look, Deadline(60))
    project.history.plan(look.refs, Deadline(60))
    assert tree(project.inside(".git")) == before
