import pytest

from tests.support.answers import denies, outcomes, specific, told, waits_for
from tests.support.world import hook, wait_for


def stops(world, count, **fields):
    return [world.fire("stop", stop_hook_active=False, **fields).is_denied for _ in range(count)]


def test_a_hook_that_always_blocks_a_stop_is_overruled_at_the_cap(shared):
    shared.configure(hook("nag", denies(), "stop"))

    assert stops(shared, 8) == [True] * 8
    released = shared.fire("stop")
    assert not released.is_denied
    assert "max_stop_blocks" in told(released)


@pytest.mark.parametrize(
    ("prompt", "resets"),
    [({"text": "Go on."}, True), ({"agent_id": "sub"}, False), ({"text": "[nag] No."}, False)],
)
def test_only_the_persons_prompt_resets_the_count(shared, prompt, resets):
    shared.configure("max_stop_blocks = 2\n", hook("nag", denies(), "stop"))
    stops(shared, 2)

    shared.prompt(**prompt)

    assert stops(shared, 1) == [resets]


def test_stops_are_counted_by_session_or_else_by_agent_and_project(shared):
    shared.configure("max_stop_blocks = 1\n", hook("nag", denies(), "stop"))
    callers = [{}, {"session_id": "other"}, *({"session_id": None, "agent": a} for a in "ab")]

    assert [stops(shared, 1, **caller) for caller in callers] == [[True]] * 4
    assert [stops(shared, 1, **caller) for caller in callers] == [[False]] * 4


def test_a_rule_blocks_a_stop_once_per_turn(shared):
    shared.add_rule("tests", event="stop", pattern=".*", action="block")

    assert stops(shared, 2, response="Done.") == [True, False]
    shared.prompt()
    assert stops(shared, 1, response="Done.") == [True]


def test_a_nested_call_skips_only_its_own_hook_and_waits_for_no_slot(shared):
    inner = """hookd fire pre_tool_use --tool Bash --input '{"command":"inner"}' >&2"""
    shared.configure(
        "max_hook_processes = 1\n",
        hook("outer", inner, timeout_secs=30),
        hook("guard", f"if grep -q inner; then {denies()}; fi"),
    )

    reason = shared.bash().reason

    assert reason.startswith("[outer] deny [guard] No.")
    assert "skipped" in reason


def test_nesting_ends_at_three(shared):
    shared.configure(hook("h", 'echo "$HOOKD_HOOK" >&2; exit 2'))

    assert shared.bash(env={"HOOKD_HOOK": "a,b"}).reason == "[h] a,b,h"
    assert "nested 3 deep" in told(shared.bash(env={"HOOKD_HOOK": "a,b,c"}))


def test_a_background_hook_delays_nothing_and_holds_no_foreground_slot(shared):
    shared.configure(
        "max_hook_processes = 1\n",
        hook("later", f"{waits_for('go')}; touch done", background=True),
        hook("now", "true"),
    )

    assert outcomes(shared.bash()) == outcomes(shared.bash()) == {"now": "ok"}
    shared.write("go", "")
    assert wait_for((shared.project / "done").exists)


def test_what_a_background_hook_says_is_logged_and_comes_with_a_later_decision(shared):
    shared.configure(
        hook("objects", denies(), background=True),
        hook("crashes", "exit 1", background=True),
        hook("informs", specific(additionalContext="Tests pass."), background=True),
    )

    first = shared.bash()

    def logged():
        found = [
            r for r in shared.records("background hook") if r["decision_id"] == first.decision_id
        ]
        return len(found) == 3 and found

    assert ["[objects] No."] in [record.get("messages") for record in wait_for(logged)]
    later = shared.prompt()
    assert not first.has_decision and not later.is_denied
    assert "[objects] No." in told(later) and "[crashes] This hook failed" in told(later)
    assert later.additional_context == ["Tests pass."]
    assert told(shared.prompt()) == ""
