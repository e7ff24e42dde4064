"""A planned change to files, which can be shown before it is made."""

import contextlib
import difflib
import errno
import os

import msgspec

from hookd.agents.installers import read_text
from hookd.util import paths
from hookd.util.files import replace_file


class Change(msgspec.Struct, frozen=True):
    path: str
    before: str | None
    after: str | None  # None removes the file.
    mode: int | None = None  # By default a file keeps its own.
    top: str | None = None  # Folders that a removal leaves empty are removed, up to this one.

    @classmethod
    def to(cls, path: str, after: str | None, mode: int | None = None) -> "Change":
        return cls(path, read_text(path), after, mode)

    @property
    def action(self) -> str:
        if self.before == self.after:
            return "unchanged"
        return "created" if self.before is None else "removed" if self.after is None else "updated"

    def diff(self) -> str:
        before, after = (self.before or "").splitlines(), (self.after or "").splitlines()
        return "\n".join(difflib.unified_diff(before, after, self.path, self.path, lineterm=""))

    def apply(self) -> None:
        if self.before == self.after:
            return
        if self.after is not None:
            content = self.after.encode(errors="surrogateescape")
            replace_file(self.path, content, mode=self.mode or 0o644)
            if self.mode:
                os.chmod(self.path, self.mode)
            return
        os.unlink(self.path)
        folder = os.path.dirname(self.path)
        with contextlib.suppress(OSError):  # Something else is in it.
            os.rmdir(folder)
            while self.top and folder != self.top:
                os.rmdir(folder := os.path.dirname(folder))


class Setup(msgspec.Struct):
    changes: list[Change]
    next_steps: list[str] = []
    quiet_changes: list[Change] = []  # To hookd's own files.

    @property
    def needed(self) -> list[Change]:
        return [change for change in self.changes if change.action != "unchanged"]

    def check_writable(self) -> None:
        """A read-only file can be replaced all the same, but its owner may not want that."""
        for change in self.needed:
            if change.before is not None and not os.access(change.path, os.W_OK):
                raise PermissionError(errno.EACCES, "it is read-only", change.path)

    def apply(self) -> None:
        if self.quiet_changes:
            paths.make_state_dir()
        for change in [*self.needed, *self.quiet_changes]:
            change.apply()
