"""The places in a repository that hold work, and that outlast a whole call."""

import hashlib
from collections.abc import Iterable, Iterator

from hookd.analysis import Part
from hookd.undo import Deadline
from hookd.undo.history.git import lines
from hookd.undo.history.losses import MAX_NAMED_PATHS, MAX_SEARCHED_COMMITS
from hookd.undo.history.records import id_in
from hookd.undo.stakes.doomed import DoomedRefs, state_of

_LASTING_REFS = (b"refs/heads/", b"refs/tags/")
_REMOTE_REFS = b"refs/remotes/"
_PATCH = ("diff-tree", "-r", "-p", "-U0", "--full-index", "--no-renames", "--root")


class Holders:
    def __init__(self, doomed: DoomedRefs, changed: Part, deadline: Deadline) -> None:
        """`changed` are the parts that the call's other commands change."""
        self.doomed = doomed
        self.repository = doomed.checkout.repository
        self._deadline = deadline
        self._state = state = state_of(doomed.checkout)
        self._has_index = Part.INDEX not in changed
        self._unstaged = {(checkout.git_dir, name) for checkout, name in doomed.staged}
        kinds = _LASTING_REFS if Part.REMOTES in changed else (*_LASTING_REFS, _REMOTE_REFS)
        tips = {name: tip for name, tip in doomed.refs.items() if name.startswith(kinds)}
        tips |= {git_dir: head.commit for git_dir, head in state.heads.items() if not head.branch}
        self.moved = {name: tips[name] for name in doomed.moves if name in tips}
        self.tips = {tip for name, tip in tips.items() if name not in self.moved}
        if Part.STASH not in changed:
            self.tips |= state.stashes.keys() - doomed.stashes
        # Whether or not a ref is moved in the end, it keeps what its old and new commits share.
        for name, tip in self.moved.items():
            if all(targets := doomed.moves[name]):
                self.tips.update(self._run("merge-base", "--octopus", tip, *targets).split())
        self.tips = set(filter(self.repository.objects.has, self.tips))

    def _run(self, *args: str | bytes, given: bytes = b"") -> bytes:
        return self.repository.git.run(self._deadline, *args, given=given)

    def cut_off(self, tip: bytes, limit: int) -> list[bytes]:
        """Return the commits that only `tip` leads to, each before its parents."""
        given = lines([tip]) + lines(self.tips, b"^")
        args = ("rev-list", "--topo-order", f"--max-count={limit}", "--stdin")
        return self._run(*args, given=given).split()

    def blobs(self, sought: Iterable[tuple[bytes, bytes]]) -> set[bytes]:
        """Return the blobs that stay in git. Each is given with a relative path that has it."""
        objects = self.repository.objects
        # Most work was never given to git, and is told apart here at no cost.
        pairs = {(blob, path) for blob, path in sought if objects.has(blob)}
        held = {blob for blob, path in pairs if self._is_at_hand(blob, path)}
        paths = sorted({path for blob, path in pairs if blob not in held})
        only = [b":(literal)" + path for path in paths] if len(paths) <= MAX_NAMED_PATHS else []
        listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin")
        searches: tuple[tuple[str | bytes, ...], ...] = (
            (f"--max-count={MAX_SEARCHED_COMMITS}", "--full-history", "--sparse", "--", *only),
            ("--no-walk",),  # Under any name, in the newest commit of each ref.
        )
        for search in searches:
            if self.tips and (missing := {blob for blob, _ in pairs} - held):
                found = self._run(*listing, *search, given=lines(self.tips)).split()
                held |= missing.intersection(found)
        return held

    def _is_at_hand(self, blob: bytes, path: bytes) -> bool:
        """Whether an index or the commit of a HEAD has it."""
        for git_dir, head in self._state.heads.items():
            if self._has_index and (git_dir, path) not in self._unstaged:
                if id_in(head.staged.get(path, b"")) == blob:
                    return True
            if head.commit in self.tips:
                if id_in(self.repository.objects.version(head.commit, path)) == blob:
                    return True
        return False

    def have_merged(self, tip: bytes, commits: list[bytes]) -> bool:
        """Whether lasting commits make the same changes, as after a squash or a rebase."""
        parents = self.repository.objects.parents
        bases = {parent for commit in commits for parent in parents(commit)} - set(commits)
        if len(bases) > 1:  # Its target was merged into it on the way.
            bases = set(self._run("merge-base", "--independent", *bases).split())
        if len(bases) != 1 or not self.tips:
            return False
        net = list(_file_changes(self._run(*_PATCH, *bases, tip)))
        paths = self.repository.differences(bases.pop(), tip, self._deadline)
        only = [b":(literal)" + path for path in paths] if len(paths) <= MAX_NAMED_PATHS else []
        search = ("rev-list", "--no-merges", "--full-history", "--reverse", "--stdin", "--")
        others = self._run(*search, *only, given=lines(self.tips) + lines([tip], b"^")).split()
        given = lines(others[:MAX_SEARCHED_COMMITS])
        if not (net and given):
            return False
        patches = self._run(*_PATCH, "--stdin", "--", *only, given=given)
        made = {mark for marks in _file_changes(patches) for mark in marks}
        if all(marks & made for marks in net):
            return True
        plain = [commit for commit in commits if len(parents(commit)) == 1]
        each = _file_changes(self._run(*_PATCH, "--stdin", given=lines(plain)))
        return plain == commits and all(marks & made for marks in each)


def _file_changes(patches: bytes) -> Iterator[set[bytes]]:
    """Yield two marks for each file's change: of its result, and of the lines that it changes."""
    for change in (b"\n" + patches).split(b"\ndiff --git ")[1:]:
        header, _, hunks = change.partition(b"\n@@ ")
        name, *facts = header.split(b"\n")
        results = [row.partition(b"..")[2] for row in facts if row.startswith(b"index ")]
        results += [row for row in facts if row.startswith(b"new mode ")]
        marks = {b"\n".join([name, *results])}
        if changed := [row for row in hunks.split(b"\n") if row.startswith((b"+", b"-"))]:
            marks.add(hashlib.sha256(b"\n".join([name, *changed])).digest())
        yield marks
