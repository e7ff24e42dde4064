"""Expands words, as far as the line itself says what they hold."""

import fnmatch
import os
from collections.abc import Callable

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import joined
from hookd.analysis.paths.marks import CLOSE, COMMA, KEEP, LEFT, OPEN, RIGHT, SPLIT, STAR, UNKNOWN
from hookd.analysis.syntax.limits import CHARS_PER_STEP, STEPS_PER_WILDCARD, Meter
from hookd.analysis.syntax.nodes import Array, Opaque, Part, Script, Variable, Word
from hookd.analysis.syntax.words import ASSIGNMENT
from hookd.analysis.walk.command import Expansion, Output, Source
from hookd.analysis.walk.notes import LineNotes
from hookd.analysis.walk.state import ShellState
from hookd.util.regexes import lazy_regex

_MAX_TRIMMED_CHARS = 256
_MAX_RANGE = 32  # Of `{1..1000}`, only this many values are judged.
_FIRST_SUBSTITUTION_FD = 63  # bash calls the first `<(…)` /dev/fd/63.

_BLANKS = lazy_regex(r"[ \t\n]+")
_HOME = lazy_regex(f"^{marks.TILDE}(?=/|$)")
# Drops the marks that matter only until a word is split and its braces are expanded.
_FINISHED = marks.NO_BRACES | str.maketrans({KEEP: ""})
_INNERMOST_BRACES = lazy_regex(f"{LEFT}([^{LEFT}{RIGHT}]*){RIGHT}")
_ALL_BUT = lazy_regex(rf"(?<![^/])(?:\^|{STAR}~)[^/]++$")  # zsh's `^keep` and `*~keep`.
_RANGE = lazy_regex(r"(-?\d{1,18})\.\.(-?\d{1,18})|([a-zA-Z])\.\.([a-zA-Z])")
_ALL_UNDER_VARIABLE = lazy_regex(rf"{OPEN}([A-Za-z_]\w*){CLOSE}(/+{STAR}?)")

# Walks a command substitution, and returns what it prints if that is known.
Substitute = Callable[[Script, ShellState, Output], str | None]


