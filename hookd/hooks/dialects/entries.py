"""Which calls an entry of Cursor's or Copilot's hook file is for."""

import os

from hookd.hooks.dialects import copilot, cursor
from hookd.model.call import Call
from hookd.model.specs import AgentEntry, Included

_MAX_MATCHED_CHARS = 20_000
_SUBJECTS = {"cursor": cursor.subjects, "copilot": copilot.subjects}
# The agents that load each kind of file. VS Code reads Copilot's.
_LOADED_BY = {"cursor": ("cursor",), "copilot": ("copilot", "vscode")}


def why_not(entry: AgentEntry, call: Call) -> str | None:
    """Return why the entry passes over this call, or None if it runs."""
    if entry.native_in and call.event.agent in _LOADED_BY[entry.agent]:
        if entry.native_in in (Included.EVERYWHERE, os.path.realpath(call.project)):
            return f"{call.event.agent} runs it itself"
    if entry.agent == "copilot" and not copilot.is_for(entry, call):
        return f"in Copilot this is no {entry.event}"
    if entry.loop_limit and call.stop_blocks >= entry.loop_limit:
        return f"it has reached its loop_limit of {entry.loop_limit}"
    subjects = _SUBJECTS[entry.agent](entry, call) if entry.matcher else []
    # An event that has nothing to match, or too much, is left to the hook.
    if entry.matcher and subjects and max(map(len, subjects)) <= _MAX_MATCHED_CHARS:
        if not any(map(entry.matcher.pattern.search, subjects)):
            return f'its matcher "{entry.matcher.text}" does not match "{subjects[0][:100]}"'
    return None


def identity(entry: AgentEntry | None) -> object:
    """Return what makes two runs of one command differ."""
    return entry and (entry.agent, entry.event, entry.env)
