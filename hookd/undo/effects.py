"""Places what a call may change in the checkouts and the saves that undo works with."""

import os
from collections.abc import Iterable

from hookd.analysis import Clean, DiskSearch, analyze
from hookd.model.call import Call
from hookd.undo import Failure
from hookd.undo.git import checkout_around
from hookd.undo.records import is_within, upwards
from hookd.undo.scan import Scanner


class Effects:
    """The fields that a `SavedCall` has too mean the same here."""

    def __init__(self, call: Call, scanner: Scanner) -> None:
        self._scanner = scanner
        search = DiskSearch(scanner.deadline.left_s, lambda path: scanner.skips(os.fsencode(path)))
        changes = analyze(call).changes(search)
        cleaned = {path for clean in changes.cleans for path in self._taken_by(clean)}
        targets = _encoded(changes.targets) | cleaned
        targets = {path for path in targets if not is_within(_parent(path), targets)}
        rebuilt = set(filter(self._is_rebuilt, targets))
        self.roots = _checkout_roots(changes.directories)
        self.targets = targets - rebuilt
        self.doomed = _encoded(changes.doomed) | cleaned
        self.resets = _encoded(changes.resets) | _checkout_roots(changes.hard_resets)
        self.is_exact = changes.is_exact and not rebuilt  # Files in those may be tracked.
        self.is_edit, self.replaces = changes.is_edit, changes.replaces

    def _is_rebuilt(self, path: bytes) -> bool:
        """Whether it is a directory inside a skipped one, such as `node_modules/left-pad`."""
        around = set(upwards(self._scanner.store.root))
        above = (parent for parent in upwards(_parent(path)) if parent not in around)
        return os.path.isdir(path) and any(map(self._scanner.skips, above))

    def _taken_by(self, clean: Clean) -> list[bytes]:
        """Ask git what `git clean` would take."""
        directory, deadline = os.fsencode(clean.directory), self._scanner.deadline
        if not (checkout := checkout_around(directory)) or not os.path.isdir(directory):
            return []
        args = ["ls-files", "-z", "--others", "--directory"]
        if not clean.takes_ignored:
            args += ["--exclude-standard"]
        elif not clean.takes_untracked:
            args += ["--exclude-standard", "--ignored"]
        try:
            repository = self._scanner.project.repository(checkout)
            repository.read_settings(deadline)
            repository.prepare()
            pathspecs = map(os.fsencode, clean.pathspecs)
            listed = repository.start(*args, "--", *pathspecs, cwd=directory).output(deadline)
        except Failure:
            listed = b"./\0"
        return [
            os.path.normpath(directory + b"/" + name)
            for name in listed.split(b"\0")[:-1]
            if clean.takes_directories or not name.endswith(b"/")
        ]


def _encoded(paths: Iterable[str]) -> set[bytes]:
    return set(map(os.fsencode, paths))


def _checkout_roots(directories: Iterable[str]) -> set[bytes]:
    return {checkout.root for checkout in map(checkout_around, _encoded(directories)) if checkout}


def _parent(path: bytes) -> bytes:
    return path.rpartition(b"/")[0]
