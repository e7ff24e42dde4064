"""What calls changed, as undo's stores have it. Nothing here takes a lock."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence

import msgspec

from hookd.review.patches import MAX_BYTES, FileDiff
from hookd.secrets import masking
from hookd.secrets.files import is_secret_file
from hookd.undo import files
from hookd.undo.changes import GitChange, PathChange, git_changes, net_changes, path_changes
from hookd.undo.history.git import Git
from hookd.undo.history.records import BRANCHES, id_in
from hookd.undo.planning import Step, is_trusted
from hookd.undo.records import PathState, SavedCall, blob_id
from hookd.undo.store import Store
from hookd.util.git_objects import Objects
from hookd.util.repository import repository_of

MAX_COMMITS = 50  # Of one call.
MAX_SUBJECT_CHARS = 200

SecretTest = Callable[[bytes], bool]  # Whether a file's content holds a secret.
_Change = tuple[bytes, PathState, PathState]


class Commit(msgspec.Struct, frozen=True):
    id: str | None  # None if only its command is known.
    subject: str


class Work(msgspec.Struct):
    """What some calls changed. A file that others changed in between is there several times."""

    root: bytes = b""  # The working tree, from which files are named.
    files: list[PathChange] = []
    commits: list[Commit] = []
    left_out: int = 0  # Build output, and the files that came with a pull or another branch.
    secret_contents: set[bytes] = set()  # A secret file stays one when it is renamed.


class StoreReader:
    """A store that is open for reading, and the repositories that have the rest of its content."""

    def __init__(self, store: Store, stack: contextlib.ExitStack) -> None:
        self._store = store
        self._stack = stack
        self._objects: dict[bytes, Objects] = {}

    def work(self, calls: Sequence[SavedCall], *, is_by_id: bool = False) -> Work:
        """`calls` come newest first. As in an undo, what may be the person's is not theirs."""
        by_id = {call.id: call for call in calls}
        changes = [
            change
            for change in self._store.timeline.changes(*calls)
            if is_trusted(change, by_id[change.call], is_by_id=is_by_id)
        ]
        work = Work(calls[0].worktree or self._store.root)
        # A change stays the calls' own though a later checkout takes it off the disk.
        paths = path_changes(changes)
        own = [change for change in paths if not (change.is_built or change.came_with)]
        work.files = list(filter(_is_of_a_file, net_changes(own)))
        others = {change.path for change in paths if _is_of_a_file(change)}
        work.left_out = len(others - {change.path for change in own})
        work.secret_contents = _secret_contents((c.path, c.before, c.after) for c in work.files)
        refs = git_changes(changes)
        for call in reversed(calls):
            work.commits += self._commits(call, [ref for ref in refs if ref.call == call.id])
        work.commits = list(dict.fromkeys(work.commits))
        return work

    def secret_test(self, root: bytes, changes: Iterable[_Change]) -> SecretTest:
        """Return a test for the project's secrets: those of today, and those that were changed."""
        from hookd import analysis  # It is slow to import.

        top = os.fsdecode(root)
        secrets = analysis.project_secrets(analysis.PathContext(top, top, {}))
        for path, *states in changes:
            if is_secret_file(name := os.fsdecode(path)):
                for state in states:
                    if state.kind == "file" and state.oid:
                        text = _text(self._content(state.oid, path) or b"")
                        secrets.add(analysis.secrets_of_file(name, text))
        return lambda content: secrets.are_in(_text(content))

    def diff(self, change: PathChange, work: Work, holds_secret: SecretTest) -> FileDiff:
        states = change.before, change.after
        return FileDiff(
            change.path,
            work.root,
            states,
            lambda state: self._content(state.oid, change.path),
            is_secret=_is_secret(change.path, states, work.secret_contents),
            holds_secret=holds_secret,
        )

    def diffs_of_undo(self, steps: list[Step]) -> list[FileDiff]:
        """Return how the steps would change the files that are there now."""
        changes = [(step.path, step.now, step.wanted) for step in steps]
        root = self._store.root
        secrets, holds_secret = _secret_contents(changes), self.secret_test(root, changes)

        def diff(step: Step) -> FileDiff:
            def read(state: PathState) -> bytes | None:
                if state is step.now:
                    return files.read_small(step.path, MAX_BYTES)
                return self._content(state.oid, step.path)

            states = step.now, step.wanted
            is_secret = _is_secret(step.path, states, secrets)
            return FileDiff(
                step.path, root, states, read, is_secret=is_secret, holds_secret=holds_secret
            )

        return [diff(step) for step in steps if step.acts and (step.now.oid or step.wanted.oid)]

    def _content(self, oid: bytes, path: bytes) -> bytes | None:
        content = b""
        with contextlib.suppress(OSError):
            for chunk in self._store.contents.chunks(oid):
                if len(content := content + chunk) > MAX_BYTES:
                    break
            return content
        for directory in (os.path.dirname(path), self._store.root):  # Its worktree may have gone.
            if repository := repository_of(os.fsdecode(directory)):
                objects = self._objects_in(os.fsencode(repository.common_dir))
                if (blob := objects.blob(oid.hex().encode())) is not None:
                    return blob
        return None

    def _objects_in(self, common_dir: bytes) -> Objects:
        if common_dir not in self._objects:
            git = Git(common_dir, self._store.directory)
            objects = self._objects[common_dir] = Objects(*git.object_directories)
            self._stack.callback(objects.close)
        return self._objects[common_dir]

    def _commits(self, call: SavedCall, changes: list[GitChange]) -> list[Commit]:
        """Return those that a branch or HEAD gained, and that were made while the call ran."""
        commits: list[Commit] = []
        for ref in (change.ref for change in changes):
            if ref.kind == "head":
                old, new = id_in(ref.before), id_in(ref.after)
            elif ref.kind == "ref" and ref.before and ref.name.startswith(BRANCHES.encode()):
                old, new = ref.before, ref.after
            else:
                continue
            objects = self._objects_in(ref.common_dir)
            known, found = {b"", old, *objects.parents(old)}, list[Commit]()
            while new not in known and len(found) < MAX_COMMITS:
                if objects.commit_time(new) < int(call.started):
                    break
                subject = objects.subject(new).decode(errors="replace")
                found.append(Commit(new.decode(), masking.mask(subject, MAX_SUBJECT_CHARS)))
                new = next(iter(objects.parents(new)), b"")
            commits += reversed(found)
        return commits


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


def _is_of_a_file(change: PathChange) -> bool:
    return bool({change.before.kind, change.after.kind} & {"file", "link"})


def _secret_contents(changes: Iterable[_Change]) -> set[bytes]:
    return {
        state.oid
        for path, *states in changes
        if is_secret_file(os.fsdecode(path))
        for state in states
    } - {b"", blob_id(b"")}


def _is_secret(path: bytes, states: Iterable[PathState], secret_contents: set[bytes]) -> bool:
    return is_secret_file(os.fsdecode(path)) or any(s.oid in secret_contents for s in states)


@contextlib.contextmanager
def reading(directory: str) -> Iterator[StoreReader]:
    """Raise `Failure` if the store in `directory` cannot be read."""
    store = Store(directory)
    with store.reading(), contextlib.ExitStack() as stack:
        yield StoreReader(store, stack)
