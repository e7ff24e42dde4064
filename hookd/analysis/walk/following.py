"""Walks a line together with the files that its commands run."""

import contextlib
import copy
import dataclasses
from collections.abc import Iterator

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext, is_within
from hookd.analysis.programs.program import Invocation, Program
from hookd.analysis.programs.sources import Disk, NotFollowed, SourceFile, is_plain
from hookd.analysis.programs.traits import Trait
from hookd.analysis.syntax import scanner
from hookd.analysis.syntax.limits import MAX_STEPS, Meter, OutOfSteps, Unreadable
from hookd.analysis.syntax.nodes import Origin, Script
from hookd.analysis.walk.command import ExpandedCommand, Output
from hookd.analysis.walk.flow import FlowWalker
from hookd.analysis.walk.launching import files_run_by, shell_for
from hookd.analysis.walk.readers import only_reads
from hookd.analysis.walk.state import Function, ShellState
from hookd.analysis.walk.walker import Stream
from hookd.analysis.walk.written import WrittenDisk

MAX_NESTED_FILES = 8
MAX_FILE_STEPS = 50_000  # For all the files of one line.


class FollowingWalker(FlowWalker):
    def __init__(self, context: PathContext, meter: Meter, disk: Disk) -> None:
        super().__init__(context, meter)
        self.not_followed: list[str] = []  # Each file, with the reason.
        self._disk = WrittenDisk(disk, self.commands)
        self._file_meter = Meter(MAX_FILE_STEPS)
        self._running: tuple[object, ...] = ()
        self._traps: list[Invocation] | None = None  # Of the script that is being walked.

    def _run_files(self, command: ExpandedCommand, word: str, state: ShellState) -> None:
        found: list[Invocation] = []
        key = (word, command.args, command.cwd)
        with self._attempt(command, marks.shown(word)):
            inputs, meter = self._files_given(command), self._file_meter
            invocations = files_run_by(command, word, inputs, meter, lambda: self._disk)
            if invocations and (key in self._running or len(self._running) >= MAX_NESTED_FILES):
                raise NotFollowed(_path_of(invocations[0]) or word, "runs itself")
            found = invocations
        command.is_followed = bool(found)
        state.has_unseen_variables |= Trait.SAME_SHELL in command.program.traits and not found
        for invocation in found:
            with self._attempt(command, _path_of(invocation) or word) as walker:
                walker._running = (*self._running, key)
                walker._run_file(invocation, command, state)

    @contextlib.contextmanager
    def _attempt(self, command: ExpandedCommand, path: str) -> "Iterator[FollowingWalker]":
        """Yield a walker for a file. If that fails, the call is judged as if it had not begun."""
        walker, count = copy.copy(self), len(self.commands)
        walker._run_by = command
        walker._start(self._file_meter, self.notes.for_file())
        try:
            yield walker
            return
        except NotFollowed as error:
            problem = str(error)
        except Unreadable:
            problem = f"{path} does not parse"
        except (OutOfSteps, RecursionError):
            problem = f"{path} is too long or too deeply nested"
        except (LookupError, ValueError) as error:  # An odd file must not leave the line unjudged.
            problem = f"{path} met a bug in hookd: {type(error).__name__}"
        self.not_followed.append(problem)
        command.is_followed = False
        del self.commands[count:]
        self._disk.forget_from(count)

    def _run_file(
        self, invocation: Invocation, command: ExpandedCommand, state: ShellState
    ) -> None:
        runs = invocation.runs
        self._origin = invocation.origin or self._origin
        if invocation.is_sql:
            sql = dataclasses.replace(command, stdin=str(runs), origin=self._origin, run_by=command)
            self.commands.append(sql)
            return
        is_sourced = Trait.SAME_SHELL in command.program.traits
        shell = state.fork() if is_sourced else state.child()
        if not (file := invocation.file):
            if invocation.is_captured:
                self._output = Output()
            self._invoke(invocation, command.program, command.name, shell, None, ())
            return
        if (script := file.parsed(_shell_script)) is None:
            raise Unreadable
        shell = shell_for(invocation, command.program, shell)
        shell.wrappers = (*shell.wrappers, command.name)
        shell.variables["BASH_SOURCE"] = str(runs)
        self._origin, self._input_files = Origin(file.path, 1), ()
        if is_sourced:
            shell.variables.setdefault("0", "bash")
            self._walk(script.shape, script, shell, None)
            state.adopt_sourced(shell)
            return
        shell.variables["0"] = shell.variables["BASH_SOURCE"]
        self._traps = []
        self._walk(script.shape, script, shell, command.stdin)
        traps, self._traps, shell.leaving = self._traps, None, None
        for trap in traps:
            self._origin = trap.origin
            self._invoke(trap, Program(""), "trap", shell, None, ())

    def _invocations(self, program: Program, args: list[str], stdin: Stream) -> list[Invocation]:
        found = super()._invocations(program, args, stdin)
        self._status = None
        if program.name != "trap" or self._traps is None:
            return found
        # A trap runs at the end, when its variables have their values. Others need a failure.
        if not {"EXIT", "exit", "0"}.isdisjoint(args[1:]):
            for trap in found:
                trap.origin = self._origin
            self._traps[:] = found
        return []

    def _call(
        self, function: Function, args: list[str] | None, state: ShellState, stdin: Stream
    ) -> Stream:
        if self._origin or not function.origin:
            return super()._call(function, args, state, stdin)
        if args is None:  # Nothing calls it.
            return None
        with self._attempt(self.commands[-1], function.origin.path) as walker:
            walker._origin, shell = function.origin, state.fork()
            walker._call(function, args, shell, stdin)
            state.adopt_sourced(shell)
        return None

    def _script(self, text: str, state: ShellState, stdin: Stream) -> Stream:
        if self._origin:  # The usual stand-in has parentheses, which would not parse.
            text = text.replace(marks.UNKNOWN, marks.variable("…"))
        return super()._script(text, state, stdin)

    def _as_text(self, text: str, state: ShellState) -> None:
        if not self._origin:
            super()._as_text(text, state)
            return
        self.not_followed.append(f"{self._origin.path} does not parse at line {self._origin.line}")

    def _run_in_shell(
        self, program: Program, name: str, args: list[str], state: ShellState, stdin: Stream
    ) -> Stream:
        text = super()._run_in_shell(program, name, args, state, stdin)
        follows_links = name in ("realpath", "readlink") or (name == "pwd" and "-P" in args)
        if self._origin and text and follows_links:
            path = state.context.resolve(text.rstrip("\n"), state.cwd)
            return self._disk.real_path(path) if is_plain(path) else text
        return text

    def _file_test(self, flag: str, word: str, state: ShellState) -> bool | None:
        """What is not there now may have been made by then."""
        path = state.context.resolve(word, state.cwd)
        if flag == "-e" and marks.has_glob(path):  # Each name that a wildcard gives is there.
            return True
        if not word or state.context.machine or not is_plain(path):
            return None
        if kind := self._disk.kind(path):
            return flag == "-e" or (flag == "-d") == (kind == "directory")
        self._meter.spend(len(self.commands) // 8)
        acting = [each for each in self.commands if not (each.is_followed or only_reads(each))]
        if is_within(path, state.context.project):  # A build makes files that it does not name.
            return None if acting else False
        is_named = any(path in each.writes or word in each.args for each in acting)
        return None if is_named else False


def _shell_script(file: SourceFile) -> Script | None:
    try:
        return scanner.parse(file.text, Meter(MAX_STEPS), file.path)
    except (Unreadable, OutOfSteps):
        return None


def _path_of(invocation: Invocation) -> str | None:
    if invocation.file:
        return invocation.file.path
    return invocation.origin.path if invocation.origin else None
