"""Expands words as far as the line itself says what they hold."""

import fnmatch
from collections.abc import Callable

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.marks import CLOSE, COMMA, KEEP, LEFT, OPEN, RIGHT, SPLIT, STAR, UNKNOWN
from hookd.analysis.syntax.limits import CHARS_PER_STEP, STEPS_PER_WILDCARD, Meter
from hookd.analysis.syntax.nodes import Array, Opaque, Part, Script, Variable, Word
from hookd.analysis.walk.state import ASSIGNMENT, ShellState
from hookd.analysis.walk.streams import Outlet, Source, Use
from hookd.util.regexes import lazy_regex

_BLANKS = lazy_regex(r"[ \t\n]+")
_HOME = lazy_regex(f"^{marks.TILDE}(?=/|$)")
_AS_ONE = marks.NO_BRACES | str.maketrans({KEEP: ""})
_MAX_TRIMMED_CHARS = 256
_MAX_RANGE = 32  # Of `{1..1000}`, only this many are judged.
_INNERMOST = lazy_regex(f"{LEFT}([^{LEFT}{RIGHT}]*){RIGHT}")
_RANGE = lazy_regex(r"(-?\d{1,18})\.\.(-?\d{1,18})|([a-zA-Z])\.\.([a-zA-Z])")
_ALL_UNDER = lazy_regex(rf"{OPEN}([A-Za-z_]\w*){CLOSE}(/+{STAR}?)")
# Any other mention may set the variable or check it, as `${DIR:?}` and `[ -d "$DIR" ]` do.
_MENTIONS = lazy_regex(r'\b\w++(?!\}?"?/)')
_SETS_OR_CHECKS_ALL = lazy_regex(r"\bset -[a-z]{0,8}u|nounset|\b(?:source|eval) |(?:^|[;&\n]) ?\. ")


