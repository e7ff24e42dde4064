"""Repositories in every state, and what undo must never do to one."""

import os
import shutil
import time

import pytest

from tests.support.acting_agent import tree

ADD_SUBMODULE = "git -c protocol.file.allow=always submodule -q add"


def comes_back(agent, script):
    time.sleep(0.03)
    before = agent.tree()
    agent.script(script)
    assert agent.tree() != before
    agent.undo("--yes", "--created")
    assert agent.tree() == before


@pytest.mark.parametrize(
    "state",
    [
        "rm -rf @/.git; git init -q",
        "rm -rf @/.git; git init -q; git add a",
        "rm -rf @/.git; git init -q --object-format=sha256; git add -A; git commit -qm first",
        "git checkout -q --detach; git gc -q",
        "git update-index --split-index; echo edit > a",
        "git update-index --assume-unchanged a; echo edit > a",
        "git update-index --skip-worktree a; echo edit > a",
        "echo staged > a; git add a; git rm -q --cached d/b",
        "echo d > .gitignore; echo forced > d/c; git add -f d/c",
        "chmod 600 a; chmod 700 d; git status",
        "chmod -R g+w a d; git status",
        "git switch -qc side; echo 1 > a; git commit -qam 1; git switch -q main; echo 2 > a;"
        "git commit -qam 2; ! git merge side",
        "rm -r @/d; echo file > d",
        "mv d e; ln -s e d",
        "rm -r @/d",
        "mkdir -p d/empty/too",
        "echo 'gitdir: nowhere' > d/.git",
    ],
)
def test_any_state_of_a_repository(agent, state):
    agent.commit({"a": "a\n", "d/b": "b\n"})
    agent.sh(state)
    comes_back(agent, "rm -rf @/a @/d")


@pytest.mark.parametrize(
    "setup",
    [
        "echo '* text eol=crlf' > .gitattributes",
        "git config core.autocrlf true",
        "echo '* ident' > .git/info/attributes",
        "echo 'a filter=rot' > d/.gitattributes; git config filter.rot.clean 'tr a-z n-za-m';"
        "git config filter.rot.smudge 'tr a-z n-za-m'",
    ],
)
def test_bytes_come_back_though_git_converts_them(agent, setup):
    agent.write("d/a", "one\n$Id$\n")
    agent.sh(f"git init -q; {setup}; git add -A; git commit -qm a; rm @/d/a; git checkout -q d/a")
    # Only for a file older than the index does git go by `stat` alone.
    os.utime(agent.inside("d/a"), (1e9, 1e9))
    agent.sh("git status")
    assert agent.sh("git cat-file blob HEAD:d/a").encode() != agent.inside("d/a").read_bytes()

    comes_back(agent, "rm @/d/a")
    assert agent.told == []


def test_nested_repositories_and_submodules(agent):
    agent.commit({"a": "a"})
    library = agent.inside("../library")
    agent.sh(
        f"git clone -q . {library}; {ADD_SUBMODULE} {library} sub;"
        "git commit -qm sub; git clone -q . nested; echo edit > nested/a; echo new > sub/new;"
        "mkdir -p stray/.git; echo new > stray/new"
    )
    comes_back(agent, "rm -rf @/sub @/nested @/stray/new")
    assert agent.sh("git -C sub status --short") == "?? new\n"


def test_a_linked_worktree(agent):
    agent.commit({"a": "a", "b": "b"})
    linked = agent.inside("../linked")
    agent.sh(f"git worktree add -q {linked}")
    agent.project = linked
    agent.write("a", "edit")
    comes_back(agent, "git checkout -q a; rm @/b")


@pytest.mark.parametrize("how", ["call", "script"])
@pytest.mark.parametrize("place", ["../linked", ".worktrees/linked"])
def test_a_removed_worktree_works_again(agent, place, how):
    agent.commit({"a": "a", "d/b": "b", ".gitignore": ".worktrees"})
    linked = agent.inside(place)
    agent.sh(f"git worktree add -q {linked}; cd {linked}; git commit -q --allow-empty -m own")
    agent.sh(f"cd {linked}; echo staged > a; git add a; echo edit > a; echo new > new")
    status = f"cd {linked}; git status --short --branch; git log --format=%s; git show :a"
    before = tree(linked), agent.sh(status)

    getattr(agent, how)(f"git worktree remove --force {linked}; git branch -D linked")
    agent.sh("git gc -q --prune=now")
    agent.undo("--yes")

    assert (tree(linked), agent.sh(status)) == before
    agent.sh("git fsck")


def test_a_worktree_comes_back_though_another_has_taken_its_name(agent):
    agent.commit({"a": "a"})
    first, second = agent.inside("../linked"), agent.inside("../linked-too").joinpath("linked")
    agent.sh(f"git worktree add -qb first {first}; echo edit > {first}/a")
    call = agent.call(f"git worktree remove --force {first}")
    agent.sh(f"git worktree add -qb second {second}")

    agent.undo(call, "--yes")

    assert agent.sh(f"git -C {first} status -sb") == "## first\n M a\n"
    assert agent.sh(f"git -C {second} status -sb") == "## second\n"


def test_removing_a_clean_worktree_or_clone_is_no_loss(agent):
    agent.commit({"a": "a", "d/b": "b"})
    agent.sh("git worktree add -q linked; git clone -q . clone; git clone -q . other")
    agent.call("git worktree remove linked")
    agent.call("rm -rf @/clone")
    agent.script("rm -rf @/other")
    assert agent.told == []


