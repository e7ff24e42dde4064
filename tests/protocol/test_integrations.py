"""What the frameworks' integrations share. `make test-agents` runs the frameworks themselves."""

import json
from dataclasses import make_dataclass
from pathlib import Path

import anyio
import pytest

from hookd_protocol.integrations.base import Denied, Guard, ToolCall, in_thread
from tests.support.world import hook

TOOLS = {"run": ("Bash", {"cmd": "command"})}


@pytest.fixture
def make(shared, monkeypatch):
    monkeypatch.setenv("HOOKD_SOCKET", str(shared.socket))
    return lambda **options: Guard("mine", **{"tools": TOOLS, "cwd": shared.project} | options)


def test_a_rewrite_comes_back_in_the_tools_own_names_and_types(shared, make):
    rewrite = {"hookSpecificOutput": {"updatedInput": {"command": "safe", "where": "/srv"}}}
    shared.configure(hook("rewrite", f"echo '{json.dumps(rewrite)}'", matcher="Bash"))
    call = ToolCall("run", {"cmd": "risky", "where": Path("/srv"), "dropped": 1})

    make().before(call)

    assert call.args == {"cmd": "safe", "where": Path("/srv")}


def test_an_argument_with_hookds_name_does_not_hide_the_mapped_one(shared, make):
    shared.add_rule("no", event="bash", action="block", pattern="risky")

    with pytest.raises(Denied, match="No"):
        make().before(ToolCall("run", {"cmd": "risky", "command": "ls"}))


def test_a_map_that_leaves_rules_nothing_to_judge_denies(make):
    with pytest.raises(Denied, match="maps run to Bash, but no argument to `command`"):
        make(tools={"run": "Bash"}).before(ToolCall("run", {"cmd": "ls"}))


def test_an_ask_goes_to_the_callback_and_without_one_denies(shared, make):
    shared.add_rule("check", "Check with me.", event="bash", action="ask", pattern="push")
    call, asked = ToolCall("run", {"cmd": "git push"}), []

    make(ask=lambda reason: not asked.append(reason)).before(call)
    with pytest.raises(Denied, match="refused"):
        make(ask=lambda reason: False).before(call)
    with pytest.raises(Denied, match="hookd allow"):
        make().before(call)

    assert "Check with me." in asked[0]


@pytest.mark.parametrize("command", [b"risky", "risky \ud83d", ("sh", "-c", b"risky")])
def test_a_command_of_another_type_is_judged_as_its_text(shared, make, command):
    shared.add_rule("no", "Leave that.", event="bash", action="block", pattern="risky")

    with pytest.raises(Denied, match="Leave that"):
        make().before(ToolCall("run", {"cmd": command}))


@pytest.mark.parametrize(
    ("tool", "key", "value"),
    [("Bash", "command", {"line": "ls"}), ("bash", "command", None), ("Read", "file_path", ["a"])],
)
def test_a_mapped_argument_that_rules_cannot_read_denies(make, tool, key, value):
    with pytest.raises(Denied, match=f"`{key}` is not text"):
        make(tools={"run": (tool, {"it": key})}).before(ToolCall("run", {"it": value}))


def test_output_of_any_type_is_masked(shared, make):
    shared.add_rule("ticket", action="mask", pattern=r"ticket-\d+")
    text, row = "ticket-4711", make_dataclass("Row", ["data"])
    loop = [text]
    loop.append(loop)

    for output in (text.encode(), row(text.encode()), {None: text, (1, 2): "\udc80"}, loop):
        for tool in ("run", "other"):
            told = make().after(ToolCall(tool, {"cmd": "ls", "more": output}), output)
            assert "[hookd:masked]" in told
            assert "4711" not in told


def test_only_a_true_answer_approves_and_it_may_be_awaited(shared, make):
    shared.add_rule("check", event="bash", action="ask", pattern="push")

    def run(answer):
        async def ask(reason):
            return answer

        anyio.run(in_thread, make(ask=ask).before, ToolCall("run", {"cmd": "git push"}))

    run(True)
    for answer in (False, "no"):
        with pytest.raises(Denied, match="refused"):
            run(answer)


def test_warnings_and_objections_join_the_output(shared, make):
    shared.configure(hook("lint", "grep -q noisy && echo Fault. >&2 && exit 2; :", "post_tool_use"))
    shared.add_rule("mind", "Mind the gap.", event="bash", pattern="noisy")
    guard, call, untouched = make(), ToolCall("run", {"cmd": "noisy"}), object()

    guard.before(call)
    output = guard.after(call, "Out.")

    assert output.startswith("Out.\n")
    assert "Mind the gap." in output
    assert "[lint] Fault." in output
    assert guard.after(ToolCall("other", {}), untouched) is untouched


def test_failing_open_is_never_silent(caplog):
    Guard("mine", fail_open=True).before(ToolCall("run", {"cmd": "ls"}))

    assert "no guard ran: hookd is not running" in caplog.text
