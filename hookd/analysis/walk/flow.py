"""Follows a script's conditions, so that what surely does not run is left out.

A line is walked whole, since an agent writes only what it means to run. A file is written for
many occasions. Where a condition cannot be told, both branches count, and a variable on which
they differ is unknown after them.
"""

import re
from collections.abc import Sequence

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext
from hookd.analysis.programs.program import Program
from hookd.analysis.syntax.limits import Meter
from hookd.analysis.syntax.nodes import Group, Opaque, Script, Shape, Simple, Variable
from hookd.analysis.walk import conditions
from hookd.analysis.walk.command import Redirect
from hookd.analysis.walk.state import BUILTINS, Function, ShellState
from hookd.analysis.walk.walker import Stream, Walker, concatenated

MAX_ROUNDS = 32  # Of a loop whose condition is known.

_SUCCEEDS = (BUILTINS - {"read", "shift"}) | {":", "true", "echo", "printf", "mkdir"}
_SETS_NAMED_VARIABLES = frozenset({"let", "mapfile", "readarray", "getopts"})
_VARIABLE = rf"{marks.OPEN}(\w+){marks.CLOSE}"


class FlowWalker(Walker):
    def __init__(self, context: PathContext, meter: Meter) -> None:
        super().__init__(context, meter)
        self._status: bool | None = None  # Whether the last command succeeded.
        self._returns = 0  # How many `return`s the function has come to.

    def _file_test(self, flag: str, word: str, state: ShellState) -> bool | None:
        raise NotImplementedError

    def _is_installed(self, name: str, state: ShellState) -> bool:
        folders = (state.context.variable("PATH") or "").split(":")
        return any(self._file_test("-f", f"{folder}/{name}", state) for folder in folders)

    def _walk(self, shape: Shape, script: Script, state: ShellState, stdin: Stream) -> Stream:
        if state.leaving:
            return ""
        text = super()._walk(shape, script, state, stdin)
        if script.negates_group:
            self._status = None
        return text

    # Compound commands

    def _group(self, group: Group, script: Script, state: ShellState, stdin: Stream) -> Stream:
        if not self._origin:
            return super()._group(group, script, state, stdin)
        match group.kind, group.members:
            case "if", (condition, then, otherwise):
                self._walk(condition, script, state, stdin)
                return self._either(self._status, then, otherwise, script, state, stdin)
            case "chain", _:
                return self._chain(group, script, state, stdin)
            case "case", (int(subject), *branches):
                return self._case(script.simples[subject], branches, script, state, stdin)
            case "loop", (int(head), *_) if script.simples[head].kind == "loop":
                pass
            case "loop", (*tests, body):
                return self._while(group, Group("sequence", tuple(tests)), body, script, state)
        text = super()._group(group, script, state, stdin)
        if group.kind in ("pipeline", "loop"):
            self._status = None
        return text

    def _either(
        self,
        holds: bool | None,
        then: Shape,
        otherwise: Shape,
        script: Script,
        state: ShellState,
        stdin: Stream,
    ) -> Stream:
        if holds is not None:
            self._status = True
            return self._walk(then if holds else otherwise, script, state, stdin)
        _forget_wildcards(state)
        other = state.fork()
        self._walk(then, script, state, stdin)
        self._walk(otherwise, script, other, stdin)
        state.merge(other)
        self._status = None
        return None

    def _chain(self, chain: Group, script: Script, state: ShellState, stdin: Stream) -> Stream:
        # The shell as it is if the chain has succeeded so far, and if it has failed.
        shells: dict[bool, ShellState] = {True: state.fork()}
        texts, left = [], []
        for operator, member in zip(("&&", *chain.operators), chain.members, strict=True):
            if not (shell := shells.pop(operator == "&&", None)):
                continue
            texts.append(self._walk(member, script, shell, stdin))
            if shell.leaving:
                left.append(shell)
                continue
            if self._status is None and member is not chain.members[-1]:
                _forget_wildcards(shell)
            for status in (True, False) if self._status is None else (self._status,):
                if status in shells:
                    shells[status].merge(shell)
                else:
                    shells[status] = shell.fork()
        first, *others = [*shells.values(), *left]
        state.become(first)
        for other in others:
            state.merge(other)
        self._status = next(iter(shells)) if len(shells) == 1 else None
        return concatenated(texts) if None not in texts else None

    def _case(
        self, head: Simple, branches: list[Shape], script: Script, state: ShellState, stdin: Stream
    ) -> Stream:
        subject = self._tested(self._expander.unsplit(head.words[0], state), state)
        possible: list[ShellState] = []
        text, self._status = None, True
        for branch in branches:
            match branch:
                case Group(members=(int(patterns), *body)):
                    words = script.simples[patterns].words
                    globs = (self._expander.unsplit(word, state) for word in words)
                    found = {conditions.matches(subject, glob) for glob in globs}
                    if True in found:
                        text = self._walk(Group("sequence", tuple(body)), script, state, stdin)
                        break
                    if None in found:
                        _forget_wildcards(state)
                        possible.append(state.fork())
                        self._walk(Group("sequence", tuple(body)), script, possible[-1], stdin)
        for other in possible:
            state.merge(other)
            text = self._status = None
        return text

    def _while(
        self, loop: Group, condition: Shape, body: Shape, script: Script, state: ShellState
    ) -> Stream:
        self.notes.has_loop = True
        for _ in range(MAX_ROUNDS):
            before = state.fork()
            self._walk(condition, script, state, None)
            if self._status == ("until" in loop.operators):
                break
            is_sure = self._status is not None
            self._either(is_sure or None, body, Group("sequence", ()), script, state, None)
            has_changed = (state.variables, state.arguments) != (before.variables, before.arguments)
            if state.ends_loop() or not (is_sure and has_changed):
                break
        self._status = None
        return None

    def _for_loop(self, head: Simple, body: Shape, script: Script, state: ShellState) -> Stream:
        if self._origin and state.arguments == [] and _is_over_arguments(head):
            return ""
        return super()._for_loop(head, body, script, state)

    def _call(
        self, function: Function, args: list[str] | None, state: ShellState, stdin: Stream
    ) -> Stream:
        outer_locals, state.shadowed = state.shadowed, {}
        outer_returns, self._returns = self._returns, 0
        text = super()._call(function, args, state, stdin)
        if self._returns > (state.leaving == "return"):  # It may have returned earlier.
            self._status = None
        self._returns = outer_returns
        if self._origin:
            state.end_locals()
        state.shadowed = outer_locals
        if state.leaving == "return":
            state.leaving = None
        return text

    # Simple commands

    def _simple(self, simple: Simple, state: ShellState, stdin: Stream) -> Stream:
        if not self._origin:
            return super()._simple(simple, state, stdin)
        text = None
        if simple.kind == "test":
            words = [self._expander.unsplit(word, state) for word in simple.words]
            self.notes.note_words("[[", words, state.cwd)
            self._status = self._holds(words, state, takes_patterns=True)
        else:
            _forget_arithmetic(simple, state)
            if _lacks_required_argument(simple, state):
                state.leaving = "exit"
                return ""
            state.has_unseen_variables |= simple.words[:1] == ["eval"]
            text = super()._simple(simple, state, stdin)
            if simple.kind != "command" or not simple.words:
                self._status = None
        if simple.is_negated:
            self._status = conditions.negated(self._status)
        return text

    def _run(
        self, words: list[str], state: ShellState, stdin: Stream, redirects: Sequence[Redirect]
    ) -> Stream:
        function = state.functions.get(words[0])
        if not (self._origin and function) or function.is_running:
            return super()._run(words, state, stdin, redirects)
        # A script's own `reboot` or `destroy` is not the program of that name.
        self._add_group_redirects(state, redirects)
        return self._call(function, words[1:], state, stdin)

    def _run_in_shell(
        self, program: Program, name: str, args: list[str], state: ShellState, stdin: Stream
    ) -> Stream:
        text = super()._run_in_shell(program, name, args, state, stdin)
        self._status = True if name in _SUCCEEDS else None
        if not self._origin:
            return text
        match name:
            case "exit" | "return" | "break" | "continue":
                state.leaving = name
                self._returns += name == "return"
                self._status = args == ["0"] if args[:1] in (["0"], ["1"]) else None
            case "command" | "which" | "type" | "hash" if args:
                self._status = self._is_installed(args[-1], state) or None
            case "cd" | "pushd" | "popd":
                return ""
            case "false":
                self._status = False
            case "test" | "[":
                words = args[:-1] if name == "[" else args
                self._status = self._holds(words, state, takes_patterns=False)
                return ""
            case "getopts" if len(args) == 2 and state.arguments is not None:
                self._status = state.next_option(*args)
            case _ if name in _SETS_NAMED_VARIABLES:
                state.forget(re.findall(r"[A-Za-z_]\w*", " ".join(args)))
        return text

    def _holds(self, words: list[str], state: ShellState, *, takes_patterns: bool) -> bool | None:
        return conditions.holds(
            [self._tested(word, state) for word in words],
            lambda flag, path: self._file_test(flag, path, state),
            takes_patterns=takes_patterns,
        )

    def _tested(self, word: str, state: ShellState) -> str:
        """Fill in the caller's variables, and mark those that nothing sets."""
        word = state.context.with_values(word)
        if state.has_unseen_variables or state.context.env is None or state.context.machine:
            return word

        def marked(found: re.Match[str]) -> str:
            is_set = found[1] in state.variables or not found[1].isupper()
            return found[0] if is_set or _is_the_shells_own(found[1]) else conditions.UNSET

        return re.sub(_VARIABLE, marked, word)


