"""The disk as a script finds it, after the commands before it have written their files."""

from typing import Literal

from hookd.analysis.paths import marks
from hookd.analysis.programs.printed import printed
from hookd.analysis.programs.sources import Disk, NotFollowed, SourceFile
from hookd.analysis.programs.traits import Trait
from hookd.analysis.syntax.limits import MAX_STEPS, Meter
from hookd.analysis.walk.command import ExpandedCommand


class WrittenDisk:
    def __init__(self, disk: Disk, commands: list[ExpandedCommand]) -> None:
        self.real_path, self.glob = disk.real_path, disk.glob
        self.repository, self.modified_ns = disk.repository, disk.modified_ns
        self.has_branch, self.has_unstaged_edits = disk.has_branch, disk.has_unstaged_edits
        self._disk = disk
        self._commands = commands  # The walk adds to these.
        self._seen = 0
        self._writers: dict[str, list[ExpandedCommand]] = {}
        self._deleted: list[str] = []

    def forget_from(self, count: int) -> None:
        """The commands from this one on were taken back."""
        if self._seen > count:
            self._seen, self._writers, self._deleted = 0, {}, []

    def _catch_up(self) -> None:
        for command in self._commands[self._seen :]:
            if command.may_change_files and not command.context.machine:
                self._deleted += command.deletes
                for path in command.writes:
                    self._writers.setdefault(path, []).append(command)
        self._seen = len(self._commands)

    def kind(self, path: str) -> Literal["file", "directory"] | None:
        """Return None also if it may have been deleted."""
        self._catch_up()
        starts = (marks.shown(deleted).partition("*")[0] for deleted in self._deleted)
        return None if path.startswith(tuple(starts)) else self._disk.kind(path)

    def read(self, path: str) -> SourceFile | None:
        self._catch_up()
        writers = self._writers.get(path, [])
        replacing = [at for at, command in enumerate(writers) if path not in command.appends]
        if replacing:
            text, writers = "", writers[replacing[-1] :]
        else:
            file = self._disk.read(path)
            if not writers:
                return file
            text = file.text if file else ""
        for command in writers:
            added = self._text_from(command, path)
            if added is None and path not in command.appends:
                raise NotFollowed(
                    path, "is written by the call itself, with text that is not known"
                )
            text += added or ""
        return SourceFile(path, text.translate(marks.NO_GLOBS))

    def _text_from(self, command: ExpandedCommand, path: str) -> str | None:
        if path in command.own_writes:
            if command.name == "tee":
                return command.stdin
            is_copy = Trait.COPIES in command.program.traits or command.moves
            source = self.read(command.reads[0]) if is_copy and len(command.reads) == 1 else None
            return source.text if source else None
        if not command.name:  # The redirection of a group. Its commands say what they write.
            return ""
        return printed(command.program, command.args, command.stdin, command.cwd, Meter(MAX_STEPS))
