"""Finds the commits, stashes and staged versions that a call would lose."""

import binascii
import functools
from collections.abc import Iterator

from hookd.secrets import masking
from hookd.undo import Deadline
from hookd.undo.history.records import id_in
from hookd.undo.records import shown
from hookd.undo.stakes.authors import Authors
from hookd.undo.stakes.contents import Contents, Version
from hookd.undo.stakes.doomed import state_of
from hookd.undo.stakes.holders import Holders
from hookd.undo.stakes.wording import MAX_NAMED, Describe, size_of
from hookd.util.text import counted, decoded, shorten

MAX_COMMITS = 10_000
MAX_SUBJECT_CHARS = 60


class LostHistory:
    """Of one repository."""

    def __init__(
        self, holders: Holders, contents: Contents, authors: Authors, deadline: Deadline
    ) -> None:
        self._holders = holders
        self._contents = contents
        self._authors = authors
        self._deadline = deadline
        self._checkout = holders.doomed.checkout
        self._objects = holders.repository.objects

    def staged(self, on_disk: set[tuple[bytes, bytes]], project: bytes) -> Iterator[Describe]:
        """`on_disk` are the paths and contents that are named already, as files."""
        versions = [
            Version(checkout.root + b"/" + name, binascii.unhexlify(blob), checkout)
            for (checkout, name), blob in self._holders.doomed.staged.items()
        ]
        for version, whose in self._contents.lost(versions).items():
            if (version.path, version.oid) not in on_disk:
                yield functools.partial(self._describe_staged, version, whose, project)

    def commits(self) -> Iterator[Describe]:
        holders, tips = self._holders, list(self._holders.moved.values())
        for stash, entry in state_of(self._checkout).stashes.items():
            if stash in holders.doomed.stashes:
                base, *others = self._objects.parents(stash) or [b""]
                tips += filter(None, [base])
                # Its other parents have the index, and the untracked files.
                pairs = [(base, stash), *zip((base, b""), others, strict=False)]
                versions = [one for pair in pairs for one in self._versions(*pair)]
                if lost := self._contents.lost(versions):
                    yield functools.partial(self._describe_stash, entry, lost)
        lost_commits: dict[bytes, str] = {}
        for tip in tips:
            lost_commits |= self._lost_commits(tip)
        for commit, whose in lost_commits.items():
            yield functools.partial(self._describe_commit, commit, whose)

    def _lost_commits(self, tip: bytes) -> dict[bytes, str]:
        commits = self._holders.cut_off(tip, MAX_COMMITS)
        lost = {commit: whose for commit in commits if (whose := self._other_owner(commit))}
        if lost and len(commits) < MAX_COMMITS:
            # The session may have gone on after the others' commits were merged.
            newest = next(iter(lost))
            for end in dict.fromkeys([commits[0], newest]):
                part = commits if end == commits[0] else self._holders.cut_off(end, MAX_COMMITS)
                if lost.keys() <= set(part) and self._holders.have_merged(end, part):
                    return {}
        return lost

    def _other_owner(self, commit: bytes) -> str:
        """A session may have committed what somebody else wrote."""
        self._deadline.left_s()
        if whose := self._authors.other_committer(self._objects, commit):
            return whose
        parents = self._objects.parents(commit) or [b""]
        versions = set.intersection(*(self._versions(parent, commit) for parent in parents))
        return next(iter(self._contents.lost(versions).values()), "")

    def _versions(self, old: bytes, new: bytes) -> set[Version]:
        root = self._checkout.root
        changes = self._holders.repository.differences(old, new, self._deadline)
        return {
            Version(root + b"/" + name, binascii.unhexlify(id_in(after)), self._checkout)
            for name, (_, after) in changes.items()
            if id_in(after)
        }

    # In words

    def _size(self, version: Version) -> str:
        content, checkout = self._contents.blob(version.oid), version.checkout
        committed = checkout.committed(version.path) if checkout else b""
        old = self._contents.blob(committed) if committed else None
        return size_of(content, old, len(content or b""))

    def _describe_staged(self, version: Version, whose: str, project: bytes) -> str:
        name = shorten(shown(version.path, project))
        return f"the staged version of {name} ({self._size(version)}, {whose})"

    def _describe_stash(self, entry: bytes, lost: dict[Version, str]) -> str:
        files = {version.path: (version, whose) for version, whose in lost.items()}
        named = [
            f"{shorten(shown(path, self._checkout.root))} ({self._size(version)}, {whose})"
            for path, (version, whose) in sorted(files.items())[:MAX_NAMED]
        ]
        if len(files) > MAX_NAMED:
            named.append(counted(len(files) - MAX_NAMED, "more file"))
        message = _quoted(entry.partition(b"\t")[2])
        return f"the stash {message}, with {', '.join(named)}"

    def _describe_commit(self, commit: bytes, whose: str) -> str:
        return f"commit {commit[:7].decode()} {_quoted(self._objects.subject(commit))} ({whose})"


def _quoted(text: bytes) -> str:
    return f'"{shorten(masking.mask(decoded(text), 4 * MAX_SUBJECT_CHARS), MAX_SUBJECT_CHARS)}"'