class Expander:
    def __init__(self, meter: Meter, notes: LineNotes, substitute: Substitute) -> None:
        self.file_contents: dict[str, str | None] = {}  # Of each `<(…)` and each download.
        self.expansions: list[Expansion] = []  # In the commands that are being walked.
        self._meter = meter
        self._notes = notes
        self._substitute = substitute

    def arguments(self, words: list[Word], state: ShellState) -> list[str]:
        """Return the arguments that `words` become."""
        arguments = []
        self._meter.spend(len(words))
        for word in words:
            if self._notes.has_extended_globs and isinstance(word, str):
                word = _ALL_BUT.sub(STAR, word)
            if isinstance(word, str) and word and word.isascii():  # It has no marks.
                arguments.append(word)
                continue
            text = self._text(word, state, splits=True)
            choices = brace_expansion(text, self._meter) if LEFT in text else [text]
            pieces = [piece for choice in choices for piece in choice.split(SPLIT) if piece]
            wildcards = sum(map(text.count, (STAR, marks.QUESTION, marks.BRACKET)))
            self._meter.spend(len(pieces) + wildcards * STEPS_PER_WILDCARD)
            arguments += [piece.translate(_FINISHED) for piece in pieces]
        return arguments

    def unsplit(self, word: Word, state: ShellState) -> str:
        """Expand a word that the shell does not split, such as an assignment or a heredoc."""
        if isinstance(word, str):
            return word if word.isascii() else word.translate(_FINISHED | marks.NO_GLOBS)
        parts = [part.translate(marks.NO_GLOBS) if isinstance(part, str) else part for part in word]
        return self._text(parts, state, splits=False).translate(_FINISHED)

    def assignment(self, word: Word, state: ShellState) -> str:
        first = len(self.expansions)
        text = self.unsplit(word, state)
        if found := ASSIGNMENT.match(text):
            name, appends = found.groups()
            earlier = state.sources.get(name, ()) if appends else ()
            state.set_sources(name, earlier + self.take_sources(first))
            self._notes.attended_variables.add(name)
            self._notes.globs_match_hidden |= name == "GLOBIGNORE"
        return text

    def take_sources(self, first: int) -> tuple[Source, ...]:
        """Remove the expansions from number `first` on, and return their sources."""
        sources = tuple(source for source, _ in self.expansions[first:])
        del self.expansions[first:]
        return sources

    def copied_files(self, first: int) -> tuple[str, ...]:
        """Return the files whose text is in the expansions from number `first` on."""
        outputs = (source for source, _ in self.expansions[first:] if isinstance(source, Output))
        return tuple(path for output in outputs for path in output.copied_files)

    def with_unset_as_empty(self, word: str, state: ShellState) -> str:
        """Return `/*` for `"$DIR"/*`, if nothing has set or checked the variable."""
        found = _ALL_UNDER_VARIABLE.fullmatch(word)
        if not found or self._notes.attends_all_variables:
            return word
        name, rest = found.groups()
        is_attended = name in self._notes.attended_variables or state.context.variable(name)
        return word if is_attended else rest

    def _text(self, word: Word, state: ShellState, *, splits: bool) -> str:
        if not isinstance(word, str):
            self._note_variables(word)
            word = "".join([self._part(part, state, splits) for part in word])
        if word.startswith(marks.TILDE):
            word = word.replace(marks.TILDE + "+", state.cwd, 1)
            if home := state.variables.get("HOME"):
                word = _HOME.sub(lambda _: home, word)
        return word

    def _note_variables(self, parts: list[Part]) -> None:
        """Any use but `$DIR/…` may check the variable, as `${DIR:?}` and `[ -d "$DIR" ]` do."""
        for part, following in zip(parts, [*parts[1:], ""], strict=True):
            if isinstance(part, Variable):
                starts_a_path = isinstance(following, str) and following.startswith("/")
                if part.operator or not starts_a_path:
                    self._notes.attended_variables.add(part.name)

    def _part(self, part: Part, state: ShellState, splits: bool) -> str:
        if isinstance(part, str):
            return part
        if isinstance(part, Opaque):
            first = len(self.expansions)
            self.unsplit(part.inside, state)  # For the substitutions in it.
            del self.expansions[first:]
            return UNKNOWN
        if isinstance(part, Array):
            return SPLIT.join(self.arguments(part.words, state))
        if isinstance(part, Variable):
            sources = _sources_of(part, state)
            value = self._variable(part, state)
            for modifier in part.modifiers:
                value = SPLIT.join(_modified(word, modifier, state) for word in value.split(SPLIT))
                self._meter.spend(1 + len(value) // CHARS_PER_STEP)
        else:
            output = Output()
            sources = (output,)
            printed = self._substitute(part.script, state.fork(), output)
            if part.is_file:
                path = f"/dev/fd/{_FIRST_SUBSTITUTION_FD + len(self.file_contents)}"
                self.file_contents[path] = printed
                self.expansions.append((output, path))
                return path
            value = UNKNOWN if printed is None else printed.rstrip("\n")
        self._meter.spend(1 + len(sources) // 8 + len(value) // CHARS_PER_STEP)
        words = value[:CHARS_PER_STEP].split()
        self.expansions += [(source, words[0] if words else "") for source in sources]
        if splits and not part.quoted:
            return _BLANKS.sub(SPLIT, value).translate(marks.AS_GLOB)
        # An empty value in quotes is still an argument, but an empty "$@" is none.
        is_all_arguments = isinstance(part, Variable) and part.name == "@"
        return value if value or is_all_arguments else KEEP

    def _variable(self, variable: Variable, state: ShellState) -> str:
        name, operator = variable.name, variable.operator.removeprefix(":")
        argument = self.unsplit(variable.argument, state)
        whole = self.unsplit(variable.inner, state) if variable.inner else state.value(name)
        value = _element(whole, self.unsplit(variable.subscript, state))
        # A default is what the line falls back on, so that is what is judged.
        if operator in ("-", "=") and not value and name != "HOME":
            if operator == "=":
                state.variables[name] = argument
            return argument
        if operator == "+":
            return "" if value == "" else argument
        if value and value.startswith(STAR) and (argument or operator) and operator != "?":
            # In `for f in *`, a value such as `${f%.txt}` is some other name in this directory.
            return value if operator in ("-", "=") or argument == "/" else f"./{UNKNOWN}"
        if operator.startswith(("%", "#")):
            if value is None and argument == "/":
                return marks.variable(name)
            return _trimmed(value, operator, argument)
        is_substring_or_replacement = argument and not operator
        if is_substring_or_replacement or not (name or variable.inner):
            return UNKNOWN
        return marks.variable(name) if value is None else value


def _element(value: str | None, subscript: str) -> str | None:
    """Return the element of an array that a numeric subscript picks, or else the whole value."""
    if not (value and subscript.isdecimal() and len(subscript) < 9):
        return value
    elements = value.split(SPLIT)
    if int(subscript) == len(elements):  # In bash there is none, but zsh counts from 1.
        return elements[-1]
    return elements[int(subscript)] if int(subscript) < len(elements) else ""


def _modified(path: str, modifier: str, state: ShellState) -> str:
    """Apply one of zsh's modifiers. Those that only quote or change the case do nothing here."""
    if modifier in "aAP":
        return joined(state.cwd, path)
    if modifier not in "htre":
        return path
    if not path.isascii():  # It has a wildcard, `~` or a variable in it.
        if modifier == "h":
            return f"{path}/.."
        return f"./{UNKNOWN}" if path.startswith(STAR) else UNKNOWN
    directory, name = os.path.split(os.path.normpath(path))
    root, extension = os.path.splitext(path)
    return {"h": directory or ".", "t": name, "r": root, "e": extension[1:]}[modifier]


def _sources_of(variable: Variable, state: ShellState) -> tuple[Source, ...]:
    """`${#name}`, `${name:+set}` and `${name:0:4}` do not give the value away, so have none."""
    name = variable.name
    if variable.argument and variable.operator.removeprefix(":") not in ("-", "=", "?"):
        return ()
    if name.startswith("!"):
        name = state.variables.get(name[1:], "")
    return state.sources_of(name) if name.isidentifier() else ()


def _trimmed(value: str | None, operator: str, glob: str) -> str:
    """Return `${value%glob}`, or its form with `%%`, `#` or `##`."""
    if value is None or not value.isascii() or len(value + glob) > _MAX_TRIMMED_CHARS:
        return UNKNOWN
    takes_longest, trims_end = len(operator) == 2, operator.startswith("%")
    for size in sorted(range(len(value) + 1), reverse=takes_longest):
        if trims_end:
            kept, removed = value[: len(value) - size], value[len(value) - size :]
        else:
            removed, kept = value[:size], value[size:]
        if fnmatch.fnmatchcase(removed, glob):
            return kept
    return value


def brace_expansion(word: str, meter: Meter) -> list[str]:
    """Expand `a{b,c}` and `{1..3}`."""
    done, waiting = [], [word]
    while waiting:
        word = waiting.pop()
        if braces := _INNERMOST_BRACES.search(word):
            choices = _choices_in_braces(braces[1])
            meter.spend(len(choices) * (1 + len(word) // CHARS_PER_STEP))
            before, after = word[: braces.start()], word[braces.end() :]
            waiting += [before + choice + after for choice in reversed(choices)]
        else:
            # `translate` is far slower on a long word that is not ASCII.
            done.append(word.replace(LEFT, "{").replace(COMMA, ",").replace(RIGHT, "}"))
    return list(dict.fromkeys(done))


def _choices_in_braces(inside: str) -> list[str]:
    if COMMA in inside:
        return inside.split(COMMA)
    if not (ends := _RANGE.fullmatch(inside)):
        return ["{" + inside + "}"]
    is_numeric = ends[1] is not None
    first, last = map(int, ends.group(1, 2)) if is_numeric else map(ord, ends.group(3, 4))
    step = 1 if first <= last else -1
    values = range(first, last + step, step)[:_MAX_RANGE]
    return [str(value) if is_numeric else chr(value) for value in values]
