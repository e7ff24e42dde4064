"""The one reading of a call, which rules, undo, masking and the log share."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal
from weakref import WeakKeyDictionary

import msgspec
from msgspec.structs import replace

from hookd.analysis import leaks
from hookd.analysis.calls import ToolUse
from hookd.analysis.command import Command
from hookd.analysis.disk import changes
from hookd.analysis.disk.changes import ChangeFinder, Changes, DiskSearch
from hookd.analysis.disk.links import secret_behind, with_secrets_behind
from hookd.analysis.disk.project_secrets import ProjectSecrets, project_secrets, unchanged_secrets
from hookd.analysis.disk.secret_files import MAX_FILES, masked_settings
from hookd.analysis.implied import PATCH_PROGRAMS, guessed_calls, patched_files
from hookd.analysis.line import Line
from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext
from hookd.analysis.programs import sql
from hookd.analysis.walk import readers
from hookd.model import tools
from hookd.model.call import Call
from hookd.secrets.dotenv import is_dotenv
from hookd.util.lazy import lazy_property
from hookd.util.regexes import lazy_regex

MAX_QUICK_GUESS_BYTES = 32 * 1024  # Of the request of a tool whose meaning must be guessed.
MAX_GUESSED_LINE_CHARS = 1024

_WRITTEN_WORD = lazy_regex(r"""(?:>|\btee (?:-a )?) *["']?([\w./-]+)""")

_analyses: "WeakKeyDictionary[Call, Analysis]" = WeakKeyDictionary()


def analyze(call: Call) -> "Analysis":
    """Return what the call would do. It is worked out once, and only as far as it is asked for."""
    analysis = _analyses.get(call)
    if analysis is None:
        # The analysis gets a copy, since a reference to the call would keep both alive for ever.
        analysis = _analyses[call] = Analysis(replace(call))
    return analysis


class NamedFiles(msgspec.Struct):
    paths: list[str] = []
    unread: list[str] = []  # Texts that may name more files, but would take too long to read.