class Expander:
    """`run` follows a substitution, and returns what it prints if that is known."""

    def __init__(
        self, meter: Meter, run: Callable[[Script, ShellState, Outlet], str | None]
    ) -> None:
        self.files: dict[str, str | None] = {}  # What each `<(…)` holds.
        self.uses: list[Use] = []  # The values in the commands that are being expanded or run.
        self._meter = meter
        self._run = run

    def fields(self, words: list[Word], state: ShellState) -> list[str]:
        """Return the arguments that `words` become."""
        fields = []
        self._meter.spend(len(words))
        for word in words:
            if isinstance(word, str) and word.isascii() and word:
                fields.append(word)
                continue
            text = self._text(word, state, splits=True)
            options = brace_expansion(text, self._meter) if LEFT in text else [text]
            pieces = [piece for option in options for piece in option.split(SPLIT) if piece]
            wildcards = sum(map(text.count, (STAR, marks.QUESTION, marks.BRACKET)))
            self._meter.spend(len(pieces) + wildcards * STEPS_PER_WILDCARD)
            fields += [piece.translate(_AS_ONE) for piece in pieces]
        return fields

    def single(self, word: Word, state: ShellState) -> str:
        """Expand a word that is not split: an assignment or a heredoc."""
        if isinstance(word, str):
            return word if word.isascii() else word.translate(_AS_ONE | marks.NO_GLOBS)
        parts = [part.translate(marks.NO_GLOBS) if isinstance(part, str) else part for part in word]
        return self._text(parts, state, splits=False).translate(_AS_ONE)

    def assignment(self, word: Word, state: ShellState) -> str:
        first = len(self.uses)
        text = self.single(word, state)
        if found := ASSIGNMENT.match(text):
            kept = state.sources.get(found[1], ()) if found[2] else ()
            state.derive(found[1], kept + self.take_sources(first))
        return text

    def take_sources(self, first: int) -> tuple[Source, ...]:
        sources = tuple([source for source, _ in self.uses[first:]])
        del self.uses[first:]
        return sources

    def _text(self, word: Word, state: ShellState, *, splits: bool) -> str:
        if not isinstance(word, str):
            word = "".join([self._part(part, state, splits) for part in word])
        if word.startswith(marks.TILDE):
            word = word.replace(marks.TILDE + "+", state.cwd, 1)
            if home := state.variables.get("HOME"):
                word = _HOME.sub(lambda _: home, word)
        return word

    def _part(self, part: Part, state: ShellState, splits: bool) -> str:
        if isinstance(part, str):
            return part
        if isinstance(part, Opaque):
            first = len(self.uses)
            self.single(part.inside, state)
            del self.uses[first:]
            return UNKNOWN
        if isinstance(part, Array):
            return SPLIT.join(self.fields(part.words, state))
        if isinstance(part, Variable):
            sources = _sources(part, state)
            value = self._variable(part, state)
        else:
            sources = (outlet := Outlet(),)
            printed = self._run(part.script, state.fork(), outlet)
            if part.is_file:
                self.files[name := f"/dev/fd/{63 + len(self.files)}"] = printed
                self.uses.append((outlet, name))
                return name
            value = UNKNOWN if printed is None else printed.rstrip("\n")
        self._meter.spend(1 + len(sources) // 8 + len(value) // CHARS_PER_STEP)
        if sources:
            start = "".join(value[:CHARS_PER_STEP].split()[:1])
            self.uses += [(source, start) for source in sources]
        if part.quoted or not splits:
            return value or ("" if isinstance(part, Variable) and part.name == "@" else KEEP)
        return _BLANKS.sub(SPLIT, value).translate(marks.AS_GLOB)

    def _variable(self, variable: Variable, state: ShellState) -> str:
        name, operator = variable.name, variable.operator.removeprefix(":")
        argument = self.single(variable.argument, state)
        subscript = self.single(variable.subscript, state)
        value = state.value(name)
        if value and subscript.isdecimal() and len(subscript) < 9:
            value = "".join(value.split(SPLIT)[int(subscript) :][:1])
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
        if argument and not operator:
            return UNKNOWN
        return marks.variable(name) if value is None else value


def _sources(variable: Variable, state: ShellState) -> tuple[Source, ...]:
    """`${#name}`, `${name:+set}` and `${name:0:4}` do not give the value away."""
    name = variable.name
    if variable.argument and variable.operator.removeprefix(":") not in ("-", "=", "?"):
        return ()
    if name.startswith("!"):
        name = state.variables.get(name[1:], "")
    return state.sources_of(name) if name.isidentifier() else ()


def _trimmed(value: str | None, operator: str, glob: str) -> str:
    """Return `${value%glob}` and its kin."""
    if value is None or not value.isascii() or len(value + glob) > _MAX_TRIMMED_CHARS:
        return UNKNOWN
    sizes = range(len(value) + 1)
    for size in reversed(sizes) if len(operator) == 2 else sizes:
        cut = len(value) - size if operator[0] == "%" else size
        head, tail = value[:cut], value[cut:]
        removed, kept = (tail, head) if operator[0] == "%" else (head, tail)
        if fnmatch.fnmatchcase(removed, glob):
            return kept
    return value


def brace_expansion(word: str, meter: Meter) -> list[str]:
    """Expand `a{b,c}` and `{1..3}`."""
    done, waiting = [], [word]
    while waiting:
        word = waiting.pop()
        if braces := _INNERMOST.search(word):
            options = _alternatives(braces[1])
            meter.spend(len(options) * (1 + len(word) // CHARS_PER_STEP))
            before, after = word[: braces.start()], word[braces.end() :]
            waiting += [before + option + after for option in reversed(options)]
        else:
            # `translate` is far slower on a long word that is not ASCII.
            done.append(word.replace(LEFT, "{").replace(COMMA, ",").replace(RIGHT, "}"))
    return list(dict.fromkeys(done))


def _alternatives(inside: str) -> list[str]:
    if COMMA in inside:
        return inside.split(COMMA)
    if not (ends := _RANGE.fullmatch(inside)):
        return ["{" + inside + "}"]
    first, last = map(int, ends.group(1, 2)) if ends[1] else map(ord, ends.group(3, 4))
    step = 1 if first <= last else -1
    return [str(n) if ends[1] else chr(n) for n in range(first, last + step, step)[:_MAX_RANGE]]


def without_unset(word: str, line: str, place: PathContext, meter: Meter) -> str:
    """Return `/*` for `"$DIR"/*`, if nothing sets or checks the variable."""
    found = _ALL_UNDER.fullmatch(word)
    if not found or place.variable(found[1]):
        return word
    meter.spend(len(line) * 8 // CHARS_PER_STEP)
    if found[1] in _MENTIONS.findall(line) or _SETS_OR_CHECKS_ALL.search(line):
        return word
    return found[2]
