"""Keeps git objects in packs of hookd's own, out of reach of `git gc`.

A `lost` pack holds what a change cut off. A `local` pack holds recent work that no remote has, in
case one call both cuts it off and collects the garbage.
"""

import contextlib
import glob
import os
import shutil
import time
from collections.abc import Iterable

from hookd.undo import Deadline, Failure
from hookd.undo.history.git import Git, lines
from hookd.util.git_objects import Objects

MAX_LOCAL_PACKS = 32
LOCAL_SHARE = 1 / 16  # Of the limit for one lost pack, for all local packs together.
PRUNE_SLACK_S = 60  # A pack is written a little before its change is recorded.
_PACK = ("pack-objects", "-q", "--revs", "--stdout")
_CHECK = ("rev-list", "--objects", "--quiet", "--stdin")


class Packs:
    def __init__(self, git: Git, objects: Objects, max_bytes: int) -> None:
        self._git = git
        self._objects = objects
        self._max_bytes = max_bytes
        self._directory = git.own_objects + b"/pack"

    def keep_lost(self, tips: set[bytes], held: set[bytes], deadline: Deadline) -> None:
        """Keep what `tips` lead to and `held` do not."""
        self._write(b"lost", tips, held, self._max_bytes, deadline)

    def keep_local(
        self, groups: Iterable[set[bytes]], kept: set[bytes], held: set[bytes], deadline: Deadline
    ) -> None:
        """Add to what was `kept` before. A group that is too large does not cost the others."""
        room = int(self._max_bytes * LOCAL_SHARE)
        old = glob.glob(glob.escape(self._directory) + b"/local-*.pack")
        if kept and len(old) < MAX_LOCAL_PACKS and sum(map(os.path.getsize, old)) < room:
            old = []
        else:
            kept = set()
        for tips in groups:
            with contextlib.suppress(Failure):
                self._write(b"local", tips - kept, held | kept, room, deadline)
        for pack in old:
            _remove(pack)

    def _write(
        self, kind: bytes, tips: set[bytes], held: set[bytes], limit: int, deadline: Deadline
    ) -> None:
        wanted = sorted(filter(self._objects.has, tips - held))
        if not wanted:
            return
        revisions = lines(wanted) + lines(filter(self._objects.has, held), b"^")
        pack = b"%s/%s-%d.pack" % (self._directory, kind, time.time_ns())
        is_kept = False
        try:
            os.makedirs(self._directory, 0o700, exist_ok=True)
            # The store never fills the disk.
            limit = min(limit, shutil.disk_usage(self._directory).free // 4)
            with open(os.open(pack, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
                self._git.write_pack(revisions, file, limit, deadline)
                count = int.from_bytes(os.pread(file.fileno(), 4, 8))  # From the pack's header.
            if count:
                self._git.run(deadline, "-c", "pack.writeReverseIndex=false", "index-pack", pack)
                os.chmod(_index_of(pack), 0o600)
                is_kept = True
        except OSError as error:
            raise Failure(f"{os.fsdecode(pack)}: {error.strerror}") from None
        finally:
            if not is_kept:
                _remove(pack)

    def are_kept(self, tip: bytes, held: set[bytes], deadline: Deadline) -> bool:
        """Whether the repository and the packs, between them, have all that `tip` leads to."""
        try:
            self._git.run(deadline, *_CHECK, given=lines([tip]) + lines(held, b"^"))
        except Failure:
            return False
        return True

    def give_back(self, tips: set[bytes], held: set[bytes], deadline: Deadline) -> None:
        """Write into the repository what `tips` lead to, if any of it is missing there."""
        given = lines(tips) + lines(held, b"^")
        try:
            self._git.run_on_real_objects(deadline, *_CHECK, given=given)
        except Failure:
            pack = self._git.run(deadline, *_PACK, given=given)
            self._git.run_on_real_objects(deadline, "index-pack", "--stdin", given=pack)


def prune(directory: str, before: float) -> None:
    """Remove the packs of the changes that were made `before` that time, from one store."""
    for pack in glob.glob(os.fsencode(glob.escape(directory)) + b"/git/*/objects/pack/lost-*.pack"):
        with contextlib.suppress(FileNotFoundError):
            if os.path.getmtime(pack) < before - PRUNE_SLACK_S:
                _remove(pack)


def _index_of(pack: bytes) -> bytes:
    return pack.removesuffix(b".pack") + b".idx"


def _remove(pack: bytes) -> None:
    for path in (_index_of(pack), pack):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
