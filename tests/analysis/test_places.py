"""What a path means does not depend on where the daemon is, or on how a Mac spells it."""

from hookd.analysis import PathContext
from hookd.analysis.line import Line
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