def _is_the_shells_own(name: str) -> bool:
    return name.startswith(("BASH", "ZSH")) or name in (
        "OSTYPE",
        "UID",
        "EUID",
        "REPLY",
        "HOSTNAME",
    )


def _forget_wildcards(state: ShellState) -> None:
    """In `for f in *`, what follows a condition may be done to only a few of the names."""
    state.forget([name for name, value in state.variables.items() if marks.has_glob(value)])


def _is_over_arguments(head: Simple) -> bool:
    values = head.words[1:]
    return all(
        isinstance(word, list) and isinstance(word[0], Variable) and word[0].name in "@*"
        for word in values
    )


def _forget_arithmetic(simple: Simple, state: ShellState) -> None:
    """`((count++))` changes a variable, and its new value is not worked out."""
    if simple.kind == "data":
        for word in simple.words:
            if isinstance(word, list) and isinstance(word[0], Opaque):
                inside = word[0].inside
                texts = [part for part in inside if isinstance(part, str)]
                state.forget(re.findall(r"[A-Za-z_]\w*", "".join(texts)))


def _lacks_required_argument(simple: Simple, state: ShellState) -> bool:
    """`${1:?}` ends a script that has no such argument, and after `set -u` so does `$1`."""
    for word in (*simple.assignments, *simple.words):
        for part in word if isinstance(word, list) else []:
            if isinstance(part, Variable) and state.value(part.name) == "":
                is_missing = part.name.isdigit() and int(part.name) > len(state.arguments or ())
                if part.operator == ":?" or (is_missing and part.operator == "?"):
                    return True
                if is_missing and state.forbids_unset and not part.operator:
                    return True
    return False
