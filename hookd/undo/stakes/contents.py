"""Tells which contents a call would lose: those that are neither held elsewhere nor its own."""

import binascii
import collections
import functools
import os
from collections.abc import Container, Iterable

import msgspec

from hookd.undo import Deadline
from hookd.undo.history.checkout import Checkout
from hookd.undo.history.losses import ids_of
from hookd.undo.project import Project
from hookd.undo.records import PathState, is_within
from hookd.undo.stakes.authors import Authors
from hookd.undo.stakes.holders import Holders
from hookd.undo.tree import Tree

MAX_READ_BYTES = 4 << 20


class Version(msgspec.Struct, frozen=True):
    """What one path holds on the disk, in the index, in a stash or in a commit."""

    path: bytes
    oid: bytes  # In binary.
    checkout: Checkout | None
    is_on_disk: bool = False


class Contents:
    def __init__(
        self,
        project: Project,
        trees: list[Tree],
        authors: Authors,
        holders: dict[bytes, Holders],
        doomed: Container[bytes],
        deadline: Deadline,
    ) -> None:
        """`holders` are by their repository's common directory."""
        self._project = project
        self._trees = trees
        self._authors = authors
        self._holders = holders
        self._doomed = doomed
        self._deadline = deadline

    def lost(self, versions: Iterable[Version]) -> dict[Version, str]:
        """Return those that would be lost, and whose each is."""
        origins, forms = {}, {}
        for version in versions:
            self._deadline.left_s()
            origin = self._authors.origin(version.path, version.oid, is_on_disk=version.is_on_disk)
            if not any(base.kind == "absent" for base in origin.bases):
                origins[version] = origin
                # With any one of these, only the session's own steps from it are lost.
                forms[version] = {version.oid, *(base.oid for base in origin.bases)} - {b""}
        forms = {one: oids for one, oids in forms.items() if oids.isdisjoint(self._in_other_files)}
        held = self._in_git(forms)
        return {version: origins[version].label for version in forms if version not in held}

    def read(self, state: PathState) -> bytes | None:
        return self.blob(state.oid) if state.oid and state.size <= MAX_READ_BYTES else None

    def blob(self, oid: bytes) -> bytes | None:
        content = self._project.store.contents.get(oid)
        return dict(self._project.blobs([oid])).get(oid) if content is None else content

    @functools.cached_property
    def _in_other_files(self) -> set[bytes]:
        """A committed file is left to its commit, and an ignored one may be gone at any time."""
        return {
            entry.state.oid
            for tree in self._trees
            for root in {tree.root, *tree.history.checkouts}
            for path, entry in tree.below(root)
            if entry.state.kind == "file" and not (entry.is_committed or entry.is_ignored)
            if not is_within(path, self._doomed)
        }

    def _in_git(self, forms: dict[Version, set[bytes]]) -> set[Version]:
        sought = collections.defaultdict[bytes, list[tuple[Version, bytes, bytes]]](list)
        for version, oids in forms.items():
            self._deadline.left_s()
            if checkout := version.checkout:
                name = checkout.relative(version.path)
                blobs = {blob for oid in oids for blob in self._ids(checkout, version.path, oid)}
                common_dir = checkout.repository.git.common_dir
                sought[common_dir] += [(version, blob, name) for blob in blobs]
        held = set()
        for common_dir, rows in sought.items():
            found = self._holders[common_dir].blobs((blob, name) for _, blob, name in rows)
            held |= {version for version, blob, _ in rows if blob in found}
        return held

    def _ids(self, checkout: Checkout, path: bytes, oid: bytes) -> set[bytes]:
        """Return the ids that this repository may have given the content."""
        is_sha1, content = checkout.repository.git.is_sha1, None
        if checkout.version(path) and (
            not is_sha1 or checkout.may_convert([os.path.dirname(path)])
        ):
            content = self._project.store.contents.get(oid)
        return {binascii.hexlify(oid), *ids_of(oid, content, is_sha1)}
