"""Runs an entry in the way that each agent does."""

import json

from hookd.agents import ADAPTERS
from tests.support.world import BIN

# The shell that an agent gives its entries to. The others use `sh`, or Python's or Node's default.
SHELLS = {"codex": "bash", "gemini": "bash", "copilot": "bash", "qwen": "bash", "cline": "bash"}
NOW = "2026-02-09T10:30:00.000Z"
# What gives an agent away, in its payload and in its environment.
MARKS = {
    "copilot": ({"timestamp": NOW}, {"COPILOT_CLI": "1"}),
    "vscode": ({"timestamp": NOW, "tool_use_id": "1"}, {}),
    "devin": ({}, {"DEVIN_PROJECT_DIR": "{project}"}),
}


def run_entry(world, agent, command, event):
    """Return the finished process. Cursor appends the event, and runs the user's hooks at home."""
    fields, variables = MARKS.get(agent, ({}, {}))
    env = {name: value.format(project=world.project) for name, value in variables.items()}
    text, shell, cwd = json.dumps(fields | event), SHELLS.get(agent, "sh"), world.project
    if agent == "cursor":
        command, text = f"{command} <<'CURSOR_HOOK_EOF'\n{text}\nCURSOR_HOOK_EOF", ""
        shell, cwd = "bash", world.home
    return world.run("-c", command, program=shell, input=text, env=env, cwd=cwd, code=None)


class Session:
    """One conversation of an agent with Claude Code's kind of payload, through its usual entry."""

    count = 0

    def __init__(self, world, agent, *roots):
        Session.count += 1
        self.world, self.agent, self.id = world, agent, f"session-{Session.count}"
        self.roots = [str(root) for root in roots or [world.project]]
        self.calls = 0

    def send(self, kind, entry=None, **fields):
        adapter = ADAPTERS[self.agent]
        own_name = next(own for own, name in adapter.events.items() if name == kind)
        event = {"hook_event_name": own_name, "session_id": self.id} | {
            "cursor": {"cursor_version": "3.1", "workspace_roots": self.roots},
            "devin": {},
        }.get(self.agent, {"cwd": self.roots[0]})
        command = ADAPTERS[entry or self.agent].command(str(BIN / "hookd-relay"), fail_closed=True)
        return run_entry(self.world, self.agent, command, event | fields)

    def before(self, tool, given, **fields):
        """Return what the agent is told of a call: nothing, if it just runs."""
        self.calls += 1
        self.call = {"tool_name": tool, "tool_input": given, "tool_use_id": str(self.calls)}
        done = self.send("pre_tool_use", **self.call, **fields)
        return done.stdout + done.stderr

    def after(self, **fields):
        return json.loads(self.send("post_tool_use", **self.call, **fields).stdout or "{}")
