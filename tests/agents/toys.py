"""Two agents that hookd does not ship, unlike Claude Code in every part of the record.

`python -m tests.agents.toys` is `hookd` with these two in its table.
"""

from hookd.agents import _HOME_VARIABLES, ADAPTERS
from hookd.agents.adapter import Adapter, Home, Reply
from hookd.agents.installers import OwnFile, TomlHooks
from hookd.model.tools import Tool
from hookd_protocol import Event

EVENTS = {"before": "pre_tool_use", "done": "stop"}
MARK = "# Written by hookd.\n"


def read(name, payload):
    call = payload.get("call", {})
    return Event(name, payload["dir"], tool_name=call.get("name"), tool_input=call.get("args"))


def render(call, decision, own_event):
    return Reply(3, stderr=decision.reason.encode()) if decision.is_denied else Reply()


def toy(name, installers):
    return Adapter(
        name=name,
        title=name.title(),
        events=EVENTS,
        event_keys=("on",),
        read=read,
        tools={
            "sh": Tool("Bash", {"line": "command"}),
            "batch": Tool("batch", split=lambda args: [("Bash", {"command": c}) for c in args]),
            "save": Tool("Write", {"to": "file_path", "text": "content"}),
        },
        render=render,
        home=Home(f".config/{name}", f".{name}", f"{name.upper()}_HOME"),
        settings=("config.toml", "hooks", "hooks/**"),
        logins=("login.json",),
        installers=installers,
        probe=lambda on, tool, cwd: {"on": on, "dir": cwd, "call": {"name": tool, "args": {}}},
    )


def executable(event):
    def content(site):
        return f"#!/bin/sh\n{MARK}{site.command(event)}\n"

    return OwnFile(f"hooks/{event}", content, MARK, (event,), is_executable=True)


TOYS = {
    "tomltoy": toy("tomltoy", (TomlHooks("config.toml"),)),
    "filetoy": toy("filetoy", tuple(map(executable, EVENTS))),
}

if __name__ == "__main__":
    ADAPTERS.update(TOYS)
    _HOME_VARIABLES.update(one.home.variable for one in TOYS.values())
    from hookd.__main__ import main

    main()
