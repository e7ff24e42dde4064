"""The picture of a project follows the disk, with a watcher and without one."""

import contextlib
import errno
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import inotify_simple
import pytest

from hookd.undo import Deadline, OutOfTime
from hookd.undo.records import PathState, blob_id
from hookd.undo.tree import kept_oid
from tests.undo.followed import Followed


@pytest.fixture(params=["watched", "walked"])
def project(request, world, monkeypatch):
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, world.env[name])
    with contextlib.closing(Followed(world, watches=request.param == "watched")) as made:
        yield made


watched = pytest.mark.parametrize("project", ["watched"], indirect=True)


def offered(project):
    return sorted(project.name(file.path) for file in project.offered)


def watches_held():
    texts = (path.read_text() for path in Path("/proc/self/fdinfo").iterdir() if path.exists())
    return sum(text.count("inotify wd:") for text in texts)


def test_the_first_look_reads_only_what_git_lacks(project):
    project.commit({"a": "a", "d/b": "b", "d/c": "c", ".gitignore": "*.log"})
    project.sh("echo edit > d/b; echo new > new; echo log > d/x.log; mkdir node_modules")
    project.write("node_modules/m", "m")

    look = project.look()

    assert (look.paths, look.refs, look.is_complete) == ([], [], True)
    assert offered(project) == ["d/b", "d/x.log", "new"]
    assert [project.name(one.path) for one in project.offered if one.is_ignored] == ["d/x.log"]
    assert {kept_oid(*row) for row in project.rows.items()} - {b""} == project.contents.keys()
    assert project.picture.is_watched == project.watches


@pytest.mark.parametrize(
    ("project", "restarts"), [("watched", False), ("walked", True)], indirect=["project"]
)
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo 2 > a; echo n > n", {"a": ("a", "2"), "n": ("absent", "n")}),
        ("touch a; cat d/b", {}),
        ("rm -r @/d", {"d": ("directory", "absent"), "d/b": ("b", "absent")}),
        ("rm -r @/d; echo f > d", {"d": ("directory", "f"), "d/b": ("b", "absent")}),
        ("rm -r @/d; mkdir d; echo 2 > d/b", {"d/b": ("b", "2")}),
        ("rm @/a; mkdir a; echo x > a/x", {"a": ("a", "directory"), "a/x": ("absent", "x")}),
        (
            "mv d e; ln -s e d; echo 2 > d/b",
            {
                "d": ("directory", "e"),
                "d/b": ("b", "absent"),
                "e": ("absent", "directory"),
                "e/b": ("absent", "2"),
            },
        ),
        ("mkdir node_modules; echo m > node_modules/m; mkfifo pipe", {}),
        ("mv .git git-was-here; rm -rf @/git-was-here", {}),
    ],
)
def test_each_change_is_seen_once(project, script, expected, restarts):
    project.commit({"a": "a", "d/b": "b"})
    project.look()
    project.sh(script)
    if restarts:
        project.restart()
    assert project.changes(project.look()) == expected
    assert project.look().paths == []


def test_a_moved_directory_is_followed_under_its_new_name(project):
    project.commit({"z/deep/a": "z", "b/deep/a": "b"})
    project.after("mv z tmp; mv b z; mv tmp b")
    look = project.after("echo 1 > z/deep/a; echo 2 > b/deep/a")
    assert project.changes(look) == {"z/deep/a": ("b", "1"), "b/deep/a": ("z", "2")}


def test_a_root_that_is_replaced_is_followed(project):
    project.write("a", "old")
    project.look()
    project.project.rename(project.area / "aside")
    project.write("a", "new")
    assert project.changes(project.look()) == {"a": ("old", "new")}
    assert project.changes(project.after("echo 3 > a")) == {"a": ("new", "3")}


@watched
def test_an_overflow_loses_nothing(project):
    project.commit({"a": "a", "d/b": "b", "d/c": "c"})
    project.look()
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(project.project / ("d/b", "d/c")[number % 2])
    project.sh("echo 2 > a; mkdir new")

    assert project.changes(project.look()) == {"a": ("a", "2"), "new": ("absent", "directory")}
    assert project.changes(project.after("echo x > new/x")) == {"new/x": ("absent", "x")}


