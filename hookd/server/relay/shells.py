"""Follows `cd` for the agents whose shell keeps its directory, and that do not say where it is."""

import os
import shlex

import msgspec
from msgspec.structs import replace

from hookd.agents.adapter import Adapter
from hookd.analysis import analyze
from hookd.concurrency.turns import Lanes
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd.util.recent import Recent
from hookd_protocol import Decision

MAX_SHELLS = 256
MAX_COMMANDS = 1024

_long_lines = Lanes(take_turns=True)

_ShellKey = tuple[str, str, str]  # The agent, its session, and its name for the shell.
_CommandKey = tuple[_ShellKey, str | None, int]  # With the call's id, and a hash of its line.


class _Shell(msgspec.Struct, frozen=True):
    directory: str
    previous: str  # Where `cd -` leads, and where the shell still is if the last `cd` failed.


class _Command(msgspec.Struct):
    """A command whose result has not come yet."""

    start: _Shell
    has_moved: bool = False
    is_refused: bool = False  # An agent may still report a result for it.


class Shells:
    def __init__(self) -> None:
        self._shells: Recent[_ShellKey, _Shell] = Recent(MAX_SHELLS)
        self._commands: Recent[_CommandKey, _Command] = Recent(MAX_COMMANDS)

    def in_its_directory(self, adapter: Adapter, call: Call) -> Call:
        """Return a shell call with the directory in which its command starts."""
        key = _key_of(adapter, call)
        if key is None:
            return call
        if call.name == "pre_tool_use" or key not in self._commands:
            self._commands[key] = _Command(self._start_of(key[0], call))
        directory = self._commands[key].start.directory
        return replace(call, event=replace(call.event, cwd=directory))

    async def follow(self, adapter: Adapter, call: Call, decision: Decision) -> None:
        """Move the shell as soon as the command is sure to run, since a result may never come."""
        if call.name in ("session_start", "session_end"):  # A resumed session has new shells.
            session = (adapter.name, call.event.session_id)
            for shell in [shell for shell in self._shells if shell[:2] == session]:
                del self._shells[shell]
        key = _key_of(adapter, call)
        if key is None or not (command := self._commands.get(key)):
            return
        if call.name in AFTER_TOOL:
            del self._commands[key]
            await self._move(key, command, call)
        elif adapter.refuses(call, decision):
            self.take_back(adapter, call)
        elif call.name == "pre_tool_use":
            if decision.permission != "ask" and not decision.updated_input:
                await self._move(key, command, call)

    def take_back(self, adapter: Adapter, call: Call) -> None:
        """Leave the shell where it was, since this command does not run."""
        key = _key_of(adapter, call)
        if key and (command := self._commands.get(key)):
            if command.has_moved:
                self._shells[key[0]] = command.start
            command.has_moved, command.is_refused = False, True

    async def _move(self, key: _CommandKey, command: _Command, call: Call) -> None:
        if not (command.has_moved or command.is_refused):
            command.has_moved = True
            self._shells[key[0]] = await _after(call, command.start)

    def _start_of(self, key: _ShellKey, call: Call) -> _Shell:
        sent, shell = call.event.cwd, self._shells.get(key)
        if shell is None:
            return _Shell(sent, sent)
        if call.args.get("workdir") or sent != call.project:
            return _Shell(sent, shell.directory)
        if os.path.isdir(shell.directory):
            return shell
        directory = shell.previous if os.path.isdir(shell.previous) else sent
        return _Shell(directory, directory)


def _key_of(adapter: Adapter, call: Call) -> _CommandKey | None:
    if not (adapter.lasting_shell and call.tool == "Bash"):
        return None
    if (name := adapter.lasting_shell(call)) is None:
        return None
    shell = (adapter.name, call.event.session_id or "", name[:100])
    return shell, call.event.call_id, hash(call.command_line)


async def _after(call: Call, start: _Shell) -> _Shell:
    """Return where the line leaves the shell. An unknown directory is none that exists."""
    judged = analyze(call)
    if judged.is_quick and not any(command.changes_the_shell for command in judged.commands):
        return start
    # This first line gives `cd -` and `popd` their directory.
    history = f"cd {shlex.quote(start.previous)}; pushd {shlex.quote(start.directory)}"
    line = f"{history}\n{call.command_line}"
    analysis = analyze(call.as_tool("Bash", {"command": line}))
    if not analysis.is_quick:
        commands = await _long_lines.run(call.project, lambda: analysis.commands)
        analysis = analyze(analysis.with_commands(line, commands))  # This one is quick.
    end = analysis.final_directory
    return start if end in (None, start.directory) else _Shell(str(end), start.directory)
