"""Works out which paths on this disk a call may change."""

import glob
import os
import re
from collections.abc import Iterable, Iterator

from hookd.analysis.calls import line_of
from hookd.analysis.paths import marks
from hookd.analysis.programs import find
from hookd.analysis.walk.command import Command
from hookd.model import tools
from hookd.model.call import Call
from hookd.rules.implied import implied_calls
from hookd.undo import Failure
from hookd.undo.git import checkout_around
from hookd.undo.readers import is_reader, only_reads, written_by
from hookd.undo.records import is_within, upwards
from hookd.undo.scan import Scanner
from hookd.util.files import expand_glob

_EXACT = frozenset({"rm", "unlink", "mv", "cp", "touch", "tee", "truncate"})
_BACKS_UP = ("-b", "--backup", "-S", "--parents")
_MOVES = ("mv", "gmv", "git mv")
_COPIES = frozenset({*_MOVES, "cp", "gcp", "ln", "install", "rsync"})
_RESETS = frozenset({"git checkout", "git restore", "git reset", "git switch"})
_REPLACES = _RESETS | {"mv", "cp"}
_FINDS = frozenset({"find", "gfind", "fd", "fdfind"})
_ANY_DEPTH = marks.WHOLE_TREE + "/"
_UNCHECKED_CD = re.compile(r"\bcd [^;&|\n]+[;\n]")
_GLOBS_HIDDEN = re.compile("dotglob|GLOBIGNORE|glob_?dots", re.IGNORECASE)
_NAMED_CLASS = re.compile(r"\[[!^]?\[:\w+:\]\]")
_LETTER = re.compile(r"[a-zA-Z](?![^[]*\])")  # Outside brackets.


