"""Follows a script as the shell would, and notes each command that it would run.

The methods that walk a part of the script return what it prints, or None if that is not known.
"""

import contextlib
from collections.abc import Iterable, Sequence
from typing import NoReturn

from msgspec.structs import replace

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext, joined
from hookd.analysis.programs import identify
from hookd.analysis.programs.printed import DOWNLOAD, FORK_BOMB, printed
from hookd.analysis.programs.program import Invocation, Program
from hookd.analysis.programs.traits import Trait
from hookd.analysis.syntax import scanner, zsh
from hookd.analysis.syntax.limits import CHARS_PER_STEP, Meter, Unreadable
from hookd.analysis.syntax.loose import loose_commands
from hookd.analysis.syntax.nodes import Group, Origin, Script, Shape, Simple
from hookd.analysis.walk.command import SHOWN, ExpandedCommand, Output, Redirect, Texts
from hookd.analysis.walk.expansion import Expander
from hookd.analysis.walk.launching import (
    files_run_by,
    has_unknown_sql,
    invocations_of,
    may_run_files,
    shell_for,
    sourcing,
)
from hookd.analysis.walk.links import may_pass_link
from hookd.analysis.walk.notes import LineNotes
from hookd.analysis.walk.state import BUILTINS, DECLARING_BUILTINS, Function, ShellState

Stream = str | None  # The text on a command's input or output. None if it is not known.

_MAX_LITERAL_FILES = 16
_MAX_SWITCHES = 32
# Turns an expanded word back into source text, for a nested shell to read.
_AS_SCRIPT = marks.NO_GLOBS | str.maketrans({marks.SPLIT: " "})
# A command with one of these arguments may change the branch or the target of later commands.
_SWITCHING_WORDS = frozenset(
    {"switch", "checkout", "branch", "clone", "worktree", "init", "use", "use-context", "ctx"}
    | {"set", "select", "new", "activate", "update-kubeconfig", "get-credentials"}
)


class _NeedsDisk(Exception):
    pass


def _no_disk() -> NoReturn:
    raise _NeedsDisk


