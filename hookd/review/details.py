"""A turn's files and commits. They cost a comparison each, so they are read only to be shown."""

import os

import msgspec

from hookd.review.overview import Session, Turn
from hookd.review.patches import PRUNED, FileDiff
from hookd.review.saved import Commit, reading
from hookd.undo import Failure
from hookd.undo.changes import PathChange
from hookd.util.paths import relative_to
from hookd.util.text import one_line


class ChangedFile(msgspec.Struct):
    path: bytes
    name: str  # From the top of the working tree, and printable.
    diffs: list[FileDiff] = []  # Empty if only the log knows of it.

    @property
    def verb(self) -> str:
        verbs = [diff.verb for diff in self.diffs] or ["changed"]
        if verbs[-1] == "deleted":
            return "deleted"
        return "created" if verbs[0] == "created" else "changed"

    @property
    def withheld(self) -> str:
        return next((diff.withheld for diff in self.diffs if diff.withheld), "")

    @property
    def counts(self) -> tuple[int, int] | None:
        """The lines added and removed."""
        if self.withheld or not self.diffs:
            return None
        counts = [diff.counts for diff in self.diffs if diff.counts]
        return sum(added for added, _ in counts), sum(removed for _, removed in counts)

    @property
    def size(self) -> str:
        """Such as `+3 -1`, or `binary`."""
        return "+{} -{}".format(*self.counts) if self.counts else self.withheld


class Details(msgspec.Struct):
    files: list[ChangedFile] = []
    more_files: int = 0
    commits: list[Commit] = []
    left_out: int = 0  # Build output, and the files that came with a pull or another branch.
    problem: str = ""

    @property
    def pruned(self) -> int:
        return sum(file.withheld == PRUNED for file in self.files)


def of_turn(turn: Turn, session: Session, max_files: int | None = None) -> Details:
    if turn.saved:
        return of_saved(turn, max_files)
    files, edited = [], list(dict.fromkeys([*turn.edited, *_patched(turn)]))
    for name in edited[:max_files]:
        path = os.path.join(session.project, name)
        shown = one_line(relative_to(path, session.project) or path)
        files.append(ChangedFile(path.encode(errors="replace"), shown))
    commits = [Commit(None, command) for command in turn.commit_commands]
    return Details(files, len(edited) - len(files), commits)


def _patched(turn: Turn) -> list[str]:
    if not turn.patches:
        return []
    from hookd.journal.records import logged_call  # It is slow to import.

    calls = filter(None, map(logged_call, turn.patches))
    return [part.file for call in calls for part in call.parts() if part.file]


def of_saved(turn: Turn, max_files: int | None = None, *, is_by_id: bool = False) -> Details:
    """`turn` may also stand for one call, or for a whole session."""
    by_path: dict[bytes, list[PathChange]] = {}
    files = []
    try:
        with reading(turn.store) as reader:
            work = reader.work(turn.saved, is_by_id=is_by_id)
            for change in work.files:
                by_path.setdefault(change.path, []).append(change)
            changes = [(change.path, change.before, change.after) for change in work.files]
            holds_secret = reader.secret_test(work.root, changes)
            for path in list(by_path)[:max_files]:
                diffs = [reader.diff(change, work, holds_secret) for change in by_path[path]]
                files.append(ChangedFile(path, diffs[0].name, diffs))
    except Failure as error:
        return Details(problem=str(error))
    return Details(files, len(by_path) - len(files), work.commits, work.left_out)
