"""A tally of what an agent has done in a session."""

import time

import msgspec

from hookd.model import tools
from hookd.model.call import MAX_PATH_CHARS, Call

MAX_FILES = 2000

Files = dict[str, None]  # In the order of their first edit.


class Work(msgspec.Struct):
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
    # A caller may announce a tool call and then ask about it; that is one call.
    announced: object = None
    is_new_call: bool = False

    def begin_turn(self) -> None:
        self.turns += 1
        self.turn_started = time.monotonic()

    def end_turn(self) -> None:
        self.turn_started = time.monotonic()
        self.turn_tool_calls = 0
        self.turn_files = {}

    def note(self, call: Call) -> None:
        name, event = call.name, call.event
        if name == "pre_tool_use" or name == "tool_call_start":
            self.is_new_call = self.announced is None or name == "tool_call_start"
            self.is_new_call |= self.announced != (call.tool, event.call_id)
            self.announced = (call.tool, event.call_id) if name == "tool_call_start" else None
            self.tool_calls += self.is_new_call
            self.turn_tool_calls += self.is_new_call
        elif name == "post_tool_use":
            if (
                call.tool in tools.WRITERS or call.tool == tools.PATCH
            ) and event.success is not False:
                self._add([file for part in call.parts() if (file := part.file)])
        elif name == "turn_start":
            self.turn_started = time.monotonic()
        elif name == "turn_complete":
            self.completed_turns += 1
            self.turns = max(self.turns, self.completed_turns, event.turn_number or 0)
            self._add([call.absolute(file) for file in event.edited_files or ()])

    def _add(self, paths: list[str]) -> None:
        paths = [path for path in paths if len(path) <= MAX_PATH_CHARS and "\0" not in path]
        for files in (self.files, self.turn_files, self.uncommitted):
            files.update(dict.fromkeys(paths[: MAX_FILES - len(files)]))
