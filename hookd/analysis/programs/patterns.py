"""The patterns in which rows describe the commands of admin tools.

A pattern lists alternatives, separated by commas. It fits a command if one of them does, and none
of those that start with `not`. An alternative is a list of terms:

    volume rm|remove   The command's first words, as globs in lower case
    ...                Any number of words
    $                  No further word
    DELETE             Nouns, and then a verb of deletion, alone or joined: `apps:destroy`
    -f|--force         A flag, anywhere. `--mode=a*` looks at its value
    !--user            The lack of a flag
    <flushall*         A line of its input

A line may break after a `|`. A pattern may also be a function, or a tuple of patterns of which
one must fit.
"""

import fnmatch
import functools
import re
from collections.abc import Callable, Mapping
from typing import TypeAlias

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.programs import verbs
from hookd.analysis.programs.options import Option
from hookd.util.regexes import lazy_regex

MAX_WORDS = 48  # A verb comes early. Flags count wherever they are.
MAX_WORD_CHARS = 512
_MAX_JOINED_FLAGS = 8  # As in `-rf`.

ALWAYS = ""  # The pattern with no terms fits every command.
ONLY_REHEARSES = """--help|--dry-run|--dry-run=client|--dry-run=server|--dry-run=true|--dryrun|
    --dry|--dry_run|--what-if|-WhatIf|--usage|--print-only|--dump-sql|--dryRun|
    --dry-run=True|--whatif|--noop|--no-op|--simulate|--pretend|--validate-only, help"""

_FLAG = lazy_regex(r"--?\w[\w-]*(?:=|$)")
# In every tool that has them, these take no value.
_SWITCH = lazy_regex(r"--(?:no-.*|debug|verbose|quiet|silent|yes|force|insecure.*|non-interactive)")
_OFF = frozenset({"false", "no", "0", "none", "off"})


class ToolCall(msgspec.Struct):
    """A command, read without knowing all of its program's options."""

    name: str
    args: list[str]
    stdin: str = ""
    words: list[str] = []  # The arguments that are neither a flag nor surely a flag's value.
    positions: list[int] = []  # Where each word is in `args`.
    maybe_values: set[int] = set()  # The indexes of the words that may be a flag's value.
    flags: set[str] = set()  # One with a value is also here as `--name=value`.
    values: dict[str, list[str]] = {}

    @property
    def operands(self) -> list[str]:
        """The words in full, and with their marks."""
        return [self.args[position] for position in self.positions]

    def given(self, *flags: str) -> list[str]:
        return [value for flag in flags for value in self.values.get(flag, ())]

    def fits(self, pattern: "Pattern") -> bool:
        if isinstance(pattern, tuple):
            return any(map(self.fits, pattern))
        if callable(pattern):
            return pattern(self)
        wanted, excluded = _alternatives(pattern)
        if not any(alternative.fits(self) for alternative in wanted):
            return False
        return not any(alternative.fits(self) for alternative in excluded)


Pattern: TypeAlias = str | Callable[[ToolCall], bool] | tuple["Pattern", ...]


def script_named(choices: str) -> str:
    """Return the pattern for running a script or a target that has one of these names."""
    return f"{choices}, run|run-script {choices}"


def read_call(name: str, args: list[str], stdin: str, options: Mapping[str, Option]) -> ToolCall:
    """The word after an unknown flag counts both as that flag's value and as a word."""
    call = ToolCall(name, args, stdin)
    value_at = maybe_value_at = None
    for position, arg in enumerate(args):
        if position == value_at or arg == "--":
            continue
        if not arg.startswith("-") or arg == "-":
            if len(call.words) < MAX_WORDS:
                if position == maybe_value_at:
                    call.maybe_values.add(len(call.words))
                # What `xargs` will add has no text, and patterns know it as `$more`.
                call.words.append(marks.shown(arg[:MAX_WORD_CHARS]) or "$more")
                call.positions.append(position)
            continue
        flag, value = _read_flags(call, marks.shown(arg), options)
        option = options.get(flag)
        if value is None and position + 1 < len(args):
            following = args[position + 1]
            if option and "=" in option.takes:
                value, value_at = marks.shown(following), position + 1
            elif not (option or _SWITCH.fullmatch(flag) or _FLAG.match(following)):
                value, maybe_value_at = marks.shown(following), position + 1
        if value is not None:
            _note_value(call, option.names if option else (flag,), value)
    return call


