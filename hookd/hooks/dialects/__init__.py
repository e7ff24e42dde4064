"""The dialects: what a process hook is given, and how its answer is read."""

from collections.abc import Callable
from typing import NamedTuple

from hookd.hooks.dialects import atomcode, claude, copilot, cursor
from hookd.hooks.process.launch import Exit, HookInput
from hookd.model.call import Call
from hookd.model.events import BEFORE_TOOL
from hookd.model.specs import ProcessHook
from hookd_protocol import HookOutput


class Dialect(NamedTuple):
    input: Callable[[ProcessHook, Call], HookInput]
    read: Callable[[ProcessHook, Call, Exit], HookOutput]  # Raises `BadAnswer`.
    # The events on which a crash, but no timeout, denies.
    crash_denies_on: frozenset[str] = frozenset()


DIALECTS = {
    "claude": Dialect(claude.hook_input, claude.read),
    "atomcode": Dialect(atomcode.json_hook_input, claude.read),
    "script": Dialect(atomcode.script_input, atomcode.read_script),
    "cursor": Dialect(cursor.hook_input, cursor.read),
    "copilot": Dialect(copilot.hook_input, copilot.read, BEFORE_TOOL),
}
