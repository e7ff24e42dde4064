"""Works out which paths on this disk a call may change."""

import contextlib
import os
from collections.abc import Iterable

from hookd.analysis import Changes, Clean, Command, DiskSearch, analyze
from hookd.model.call import Call
from hookd.undo import Deadline, Failure, Options, databases, files, roots
from hookd.undo.project import Project
from hookd.undo.records import Footprint, is_within, outermost, upwards
from hookd.undo.skipping import Skipper
from hookd.util.repository import repository_of

# git writes one of these when it stops halfway, after it has written the working files.
_HALFWAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "MERGE_MSG")


def footprint_of(call: Call, project: Project, deadline: Deadline) -> Footprint:
    analysis = analyze(call)
    changes = analysis.changes(
        DiskSearch(deadline.left_s, lambda path: project.skips(os.fsencode(path)))
    )
    targets, doomed = _encoded(changes.targets), _encoded(changes.doomed)
    for clean in changes.cleans:
        cleaned = _cleaned(clean, project, deadline)
        targets |= cleaned
        doomed |= cleaned
    for paths in (targets, doomed):
        paths.update(list(filter(None, map(databases.database_of, paths))))
    rebuilt = {path for path in targets if _is_in_skipped(path, project.store.root, project.skips)}
    whole = _encoded(found.root for found in map(repository_of, changes.hard_resets) if found)
    footprint = Footprint(
        roots=_roots(changes, project.store.root),
        targets=frozenset(outermost(targets - rebuilt)),
        doomed=frozenset(outermost(doomed - rebuilt)),
        resets=frozenset({*_encoded(changes.resets), *whole}),
        is_exact=changes.is_exact and not rebuilt,  # Files in a skipped directory may be tracked.
        is_file_tool=changes.is_edit,
        names_deletions=bool(changes.cleans),
    )
    parts = [analyze(part) for part in (*analysis.parts, *analysis.implied)] or [analysis]
    commands = [command for one in {analysis, *parts} for command in one.commands]
    if changes.is_edit:
        footprint.deletes = any(part.tool.files.deletes for part in parts)
    elif not analysis.implied:
        footprint.writes = bool(changes.maintained) or any(one.files.writes for one in commands)
    # To delete a database's log is to change the database.
    footprint.writes |= any(map(databases.database_of, footprint.targets))
    _add_commands(footprint, [command for command in commands if not command.only_reads])
    if not footprint.is_exact:
        footprint.merged_ns = max(map(_merged_ns, footprint.roots), default=0)
    return footprint


def destroys_work(call: Call, root: bytes, options: Options, deadline: Deadline) -> bool:
    """For when nothing could be saved: whether the call is known to destroy more than output."""
    analysis = analyze(call)
    if not analysis.destroys():
        return False
    try:
        changes = analysis.changes(DiskSearch(deadline.left_s, lambda _: False))
    except Failure:
        return True
    skips = Skipper(options.skip)
    return bool(changes.cleans or changes.hard_resets or changes.resets) or any(
        os.path.lexists(path)
        and not (skips(path) or _is_in_skipped(path, root, skips))
        and not files.looks_built(path, root, is_ignored=False)
        for path in _encoded(changes.doomed)
    )


def _add_commands(footprint: Footprint, commands: list[Command]) -> None:
    for command in commands:
        footprint.copies |= command.copies
        footprint.names_deletions |= bool(command.files.deletes or command.files.moves)
        footprint.runs_git |= command.name in ("git", "gh")


def _encoded(paths: Iterable[str]) -> set[bytes]:
    return set(map(os.fsencode, paths))


def _roots(changes: Changes, project: bytes) -> frozenset[bytes]:
    # A repository that is deleted by name is looked at too, to tell its committed files.
    doomed = [path for path in _encoded(changes.doomed) if os.path.isdir(path)]
    found = {path for path in doomed if roots.checkout_root(path) == path}
    for directory in _encoded(changes.directories):
        if root := roots.checkout_root(directory):
            found.add(root)
        if is_within(directory, {project}) and not root and roots.can_be_project(project):
            found.add(project)
    return frozenset(found)


def _is_in_skipped(path: bytes, root: bytes, skips: Skipper) -> bool:
    """Whether it is a directory inside a skipped one, such as `node_modules/left-pad`."""
    around = set(upwards(root))
    above = (one for one in upwards(os.path.dirname(path)) if one not in around)
    return os.path.isdir(path) and any(map(skips, above))


def _merged_ns(root: bytes) -> int:
    if repository := repository_of(os.fsdecode(root)):
        for name in _HALFWAY:
            with contextlib.suppress(OSError):
                return os.stat(f"{repository.git_dir}/{name}").st_mtime_ns
    return 0


def _cleaned(clean: Clean, project: Project, deadline: Deadline) -> set[bytes]:
    """Ask git what `git clean` would take."""
    directory = os.fsencode(clean.directory)
    if not (os.path.isdir(directory) and repository_of(clean.directory)):
        return set()
    flags = [] if clean.takes_untracked and clean.takes_ignored else ["--exclude-standard"]
    flags += [] if clean.takes_untracked else ["--ignored"]
    history = project.followed(roots.project_root(directory)).tree.history
    try:
        names = history.clean_targets(directory, [*flags, "--", *clean.pathspecs], deadline)
    except Failure:
        names = [b"./"]
    taken = (name for name in names if clean.takes_directories or not name.endswith(b"/"))
    return {os.path.normpath(directory + b"/" + name) for name in taken}
