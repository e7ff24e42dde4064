"""Counts what an agent has done in a session, for the built-ins and for rules."""

import time

import msgspec

from hookd.model import tools
from hookd.model.call import MAX_PATH_CHARS, Call
from hookd.util.recent import Recent

MAX_FILES = 2000
MAX_ANNOUNCED = 256
MAX_LINES = 64
MAX_LINE_CHARS = 2000

Files = dict[str, None]  # In the order of their first edit.


def is_announcement(call: Call) -> bool:
    """Whether the caller sent this `tool_call_start`, rather than hookd deriving it."""
    return call.event.event != "pre_tool_use"


class Activity(msgspec.Struct):
    started: float = msgspec.field(default_factory=time.monotonic)
    turns: int = 0
    completed_turns: int = 0
    tool_calls: int = 0
    denials: int = 0
    files: Files = {}
    uncommitted: Files = {}
    turn_started: float = msgspec.field(default_factory=time.monotonic)
    turn_tool_calls: int = 0
    turn_files: Files = {}
    edited_files: Files = {}  # Unlike `turn_files`, it forgets a turn that was interrupted.
    # The last shell lines that did not fail.
    ran_since_edit: Recent[str, None] = msgspec.field(default_factory=lambda: Recent(MAX_LINES))
    # A caller may announce a tool call and then ask about it; that is one call.
    announced: list[tuple[str, str | None]] = []
    is_new_call: bool = False  # The latest `pre_tool_use` had no `tool_call_start` before it.

    def begin_turn(self) -> None:
        self.turns += 1
        self.edited_files = {}
        self.turn_started = time.monotonic()

    def end_turn(self) -> None:
        self.turn_started = time.monotonic()
        self.turn_tool_calls = 0
        self.turn_files = {}
        self.edited_files = {}
        self.announced = []

    def note(self, call: Call) -> None:
        name, event = call.name, call.event
        if call.made_by:
            return
        if name == "pre_tool_use":
            self.is_new_call = not (self.announced and self._take_announcement(call))
            if self.is_new_call:
                self.tool_calls += 1
                self.turn_tool_calls += 1
        elif name == "tool_call_start":
            if is_announcement(call):
                self.announced = [*self.announced[-MAX_ANNOUNCED:], (call.tool, event.call_id)]
                self.tool_calls += 1
                self.turn_tool_calls += 1
        elif name == "post_tool_use":
            for part in call.parts() if event.success is not False else ():
                if part.tool == "Bash":
                    self.ran_since_edit[part.command_line[:MAX_LINE_CHARS]] = None
                elif part.tool in tools.WRITERS and (file := part.file):
                    self._add([file])
                    self.ran_since_edit = Recent(MAX_LINES)
        elif name == "turn_start":
            self.turn_started = time.monotonic()
        elif name == "turn_complete":
            self.completed_turns += 1
            self.turns = max(self.turns, self.completed_turns, event.turn_number or 0)
            self._add([call.absolute(file) for file in event.edited_files or ()])

    def _take_announcement(self, call: Call) -> bool:
        key = call.tool, call.event.call_id
        if found := key in self.announced:
            self.announced.remove(key)
        return found

    def _add(self, paths: list[str]) -> None:
        paths = [path for path in paths if len(path) <= MAX_PATH_CHARS and "\0" not in path]
        for files in (self.files, self.turn_files, self.edited_files, self.uncommitted):
            files.update(dict.fromkeys(paths[: MAX_FILES - len(files)]))
