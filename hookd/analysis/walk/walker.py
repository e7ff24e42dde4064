"""Follows a script as the shell would, and notes each command that it would run."""

import contextlib
from collections.abc import Sequence

from msgspec.structs import replace

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext, joined
from hookd.analysis.programs import UNKNOWN, identify
from hookd.analysis.programs.patterns import names
from hookd.analysis.programs.printed import DOWNLOAD, FORK_BOMB, printed
from hookd.analysis.programs.program import Invocation, Program, Trait
from hookd.analysis.syntax import scanner
from hookd.analysis.syntax.limits import CHARS_PER_STEP, Meter, Unreadable
from hookd.analysis.syntax.loose import loose_commands
from hookd.analysis.syntax.nodes import Group, Script, Shape, Simple
from hookd.analysis.walk.command import Command, Redirect
from hookd.analysis.walk.expansion import Expander, without_unset
from hookd.analysis.walk.state import BUILTINS, DECLARERS, Function, ShellState
from hookd.analysis.walk.streams import TRANSCRIPT, Outlet, Streams, redirected
from hookd.util.regexes import lazy_regex

Stream = str | None  # None if what flows there is not known.

_SAME_SHELL = frozenset({"eval", "source", ".", "command", "builtin", "time"})
_PRINTERS = frozenset({"echo", "printf", "cat"})  # Their text goes where their group's does.
_AS_SCRIPT = marks.NO_GLOBS | str.maketrans({marks.SPLIT: " "})
_MAX_SPELLED_OUT = 16
# A command with one of these words may change the branch or the target of later ones.
_SWITCHES = names(
    """switch checkout branch clone worktree init use use-context ctx set select new activate
    update-kubeconfig get-credentials"""
)
_MAX_SWITCHES = 32
_OPTION = lazy_regex(r"--?\w[\w-]*")


def _is_known(word: str) -> bool:
    return identify(word, [])[0].knows_arguments


