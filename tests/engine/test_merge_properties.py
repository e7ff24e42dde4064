"""The real engine and config, with processes replaced by answers that come in a chosen order."""

import shutil
from unittest import mock

import anyio
import anyio.lowlevel
import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from hookd.agents.calls import make_call
from hookd.config.live import LiveConfig
from hookd.engine.engine import HookEngine, finished
from hookd.hooks.process.runner import ProcessRunner
from hookd.model.result import Result
from hookd_protocol import Event, HookOutput
from tests.support.world import hook

OUTPUTS = st.builds(
    HookOutput,
    permission=st.sampled_from([None, None, "allow", "ask", "deny"]),
    reason=st.sampled_from([None, "x", "y"]),
    updated_input=st.sampled_from([None, None, {"command": "a"}, {"command": "b"}, {"other": 1}]),
    updated_output=st.sampled_from([None, "a", "b"]),
    additional_context=st.sampled_from([[], ["c"], ["d"]]),
    system_message=st.sampled_from([None, "m", "n"]),
    prevent_continuation=st.booleans(),
    stop_reason=st.sampled_from([None, "s", "t"]),
)
ANSWERS = st.one_of(OUTPUTS.map(lambda o: {"output": o}), st.just({"failure": "crashed"}))
KEYS = st.fixed_dictionaries(
    {
        "priority": st.sampled_from([0, 0, 0, -1, 1]),
        "locked": st.booleans(),
        "on_failure": st.sampled_from(["warn", "block"]),
    }
)
HOOKS = st.lists(st.tuples(KEYS, ANSWERS), min_size=1, max_size=5)
TURNS = st.permutations(range(5))
GATES = ["pre_tool_use", "permission_request", "user_prompt_submit", "stop"]


def decide(world, event, hooks, turns):
    tables = (hook(str(n), "true", event, **keys) for n, (keys, _) in enumerate(hooks))
    world.configure(*tables)
    shutil.rmtree(world.state, ignore_errors=True)  # It remembers which hooks were locked.

    async def answer(runner, spec, call):
        for _ in range(turns[int(spec.name)] * 3):
            await anyio.lowlevel.checkpoint()
        return Result(spec, **hooks[int(spec.name)][1])

    async def main():
        fields = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "prompt": "Hi"}
        call = make_call(Event(event, str(world.project), **fields), 0)
        async with anyio.create_task_group() as tasks:
            journal = mock.Mock()
            evaluation = await finished(
                HookEngine(LiveConfig(journal), journal, tasks).submit(call)
            )
            tasks.cancel_scope.cancel()
        return evaluation.decision

    with mock.patch.dict("os.environ", world.env), mock.patch.object(ProcessRunner, "run", answer):
        decision = anyio.run(main)
    runs = [(run.name, run.outcome) for run in decision.hooks]
    told = [text.replace(decision.decision_id, "ID") for text in decision.system_messages]
    return msgspec.structs.replace(decision, decision_id="", hooks=runs, system_messages=told)


@settings(max_examples=150)
@given(event=st.sampled_from([*GATES, "post_tool_use"]), hooks=HOOKS, one=TURNS, other=TURNS)
def test_the_order_in_which_hooks_finish_never_matters(world, event, hooks, one, other):
    decision = decide(world, event, hooks, one)

    assert decision.hooks
    assert decision == decide(world, event, hooks, other)


@settings(max_examples=150)
@given(event=st.sampled_from(GATES), hooks=HOOKS, turns=TURNS)
def test_a_deny_is_never_lost(world, event, hooks, turns):
    def denies(keys, answer):
        if "failure" in answer:
            return keys["on_failure"] == "block"
        return answer["output"].permission == "deny"

    decision = decide(world, event, hooks, turns)

    assert decision.is_denied or not any(denies(*one) for one in hooks)
    assert decision.permission != "allow" or not any("failure" in answer for _, answer in hooks)
