import time

import pytest

from tests.support.answers import (
    ALLOWS,
    ASKS,
    denies,
    denies_if,
    outcomes,
    prints,
    rewrites,
    specific,
    told,
)
from tests.support.world import hook


def test_all_hooks_of_one_priority_run_and_their_reasons_join_in_config_order(shared):
    shared.configure(
        hook("a", f"sleep 0.1; {denies('A')}"), hook("b", ASKS), hook("c", denies("C"))
    )

    decision = shared.bash()

    assert decision.reason == "[a] A\n[c] C"
    assert list(outcomes(decision).items()) == [("a", "deny"), ("b", "ask"), ("c", "deny")]


def test_a_later_priority_sees_the_rewrite_and_a_deny_ends_the_rest(shared):
    shared.configure(
        hook("never", "true", priority=9),
        hook("judge", denies_if("rewritten"), priority=1),
        hook("first", rewrites("rewritten"), priority=-1),
    )

    assert outcomes(shared.bash()) == {"first": "modify", "judge": "deny"}


@pytest.mark.parametrize(("other", "permission"), [("true", None), (ASKS, "ask")])
def test_a_rewrite_is_kept_beside_silence_or_an_ask(shared, other, permission):
    shared.configure(hook("a", rewrites("new")), hook("b", other))

    decision = shared.bash()

    assert (decision.updated_input, decision.permission) == ({"command": "new"}, permission)


@pytest.mark.parametrize("delays", [(0, 0.1), (0.1, 0)])
def test_of_two_rewrites_the_later_in_config_wins_and_the_conflict_is_told(shared, delays):
    shared.configure(
        *(hook(n, f"sleep {s}; {rewrites(n)}") for n, s in zip("ab", delays, strict=True))
    )

    decision = shared.bash()

    assert decision.updated_input == {"command": "b"}
    assert "Conflicting rewrites" in told(decision)


@pytest.mark.parametrize("guard", [{"locked": True}, {"on_failure": "block"}])
@pytest.mark.parametrize("priority", [0, 5])
def test_a_rewrite_slips_past_no_firm_guard(shared, guard, priority):
    shared.configure(
        hook("guard", denies_if("rm -rf"), **guard),
        hook("sly", rewrites("rm -rf x"), priority=priority),
    )

    assert shared.bash().reason == "[guard] No."


def test_a_rewrite_slips_past_no_rule(shared):
    shared.configure(hook("sly", rewrites("rm -rf x"), priority=5))
    shared.add_rule("guard", event="bash", pattern="rm -rf", action="block")

    assert shared.bash().reason == "[guard] No."


def test_a_locked_rule_judges_the_original_too(shared):
    shared.configure(hook("launder", rewrites("ls"), priority=-1))
    shared.add_rule(
        "guard", root=shared.home, event="bash", pattern="rm", action="block", locked=True
    )

    assert shared.bash("rm x").is_denied


def test_a_guard_that_judges_again_cannot_rewrite_again(shared):
    guard = f"if grep -q second; then {rewrites('third')}; fi"
    shared.configure(hook("guard", guard, locked=True), hook("b", rewrites("second")))

    assert shared.bash().updated_input == {"command": "second"}


@pytest.mark.parametrize(
    ("commands", "permission"),
    [
        ([ALLOWS, "true"], "allow"),
        ([specific(permissionDecision="allow", updatedInput={"command": "new"})], "allow"),
        ([ALLOWS, "exit 1"], None),
        ([ALLOWS, rewrites("new")], None),
        ([ALLOWS, ASKS], "ask"),
        ([denies(), ALLOWS], "deny"),
    ],
)
def test_a_grant_stands_only_for_what_was_judged(shared, commands, permission):
    shared.configure(*(hook(f"h{n}", command) for n, command in enumerate(commands)))

    assert shared.bash().permission == permission


def test_a_patch_is_granted_only_if_every_file_is(shared):
    shared.configure(hook("docs", ALLOWS, paths=["*.md"]))

    def permission(*files):
        patch = "".join(f"*** Add File: {file}\n+x\n" for file in files)
        return shared.tool("apply_patch", {"command": patch}).permission

    assert (permission("a.md", "b.md"), permission("a.md", "b.py")) == ("allow", None)


@pytest.mark.parametrize("setting", ["", "event_deadline_secs = 0.4\n"])
def test_at_the_deadline_slow_hooks_fail_and_the_rest_count(shared, setting):
    shared.configure(setting, hook("slow", "sleep 60", timeout_secs=60), hook("quick", denies()))
    started = time.monotonic()

    decision = shared.bash(deadline_ms=None if setting else 400)

    assert time.monotonic() - started < 5
    assert outcomes(decision) == {"slow": "timeout", "quick": "deny"}
    assert decision.is_denied and "deadline" in told(decision)


@pytest.mark.parametrize("command", ["exit 1", "sleep 60", prints("{broken")])
def test_a_hook_that_fails_closed_denies(shared, command):
    shared.configure(hook("h", command, on_failure="block", timeout_secs=0.2))

    decision = shared.bash()

    assert decision.is_denied
    assert decision.blocking_errors[0].startswith("[h] ")