def _read_flags(call: ToolCall, arg: str, options: Mapping[str, Option]) -> tuple[str, str | None]:
    """Note the flags in one argument. Return the last of them, and the value attached to it."""
    name, equals, value = arg.partition("=")
    if value.lower() not in _OFF:
        # Go's tools take one dash or two.
        call.flags |= {name, "-" + name} if len(name) > 2 else {name}
    if name.startswith("--") or len(name) <= 2 or name in options:
        return name, value if equals else None
    # `-abc` may be one flag, or three, or `-a` with a value. All three readings are noted.
    for end, letter in enumerate(arg[1 : 1 + _MAX_JOINED_FLAGS], start=2):
        if not letter.isalnum():
            break
        call.flags.add("-" + letter)
        if (option := options.get("-" + letter)) and option.takes:
            return "-" + letter, arg[end:] or None
    _note_value(call, (arg[:2],), arg[2:])
    if equals:
        return name, value
    is_one_flag = len(name) > 5  # Few people join more than four letters.
    return (name if is_one_flag else "-" + name[-1]), None


def _note_value(call: ToolCall, flags: tuple[str, ...], value: str) -> None:
    for name in flags:
        call.flags.add(f"{name}={value[:MAX_WORD_CHARS]}")
        call.values.setdefault(name, []).append(value)


class _Term:
    def __init__(self, text: str) -> None:
        self.text = text
        choices = text.split("|")
        self._globs = [choice for choice in choices if re.search(r"[*?\[]", choice)]
        self._literals = frozenset(choices).difference(self._globs)

    @functools.cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile("|".join(map(fnmatch.translate, self._globs)))

    def fits(self, word: str) -> bool:
        return word in self._literals or bool(self._globs and self._regex.match(word))

    def fits_any(self, words: set[str]) -> bool:
        if not self._literals.isdisjoint(words):
            return True
        return bool(self._globs) and any(map(self._regex.match, words))


class _Alternative:
    def __init__(self, terms: list[str]) -> None:
        self._words = [_Term(term) for term in terms if term[0] not in "-!<"]
        self._flags = [_Term(term) for term in terms if term[0] == "-"]
        self._absent_flags = [_Term(term[1:]) for term in terms if term[0] == "!"]
        self._lines = [_Term(term[1:]) for term in terms if term[0] == "<"]

    def fits(self, call: ToolCall) -> bool:
        return (
            self._fits_words(call)
            and all(term.fits_any(call.flags) for term in self._flags)
            and not any(term.fits_any(call.flags) for term in self._absent_flags)
            and self._fits_input(call.stdin)
        )

    def _fits_words(self, call: ToolCall) -> bool:
        words = call.words
        starts = {0}  # The indexes at which the next term may start.
        for term in self._words:
            if term.text == "...":
                starts = set(range(min(starts), len(words) + 1))
                continue
            # A word that may be a flag's value can be skipped, unless it is a verb like `list`.
            for index in sorted(call.maybe_values):
                if index in starts and words[index] not in verbs.READING:
                    starts.add(index + 1)
            if term.text == "$":
                starts &= {len(words)}
            elif term.text == "DELETE":
                deletes = verbs.first_verb_deletes(words, call.maybe_values, min(starts))
                starts = {len(words)} if deletes else set()
            else:
                starts = {n + 1 for n in starts if n < len(words) and term.fits(words[n].lower())}
            if not starts:
                return False
        return True

    def _fits_input(self, stdin: str) -> bool:
        if not self._lines:
            return True
        lines = {line.strip() for line in stdin.lower().splitlines()}
        return all(term.fits_any(lines) for term in self._lines)


@functools.cache  # Patterns come only from the source, and each is parsed on its first use.
def _alternatives(pattern: str) -> tuple[list[_Alternative], list[_Alternative]]:
    """Return those of which a command must fit one, and those of which it may fit none."""
    alternatives = [text.split() for text in re.sub(r"\|\s+", "|", pattern).split(",")]
    wanted = [_Alternative(terms) for terms in alternatives if terms[:1] != ["not"]]
    excluded = [_Alternative(terms[1:]) for terms in alternatives if terms[:1] == ["not"]]
    return wanted, excluded
