"""The dialects: what a process hook is given, and how its answer is read."""

from typing import Protocol

from hookd.hooks.dialects import atomcode, claude, script
from hookd.hooks.process.launch import Briefing, Exit
from hookd.model.call import Call
from hookd.model.specs import ProcessHook
from hookd_protocol import HookOutput


class Dialect(Protocol):
    def brief(self, hook: ProcessHook, call: Call) -> Briefing: ...

    def read(self, hook: ProcessHook, call: Call, exit: Exit) -> HookOutput:
        """Raises `BadAnswer`."""


DIALECTS: dict[str, Dialect] = {"claude": claude, "atomcode": atomcode, "script": script}
