"""What a path means does not depend on where the daemon is, or on how a Mac spells it."""

import pytest

from hookd.analysis import PathContext
from hookd.analysis.line import Line
from hookd.analysis.paths.globs import path_list
from hookd.secrets.files import is_secret_file
from tests.support.analysis import texts_of


def test_an_unknown_directory_is_not_looked_for_where_the_daemon_is(world, monkeypatch):
    world.write("main/.git/HEAD", "ref: refs/heads/main\n")
    world.write("tree/.git", "gitdir: ../main/.git\n")
    monkeypatch.chdir(world.project / "tree")
    here = PathContext(str(world.project / "tree"), str(world.project), {})

    deletion = Line("cd $TMPDIR/t && git branch -D x", here).read()[-1]
    push = Line("git -C $OTHER switch side && git push", here).read()[-1]

    assert texts_of(deletion, "works_in") == ("$TMPDIR/t",)
    assert push.branch() == ("main",)


SAME_ON_A_MAC = [
    ("/tmp/app", "/private/tmp/app"),
    ("/var/folders/x/T/app", "/private/var/folders/x/T/app"),
    ("/Users/you/app", "/System/Volumes/Data/Users/you/app"),
    ("/tmp/app", "/Volumes/Macintosh HD/private/tmp/app"),
]


@pytest.mark.parametrize(
    ("known", "named"), SAME_ON_A_MAC + [(long, short) for short, long in SAME_ON_A_MAC]
)
def test_both_spellings_of_a_directory_are_one(known, named):
    here = PathContext(known, known, {"HOME": f"{known}/home"})

    assert path_list("$PROJECT", here).is_covered_by(named, here)
    assert path_list("~/.ssh", here).is_covered_by(f"{named}/home", here)
    assert path_list(f"{known}/*.db", here).matches(f"{named}/a.db", here)
    assert not path_list("/**, !$PROJECT/**", here).matches(f"{named}/build", here)
    assert not path_list("$TEMPORARY", here).matches(f"{named}/src", here)
    assert not path_list("$PROJECT", here).is_covered_by(f"{named}2", here)
    assert is_secret_file(f"{named}/home/.yarnrc.yml", here.env)


def test_a_glob_with_private_in_it_keeps_its_meaning():
    here = PathContext("/srv", "/srv", {})

    assert path_list("/private/**", here).matches("/private/etc/hosts", here)
    assert not path_list("private/**, /private/**", here).matches("/tmp/a", here)
    assert not path_list("/srv/**", here).matches("/private/srv/a", here)


@pytest.mark.parametrize(
    ("project", "line", "permission"),
    [
        ("/private/tmp/app", "rm -rf /tmp/app", "deny"),
        ("/tmp/app", "echo x > /private/etc/hosts", "ask"),
        ("/tmp/app", "rm -rf /private/tmp/app/*", "deny"),
        ("/private/tmp/app", "git -C /tmp/app reset --hard", "deny"),
        ("/private/tmp/app", "rm -rf /tmp/app/build /tmp/scratch", None),
    ],
)
def test_the_packs_know_a_project_by_either_spelling(here, project, line, permission):
    here.configure('packs = ["all"]\n')
    here.client.reload()

    assert here.bash(line, cwd=project, project_dir=project).permission == permission
