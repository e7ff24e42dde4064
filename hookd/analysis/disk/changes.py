"""Finds the paths on this disk that a call may change: wildcards expanded, links followed."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.programs import find, sql
from hookd.analysis.programs.traits import Trait
from hookd.analysis.walk import readers
from hookd.analysis.walk.command import ExpandedCommand
from hookd.util.files import expand_glob
from hookd.util.paths import ancestry

_RESETS = frozenset({"git checkout", "git restore", "git reset", "git switch"})
_PLAIN_COPY = Trait.COPIES | Trait.EXACT_FILES  # As `cp` and `mv` have, and `rsync` has not.
_ANY_DEPTH = marks.WHOLE_TREE + "/"
_CHANGES_ROWS = re.compile(
    r"\b(?:insert|update|delete|replace|drop|alter|create|truncate|vacuum)\b"
    r"|\.(?:read|import|restore)\b",
    re.IGNORECASE,
)
_NAMED_CLASS = re.compile(r"\[[!^]?\[:\w+:\]\]")
_LETTER_OUTSIDE_BRACKETS = re.compile(r"[a-zA-Z](?![^[]*\])")


class DiskSearch(msgspec.Struct, frozen=True):
    check_time: Callable[[], object]  # It raises when the time is up.
    skips: Callable[[str], bool]  # Whether a directory is not worth searching.


class Clean(msgspec.Struct, frozen=True, kw_only=True):
    """A `git clean`. Only git can list what it takes."""

    directory: str
    pathspecs: list[str]
    takes_untracked: bool
    takes_ignored: bool
    takes_directories: bool


class Changes(msgspec.Struct):
    """Paths are absolute, and the links among their parents are resolved."""

    targets: set[str] = set()  # A directory that the call makes stands for all that is in it.
    doomed: set[str] = set()  # The targets whose content it would destroy.
    maintained: set[str] = set()  # The targets that a tool is known to write: a lock file, say.
    directories: set[str] = set()  # Where it works, and may change more than `targets`.
    resets: set[str] = set()  # Where it would discard the edits to tracked files.
    hard_resets: set[str] = set()  # The same, for the whole checkout around each.
    cleans: list[Clean] = []
    is_exact: bool = True  # Nothing but `targets` changes.
    is_edit: bool = True  # Only file tools change anything.
    replaces: bool = True  # Only `mv`, `cp` and git's resets do.


def exists(path: str) -> bool:
    return os.path.lexists(path)


def plain_files(directory: str, pathspecs: tuple[str, ...]) -> set[str]:
    """Return their real paths, or none unless each pathspec is just the name of a regular file."""
    paths = [os.path.join(directory, name) for name in pathspecs]
    if any(set(name) & set("*?[:\\") for name in pathspecs) or any(map(os.path.islink, paths)):
        return set()
    return set(map(os.path.realpath, paths)) if all(map(os.path.isfile, paths)) else set()


def destroys(command: ExpandedCommand) -> bool:
    if command.context.is_elsewhere:
        return False
    replaced = set(readers.written_files(command)) - set(command.appends)
    discards = command.name == "git" and ("clean" in command.args or "--hard" in command.args)
    return bool(command.deletes) or discards or any(map(exists, replaced))


class ChangeFinder:
    def __init__(self, search: DiskSearch) -> None:
        self.changes = Changes()
        self._search = search
        # What a `find` in the line selects, and whether it does so in any letter case.
        self._selections: dict[str, bool] = {}
        self._globs_match_hidden = False

    def add_directories(self, *directories: str) -> None:
        self.changes.directories.update(map(os.path.realpath, filter(_is_local, directories)))

    def add_tool(self, paths: list[str]) -> None:
        """A tool with no `paths` is unknown, and may change anything."""
        self.changes.replaces = False
        if not paths:
            self.changes.is_exact = self.changes.is_edit = False
        for path in filter(_is_local, paths):
            self._add_written(path, [], is_doomed=True)

    def add_line(self, commands: Sequence[ExpandedCommand], *, is_quick: bool) -> None:
        commands = [command for command in commands if not command.context.is_elsewhere]
        for command in commands:
            self._globs_match_hidden = command.notes.globs_match_hidden
            if command.program.name == "find":  # A later command may be given the names.
                selected = map(command.absolute, find.expression(command.args).selected)
                any_case = not {"-iname", "-ipath", "-iwholename"}.isdisjoint(command.args)
                self._selections |= dict.fromkeys(selected, any_case)
            if not readers.only_reads(command):
                self._add_command(command)
        # An earlier command can change what a later one's paths mean, and `cd` can fail.
        self.changes.is_exact &= is_quick and len(commands) == 1 and readers.is_exact(commands[0])

    def _add_command(self, command: ExpandedCommand) -> None:
        action = command.name
        if action == "git" and command.subcommands:
            action = f"git {command.subcommands[0]}"
        self.changes.is_edit = False
        self.changes.replaces &= action in _RESETS or _PLAIN_COPY in command.program.traits
        self.add_directories(command.directory)
        self._add_deletions(command, action)
        self._add_deletions_if_cd_fails(command)
        self._add_writes(command, action)
        given = command.arguments
        if not _is_local(command.directory):
            return
        self._add_maintained(command)
        if action == "git clean" and not given.has("--dry-run"):
            self.changes.cleans.append(_clean(command))
        elif action in _RESETS and given.has("--hard", "--force", "--discard-changes"):
            self.changes.hard_resets.add(os.path.realpath(command.directory))

    def _add_maintained(self, command: ExpandedCommand) -> None:
        names = command.program.maintained_files(command.args)
        paths = [_nearest(name, command.directory) for name in names]
        if Trait.DATABASE_IN_FILE in command.program.traits and not _only_queries(command):
            databases = command.program.call(command.name, command.args).operands[:1]
            paths += filter(os.path.isfile, self._matches(command.paths(databases), False))
        self.changes.maintained.update(map(os.path.realpath, paths))
        self.changes.targets |= self.changes.maintained

    def _add_deletions(self, command: ExpandedCommand, action: str) -> None:
        operands = command.arguments.operands
        # Rules do not hear of the first two, which lose nothing by themselves.
        if action == "rmdir":
            deleted = command.paths(operands)
        elif action == "git worktree" and "remove" in command.args:
            deleted = command.paths(operands)[-1:]
        else:
            deleted = command.moves or command.deletes
        is_doomed = not command.moves and action != "rmdir"
        # With a slash after it, a link stands for the directory that it leads to.
        followed = {os.path.basename(word.rstrip("/.")) for word in operands if "/" in word[-2:]}
        for path in self._matches(deleted, _is_given_found_files(command)):
            self._add(path, is_doomed=is_doomed)
            if os.path.basename(path) in followed:
                self._add(os.path.realpath(path), is_doomed=is_doomed)

    def _add_deletions_if_cd_fails(self, command: ExpandedCommand) -> None:
        """If there is no `build`, then `cd build; rm -r *` deletes where the line began."""
        meant = command.directory
        if command.cwd_if_cd_failed is None or os.path.isdir(meant):
            return
        actual = command.absolute(command.cwd_if_cd_failed)
        inside = [path for path in command.deletes if path.startswith(meant + "/")]
        for path in self._matches([actual + path.removeprefix(meant) for path in inside], False):
            self._add(path, is_doomed=False)

    def _add_writes(self, command: ExpandedCommand, action: str) -> None:
        written: Iterable[str] = readers.written_files(command)
        given, any_depth = command.arguments, _is_given_found_files(command)
        sources: list[str] = []
        if written and given.operands and (Trait.COPIES in command.program.traits or command.moves):
            # Only the disk knows what a wildcard brings, and whether it goes into a directory.
            sources = list(self._matches(command.reads or command.moves, any_depth))
            last = command.absolute((given.given("-t") or given.operands)[-1])
            written = {last if os.path.dirname(path) == last else path for path in written}
        for pattern in written:
            for path in self._matches([pattern], any_depth):
                self._add_written(path, sources, is_doomed=pattern not in command.appends)
                if action in _RESETS:
                    self.changes.resets.add(os.path.realpath(path))

    def _add(self, path: str, *, is_doomed: bool) -> None:
        path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        # The directories that are made on the way count as well.
        while (parent := path.rpartition("/")[0]) and not os.path.lexists(parent):
            path = parent
        self.changes.targets.add(path)
        if is_doomed:
            self.changes.doomed.add(path)

    def _add_written(self, path: str, sources: list[str], *, is_doomed: bool) -> None:
        """In a directory, only the names that the `sources` also have are written."""
        self._search.check_time()
        if os.path.islink(path):
            self._add(path, is_doomed=False)
            path = os.path.realpath(path)
        if not os.path.isdir(path):
            self._add(path, is_doomed=is_doomed)
            return
        for source in sources:
            # A copy goes into the directory, or is merged with it.
            self._add_copy(source, f"{path}/{os.path.basename(source)}", is_doomed)
            self._add_copy(source, path, is_doomed)

    def _add_copy(self, source: str, target: str, is_doomed: bool) -> None:
        self._search.check_time()
        if not os.path.isdir(target):
            self._add_written(target, [], is_doomed=is_doomed)
        elif os.access(f"{source}/", os.R_OK) and not self._search.skips(target):
            for name in os.listdir(source):
                if os.path.islink(f"{source}/{name}"):
                    self._add(f"{target}/{name}", is_doomed=is_doomed)
                else:
                    self._add_copy(f"{source}/{name}", f"{target}/{name}", is_doomed)

    def _matches(self, patterns: Iterable[str], any_depth: bool) -> Iterator[str]:
        """Expand the wildcards. With `any_depth`, the patterns are what `find` selects."""
        for pattern in patterns:
            is_selection = any_depth or pattern in self._selections
            any_case = self._selections.get(pattern, False)
            if is_selection:
                pattern = _at_any_depth(pattern)
            pattern = pattern.removesuffix(marks.WHOLE_TREE)
            if marks.OPEN in pattern or not _is_local(pattern):
                continue
            top, *deeper = pattern.split(_ANY_DEPTH)
            paths = [top or "/"]
            if marks.has_glob(top):
                paths = self._expanded(_as_glob(top), is_selection)
            for rest in deeper:
                below = _as_glob(rest, any_case=any_case)
                directories = {directory for path in paths for directory in self._directories(path)}
                paths = [
                    path
                    for directory in directories
                    for path in self._expanded(f"{glob.escape(directory)}/{below}", is_selection)
                ]
            yield from paths

    def _expanded(self, pattern: str, include_hidden: bool) -> list[str]:
        include_hidden |= self._globs_match_hidden
        return list(expand_glob(pattern, self._may_go_on, include_hidden=include_hidden))

    def _may_go_on(self) -> bool:
        self._search.check_time()
        return True

    def _directories(self, top: str) -> Iterator[str]:
        for directory, names, _ in os.walk(top):
            self._search.check_time()
            names[:] = [
                name
                for name in names
                if name != ".git" and not self._search.skips(f"{directory}/{name}")
            ]
            yield directory


def _nearest(name: str, directory: str) -> str:
    """A workspace has one lock file, at its top. A first one is made where the tool works."""
    for above in reversed(ancestry(directory)):
        if os.path.lexists(path := os.path.join(above, name)):
            return path
        if os.path.lexists(os.path.join(above, ".git")):
            break
    return os.path.join(directory, name)


def _only_queries(command: ExpandedCommand) -> bool:
    scripts = sql.scripts_of(command.program.call(command.name, command.args, command.stdin))
    if "-readonly" in command.args or "--readonly" in command.args:
        return True
    return bool(scripts) and not any(map(_CHANGES_ROWS.search, scripts))


def _is_given_found_files(command: ExpandedCommand) -> bool:
    programs = [command.program, *command.launchers]
    return any(Trait.FINDS in program.traits for program in programs)


def _at_any_depth(selection: str) -> str:
    """Rules see what `find` selects as if it were at the top of the tree. Widen it again."""
    top, _, name = selection.rpartition("/")
    if name in (marks.UNKNOWN, marks.STAR * 2):
        return top
    # In `-path`, a star also stands for slashes.
    top = top.removesuffix(marks.WHOLE_TREE).replace(f"/{marks.STAR}/", _ANY_DEPTH)
    return top + _ANY_DEPTH + name


def _as_glob(pattern: str, *, any_case: bool = False) -> str:
    """Return a shell's pattern as `glob` takes it, or one that matches more."""
    text = _NAMED_CLASS.sub("?", marks.shown(glob.escape(pattern))).replace("[^", "[!")
    if any_case:
        text = _LETTER_OUTSIDE_BRACKETS.sub(
            lambda found: f"[{found[0]}{found[0].swapcase()}]", text
        )
    return text


def _clean(command: ExpandedCommand) -> Clean:
    given = command.arguments
    is_known = not any(marks.OPEN in operand for operand in given.operands)
    pathspecs = [marks.shown(operand) for operand in given.operands] if is_known else []
    return Clean(
        directory=os.path.realpath(command.directory),
        pathspecs=list(filter(_can_name_a_file, pathspecs)),
        takes_untracked=not given.has("-X"),
        takes_ignored=given.has("-x", "-X"),
        takes_directories=given.has("-d") or bool(given.operands),
    )


def _is_local(path: str) -> bool:
    return path.startswith("/") and _can_name_a_file(path)


def _can_name_a_file(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        return False
