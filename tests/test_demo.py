import re
import shutil
import sys

from tests.support.world import REPOSITORY


def without_ids(text):
    return re.sub(r"\b[0-9a-f]{9,}\b", "ID", text)


def test_the_demo_shows_each_kind_of_decision_and_the_readmes_transcript(world):
    shown = world.run(REPOSITORY / "examples/demo.py", program=sys.executable).stdout

    scenes = re.split(r"\n\d+\. ", shown)[1:]
    stop, undo, shell, mask, review, allow, deny, rewrite, timeout, edit = scenes
    assert stop.index("no opinion") < stop.index("deny [git-reset-hard]") < stop.index("At stake")
    assert stop.index("At stake") < stop.index("hookd: allowed") < stop.rindex("no opinion")
    assert undo.index("removed work") < undo.index("A day's work.")
    assert shell.index("ask [database-drop]") < shell.index("no opinion")
    assert "deny [git-force-push]" in shell and "publish.sh" in shell.partition("deny")[2]
    assert review.index("Open stops") < review.index("Tidy up the repository")
    assert "becomes  Signing in with [hookd:masked]" in mask
    assert "allow [read-only]" in allow and '"outcome":"allow"' in allow
    assert "deny [no-rm]" in deny and '"outcome":"deny"' in deny
    assert "git push --force-with-lease origin main" in rewrite and '"outcome":"modify"' in rewrite
    assert "timed out" in timeout and '"outcome":"timeout"' in timeout
    assert edit.index("no opinion") < edit.index("deny [offline]") < edit.index('"outcome":"deny"')
    assert list(world.home.iterdir()) == []

    transcript = (REPOSITORY / "README.md").read_text().split("```")[3].splitlines()[1:]
    assert len(transcript) > 5
    for line in transcript:
        for piece in line.split("..."):
            assert without_ids(" ".join(piece.split())) in without_ids(" ".join(shown.split()))


def test_the_example_project_has_no_problems(world):
    shutil.copytree(REPOSITORY / "examples/basic", world.project, dirs_exist_ok=True)
    world.trust()

    result = world.json("check")

    assert result["diagnostics"] == []
    assert sum(hook["enabled"] for hook in result["hooks"]) == 4
