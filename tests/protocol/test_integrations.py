"""What the frameworks' integrations share. `make test-agents` runs the frameworks themselves."""

import json
from pathlib import Path

import pytest

from hookd_protocol.integrations.base import Denied, Guard, ToolCall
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