class Walker:
    """This one goes by the text alone. `FollowingWalker` also goes into files."""

    def __init__(self, context: PathContext, meter: Meter) -> None:
        self.commands: list[ExpandedCommand] = []
        self._context = replace(context, neighbours=set())
        self._start(meter, LineNotes())
        self._definitions: list[tuple[Function, ShellState]] = []
        self._literal_files: tuple[str, ...] = ()
        self._switches: tuple[ExpandedCommand, ...] = ()
        # These describe the part of the script that is being walked.
        self._input: Output | None = None
        self._output = SHOWN
        self._is_captured = False  # By a pipe or a substitution.
        self._sender: ExpandedCommand | None = None
        self._input_files: Texts = ()  # Those whose text is on the input.
        self._substituted_files: Texts = ()  # Those whose text is among the command's words.
        self._origin: Origin | None = None
        self._run_by: ExpandedCommand | None = None

    def _start(self, meter: Meter, notes: LineNotes) -> None:
        self.notes = notes
        self._meter = meter
        self._expander = Expander(meter, notes, self._substitute)

    def walk(self, line: str) -> None:
        shell = ShellState(self._context, self._context.cwd)
        self._script(line, shell, None)
        self.notes.final_cwd = shell.cwd
        # A function that the line does not call may be called by a later line.
        for function, state in self._definitions:
            if not function.was_called:
                self._call(function, None, state, None)

    def walk_as_text(self, line: str) -> None:
        """For a line that is past a limit."""
        self._as_text(line, ShellState(self._context, self._context.cwd))

    def _as_text(self, text: str, state: ShellState) -> None:
        self._add_unparsed(text, state)
        state_before = state.fork()
        for simple in loose_commands(text, self._meter):
            self._walk(0, Script(0, [simple]), state, None)
        # The shell runs what comes before a syntax error, and there quotes do count.
        if any(quote in text for quote in "'\"\\"):
            for script in scanner.readable_parts(text, self._meter):
                with contextlib.suppress(Unreadable):
                    self._walk(script.shape, script, state_before, None)

    # Compound commands

    def _script(self, text: str, state: ShellState, stdin: Stream) -> Stream:
        try:
            script = scanner.parse(text, self._meter)
        except Unreadable:
            self._as_text(text, state)
            return None
        return self._walk(script.shape, script, state, stdin)

    def _substitute(self, script: Script, state: ShellState, output: Output) -> Stream:
        self.notes.has_substitution = True
        with self._meter:
            text = self._capture(script.shape, script, state, None, output)
        output.copied_files.extend(self._files_piped_into(output))
        return text

    def _capture(
        self, shape: Shape, script: Script, state: ShellState, stdin: Stream, output: Output
    ) -> Stream:
        outer = self._is_captured, self._output
        self._is_captured, self._output = True, output
        text = self._walk(shape, script, state, stdin)
        self._is_captured, self._output = outer
        return text

    def _walk(self, shape: Shape, script: Script, state: ShellState, stdin: Stream) -> Stream:
        self.notes.has_alternative |= script.has_alternative
        # Pipes, redirections and expansions last only as long as their command.
        outer_streams, outer_expansions = (
            (self._input, self._output, self._input_files),
            len(self._expander.expansions),
        )
        if isinstance(shape, int):
            outer_origin, self._origin = self._origin, script.simples[shape].origin or self._origin
            text = self._simple(script.simples[shape], state, stdin)
            self._origin = outer_origin
        else:
            text = self._group(shape, script, state, stdin)
        self._input, self._output, self._input_files = outer_streams
        del self._expander.expansions[outer_expansions:]
        return text

    def _group(self, group: Group, script: Script, state: ShellState, stdin: Stream) -> Stream:
        self.notes.has_loop |= group.kind == "loop"
        match group.kind, group.members:
            case "pipeline", (*stages, last):
                for stage in stages:
                    pipe = Output()
                    stdin = self._capture(stage, script, state.fork(), stdin, pipe)
                    self._input, self._input_files = pipe, self._files_piped_into(pipe)
                return self._walk(last, script, state.fork(), stdin)
            case "subshell", _:
                state = state.fork()
            case "function", (int(head), body):
                name = self._expander.unsplit(script.simples[head].words[0], state)
                state.functions[name] = Function(body, script, self._origin)
                self._definitions.append((state.functions[name], state.fork()))
                return ""
            case "redirected", (body, int(tail)):
                return self._redirected_group(body, script.simples[tail], script, state, stdin)
            case "loop", (int(head), *rest) if script.simples[head].kind == "loop":
                body = Group("sequence", tuple(rest))
                return self._for_loop(script.simples[head], body, script, state)
        return concatenated(self._walk(member, script, state, stdin) for member in group.members)

    def _files_piped_into(self, pipe: Output) -> Texts:
        last = self.commands[-1] if self.commands else None
        if not last or last.name not in ("cat", "") or last.output is not pipe:
            return ()
        # With no program, it is `$(< file)`.
        words = last.args or [path for operator, path in last.redirects if operator == "<"]
        return _local_paths(words, last.context, last.cwd) or self._input_files

    def _redirected_group(
        self, body: Shape, tail: Simple, script: Script, state: ShellState, stdin: Stream
    ) -> Stream:
        redirects, stdin = self._redirects(tail, state, stdin)
        self._add_group_redirects(state, redirects)
        first = len(self.commands)
        text = self._walk(body, script, state, stdin)
        # `{ echo a; } > file` writes the text to the file, as `echo a > file` does.
        for command in self.commands[first:]:
            if Trait.PRINTS_TEXT in command.program.traits:
                self._meter.spend(len(redirects))
                command.redirects = [*redirects, *command.redirects]
        return text

    def _for_loop(self, head: Simple, body: Shape, script: Script, state: ShellState) -> Stream:
        first = len(self._expander.expansions)
        name, *values = self._expander.arguments(head.words, state) or [""]
        state.set_sources(name, self._expander.take_sources(first))
        self.notes.attended_variables.add(name)
        texts = []
        for value in dict.fromkeys(values or state.arguments or [marks.variable(name)]):
            state.variables[name] = value
            texts.append(self._walk(body, script, state, None))
            if state.ends_loop():
                break
        return concatenated(texts)

    def _call(
        self, function: Function, args: list[str] | None, state: ShellState, stdin: Stream
    ) -> Stream:
        if function.is_running:
            self.notes.has_loop = True
            return None
        function.was_called = function.is_running = True
        outer_arguments, state.arguments = state.arguments, args
        with self._meter:
            text = self._walk(function.body, function.script, state, stdin)
        state.arguments, function.is_running = outer_arguments, False
        return text

    # Simple commands

    def _simple(self, simple: Simple, state: ShellState, stdin: Stream) -> Stream:
        expander = self._expander
        # The state is copied for many commands, which takes longer as it grows.
        self._meter.spend(1 + (len(state.variables) + len(state.functions)) // 32)
        first_expansion = len(expander.expansions)
        first_word = simple.words[0] if simple.words else ""
        if isinstance(first_word, str) and first_word in DECLARING_BUILTINS:
            words = [expander.assignment(word, state) for word in simple.words]
        else:
            words = expander.arguments(simple.words, state)
        if not state.wrappers:  # A nested script is already noted, as a word of the outer one.
            self.notes.note_simple(simple)
        if simple.kind == "test":
            self.notes.note_words("[[", words, state.cwd)
        if simple.kind != "command":
            return None
        self.notes.written.append(simple.text)
        redirects, stdin = self._redirects(simple, state, stdin)
        # Assignments before a command are for it alone, but `IFS= read x` changes this shell.
        if simple.assignments and words and words[0] not in BUILTINS:
            state = state.fork()
        for assignment in simple.assignments:
            state.assign(expander.assignment(assignment, state), exports=bool(words))
        if not words:
            self._add_redirects(state, redirects)
            prints_file = any(operator == "<" for operator, _ in redirects)  # As in `$(< file)`.
            return stdin if prints_file else ""
        if words[0] == "cd" and not simple.is_checked:
            state.cwd_if_cd_failed = state.cwd_if_cd_failed or state.cwd
        self._substituted_files = expander.copied_files(first_expansion)
        return self._run(words, state, stdin, redirects)

    def _redirects(
        self, simple: Simple, state: ShellState, stdin: Stream
    ) -> tuple[list[Redirect], Stream]:
        """Point the output where the redirections say. Return their files, and the new input."""
        redirects = []
        for redirection in simple.redirections:
            operator = redirection.operator
            if operator.startswith("<<"):
                stdin = self._expander.unsplit(redirection.target, state)
                continue
            for word in self._expander.arguments([redirection.target], state):
                if operator == "<":
                    stdin = self._expander.file_contents.get(word)
                    self._input_files = _local_paths([word], state.context, state.cwd)
                if redirection.is_of_output:
                    self._output = _redirected_output(operator, word, self._output, state.cwd)
                names_a_descriptor = operator.endswith("&") and (word.isdigit() or word == "-")
                if not names_a_descriptor:
                    redirects.append((operator, joined(state.cwd, word)))
        return redirects, stdin

    def _run(
        self, words: list[str], state: ShellState, stdin: Stream, redirects: Sequence[Redirect]
    ) -> Stream:
        if words[0].startswith("="):
            words = [zsh.PATH_OF_COMMAND.sub("", words[0]), *words[1:]]
        program, name, args = identify(marks.shown(words[0]), words[1:])
        if Trait.UNSET_MEANS_ROOT in program.traits:
            args = [self._expander.with_unset_as_empty(arg, state) for arg in args]
        self.notes.note_program_path(words[0])
        self.notes.note_words(name, args, state.cwd)
        invocations = self._invocations(program, args, stdin)
        outer_sender = self._sender
        if invocations and Trait.WRAPPER in program.traits:
            self.notes.has_acting_wrapper |= not program.only_reads(args, stdin)
            if len(invocations) == 1 and isinstance(invocations[0].runs, list):
                return self._invoke(invocations[0], program, words[0], state, stdin, redirects)
            self._add_group_redirects(state, redirects)
        elif name or redirects:
            if name == "read" and args:  # It passes its input on to its last variable.
                self._output = Output()
                state.set_sources(args[-1], (self._output,))
            command = self._new_command(state, redirects)
            command.program, command.name, command.args = program, name, args
            if len(args) == len(words) - 1:  # Not for `git-reset`, which has become `git reset`.
                command.word = marks.shown(words[0])
            command.stdin, command.variables = stdin, dict(state.variables)
            self._add(command)
            self.notes.needs_disk |= may_pass_link(command)
            if may_run_files(program, words[0]):
                self._run_files(command, words[0], state)
            if invocations and invocations[0].machine:
                self._sender = command
        if not invocations:
            if function := state.functions.get(words[0]):
                return self._run_function(function, words, state, stdin)
            return self._run_in_shell(program, name, args, state, stdin)
        texts = [self._invoke(inner, program, words[0], state, stdin, ()) for inner in invocations]
        self._sender = outer_sender
        return concatenated(texts)

    def _run_files(self, command: ExpandedCommand, word: str, state: ShellState) -> None:
        """Note whether it takes the disk to tell what the command runs."""
        try:
            self.notes.needs_disk = self.notes.needs_disk or bool(
                files_run_by(command, word, self._files_given(command), self._meter, _no_disk)
            )
        except _NeedsDisk:
            self.notes.needs_disk = True

    def _files_given(self, command: ExpandedCommand) -> Texts:
        """`psql -c "$(cat a.sql)"` is like `psql < a.sql`."""
        if self._substituted_files and has_unknown_sql(command):
            return self._input_files + self._substituted_files
        return self._input_files

    def _run_in_shell(
        self, program: Program, name: str, args: list[str], state: ShellState, stdin: Stream
    ) -> Stream:
        """Follow what a command that launches no other means for the rest of the line."""
        if name in BUILTINS:
            state.run_builtin(name, args, stdin)
        elif program.downloads:
            self._expander.file_contents |= dict.fromkeys(program.downloads(args), DOWNLOAD)
        elif name == "printf" and len(args) > 2 and args[0] == "-v":
            state.assign(f"{args[1]}={printed(program, args[2:], None, state.cwd, self._meter)}")
        return printed(program, args, stdin, state.cwd, self._meter) if self._is_captured else None

    def _run_function(
        self, function: Function, words: list[str], state: ShellState, stdin: Stream
    ) -> Stream:
        name, *args = words
        # A function that pipes itself into itself, as in `:(){ :|:& };:`.
        is_piped_from_itself = self._input and [name] == [c.name for c in self.commands[-2:-1]]
        if function.is_running and not args and is_piped_from_itself:
            bomb = self._new_command(state, ())
            bomb.program, bomb.name, _ = identify(FORK_BOMB, [])
            bomb.wrapper_words = ()
            self._add(bomb)
        return self._call(function, args, state, stdin)

    def _invocations(self, program: Program, args: list[str], stdin: Stream) -> list[Invocation]:
        if not (program.runs or program.subcommands):
            return []
        if args and args[0] in self._expander.file_contents:  # `sh <(…)` is like `… | sh -`.
            args, stdin = ["-", *args[1:]], self._expander.file_contents[args[0]]
        found = invocations_of(program, args, stdin, self._meter)
        return [sourcing(invocation, self._substituted_files) for invocation in found]

    def _invoke(
        self,
        invocation: Invocation,
        launcher: Program,
        word: str,
        state: ShellState,
        stdin: Stream,
        redirects: Sequence[Redirect],
    ) -> Stream:
        inner, runs = shell_for(invocation, launcher, state), invocation.runs
        if invocation.machine:
            fill_in = state.context.with_paths
            runs = fill_in(runs) if isinstance(runs, str) else list(map(fill_in, runs))
        if not invocation.takes_input:
            stdin, self._input_files = None, ()
        self._add_redirects(state, invocation.redirects)
        text = None
        outer_wrappers, inner.wrappers = inner.wrappers, (*inner.wrappers, marks.shown(word))
        with self._meter:
            if isinstance(runs, list):
                self._meter.spend(1 + len(runs) + sum(map(len, runs)) // CHARS_PER_STEP)
                text = self._run(runs, inner, stdin, redirects) if runs else None
            elif invocation.is_unparsed:
                self._add_unparsed(runs, inner)
            else:
                text = self._script(runs.translate(_AS_SCRIPT), inner, stdin)
        inner.wrappers = outer_wrappers
        return text

    # The list of commands

    def _new_command(self, state: ShellState, redirects: Sequence[Redirect]) -> ExpandedCommand:
        return ExpandedCommand(
            context=state.context,
            notes=self.notes,
            cwd=state.cwd,
            cwd_if_cd_failed=state.cwd_if_cd_failed,
            redirects=redirects,
            wrapper_words=state.wrappers,
            unexported=state.unexported,
            inherits_variables=state.inherits_variables,
            output=self._output,
            expansions=tuple(self._expander.expansions),
            literal_files=self._literal_files,
            switches=self._switches,
            sender=self._sender,
            origin=self._origin,
            run_by=self._run_by,
        )

    def _add_unparsed(self, text: str, state: ShellState) -> None:
        self.notes.used_text = True
        context = state.context
        self.commands.append(
            ExpandedCommand(context=context, notes=self.notes, cwd=context.cwd, unparsed=text)
        )

    def _add_redirects(self, state: ShellState, redirects: Sequence[Redirect]) -> None:
        """Record redirections that belong to no program."""
        if redirects:
            self._add(self._new_command(state, redirects))

    def _add_group_redirects(self, state: ShellState, redirects: Sequence[Redirect]) -> None:
        """The same, but a file that they read becomes the input of the commands that follow."""
        if not any(operator == "<" for operator, _ in redirects):
            self._add_redirects(state, redirects)
            return
        group_output, self._output = self._output, Output()
        self._add_redirects(state, redirects)
        self._input, self._output = self._output, group_output

    def _add(self, command: ExpandedCommand) -> None:
        self.commands.append(command)
        words = [*command.args, *(path for _, path in command.redirects)]
        if ".." in " ".join([command.cwd, *words]):
            command.context.note_neighbours([*words, *command.named_files.deletes], command.cwd)
        if Trait.SWITCHES_TARGET in command.program.traits or _SWITCHING_WORDS & set(command.args):
            self._switches = (*self._switches[-_MAX_SWITCHES:], command)
        if self._input:
            self._input.readers.append((command, None))
        self._meter.spend(len(command.expansions) // 8)
        for source, text in command.expansions:
            if isinstance(source, Output):
                source.readers.append((command, text))
        if file := _file_filled_with_literal_text(command):
            self._literal_files = (*self._literal_files[-_MAX_LITERAL_FILES:], file)


def concatenated(texts: Iterable[Stream]) -> Stream:
    return "".join(filter(None, texts)) or None


def _local_paths(words: list[str], context: PathContext, cwd: str) -> Texts:
    return () if context.machine else tuple(context.resolve(word, cwd) for word in words)


def _redirected_output(operator: str, path: str, before: Output, cwd: str) -> Output:
    """Return where standard output goes after a redirection of it."""
    if path in ("1", "/dev/stdout", "/dev/fd/1"):
        return before
    if path in ("-", "/dev/null"):
        return Output()
    if path in ("/dev/stderr", "/dev/tty", "/dev/fd/2") or (operator == ">&" and path.isdigit()):
        return SHOWN
    return Output(file=joined(cwd, path))


def _file_filled_with_literal_text(command: ExpandedCommand) -> str | None:
    """After `echo A=1 > .env`, reading `.env` shows nothing that the agent does not know."""
    if command.expansions or Trait.PRINTS_TEXT not in command.program.traits:
        return None
    is_literal = command.name != "cat" or (command.stdin and not command.args)
    file = command.output.file
    return file if is_literal and (">", file) in command.redirects else None
