"""The recent end of the log, for one project or for all. The cost does not grow with the log."""

import functools
import itertools
import os
import re
from collections.abc import Callable
from datetime import datetime

import msgspec

from hookd.journal.reader import LogReader, Record
from hookd.model.settings import MIB
from hookd.review.logged import LoggedSessions
from hookd.undo import Failure, roots
from hookd.undo.records import is_within
from hookd.undo.selection import store_of
from hookd.undo.store import Store, every_store
from hookd.util import paths
from hookd.util.repository import repository_of

# Unless a time is given, reading stops at whichever comes first.
MAX_EVENTS = 10_000
MAX_SEARCHED_BYTES = 128 * MIB
MAX_SEARCHED_CALLS = 1000  # Of a store, for the worktrees that have since been removed.

_PROJECT = re.compile(rb'"project": ?("[^"\\]*(?:\\.[^"\\]*)*")')
_TIME = re.compile(rb'"ts": ?"([^"]*)"')


class Scope:
    """The repository or folder that `place` is in, with all its worktrees. None is everything."""

    def __init__(self, place: bytes | None) -> None:
        self.place = place
        self.includes: Callable[[str], bool] = functools.cache(self._includes)
        self._roots: set[bytes] = set()
        self._common_dir = ""
        if place is None:
            return
        self._roots.add(roots.project_root(place))
        if roots.checkout_root(place) and (repository := repository_of(os.fsdecode(place))):
            self._common_dir = repository.common_dir
        try:
            if store := store_of(place):
                with store.reading():
                    calls = itertools.islice(store.timeline.calls(), MAX_SEARCHED_CALLS)
                    self._roots |= {store.root, *(call.worktree for call in calls)}
        except Failure:  # Whoever reads the store next reports it.
            return

    def _includes(self, project: str) -> bool:
        if self.place is None:
            return True
        try:
            real = os.path.realpath(project)
            if self.place == b"/" or is_within(os.fsencode(real), self._roots):
                return True
            repository = repository_of(real)
        except ValueError:
            return False
        if self._common_dir:
            return repository is not None and repository.common_dir == self._common_dir
        # Outside a repository, the project is the folder that the agent was started in.
        folder = os.fsencode(real)
        return roots.can_be_project(folder) and is_within(self.place, {folder})

    def stores(self, projects: set[str]) -> list[Store]:
        """Return its own store, and those of `projects`, which may be nested in it."""
        if self.place is None:
            return every_store()
        places = {self.place, *map(os.fsencode, projects)}
        return list({store.file: store for store in filter(None, map(store_of, places))}.values())


class RecentLog:
    """With `since`, it reaches at least that far back. Otherwise it reads at most `max_bytes`."""

    def __init__(self, scope: Scope, since: float = 0, max_bytes: int = MAX_SEARCHED_BYTES) -> None:
        self.sessions = LoggedSessions()
        self.begins = 0.0  # When the part that was read begins, if there is more before it.
        self._scope = scope
        self._reader = LogReader(paths.log_file())
        self._includes_quoted = functools.cache(self._includes)
        self.sessions.add(reversed(self._read_back(since, max_bytes)))

    def close(self) -> None:
        self._reader.close()

    @property
    def damaged(self) -> int:
        return self._reader.unreadable + self.sessions.damaged

    def catch_up(self) -> bool:
        """Take in what has been logged since, and say whether there was any."""
        records = [
            record
            for record in self._reader.new_records()
            if self._scope.includes(str(record.get("project", "")) or "/")
        ]
        self.sessions.add(records)
        return bool(records)

    def _read_back(self, since: float, max_bytes: int) -> list[Record]:
        records: list[Record] = []
        searched = 0
        for block in self._reader.blocks_backwards():
            for line in reversed(self._own_lines(block)):
                records += self._reader.decoded(line)
            searched += len(block)
            is_enough = len(records) >= MAX_EVENTS or searched >= max_bytes
            if is_enough and searched < self._reader.size:
                if (begins := _first_time(block)) and (not since or begins < since):
                    self.begins = begins
                    break
        return records

    def _own_lines(self, block: bytes) -> list[bytes]:
        """Decoding the lines of other projects would take several times as long as this."""
        projects = set(_PROJECT.findall(block))
        others = {project for project in projects if not self._includes_quoted(project)}
        if others and others == projects:
            return []
        lines = list(filter(None, block.splitlines()))
        if others:
            return [line for line in lines if _project_of(line) not in others]
        return lines

    def _includes(self, quoted: bytes) -> bool:
        try:
            return self._scope.includes(msgspec.json.decode(quoted, type=str))
        except (msgspec.DecodeError, ValueError):
            return True  # So that the line is counted as damaged.


def _project_of(line: bytes) -> bytes | None:
    found = _PROJECT.search(line)
    return found[1] if found else None


def _first_time(block: bytes) -> float:
    """Return 0 if it cannot be read."""
    found = _TIME.search(block)
    try:
        return datetime.fromisoformat(found[1].decode()).timestamp() if found else 0
    except ValueError:
        return 0