def test_a_script_that_removes_unpushed_commits_with_their_clone_is_reported(agent):
    agent.commit({"a": "a"})
    agent.sh("git clone -q . clone; git -C clone commit -q --allow-empty -m unpushed")
    agent.script("mv clone moved")
    assert agent.told == []
    agent.script("rm -rf @/moved")
    assert agent.told == ["[undo] `./tidy.sh` removed what could not be saved: moved/.git."]


@pytest.mark.parametrize("action", ["merge", "rebase"])
def test_undoing_a_session_does_not_bring_back_a_conflict_that_it_gave_up(agent, action):
    agent.commit({"a": "a"})
    agent.sh("git switch -qc side; echo 1 > a; echo 1 > b; git add -A; git commit -qm 1")
    agent.sh("git switch -q main; echo 2 > a; git commit -qam 2")
    agent.call(f"git {action} side", check=False)
    agent.call(f"git {action} --abort")
    agent.undo("--session", "--yes")
    assert (agent.sh("git status -sb"), agent.told) == ("## main\n", [])


def test_a_hard_reset_is_undone_with_its_commits_its_index_and_its_files(agent):
    agent.commit({"a": "1", "gone": "x"})
    agent.sh("git rm -q gone")
    agent.commit({"a": "2", "d/added": "x"})
    agent.sh("echo staged > a; git add a; echo edit > a")
    status = "git status --short; git log --format=%H; git show :a"
    before = agent.tree(), agent.sh(status)

    agent.call("git reset -q --hard HEAD~")
    agent.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    agent.undo("--yes")

    assert (agent.tree(), agent.sh(status)) == before


def test_a_stash_in_a_shallow_clone_is_no_loss(agent):
    agent.commit({"a": "1"})
    agent.commit({"a": "2"})
    clone = agent.inside("../clone")
    agent.sh(f"git clone -q --depth 1 file://{agent.project} {clone}")
    agent.project = clone
    agent.write("a", "edit")
    agent.call("git stash -q")
    assert agent.told == []


def test_a_project_cannot_supply_its_own_git(lone_agent):
    agent, world = lone_agent, lone_agent.world
    agent.commit({"a": "a"})
    agent.write("bin/git", f"#!/bin/sh\ntouch {agent.area}/ran\n", 0o755)
    usual, world.env["PATH"] = world.env["PATH"], "bin:" + world.env["PATH"]
    world.start().env["PATH"] = usual
    comes_back(agent, "rm @/a")
    assert not (agent.area / "ran").exists()


def test_no_program_of_the_repository_runs_and_nothing_in_it_is_written(agent):
    agent.commit({".gitattributes": "* filter=x diff=x\n", "a": "a", "b": "b"})
    library, ran = agent.inside("../library"), agent.inside("../ran")
    trap = agent.write("../trap", f"#!/bin/sh\necho $0 $* >> {ran}\ncat\n", 0o755)
    agent.sh(
        f"git clone -q . {library}; {ADD_SUBMODULE} {library} sub;"
        "git commit -qm sub; echo x > a; touch b sub/b; echo x > sub/a"
    )
    config = agent.write(
        "../included",
        f"[core]\nfsmonitor={trap}\npager={trap}\nsshCommand={trap}\nalternateRefsCommand={trap}\n"
        f'[filter "x"]\nclean={trap}\nsmudge={trap}\nrequired\n[diff "x"]\ntextconv={trap}\n'
        f'[remote "origin"]\npromisor\nurl={library}\nuploadpack={trap}\n',
    )
    for git_dir in (".git", ".git/modules/sub"):
        agent.sh(f"git config -f {git_dir}/config include.path {config}")
        for name in ("post-index-change", "reference-transaction", "post-checkout"):
            shutil.copy(trap, agent.inside(f"{git_dir}/hooks/{name}"))
    repository, index = tree(agent.inside(".git")), agent.inside(".git/index").stat()

    comes_back(agent, "rm @/a @/b @/sub/a @/sub/b")
    agent.begin("git clean -fdx")

    assert not ran.exists()
    assert tree(agent.inside(".git")) == repository
    assert agent.inside(".git/index").stat().st_ctime_ns == index.st_ctime_ns
    agent.sh("git status < /dev/null", check=False)
    assert ran.exists()  # The traps were real.


def test_a_committed_file_comes_back_after_its_commit_has_gone(agent):
    agent.commit({"a": "committed"})
    call = agent.script("rm @/a")
    agent.sh("rm -rf @/.git")
    agent.undo(call, "--yes")
    assert agent.read("a") == "committed"


def test_a_commit_that_is_taken_back_makes_its_files_uncommitted(agent):
    agent.commit({"a": "a"})
    agent.commit({"b": "b"})
    agent.script("true")
    agent.sh("git reset -q HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now")
    comes_back(agent, "rm @/b")


def test_deleting_the_project_by_name_is_undone_with_its_history(agent):
    agent.commit({"a": "a"})
    agent.write("new", "new")
    before = agent.tree()

    call = agent.call("rm -rf @ ")

    agent.world.run("undo", call, "--yes", cwd=agent.area)
    assert agent.tree() == before
    assert agent.sh("git status --short") == "?? new\n"


def test_a_script_that_deletes_the_project_leaves_the_uncommitted_work(agent):
    agent.commit({"a": "a", "b": "b"})
    agent.write("a", "edit")
    agent.write("d/new", "new")

    agent.script("rm -rf @ ")

    assert "get them from another clone" in agent.undo("--yes")
    assert (agent.read("a"), agent.read("d/new")) == ("edit", "new")
