"""Reads a command's arguments against an allow-list, so that whatever is not listed is refused."""

import re
from collections.abc import Callable, Iterator

import msgspec

from hookd.analysis.programs.options import Arguments, Option, options_of


class Search(msgspec.Struct, frozen=True, kw_only=True):
    """A search through directories, which shows what their files hold."""

    paths: list[str]
    only_names: list[str] = []  # Globs. If there are any, no other file is opened.
    skipped_directories: list[str] = []
    follows_links: bool = False


class RepositoryUse(msgspec.Struct, frozen=True, kw_only=True):
    directories: list[str] = []  # What `-C` changes to, one after the other.
    revisions: list[str] = []  # None of these may be a bare blob, which has no name to judge.
    files: list[str] = []  # Shown from a revision, and relative to the repository's top.
    may_page: bool = True
    may_diff: bool = True  # If so, an external diff or a `textconv` may run.
    shows_remotes: bool = False


class Reading(msgspec.Struct, kw_only=True):
    """All that a command reads."""

    paths: list[str] = []
    search: Search | None = None
    # Arguments with which the same program lists the files that it would show, with NULs between.
    listing: list[str] | None = None
    repository: RepositoryUse | None = None
    only_prints: bool = False  # Its arguments are text, and name nothing.


Reader = Callable[[list[str]], Reading | None]


def opens_operands(given: Arguments) -> Reading | None:
    return Reading(paths=given.operands)


def opens_nothing(given: Arguments) -> Reading | None:
    return Reading()


def only_prints(args: list[str]) -> Reading | None:
    return Reading(only_prints=True)


def operands_like(pattern: str) -> Callable[[Arguments], Reading | None]:
    """For a program that opens no file, as long as each operand fits the regex."""

    def read(given: Arguments) -> Reading | None:
        return Reading() if all(re.fullmatch(pattern, word) for word in given.operands) else None

    return read


class Usage(msgspec.Struct, frozen=True):
    """`options` is written as for `options.parse`, and `-NUM` allows a count such as `-20`.

    An option that takes a value in GNU's program and none in BSD's must not be listed.
    """

    options: str = ""
    read: Callable[[Arguments], Reading | None] = opens_operands
    # Whether options may follow operands. Most of BSD's programs would take them for files.
    permutes: bool = False

    def __call__(self, args: list[str]) -> Reading | None:
        given = self.parse(args)
        return self.read(given) if given else None

    def parse(self, args: list[str]) -> Arguments | None:
        """In the result's `args`, each option is one word, under the last of its names."""
        options, given, rest = options_of(self.options), Arguments([]), iter(args)
        for arg in rest:
            if arg == "-" or not arg.startswith("-"):
                given.operands.append(arg)
                given.args.append(arg)
            elif given.operands and not self.permutes:
                return None
            elif arg == "--":
                given.before_dashes = len(given.operands)
                operands = list(rest)
                given.operands += operands
                given.args += ["--", *operands]
            elif "-NUM" in options and re.fullmatch(r"-[0-9]+", arg):
                given.args.append(arg)
            elif not _read_options(arg, rest, options, given):
                return None
        return given


def _read_options(
    arg: str, rest: Iterator[str], options: dict[str, Option], given: Arguments
) -> bool:
    if arg.startswith("--"):
        name, equals, value = arg.partition("=")
        option = options.get(name)
        return option is not None and _note(option, value if equals else None, rest, given)
    for end, letter in enumerate(arg[1:], 2):
        option = options.get("-" + letter)
        if option is None:
            return False
        if option.takes:
            # Some programs drop the sign in `-g=x`, and others keep it.
            is_clear = not re.match(r"=.", arg[end:])
            return is_clear and _note(option, arg[end:] or None, rest, given)
        _note(option, None, rest, given)
    return True


def _note(option: Option, value: str | None, rest: Iterator[str], given: Arguments) -> bool:
    name = option.names[-1]
    if value is None and option.takes == "=":
        value = next(rest, None)
        # A version of the program that wants no value here would take this for an option.
        if not value or (re.match(r"-\D", value) and name != "--regexp"):
            return False
    if value is not None and not option.takes:
        return False
    given.flags |= dict.fromkeys(option.names)
    if value is None:
        given.args.append(name)
        return True
    given.args.append(f"{name}={value}" if name.startswith("--") else name + value)
    for spelling in option.names:
        given.values.setdefault(spelling, []).append(value)
    return True


def words_of(given: Arguments, options: str) -> list[str]:
    """Return the operands and those options that `options` lists, in the order they were given."""
    listed = options_of(options)
    end = given.args.index("--") if given.before_dashes is not None else len(given.args)

    def is_kept(word: str) -> bool:
        if word.startswith("--"):
            return word.partition("=")[0] in listed
        is_operand = word == "-" or not word.startswith("-")
        return is_operand or word[1:].isdigit() or word[:2] in listed

    return [*filter(is_kept, given.args[:end]), *given.args[end:]]
