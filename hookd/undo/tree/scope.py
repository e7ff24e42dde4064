"""Which paths belong in the picture, which git ignores, and which git can be left to hold."""

import functools
from collections.abc import Collection, Container, Iterable

from hookd.undo.history import History
from hookd.undo.history.checkout import Checkout
from hookd.undo.history.git import read_small
from hookd.undo.history.ignore import IgnoreFile, is_ignored
from hookd.undo.records import is_within, upwards
from hookd.undo.skipping import Skipper

MAX_IGNORE_FILES = 512
IGNORE_FILE = b".gitignore"


class Scope:
    def __init__(self, root: bytes, skip: Iterable[str], history: History) -> None:
        self.root = root
        self.roots = {root}  # With the linked worktrees.
        self._history = history
        self.skips = Skipper(list(skip))
        self._parse = functools.lru_cache(MAX_IGNORE_FILES)(IgnoreFile)
        self._skipped: dict[bytes, bool] = {}
        self._rules: dict[bytes, list[IgnoreFile] | None] = {}

    def forget(self) -> None:
        self._skipped, self._rules = {}, {}

    def is_skipped(self, directory: bytes) -> bool:
        """Whether it is in `skip` or below such a directory, so that only tracked files count."""
        for one in self._not_yet_in(self._skipped, directory, self.roots):
            above = self._skipped.get(one.rpartition(b"/")[0], False)
            self._skipped[one] = one not in self.roots and (above or self.skips(one))
        return self._skipped.get(directory, False)

    def tracked_names(self, directory: bytes) -> Collection[bytes]:
        checkout = self._history.checkout_of(directory)
        return checkout.listing(directory) if checkout else ()

    def includes(self, directory: bytes, name: bytes) -> bool:
        return not self.is_skipped(directory) or name in self.tracked_names(directory)

    def is_ignored(self, path: bytes, *, is_directory: bool = False) -> bool:
        """Go by the rules alone, though the path may be tracked."""
        rules = self._rules_in(path.rpartition(b"/")[0])
        return rules is None or is_ignored(rules, path, is_directory=is_directory)

    def _rules_in(self, directory: bytes) -> list[IgnoreFile] | None:
        """Return None if all that is in it is ignored."""
        checkouts = self._history.checkouts
        rules: list[IgnoreFile] | None
        for one in self._not_yet_in(self._rules, directory, checkouts):
            if checkout := checkouts.get(one):
                rules, files = [], checkout.repository.git.rule_files("exclude")
            else:
                rules, files = self._rules.get(one.rpartition(b"/")[0]), []
                if rules is None or is_ignored(rules, one, is_directory=True):
                    self._rules[one] = None
                    continue
            contents = map(read_small, [*files, one + b"/" + IGNORE_FILE])
            self._rules[one] = rules + [self._parse(one, text) for text in contents if text]
        return self._rules.get(directory)

    @staticmethod
    def _not_yet_in(known: Container[bytes], path: bytes, tops: Container[bytes]) -> list[bytes]:
        """Return `path` and the directories above it that are not `known`, outermost first."""
        missing = []
        for one in upwards(path):
            if one in known:
                break
            missing.append(one)
            if one in tops:
                break
        return missing[::-1]

    def can_borrow(self, checkout: Checkout) -> bool:
        """Whatever deletes a clone inside the project takes its history too."""
        git, top = checkout.repository.git, self._history.checkouts.get(self.root)
        is_own = top is not None and is_within(git.common_dir, {top.repository.git.common_dir})
        return git.is_sha1 and (is_own or not is_within(git.common_dir, self.roots))
