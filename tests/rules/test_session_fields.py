import itertools

import pytest

from tests.support.world import REPOSITORY, World

EXAMPLE = "hookify.tests-before-stop.local.md"
sessions = itertools.count()


@pytest.fixture(scope="module")
def with_example():
    world = World()
    world.write(f".claude/{EXAMPLE}", (REPOSITORY / "examples/rules" / EXAMPLE).read_text())
    yield world.start()
    world.close()


@pytest.mark.parametrize(
    ("steps", "is_blocked"),
    [
        ([], False),
        (["ran ls"], False),
        (["edited README.md"], False),
        (["edited a.py"], True),
        (["edited a.py", "ran pytest -q"], False),
        (["edited a.py", "ran cd app && CI=1 uv run python -m pytest", "ran ls"], False),
        (["edited a.py", "ran grep pytest CLAUDE.md"], True),
        (["edited a.py", "failed pytest"], True),
        (["edited a.py", "tried pytest"], True),
        (["edited a.py", "ran npm test", "edited b.py"], True),
        (["edited a.py", "prompted again"], False),
    ],
)
def test_the_example_wants_passing_tests_after_this_turns_last_edit(
    with_example, steps, is_blocked
):
    world, session = with_example, {"session_id": f"s{next(sessions)}"}
    events = {"ran": "post_tool_use", "failed": "post_tool_failure", "tried": "pre_tool_use"}
    world.prompt(**session)
    for step in steps:
        verb, text = step.split(" ", 1)
        if verb == "edited":
            world.tool("Edit", {"file_path": text}, "post_tool_use", **session)
        elif verb == "prompted":
            world.prompt(text, **session)
        else:
            world.bash(text, event=events[verb], **session)
    assert world.fire("stop", **session).is_denied == is_blocked


def test_they_work_before_a_tool_and_a_tools_own_key_keeps_its_meaning(daemon):
    conditions = [("edited_files", "path_match", "migrations/**, !$PROJECT/migrations/old/**")]
    daemon.add_rule("careful", event="PreToolUse", action="ask", conditions=conditions)
    daemon.tool("Write", {"file_path": "migrations/old/1.sql"}, "post_tool_use")
    assert daemon.bash("git push").permission is None
    assert daemon.tool("mcp__a__b", {"edited_files": "migrations/x"}).permission == "ask"
    daemon.tool("Write", {"file_path": "migrations/2.sql"}, "post_tool_use")
    assert daemon.bash("git push").permission == "ask"
