"""Which directory's tools may run on a file. They are its code, so it must be trusted."""

import os
import shlex

from hookd.undo import roots
from hookd.util.paths import relative_to
from hookd.util.repository import in_main_checkout


def is_within(path: str, directory: str) -> bool:
    return path == directory or relative_to(path, directory) is not None


def _checkout_of(directory: str) -> str | None:
    found = roots.checkout_root(os.fsencode(directory))
    return os.fsdecode(found) if found else None


class Checkouts:
    """The working trees of one project. All of this reads the disk."""

    def __init__(self, project: str, trusted: frozenset[str]) -> None:
        self._project = os.path.realpath(project)
        self._trusted = trusted
        self._roots: dict[str, str | None] = {}
        self.untrusted: list[str] = []  # The roots that were asked for in vain.

    def trusted_root(self, directory: str) -> str | None:
        """Return the top of `directory`'s tree, if that is the project's and is trusted."""
        if directory not in self._roots:
            candidates = self._candidates(directory)
            root = self._roots[directory] = next(filter(self._is_trusted, candidates), None)
            if candidates and not root and candidates[0] not in self.untrusted:
                self.untrusted.append(candidates[0])
        return self._roots[directory]

    def _candidates(self, directory: str) -> list[str]:
        """A repository inside the project is someone else's code, and needs its own trust."""
        checkout, project = _checkout_of(directory), self._project
        is_inside = is_within(directory, project)
        own = roots.project_root(os.fsencode(project))
        if not (is_inside or (checkout and roots.project_root(os.fsencode(checkout)) == own)):
            return []
        found = [checkout] if checkout else []
        if is_inside and checkout == _checkout_of(project):
            if roots.can_be_project(os.fsencode(project)):
                found.append(project)
        return found

    def _is_trusted(self, root: str) -> bool:
        return root in self._trusted or in_main_checkout(root) in self._trusted


def why_untrusted(root: str) -> str:
    return (
        f"{root} is not trusted, so its tools are not run. "
        f"To allow it, run `hookd trust {shlex.quote(root)}`."
    )
