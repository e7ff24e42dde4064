import shutil
import sys

from tests.support.world import REPOSITORY


def test_the_demo_shows_each_kind_of_decision_with_its_log_line(world):
    shown = world.run(REPOSITORY / "examples/demo.py", program=sys.executable).stdout

    _, allow, deny, rewrite, timeout, edit, _ = shown.split("\n\n")
    assert "allow [read-only]" in allow and '"outcome":"allow"' in allow
    assert "deny [no-rm]" in deny and '"outcome":"deny"' in deny
    assert "git push --force-with-lease origin main" in rewrite and '"outcome":"modify"' in rewrite
    assert "timed out" in timeout and '"outcome":"timeout"' in timeout
    assert edit.index("no opinion") < edit.index("deny [offline]") < edit.index('"outcome":"deny"')
    assert list(world.home.iterdir()) == []


def test_the_example_project_has_no_problems(world):
    shutil.copytree(REPOSITORY / "examples/basic", world.project, dirs_exist_ok=True)
    world.trust()

    result = world.json("check")

    assert result["diagnostics"] == []
    assert sum(hook["enabled"] for hook in result["hooks"]) == 4
