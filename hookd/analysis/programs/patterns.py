"""The grammar that admin tools share, and the patterns that the tables are written in.

A row lists patterns, separated by commas. It holds if one of them fits, and none of those that
start with `not`. A pattern is a list of terms:

    volume rm|remove   The command's first words, as globs, in any letter case
    ...                Any number of words
    $                  No further word
    DELETE             Nouns, and then a verb of deletion, alone or joined: `apps:destroy`
    -f|--force         A flag, anywhere. `--mode=a*` looks at its value
    !--user            The lack of a flag
    <flushall*         A line of its input

An empty row fits every command.
"""

import fnmatch
import functools
import re
from collections.abc import Callable, Mapping

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.programs.options import Option
from hookd.util.regexes import lazy_regex

MAX_WORDS = 48  # A verb comes early. Flags count wherever they are.
MAX_WORD_CHARS = 512


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DELETES = names(
    """delete del destroy purge rm remove rb rmdir drop terminate erase wipe prune truncate flush
    nuke teardown deprovision decommission deregister unregister revoke expunge obliterate forget
    empty trash deleteall rmr bulkdelete untag undeploy deltree"""
)
# What follows one of these is a name, whatever it looks like.
_READS = frozenset({"get", "list", "ls", "describe", "show", "inspect", "status", "help"})
_OTHER_VERBS = names(
    """view info create add set put cat cp copy
    download upload read wait start stop restart enable undelete validate diff tail open new init
    find grep explain stat head lookup count pub call pause unpause resume serve produce reply ping
    assign comment print generate verify lint"""
)
# These are also nouns, as in `gcloud run services delete`, so a plain verb may still follow.
_NOUNS_OR_VERBS = names(
    """run logs log deploy search exec ssh scp connect update test build query import export sync
    use select switch link push pull publish apply edit check send trigger invoke restore install
    scale watch plan preview rename move mv mb mkdir attach tag label sub rollback
    cancel execute request history"""
)
_TAKE_A_NAME = names(
    "logs consume sub ssh invoke manifests search run execute trigger history move deploy test"
)
# As a first word, these are about the tool's own setup on this machine.
_OWN_SETUP = names(
    """config configure context contexts plugin plugins extension extensions alias completion
    components autocomplete telemetry profile"""
)
_MODIFIERS = frozenset({"batch", "bulk", "force", "admin", "schedule", "hard", "soft"})
_NAME = lazy_regex(r"[A-Za-z][A-Za-z0-9:_-]*")
_FLAG = lazy_regex(r"--?\w[\w-]*(?:=|$)")
_PARTS = lazy_regex(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")
# In every tool that has them, these take no value.
_SWITCH = lazy_regex(r"--(?:no-.*|debug|verbose|quiet|silent|yes|force|insecure.*|non-interactive)")
_OFF = frozenset({"false", "no", "0", "none", "off"})


class ToolCall(msgspec.Struct):
    """A command, read without knowing all of its program's options."""

    program: str
    args: list[str]
    stdin: str = ""
    words: list[str] = []  # The arguments that are neither a flag nor surely a flag's value.
    starts: list[int] = []  # Where each word is in `args`.
    maybe_values: set[int] = set()  # The words that follow a flag which may take a value.
    flags: set[str] = set()  # One with a value is also here as `--name=value`.
    values: dict[str, list[str]] = {}

    def given(self, *flags: str) -> list[str]:
        return [value for flag in flags for value in self.values.get(flag, ())]

    def fits(self, row: "Row") -> bool:
        if callable(row):
            return row(self)
        wanted, unwanted, needed = _patterns(row)
        if (
            needed
            and needed.isdisjoint(self.flags)
            and needed.isdisjoint(map(str.lower, self.words))
        ):
            return False
        return any(one.fits(self) for one in wanted) and not any(one.fits(self) for one in unwanted)


Row = str | Callable[[ToolCall], bool]
# By effect, and then by the names of programs. Of one table, a command has the first that fits.
Table = dict[str, dict[str, Row]]


SCRIPT_RUNNERS = "npm pnpm yarn bun make just task composer turbo nx mise poe invoke"


def script(choices: str) -> str:
    """Return the patterns for running a script or a target that has one of these names."""
    return f"{choices}, run|run-script {choices}"


def read(program: str, args: list[str], stdin: str, options: Mapping[str, Option]) -> ToolCall:
    command = ToolCall(program, args, stdin)
    value_at = maybe_value_at = -1
    for at, arg in enumerate(args):
        if at == value_at or arg == "--":
            continue
        if not arg.startswith("-") or arg == "-":
            if len(command.words) < MAX_WORDS:
                if at == maybe_value_at:
                    command.maybe_values.add(len(command.words))
                command.words.append(marks.shown(arg[:MAX_WORD_CHARS]) or "$more")
                command.starts.append(at)
            continue
        last, value = _read_flag(command, marks.shown(arg), options)
        option = options.get(last)
        if value is None and (following := args[at + 1 : at + 2]):
            if option and "=" in option.takes:
                value, value_at = marks.shown(following[0]), at + 1
            elif not (option or _SWITCH.fullmatch(last) or _FLAG.match(following[0])):
                value, maybe_value_at = marks.shown(following[0]), at + 1
        if value is not None:
            _note_value(command, option.names if option else (last,), value)
    return command


def _read_flag(
    command: ToolCall, arg: str, options: Mapping[str, Option]
) -> tuple[str, str | None]:
    """Note the flags in one argument. Return the last of them, and the value attached to it."""
    name, equals, value = arg.partition("=")
    is_off = value.lower() in _OFF
    if not is_off:
        # Go's tools take one dash or two.
        command.flags |= {name, "-" + name} if len(name) > 2 else {name}
    if name.startswith("--") or len(name) <= 2 or name in options:
        return name, value if equals else None
    for at, letter in enumerate(arg[1:9], 2):
        if not letter.isalnum():
            break
        command.flags.add("-" + letter)
        if (option := options.get("-" + letter)) and option.takes:
            return "-" + letter, arg[at:] or None
    _note_value(command, (arg[:2],), arg[2:])
    return (name, value) if equals else (name if len(name) > 5 else "-" + name[-1], None)


def _note_value(command: ToolCall, flags: tuple[str, ...], value: str) -> None:
    for name in flags:
        command.flags.add(f"{name}={value[:MAX_WORD_CHARS]}")
        command.values.setdefault(name, []).append(value)


def parts_of(word: str) -> list[str]:
    """Split `delete-user`, `delete_user` and `DeleteUser` alike."""
    return [part.lower() for part in _PARTS.findall(word)]


def _deletes(command: ToolCall, start: int) -> bool:
    """The first verb decides, so that `describe delete-me` deletes nothing."""
    words, may_be_name = command.words, False
    sure = [at for at in range(len(words)) if at not in command.maybe_values]
    for at, word in enumerate(words[start:], start):
        if not _NAME.fullmatch(word):
            continue
        parts = parts_of(word.rpartition(":")[2]) or [""]
        if parts[1:2] == ["to"]:  # `safe-to-destroy` is a question.
            return False
        verb = parts[1] if parts[0] in _MODIFIERS and parts[1:] else parts[0]
        later = [words[one] for one in sure if one > at]
        if at in sure:
            if at == 0 and word.partition(":")[0] in _OWN_SETUP:
                return False
            if verb in _READS or (verb in _OTHER_VERBS and len(parts) == 1):
                return False
            # Before a verb and its own name, it is a noun.
            if word in _TAKE_A_NAME and len(later) == 1:
                return False
        elif sure and sure[0] < at and not later:  # `list --filter delete`
            continue
        if word.lower() in _DELETES:
            return word != "trash" or later[:1] not in (["ls"], ["list"], ["restore"])
        if verb in _READS or verb in _OTHER_VERBS or verb in _NOUNS_OR_VERBS or parts[-1] in _READS:
            may_be_name = True
        elif not may_be_name and (verb in _DELETES or parts[-1] in _DELETES):
            # In `--app delete-me restart` it is a value, and in `delete-policy show` a noun.
            if (at in sure or ":" in word or not later) and _READS.isdisjoint(later[:1]):
                return True
    return False


class _Term:
    def __init__(self, text: str) -> None:
        self.text = text
        choices = text.split("|")
        self._plain = frozenset(one for one in choices if not re.search(r"[*?\[]", one))
        self._globs = [one for one in choices if one not in self._plain]

    @functools.cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile("|".join(map(fnmatch.translate, self._globs)))

    def only(self) -> frozenset[str]:
        """Return all the words that fit, or none if they cannot be listed."""
        return frozenset() if self._globs or self.text in ("...", "$", "DELETE") else self._plain

    def fits(self, word: str) -> bool:
        return word in self._plain or bool(self._globs and self._regex.match(word))

    def is_among(self, flags: set[str]) -> bool:
        return not self._plain.isdisjoint(flags) or bool(self._globs and any(map(self.fits, flags)))


class _Pattern:
    def __init__(self, terms: list[str]) -> None:
        self._words = [_Term(term) for term in terms if term[0] not in "-!<"]
        self._lines = [_Term(term[1:]) for term in terms if term[0] == "<"]
        self._flags = [
            (_Term(term.lstrip("!")), term[0] == "-") for term in terms if term[0] in "-!"
        ]
        required = (*self._words, *(term for term, is_wanted in self._flags if is_wanted))
        # One of these words or flags must be there, unless the set is empty.
        self.needed = next(filter(None, (term.only() for term in required)), frozenset())

    def fits(self, command: ToolCall) -> bool:
        words, places = command.words, {0}  # Where the next term may start.
        for term in self._words:
            if term.text == "...":
                places = set(range(min(places), len(words) + 1))
                continue
            for at in sorted(command.maybe_values):
                if at in places and words[at] not in _READS:
                    places.add(at + 1)
            if term.text == "$":
                places &= {len(words)}
            elif term.text == "DELETE":
                places = {len(words)} if _deletes(command, min(places)) else set()
            else:
                places = {
                    at + 1 for at in places if at < len(words) and term.fits(words[at].lower())
                }
            if not places:
                return False
        if self._lines:
            lines = {line.strip() for line in command.stdin.lower().splitlines()}
            if not all(term.is_among(lines) for term in self._lines):
                return False
        return all(term.is_among(command.flags) == wanted for term, wanted in self._flags)


@functools.cache
def _patterns(row: str) -> tuple[list[_Pattern], list[_Pattern], set[str]]:
    """Return those that a command should fit, those that it should not, and what it needs."""
    # A long list of choices goes on after a line break.
    patterns = [text.split() for text in re.sub(r"\|\s+", "|", row).split(",")]
    wanted = [_Pattern(terms) for terms in patterns if terms[:1] != ["not"]]
    unwanted = [_Pattern(terms[1:]) for terms in patterns if terms[:1] == ["not"]]
    needed = [one.needed for one in wanted]
    return wanted, unwanted, set().union(*needed) if all(needed) else set()