@watched
def test_with_no_watches_left_it_walks_and_holds_none(project, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    project.commit({"a": "a", "d/b": "b"})
    held = watches_held()
    project.look()
    assert watches_held() == held + 2
    monkeypatch.setattr(inotify_simple.INotify, "add_watch", refuse)

    project.after("mkdir new")

    assert (watches_held(), project.picture.is_watched) == (held, False)
    assert project.changes(project.after("echo x > new/x")) == {"new/x": ("absent", "x")}


@watched
def test_a_write_that_no_event_reports_is_found_by_name_or_by_a_whole_walk(project):
    project.commit({"a": "a"})
    outside = project.inside("../outside")
    project.after(f"ln a {outside}")
    assert project.after(f"echo 2 > {outside}").paths == []
    assert project.changes(project.look(named=[project.root + b"/a"])) == {"a": ("a", "2")}
    project.sh(f"echo 3 > {outside}")
    assert project.changes(project.look(everything=True)) == {"a": ("2", "3")}


def test_a_look_at_named_paths_leaves_the_rest_for_later(project):
    project.commit({"a": "a", "b": "b"})
    project.look()
    project.sh("echo 1 > a; echo 2 > b")
    look = project.look(named=[project.root + b"/a"], only_named=True)
    assert project.changes(look) == {"a": ("a", "1")}
    assert project.changes(project.look()) == {"b": ("b", "2")}


def test_edits_start_no_git(project, monkeypatch):
    project.commit({"a": "a", "b": "b", ".gitignore": "*.log"})
    project.sh("git gc -q")
    project.look()
    monkeypatch.setattr(subprocess, "Popen", None)

    project.write("a", "2")
    project.write("d/new.log", "log")
    project.inside("b").unlink()
    look = project.look()

    assert project.changes(look)["a"] == ("a", "2")
    assert [project.name(one.path) for one in look.paths if one.is_ignored] == ["d/new.log"]
    assert not project.history.held({project.root + b"/a": (blob_id(b"2"), b"2")}, Deadline(9))


def test_a_look_that_runs_out_of_time_is_finished_by_the_next(project):
    class Soon(Deadline):
        def __init__(self, checks):
            self.checks = checks

        def left_s(self):
            self.checks -= 1
            if self.checks < 0:
                raise OutOfTime
            return 60

    project.commit({f"d{number}/a": "a" for number in range(30)})
    assert not project.look(Soon(25)).is_complete
    assert project.look().paths == []
    project.sh("for one in d*; do echo 2 > $one/a; done")

    first, second = project.look(Soon(9), everything=True), project.look()

    assert (first.is_complete, second.is_complete) == (False, True)
    assert len(project.changes(first)) + len(project.changes(second)) == 30


def test_tracked_files_in_a_skipped_directory_count(project):
    project.commit({"node_modules/patched/a": "a"})
    look = project.after("echo 2 > node_modules/patched/a; echo x > node_modules/x")
    assert project.changes(look) == {"node_modules/patched/a": ("a", "2")}
    assert not project.picture.covers(project.root + b"/node_modules/x")


def test_a_directory_that_gets_a_cache_tag_is_dropped_in_silence(project):
    project.write("target/a", "a")
    assert project.after("touch target/CACHEDIR.TAG").paths == []
    assert project.after("rm -r @/target").paths == []


def test_what_git_no_longer_holds_is_copied(project):
    project.commit({"a": "a"})
    project.commit({"b": "b"})
    project.after("git reset -q HEAD~")
    assert list(project.contents.values()) == [b"b"]
    project.after("rm -rf @/.git")
    assert sorted(project.contents.values()) == [b"a", b"b"]


def test_a_doomed_repository_is_not_relied_on(project):
    project.commit({"a": "a"})
    project.look()
    project.look(doomed=[project.root])
    assert list(project.contents.values()) == [b"a"]


def test_worktrees_submodules_and_clones_are_covered(project):
    project.commit({"a": "a"})
    linked, library = project.inside("../linked"), project.inside("../library")
    project.sh(
        f"git clone -q . {library}; git worktree add -q {linked}; git clone -q . clone;"
        f"git -c protocol.file.allow=always submodule -q add {library} sub"
    )
    look = project.after(f"rm -rf @/clone @/sub/a {linked}/a")
    assert {"../linked/a", "clone/a", "sub/a"} <= project.changes(look).keys()
    assert all(change.was_committed for change in look.paths if change.before.kind == "file")
    assert b"a" in project.contents.values()  # The clone took its history with it.


@watched
@pytest.mark.parametrize("setup", ["true", "git config core.autocrlf true"])
@pytest.mark.parametrize(
    ("script", "came"),
    [
        ("git merge -q side", {"a", "d", "d/new"}),
        ("git switch -q side", {"a", "d", "d/new"}),
        ("echo 2 > b; git commit -qam own", set()),
        ("echo 2 > b; git commit -qam own; git merge -q side -m m", {"a", "d", "d/new"}),
        ("echo 2 > b; git merge -q --no-ff --no-commit side", {"a", "d", "d/new"}),
        ("git checkout -q side -- a", set()),
    ],
)
def test_files_that_came_with_other_commits_are_marked(project, setup, script, came):
    project.commit({"a": "a\n", "b": "b\n"})
    project.sh("git switch -qc side")
    project.commit({"a": "side\n", "d/new": "new\n"})
    project.sh(f"{setup}; git switch -q main")
    look = project.after(script)
    assert look.paths
    assert {project.name(one.path) for one in look.paths if one.came_with} == came


def test_an_edit_after_a_pull_starts_from_what_was_pulled(project):
    project.commit({"a": "a"})
    project.sh("git switch -qc side; echo side > a; git commit -qam side; git switch -q main")
    look = project.after("git merge -q side; echo own > a")
    assert project.changes(look) == {"a": ("side", "own")}


@watched
def test_ignore_rules_agree_with_git(project):
    rules = (
        "*.log !keep.log /top build/ doc/*.md **/gen a/**/z out/* !out/kept \\#x [0-9]*.tmp "
        "!build/in ?.o \\!bang deep/** [ sub/only/"
    )
    project.commit({".gitignore": "\r\n".join(rules.split()), "sub/.gitignore": "!*.log\n/own \n"})
    project.write(".git/info/exclude", "excluded\n!global2\n")
    project.world.write(Path(project.world.env["XDG_CONFIG_HOME"], "git/ignore"), "global*\n")
    names = (
        "x.log keep.log top build/in doc/a.md doc/d/a.md gen/x a/z a/b/c/z out/x out/kept #x 1.tmp "
        "x.tmp a.o ab.o !bang deep/x/y own only/x excluded global1 global2 f/build"
    )
    for name in names.split():
        project.write(name, "x")
        project.write(f"sub/{name}", "x")

    project.look()

    by_git = project.sh("git ls-files --others --ignored --exclude-standard").split()
    assert sorted(project.name(one.path) for one in project.offered if one.is_ignored) == by_git


def test_new_ignore_rules_apply_to_old_files(project):
    project.commit({".gitignore": ""})
    project.write("d/x", "x")
    project.after("echo d > .gitignore")
    assert [change.is_ignored for change in project.after("rm @/d/x").paths] == [True]


@pytest.mark.parametrize("seed", range(3))
def test_the_changes_add_up_to_the_disk(project, seed):
    rng = random.Random(seed)
    project.commit({"a/a": "1", "b/a/b": "2"})
    project.look()
    known = {name: content for name, (_, content) in project.tree().items()}
    for number in range(300):
        path, other = (
            project.project.joinpath(*rng.choices("abc", k=rng.randint(1, 3))) for _ in "12"
        )
        with contextlib.suppress(OSError):
            match rng.randrange(6):
                case 0 | 1:
                    path.write_text(str(number))
                case 2:
                    path.mkdir(parents=True)
                case 3:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
                case _:
                    path.rename(other)
        if rng.random() < 0.02:
            time.sleep(0.025)
            project.restart()
        if rng.random() < 0.3:
            for name, (_, after) in project.changes(project.look()).items():
                known[name] = None if after == "directory" else after.encode()
            known = {name: text for name, text in known.items() if text != b"absent"}
            assert known == {name: content for name, (_, content) in project.tree().items()}


def test_a_look_that_makes_way_leaves_its_changes_to_the_next(world):
    project = Followed(world)
    project.commit({"a": "ours"})
    project.sh("git switch -qc side; echo theirs > a; git commit -qam a; git switch -q main")
    project.look()
    project.sh("git merge -q side")
    deadline = Deadline(60)

    def make_way(files):
        deadline.end_now()
        return [PathState("file", problem=str(OutOfTime())) for _ in files]

    assert project.picture.look(make_way, deadline).paths == []
    look = project.look()
    project.close()
    assert project.changes(look) == {"a": ("ours", "theirs")}
    assert look.paths[0].came_with