class Walker:
    def __init__(self, place: PathContext, meter: Meter) -> None:
        self.commands: list[Command] = []
        self.written: list[str] = []
        self.used_text = False  # Whether some of the line could only be matched as text.
        self._line = ""
        self._place = place
        self._meter = meter
        self._expander = Expander(meter, self._substitute)
        self._defined: list[tuple[Function, ShellState]] = []
        self._is_piped = False  # Whether anything will look at what is printed.
        self._outlet = TRANSCRIPT
        self._inlet: Outlet | None = None  # What feeds the commands that are being followed.
        self._spelled_out: tuple[str, ...] = ()
        self._switches: tuple[Command, ...] = ()
        self._sender: Command | None = None

    def close(self) -> None:
        """Break the cycle with the expander, so that no collection is needed to free them."""
        del self._expander

    def follow(self, line: str) -> None:
        self._line = line
        self._script(line, ShellState(self._place, self._place.cwd), None)
        # A function that the line does not call may be called by a later line.
        for function, state in self._defined:
            if not function.was_called:
                self._call(function, None, state, None)

    def follow_as_text(self, line: str, state: ShellState) -> None:
        self._note_text(line, state)
        unchanged = state.fork()
        for simple in loose_commands(line, self._meter):
            self._walk(0, Script(0, [simple]), state, None)
        # The shell runs what comes before a syntax error, and there quotes do count.
        if any(quote in line for quote in "'\"\\"):
            for script in scanner.readable_parts(line, self._meter):
                with contextlib.suppress(Unreadable):
                    self._walk(script.shape, script, unchanged, None)

    def _note_text(self, text: str, state: ShellState) -> None:
        self.used_text = True
        self.commands.append(Command.of_text(text, state.place))

    def _script(self, text: str, state: ShellState, stdin: Stream) -> Stream:
        try:
            script = scanner.parse(text, self._meter)
        except Unreadable:
            self.follow_as_text(text, state)
            return None
        return self._walk(script.shape, script, state, stdin)

    def _substitute(self, script: Script, state: ShellState, outlet: Outlet) -> Stream:
        with self._meter:
            return self._capture(script.shape, script, state, None, outlet)

    def _capture(
        self, shape: Shape, script: Script, state: ShellState, stdin: Stream, outlet: Outlet
    ) -> Stream:
        outer = self._is_piped, self._outlet
        self._is_piped, self._outlet = True, outlet
        output = self._walk(shape, script, state, stdin)
        self._is_piped, self._outlet = outer
        return output

    def _walk(self, shape: Shape, script: Script, state: ShellState, stdin: Stream) -> Stream:
        """Pipes, redirections and expanded values last only as long as their command."""
        outer, first = (self._inlet, self._outlet), len(self._expander.uses)
        if isinstance(shape, int):
            output = self._simple(script.simples[shape], state, stdin)
        else:
            output = self._group(shape, script, state, stdin)
        self._inlet, self._outlet = outer
        del self._expander.uses[first:]
        return output

    def _group(self, shape: Group, script: Script, state: ShellState, stdin: Stream) -> Stream:
        members = shape.members
        match shape.kind, members:
            case "pipeline", _:
                for stage in members[:-1]:
                    stdin = self._capture(stage, script, state.fork(), stdin, pipe := Outlet())
                    self._inlet = pipe
                return self._walk(members[-1], script, state.fork(), stdin)
            case "subshell", _:
                state = state.fork()
            case "function", (int(head), body):
                name = self._expander.single(script.simples[head].words[0], state)
                state.functions[name] = Function(body, script)
                self._defined.append((state.functions[name], state.fork()))
                return ""
            case "redirected", (body, int(tail)):
                redirects, stdin = self._redirects(script.simples[tail], state, stdin)
                self._feed(state, redirects)
                first = len(self.commands)
                output = self._walk(body, script, state, stdin)
                for command in self.commands[first:]:
                    if command.program in _PRINTERS:
                        self._meter.spend(len(redirects))
                        command.inherit(redirects)
                return output
            case "loop", (int(head), *_) if script.simples[head].kind == "loop":
                return self._loop(
                    script.simples[head], Group("sequence", members[1:]), script, state
                )
        outputs = [self._walk(member, script, state, stdin) for member in members]
        return "".join(filter(None, outputs)) or None

    def _loop(self, head: Simple, body: Shape, script: Script, state: ShellState) -> Stream:
        first = len(self._expander.uses)
        name, *values = self._expander.fields(head.words, state) or [""]
        state.derive(name, self._expander.take_sources(first))
        outputs = []
        for value in dict.fromkeys(values or state.arguments or [marks.variable(name)]):
            state.variables[name] = value
            outputs.append(self._walk(body, script, state, None))
        return "".join(filter(None, outputs)) or None

    def _simple(self, simple: Simple, state: ShellState, stdin: Stream) -> Stream:
        expander = self._expander
        self._meter.spend(1 + (len(state.variables) + len(state.functions)) // 32)
        if simple.words and isinstance(first := simple.words[0], str) and first in DECLARERS:
            words = [expander.assignment(word, state) for word in simple.words]
        else:
            words = expander.fields(simple.words, state)
        if simple.kind != "command":
            return None
        self.written.append(simple.text)
        redirects: list[Redirect] = []
        if simple.redirections:
            redirects, stdin = self._redirects(simple, state, stdin)
        if simple.assignments:
            # `IFS= read x` and `CDPATH= cd x` still change this shell.
            state = state.fork() if words and words[0] not in BUILTINS else state
            for assignment in simple.assignments:
                state.assign(expander.assignment(assignment, state), exports=bool(words))
        if words:
            return self._run(words, state, stdin, redirects)
        self._note(state, redirects)
        return ""

    def _redirects(
        self, simple: Simple, state: ShellState, stdin: Stream
    ) -> tuple[list[Redirect], Stream]:
        redirects = []
        for redirection in simple.redirections:
            operator = redirection.operator
            if operator.startswith("<<"):
                stdin = self._expander.single(redirection.target, state)
                continue
            for word in self._expander.fields([redirection.target], state):
                if operator == "<":
                    stdin = self._expander.files.get(word)
                if redirection.is_of_output:
                    self._outlet = redirected(operator, word, self._outlet, state.cwd)
                if not (operator.endswith("&") and (word.isdigit() or word == "-")):
                    redirects.append((operator, joined(state.cwd, word)))
        return redirects, stdin

    def _run(
        self, words: list[str], state: ShellState, stdin: Stream, redirects: Sequence[Redirect]
    ) -> Stream:
        row, program, args = identify(marks.shown(words[0]), words[1:])
        if Trait.UNSET_MEANS_ROOT in row.traits:
            args = [without_unset(arg, self._line, state.place, self._meter) for arg in args]
        invocations = self._invocations(row, args, stdin) if row.runs or row.subcommands else []
        if invocations and Trait.WRAPPER in row.traits:
            if len(invocations) == 1 and isinstance(invocations[0].runs, list):
                return self._invoke(program, invocations[0], state, stdin, redirects)
            self._feed(state, redirects)
        elif program or redirects:
            if program == "read" and args:  # It passes its input on to its last variable.
                self._outlet = Outlet()
                state.derive(args[-1], (self._outlet,))
            command = Command(
                row,
                program,
                args,
                state.place,
                state.cwd,
                redirects,
                state.wrappers,
                stdin,
                state.variables,
            )
            command.unexported, command.inherits = state.unexported, state.inherits
            self._add(command)
        if invocations:
            sender = self._sender
            if invocations[0].machine and Trait.WRAPPER not in row.traits:
                self._sender = self.commands[-1]
            outputs = [self._invoke(program, one, state, stdin, ()) for one in invocations]
            self._sender = sender
            return "".join(filter(None, outputs)) or None
        if program in state.functions:
            if state.functions[program].is_running and not args and self._is_fed_by(program):
                self._add(Command(UNKNOWN, FORK_BOMB, [], state.place, state.cwd))
            return self._call(state.functions[program], args, state, stdin)
        if program in BUILTINS:
            state.follow(program, args, stdin)
        elif row.downloads:
            self._expander.files |= dict.fromkeys(row.downloads(args), DOWNLOAD)
        elif program == "printf" and args[:1] == ["-v"] and args[2:]:
            value = printed(row, args[2:], None, state.cwd, self._meter)
            state.assign(f"{args[1]}={value}")
        return printed(row, args, stdin, state.cwd, self._meter) if self._is_piped else None

    def _is_fed_by(self, program: str) -> bool:
        """Whether the last command is in a pipe, straight after `program`."""
        return bool(self._inlet) and [one.program for one in self.commands[-2:-1]] == [program]

    def _invocations(self, row: Program, args: list[str], stdin: Stream) -> list[Invocation]:
        if args and args[0] in self._expander.files:  # `sh <(…)` is like `… | sh -`.
            args, stdin = ["-", *args[1:]], self._expander.files[args[0]]
        steps = len(args) + len(stdin or "") // CHARS_PER_STEP
        self._meter.spend(steps + (row.steps(args, stdin) if row.steps else 0))
        found = row.invocations(args, stdin)
        # An option that the row lacks may take a value, which then looks like the program.
        if len(found) == 1 and isinstance(words := found[0].runs, list) and words[1:]:
            at = args.index(words[0]) if words[0] in args else 0
            if at and _OPTION.fullmatch(args[at - 1]) and not _is_known(words[0]):
                with self._meter:
                    others = self._invocations(row, args[: at - 1] + args[at + 1 :], stdin)
                found += [
                    replace(one, is_guess=True)
                    for one in others
                    if one.runs and one.runs[0] in args[at:]
                ]
        return [one for one in found if not one.is_guess or _is_known(one.runs[0])]

    def _invoke(
        self,
        by: str,
        invocation: Invocation,
        state: ShellState,
        stdin: Stream,
        redirects: Sequence[Redirect],
    ) -> Stream:
        inner = state if by in _SAME_SHELL else state.fork()
        runs = invocation.runs
        if invocation.machine:
            place, send = state.place.entered(invocation.machine, state.cwd), state.place.with_paths
            inner = ShellState(place, place.cwd, wrappers=state.wrappers)
            runs = send(runs) if isinstance(runs, str) else list(map(send, runs))
        for directory in invocation.directories:
            inner.cwd = joined(inner.cwd, directory)
        if invocation.clears_environment:
            inner.unexported, inner.inherits = frozenset(inner.variables), False
        for assignment in invocation.assignments:
            inner.assign(assignment)
        if invocation.arguments is not None:
            inner.arguments = invocation.arguments
        stdin = stdin if invocation.takes_input else None
        self._note(state, invocation.redirects)
        output = None
        outer_wrappers, inner.wrappers = inner.wrappers, (*inner.wrappers, by)
        with self._meter:
            if isinstance(runs, list):
                self._meter.spend(1 + len(runs) + sum(map(len, runs)) // CHARS_PER_STEP)
                output = self._run(runs, inner, stdin, redirects) if runs else None
            elif invocation.is_unparsed:
                self._note_text(runs, inner)
            else:
                output = self._script(runs.translate(_AS_SCRIPT), inner, stdin)
        inner.wrappers = outer_wrappers
        return output

    def _call(
        self, function: Function, args: list[str] | None, state: ShellState, stdin: Stream
    ) -> Stream:
        if function.is_running:
            return None
        function.was_called = function.is_running = True
        outer_arguments, state.arguments = state.arguments, args
        with self._meter:
            output = self._walk(function.body, function.script, state, stdin)
        state.arguments, function.is_running = outer_arguments, False
        return output

    def _note(self, state: ShellState, redirects: Sequence[Redirect]) -> None:
        """Record redirections that belong to no program."""
        if redirects:
            self._add(Command(UNKNOWN, "", [], state.place, state.cwd, redirects, state.wrappers))

    def _feed(self, state: ShellState, redirects: Sequence[Redirect]) -> None:
        """Record redirections whose input goes to the commands that come next."""
        outlet = self._outlet
        if any(operator == "<" for operator, _ in redirects):
            self._outlet = Outlet()
        self._note(state, redirects)
        if self._outlet is not outlet:
            self._inlet, self._outlet = self._outlet, outlet

    def _add(self, command: Command) -> None:
        uses, outlet = tuple(self._expander.uses), self._outlet
        command.streams = Streams(outlet, uses, self._spelled_out)
        command.switches, command.sender = self._switches, self._sender
        if not _SWITCHES.isdisjoint(command.args) or command.program == "kubectx":
            self._switches = (*self._switches[-_MAX_SWITCHES:], command)
        self.commands.append(command)
        if self._inlet:
            self._inlet.readers.append((command, None))
        if uses:
            self._meter.spend(len(uses) // 8)
            for source, text in uses:
                if isinstance(source, Outlet):
                    source.readers.append((command, text))
        elif outlet.file and command.program in _PRINTERS:
            is_own_text = command.program != "cat" or (command.stdin and not command.args)
            if is_own_text and (">", outlet.file) in command.redirects:
                self._spelled_out = (*self._spelled_out[-_MAX_SPELLED_OUT:], outlet.file)