class Effects:
    """The fields that a `SavedCall` has too mean the same here."""

    def __init__(self, call: Call, scanner: Scanner) -> None:
        self.roots: set[bytes] = set()
        self.targets: set[bytes] = set()
        self.doomed: set[bytes] = set()  # The targets whose content it would destroy.
        self.resets: set[bytes] = set()  # Where it would discard the edits to tracked files.
        self.is_exact = True
        self._names: list[str] = []  # Of the commands and tools that change something.
        self._found: dict[str, bool] = {}  # What `find` selects, and whether in any letter case.
        self._globs_hidden = False
        self._scanner = scanner
        for part in (*call.parts(), *implied_calls(call)):
            if not only_reads(part):
                (self._add_line if part.tool == "Bash" else self._add_tool)(part)
        self.targets = {one for one in self.targets if not is_within(_parent(one), self.targets)}
        if rebuilt := set(filter(self._is_rebuilt, self.targets)):
            self.targets -= rebuilt
            self.is_exact = False  # Files in them may be tracked.

    @property
    def is_edit(self) -> bool:
        return tools.WRITERS.issuperset(self._names)

    @property
    def replaces(self) -> bool:
        return _REPLACES.issuperset(self._names)

    def _is_rebuilt(self, path: bytes) -> bool:
        """Whether it is a directory inside a skipped one, such as `node_modules/left-pad`."""
        around = set(upwards(self._scanner.store.root))
        above = (one for one in upwards(_parent(path)) if one not in around)
        return os.path.isdir(path) and any(map(self._scanner.skips, above))

    def _add_tool(self, call: Call) -> None:
        is_known = call.tool in tools.WRITERS and bool(call.file)
        self._names.append(call.tool)
        self.is_exact &= is_known
        if call.args.get("deleted") or not is_known:
            self._add_trees(call.project, call.event.cwd)
        if is_known and (path := _encoded(call.file or "")):
            self._add_written(path, [], is_doomed=True)

    def _add_line(self, call: Call) -> None:
        line = line_of(call)
        commands = [command for command in line.commands() if not command.place.is_elsewhere]
        self._add_trees(call.project, call.event.cwd)
        self._globs_hidden = bool(_GLOBS_HIDDEN.search(call.command_line))
        for command in commands:
            if command.program in ("find", "gfind"):  # A later command may be given the names.
                selected = map(command.absolute, find.expression(command.args).selected)
                any_case = not {"-iname", "-ipath", "-iwholename"}.isdisjoint(command.args)
                self._found |= dict.fromkeys(selected, any_case)
            changes_more = not is_reader(command, line.written)
            if changes_more or written_by(command):
                self._add_command(command, changes_more)
                if _UNCHECKED_CD.search(call.command_line):
                    self._add_misplaced(command, commands[0].directory)
        # An earlier command can change what a later one's paths mean, and `cd` can fail.
        self.is_exact &= line.quick is not None and len(commands) == 1

    def _add_command(self, command: Command, changes_more: bool) -> None:
        given, name = command.arguments(), command.program
        if name == "git":
            name = " ".join([name, *command.texts("subcommand")[:1]])
        self._names.append(name)
        self._add_trees(command.directory)
        is_plain = not any(
            marks.OPEN in text for text in (*command.args, *command.texts("changes"))
        )
        self.is_exact &= is_plain and not command.wrappers and not given.has(*_BACKS_UP)
        self.is_exact &= name in _EXACT or not changes_more
        is_found = not _FINDS.isdisjoint([name, *command.wrappers])
        # With a slash after it, a link stands for the directory that it leads to.
        followed = {os.path.basename(one.rstrip("/.")) for one in given.operands if "/" in one[-2:]}
        for path in self._matches(_deleted_by(command, name), is_found):
            is_doomed = name not in (*_MOVES, "rmdir")
            self._add(path, is_doomed=is_doomed)
            if os.fsdecode(os.path.basename(path)) in followed:
                self._add(os.path.realpath(path), is_doomed=is_doomed)
        if written := written_by(command):
            sources: list[bytes] = []
            if name in _COPIES and given.operands:
                # Only the disk knows what a wildcard brings, and whether it goes into a directory.
                sources = list(self._matches(command.texts("reads"), is_found))
                last = command.absolute((given.given("-t") or given.operands)[-1])
                written = list({last if os.path.dirname(one) == last else one for one in written})
            only_adds = name == "touch" or (name == "tee" and given.has("-a", "--append"))
            for pattern in written:
                is_doomed = not only_adds and pattern not in command.appended
                for path in self._matches([pattern], is_found):
                    self._add_written(path, sources, is_doomed=is_doomed)
                    if name in _RESETS:
                        self.resets.add(os.path.realpath(path))
                self.is_exact &= not marks.has_glob(pattern)
        if name == "git clean" and not given.has("--dry-run"):
            self._add_cleaned(command)
        elif name in _RESETS and given.has("--hard", "--force", "--discard-changes"):
            self.resets |= self._add_trees(command.directory)

    def _add_misplaced(self, command: Command, start: str) -> None:
        """If its `cd` fails, `cd build; rm -r *` deletes where the line began."""
        if not os.path.isdir(_encoded(meant := command.directory)):
            inside = [one for one in command.texts("deletes") if one.startswith(meant + "/")]
            for path in self._matches([start + one[len(meant) :] for one in inside], False):
                self._add(path, is_doomed=False)

    def _add_trees(self, *directories: str) -> set[bytes]:
        known = [os.path.realpath(one) for one in map(_encoded, directories) if one[:1] == b"/"]
        roots = {checkout.root for checkout in map(checkout_around, known) if checkout}
        self.roots |= roots
        return roots

    def _add(self, path: bytes, *, is_doomed: bool) -> None:
        path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        # The directories that are made on the way count as well.
        while (parent := _parent(path)) and not os.path.lexists(parent):
            path = parent
        self.targets.add(path)
        if is_doomed:
            self.doomed.add(path)

    def _add_written(self, path: bytes, sources: list[bytes], *, is_doomed: bool) -> None:
        """Of a directory, only the names that the `sources` also have are written."""
        self._scanner.deadline.left_s()
        if os.path.islink(path):
            self._add(path, is_doomed=False)
            path = os.path.realpath(path)
        if not os.path.isdir(path):
            self._add(path, is_doomed=is_doomed)
            return
        for source in sources:
            self._add_copy(source, path + b"/" + os.path.basename(source), is_doomed)
            self._add_copy(source, path, is_doomed)

    def _add_copy(self, source: bytes, target: bytes, is_doomed: bool) -> None:
        self._scanner.deadline.left_s()
        if not os.path.isdir(target):
            self._add_written(target, [], is_doomed=is_doomed)
        elif os.access(source + b"/", os.R_OK) and not self._scanner.skips(target):
            for name in os.listdir(source):
                if os.path.islink(inner := source + b"/" + name):
                    self._add(target + b"/" + name, is_doomed=is_doomed)
                else:
                    self._add_copy(inner, target + b"/" + name, is_doomed)

    def _add_cleaned(self, command: Command) -> None:
        """Ask git what `git clean` would take."""
        given, deadline = command.arguments(), self._scanner.deadline
        directory = os.path.realpath(_encoded(command.directory) or b"/")
        if not (checkout := checkout_around(directory)) or not os.path.isdir(directory):
            return
        flags = ["--exclude-standard"] if not given.has("-x") else []
        flags += ["--ignored"] if given.has("-X") else []
        is_known = not any(marks.OPEN in operand for operand in given.operands)
        pathspecs = [_encoded(marks.shown(operand)) for operand in given.operands if is_known]
        try:
            repository = self._scanner.project.repository(checkout)
            repository.read_settings(deadline)
            repository.prepare()
            args = ("ls-files", "-z", "--others", "--directory", *flags, "--")
            listed = repository.start(*args, *pathspecs, cwd=directory).output(deadline)
        except Failure:
            listed = b"./\0"
        for name in listed.split(b"\0")[:-1]:
            if given.has("-d") or given.operands or not name.endswith(b"/"):
                self._add(os.path.normpath(directory + b"/" + name), is_doomed=True)

    def _matches(self, patterns: Iterable[str], are_found: bool) -> Iterator[bytes]:
        """Expand the wildcards. What `find` selects may be at any depth."""
        for pattern in patterns:
            is_found, any_case = are_found or pattern in self._found, self._found.get(pattern)
            top, _, name = pattern.rpartition("/")
            if is_found and name in (marks.UNKNOWN, marks.WHOLE_TREE[1:]):
                pattern = top
            elif is_found:  # In `-path`, a star also stands for slashes.
                top = top.removesuffix(marks.WHOLE_TREE).replace(f"/{marks.STAR}/", _ANY_DEPTH)
                pattern = top + _ANY_DEPTH + name
            pattern = pattern.removesuffix(marks.WHOLE_TREE)
            if marks.OPEN in pattern or not _encoded(pattern).startswith(b"/"):
                continue
            top, *deeper = pattern.split(_ANY_DEPTH)
            paths = [_encoded(top or "/")]
            if marks.has_glob(top):
                paths = self._expanded(_wildcards(top), is_found)
            for rest in deeper:
                below = b"/" + _wildcards(rest, any_case=bool(any_case))
                globs = {glob.escape(one) + below for p in paths for one in self._directories(p)}
                paths = [path for one in globs for path in self._expanded(one, is_found)]
            yield from paths

    def _expanded(self, pattern: bytes, include_hidden: bool) -> list[bytes]:
        in_time = self._scanner.deadline.left_s
        include_hidden |= self._globs_hidden
        found = expand_glob(os.fsdecode(pattern), in_time, include_hidden=include_hidden)
        return list(map(os.fsencode, found)) if pattern else []

    def _directories(self, top: bytes) -> Iterator[bytes]:
        for directory, inside, _ in os.walk(top):
            self._scanner.deadline.left_s()
            skips = self._scanner.skips
            inside[:] = [n for n in inside if n != b".git" and not skips(directory + b"/" + n)]
            yield directory


def _deleted_by(command: Command, name: str) -> Iterable[str]:
    """Rules hear of fewer deletions than an undo needs."""
    if name == "rmdir" or (name == "git worktree" and "remove" in command.args):
        return command.texts("path")[0 if name == "rmdir" else -1 :]
    return command.texts("reads" if name in ("mv", "gmv") else "deletes")


def _wildcards(pattern: str, *, any_case: bool = False) -> bytes:
    """Return a shell's pattern as `glob` takes it, or one that matches more."""
    text = _NAMED_CLASS.sub("?", marks.shown(glob.escape(pattern))).replace("[^", "[!")
    if any_case:
        text = _LETTER.sub(lambda found: f"[{found[0]}{found[0].swapcase()}]", text)
    return _encoded(text)


def _parent(path: bytes) -> bytes:
    return path.rpartition(b"/")[0]


def _encoded(path: str) -> bytes:
    """Return nothing for text that can name no file."""
    try:
        return b"" if "\0" in path else os.fsencode(path)
    except UnicodeEncodeError:
        return b""
