import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookd_protocol import Decision, HookOutput

PERMISSIONS = [None, "allow", "ask", "deny"]


def merged(*outputs):
    decision = Decision()
    for number, output in enumerate(outputs):
        decision.merge(output, f"h{number}")
    return decision


@given(st.lists(st.sampled_from(PERMISSIONS), min_size=1))
def test_the_strictest_permission_wins_with_every_reason_at_its_level(permissions):
    decision = merged(*(HookOutput(permission=one, reason="r") for one in permissions))

    strictest = max(permissions, key=PERMISSIONS.index)
    reasons = [f"[h{n}] r" for n, one in enumerate(permissions) if one and one == strictest]
    assert (decision.permission, decision.reason) == (strictest, "\n".join(reasons) or None)
    assert decision.is_denied == ("deny" in permissions)


def test_the_last_rewrite_wins_and_only_a_different_one_is_reported():
    a, b = (HookOutput(updated_input={"command": text}) for text in "ab")

    assert merged(a, HookOutput(), a).system_messages == []
    assert merged(a, b).updated_input == {"command": "b"}
    assert "Conflicting" in merged(a, b).system_messages[0]


def test_texts_are_appended_and_the_first_stop_reason_is_kept():
    decision = merged(
        HookOutput(additional_context=["a"], blocking_error="x", stop_reason="ignored"),
        HookOutput(additional_context=["b"], prevent_continuation=True, stop_reason="first"),
        HookOutput(blocking_error="y", prevent_continuation=True, stop_reason="second"),
    )

    assert decision.additional_context == ["a", "b"]
    assert decision.blocking_errors == ["[h0] x", "[h2] y"]
    assert decision.has_blocking_errors and not decision.is_denied
    assert decision.stop_reason == "first"


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({}, False),
        ({"system_message": "m", "stop_reason": "r"}, False),
        ({"permission": "allow"}, True),
        ({"updated_input": {}}, True),
        ({"updated_output": ""}, True),
        ({"additional_context": ["c"]}, True),
        ({"prevent_continuation": True}, True),
        ({"blocking_error": "e"}, True),
    ],
)
def test_has_decision_means_that_the_agent_must_act(fields, counts):
    assert merged(HookOutput(**fields)).has_decision is counts