class Analysis:
    def __init__(self, call: Call) -> None:
        self._call = call
        self.context = PathContext(call.event.cwd, call.project, call.env)
        self.tool = ToolUse(call, self.context)
        self._followed: Line | None = None

    # The shell line

    @property
    def _line(self) -> Line:
        return self._followed or self._own_line

    @lazy_property
    def _own_line(self) -> Line:
        """The line as its text alone gives it."""
        context = self.context
        if isinstance(workdir := self._call.args.get("workdir"), str):
            context = replace(context, cwd=self._call.absolute(workdir))
        return Line(self._call.command_line, context)

    @property
    def is_quick(self) -> bool:
        """Whether `commands` is at hand. If not, it may take a second and needs a thread."""
        return self._line.is_quick

    @property
    def commands(self) -> Sequence[Command]:
        return self._line.read()

    @lazy_property
    def has_slow_sql(self) -> bool:
        """Whether the commands' `sql` and `effects` need a thread."""
        chars = sum(len(script) for command in self.commands for script in command.sql_scripts)
        return chars > 0 and not sql.is_quick(chars)

    @property
    def coverage(self) -> Literal["parsed", "as_text", "partial"]:
        """How `commands` was found. With `partial`, it stops short of the end of the line."""
        self._line.read()
        if self._line.is_cut_short:
            return "partial"
        return "as_text" if self._line.notes.used_text else "parsed"

    @property
    def was_matched_as_text(self) -> bool:
        """Whether any of what has been read so far could not be parsed. This is always quick."""
        return self._call.tool == "Bash" and self._line.notes.used_text

    @property
    def written_commands(self) -> Sequence[str]:
        """Each simple command as it is written, with its wrappers and quotes."""
        return self._line.notes.written

    @property
    def has_substitution(self) -> bool:
        return self._line.notes.has_substitution

    @property
    def final_directory(self) -> str | None:
        """Where the line leaves its shell, or None if it is too long to tell at once."""
        cwd = self._own_line.notes.final_cwd if self._own_line.is_quick else None
        return cwd and marks.shown(self.context.resolve(".", cwd))

    def with_commands(self, text: str, commands: Sequence[Command]) -> Call:
        """Return the call as if its line were `text`, and ran only `commands`."""
        call = replace(self._call, tool_input=self._call.args | {"command": text})
        part = analyze(call)
        part._own_line = part._followed = copy.copy(self._line)
        part._line.replace_commands(commands)
        return call

    # The files that the line runs

    @property
    def has_unread_scripts(self) -> bool:
        """Whether `follow_scripts` may add to `commands`. This is always quick."""
        return self._call.tool == "Bash" and not self._followed and self._line.may_run_files

    def follow_scripts(self) -> None:
        """Add the commands of its scripts to `commands`. This reads the disk."""
        if self.has_unread_scripts:
            line = self._own_line.with_scripts()
            self._followed = self._followed or line

    def skip_scripts(self, why: str) -> None:
        """Settle for the line alone, even if `follow_scripts` is still at work in a thread."""
        self._followed = self._followed or self._own_line.without_scripts(why)

    @property
    def has_scripts(self) -> bool:
        """Whether some of `commands` are from files."""
        return bool(self._followed and self._followed.has_scripts)

    @property
    def scripts(self) -> dict[str, str]:
        """The text of each file that was read to tell what the call runs, by its path."""
        return {
            path: text for line in self._followed_lines() for path, text in line.scripts.items()
        }

    @property
    def not_followed(self) -> list[str]:
        """Each file that the call runs and that could not be followed, with the reason."""
        return [problem for line in self._followed_lines() for problem in line.not_followed]

    def _followed_lines(self) -> list[Line]:
        each = map(analyze, self.parts) if self._call.is_split else [self]
        return [analysis._followed for analysis in each if analysis._followed]

    # The other calls that it amounts to

    @lazy_property
    def parts(self) -> list[Call]:
        """Each file of a patch, or each command of a list. Empty unless the call is split."""
        return self._call.parts() if self._call.is_split else []

    @lazy_property
    def may_imply(self) -> bool:
        """Whether `implied` may hold anything. This is always quick."""
        if self._call.tool != "Bash":
            return any(guessed_calls(self._call))
        if self._own_line.is_quick:
            return any(command.name in PATCH_PROGRAMS for command in self._own_line.read())
        return any(name in self._call.command_line for name in PATCH_PROGRAMS)

    @property
    def is_implied_quick(self) -> bool:
        """Whether `implied` needs no thread."""
        is_small = self._call.size <= MAX_QUICK_GUESS_BYTES
        return is_small and (self._call.tool != "Bash" or self.is_quick)

    @lazy_property
    def implied(self) -> list[Call]:
        """The edits of a patch in a shell line, or what an unknown tool seems to do."""
        call = self._call
        if not self.may_imply:
            return []
        if call.tool == "Bash":
            found = patched_files(self._own_line.read(), str(call.args["command"]))
        else:
            found = guessed_calls(call)
        return [call.as_tool(tool, args) for tool, args in found]

    # The call as a whole

    @lazy_property
    def only_reads(self) -> bool:
        """Whether every program and option is known to change nothing. This is always quick."""
        if self._call.is_split:
            return all(analyze(part).only_reads for part in self.parts)
        if self._call.tool != "Bash":
            return self.tool.only_reads
        if not self.is_quick or self._line.notes.has_acting_wrapper:
            return False
        return all(readers.only_reads(command.expanded) for command in self.commands)

    def destroys(self) -> bool:
        """Whether it names something that it deletes or overwrites. No directory is searched."""
        if self._call.is_split:
            return any(analyze(part).destroys() for part in self.parts)
        if self._call.tool != "Bash":
            return any(changes.exists(str(path)) for path in self.tool.files.changes)
        is_read = self.is_quick or bool(self._followed)
        return is_read and any(changes.destroys(each.expanded) for each in self.commands)

    def changes(self, search: DiskSearch) -> Changes:
        """Return the paths on this disk that it may change, with the wildcards expanded."""
        finder = ChangeFinder(search)
        own = list(map(analyze, self.parts)) if self._call.is_split else [self]
        for analysis in [*own, *map(analyze, self.implied)]:
            if not analysis.only_reads:
                analysis._add_changes(finder)
        return finder.changes

    def _add_changes(self, finder: ChangeFinder) -> None:
        call, files = self._call, self.tool.files
        if call.tool == "Bash" or not files.writes:
            finder.add_directories(call.project, call.event.cwd)
        if call.tool == "Bash":
            self.follow_scripts()
            commands = [command.expanded for command in self.commands]
            finder.add_line(commands, is_quick=self.is_quick)
        else:
            finder.add_tool([str(path) for path in files.changes])

    def named_files(self, *, only_written: bool) -> NamedFiles:
        """Return the files that it names in any way. This is always quick."""
        call, named = self._call, NamedFiles()
        others = self.parts
        if call.tool != "Bash":
            named.paths += map(call.absolute, self.tool.path_arguments)
            if not only_written:
                named.paths += map(str, self.tool.files.reads)
            if self.may_imply and self.is_implied_quick:
                others = others + [
                    implied
                    for implied in self.implied
                    if implied.tool != "Read" or not only_written
                ]
            elif self.may_imply:
                named.unread.append(str(call.tool_input))
        if "command" in call.args and not call.is_split:
            if self._own_line.is_quick:
                named.paths += _files_of(self._own_line.read(), only_written)
            else:
                named.unread.append(f"{call.event.cwd} {call.args['command']}")
                # Searching that text for names would miss a link, as in `cat > link <<END`.
                targets = _WRITTEN_WORD.findall(call.command_line, 0, MAX_GUESSED_LINE_CHARS)
                paths = map(call.absolute, targets[:MAX_FILES])
                named.paths += filter(None, (secret_behind(path, self.context) for path in paths))
        # Where a patch moves a file, the new text also comes with the old path.
        if call.tool in tools.WRITERS and call.args.get("deleted") and call.args.get("new_string"):
            named.unread.append(str(call.event.tool_input))
        named.paths = list(with_secrets_behind(dict.fromkeys(named.paths), self.context))
        for other in others:
            inner = analyze(other).named_files(only_written=only_written)
            named.paths += inner.paths
            named.unread += inner.unread
        return named

    @lazy_property
    def unchanged_secrets(self) -> ProjectSecrets | None:
        """`project_secrets`, if no file has to be read for it."""
        return unchanged_secrets(self.context)

    # What depends on the disk. Ask for these in a worker thread.

    @lazy_property
    def project_secrets(self) -> ProjectSecrets:
        return self.unchanged_secrets or project_secrets(self.context)

    def secrets_in_output(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield where a text of the call's output has one of `project_secrets`."""
        file = self._call.file
        if file:
            file = secret_behind(file, self.context) or file
        return self.project_secrets.spans_in(text, file)

    def exposed_settings(self) -> dict[str, list[str]]:
        """Return the lines of each `.env` file that it exposes, with their secrets masked."""
        exposed = list(self.tool.exposed)
        if self._call.tool == "Bash":
            local = (command for command in self.commands if not command.context.is_elsewhere)
            exposed += (path for command in local for path in command.exposed)
        files = (file for path in exposed for file in leaks.as_on_disk(path.marked))
        paths = list(dict.fromkeys(filter(is_dotenv, files)))
        settings = {path: masked_settings(path) for path in paths[:MAX_FILES]}
        return {path: lines for path, lines in settings.items() if lines}

    def holds_token(self, text: str) -> bool:
        """Whether `text` has a token of a known shape, or one of the caller's secrets."""
        return bool(leaks.tokens_in(text, self._call.env))


def _files_of(commands: Iterable[Command], only_written: bool) -> Iterable[str]:
    for command in commands:
        files = command.files
        yield from map(str, files.writes)
        if not only_written:
            yield from map(str, files.reads + files.deletes + command.paths)
