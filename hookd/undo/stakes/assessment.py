"""Brings the picture of the disk up to date, and weighs all that one call would discard."""

import collections
import functools
import itertools
import os
import stat
from collections.abc import Collection, Iterator

from hookd.analysis import CannotTell, DiskSearch, discards_of, steps
from hookd.model.call import Call
from hookd.secrets import dotenv
from hookd.secrets.files import is_secret_file
from hookd.undo import OutOfTime, files, roots
from hookd.undo.history.checkout import Checkout
from hookd.undo.recording import Recording
from hookd.undo.records import Footprint, PathState, SavedCall, is_within, shown, upwards
from hookd.undo.stakes import wording
from hookd.undo.stakes.authors import Authors
from hookd.undo.stakes.commits import LostHistory
from hookd.undo.stakes.contents import MAX_READ_BYTES, Contents, Version
from hookd.undo.stakes.doomed import Doomed, checkout_at, commit_named
from hookd.undo.stakes.edits import loss_by
from hookd.undo.stakes.holders import Holders
from hookd.undo.stakes.wording import Describe, Stakes
from hookd.undo.tree import Entry, Tree, plain
from hookd.util.committed import committed_texts
from hookd.util.text import shorten

MAX_NAMED_FILES = 2000  # For more, walking the whole tree is quicker.


def assess(call: Call, recording: Recording) -> Stakes:
    """This blocks, and needs the project's lock. Raises `Failure`."""
    assessment = _Assessment(call, recording)
    try:
        return assessment.run()
    except CannotTell as why:
        return wording.unknown(str(why))
    finally:
        for tree in assessment.trees:
            tree.history.close_files()


class _Assessment:
    def __init__(self, call: Call, recording: Recording) -> None:
        self.trees: list[Tree] = []
        self._call = call
        self._recording = recording
        self._project = recording.project
        self._deadline = recording.deadline
        self._root = recording.project.store.root
        self._roots: set[bytes] = set()
        self._checkouts: dict[bytes, Checkout] = {}
        event = call.event
        timeline = self._project.store.timeline
        self._authors = Authors(timeline, event.agent or "", event.session_id or "")

    def run(self) -> Stakes:
        skips = self._project.skips
        search = DiskSearch(self._deadline.left_s, lambda path: skips(os.fsencode(path)))
        self._roots = {self._root} if roots.can_be_project(self._root) else set()
        self._look()
        discards = discards_of(self._call, search, self._is_revision)
        doomed = self._doomed_by(discards)
        edits = collections.defaultdict[bytes, list[steps.Edit]](list)
        for edit in discards.edits:
            edits[os.fsencode(os.path.realpath(edit.path))].append(edit)
        # The watcher misses some writes, so each of these files is looked at.
        known = (path for top in doomed.paths for path, _ in self._in_picture(top))
        self._look({*edits, *itertools.islice(known, MAX_NAMED_FILES + 1)})
        gone = {*doomed.paths, *edits}
        states = {path: state for top in gone for path, state in self._uncommitted(top)}
        for checkout in filter(None, map(self._checkout_of, states)):
            doomed.refs_of(checkout)
        holders = {
            common_dir: Holders(refs, discards.changed, self._deadline)
            for common_dir, refs in doomed.repositories.items()
        }
        contents = Contents(self._project, self.trees, self._authors, holders, gone, self._deadline)
        only_edited = {
            path: own for path, own in edits.items() if not is_within(path, doomed.paths)
        }
        lost = dict(self._lost_files(states, only_edited, contents))
        named = {(path, states[path].oid) for path in lost}
        lost_files, commits = list(lost.values()), list[Describe]()
        for repository in holders.values():
            history = LostHistory(repository, contents, self._authors, self._deadline)
            lost_files += history.staged(named, self._root)
            commits += history.commits()
        if text := wording.at_stake(lost_files, commits):
            text += wording.advice(lost, doomed.assumed, discards)
        return Stakes(text, discards.listed, discards.unlisted)

    # Looking

    def _look(self, named: Collection[bytes] = ()) -> None:
        is_everything = len(named) > MAX_NAMED_FILES
        targets = frozenset(() if is_everything else named)
        footprint = Footprint(roots=frozenset(self._roots), targets=targets)
        seen = self._recording.look(
            [SavedCall(id="", started=0, footprint=footprint)], everything=is_everything
        )
        self.trees = [followed.tree for followed in self._project.trees(self._roots)]
        is_late = any(seen.unsaved.get(tree.root) for tree in self.trees)
        if is_late or not seen.is_complete:
            raise OutOfTime
        for tree in self.trees:
            self._checkouts |= tree.history.checkouts

    def _follow(self, directory: str) -> None:
        root = roots.checkout_root(os.fsencode(directory))
        if root and root not in self._checkouts and root not in self._roots:
            self._roots.add(root)
            self._look()

    def _is_revision(self, directory: str, word: str) -> bool:
        self._follow(directory)
        return bool(commit_named(checkout_at(self._checkouts, directory), word, self._deadline))

    def _checkout_of(self, path: bytes) -> Checkout | None:
        return next(filter(None, map(self._checkouts.get, upwards(path))), None)

    def _doomed_by(self, discards: steps.Discards) -> Doomed:
        paths = set(map(os.fsencode, discards.doomed))
        home = os.path.realpath(os.path.expanduser(b"~"))
        own = os.path.realpath(os.fsencode(self._call.project))
        if b"/" in paths or any(is_within(place, paths) for place in (home, own, self._root)):
            raise CannotTell("it removes the whole project, or home")
        if any(b"/.git/" in path + b"/" for path in paths):
            raise CannotTell("it changes git's own files")
        changes_rules = discards.changes_ignore_rules
        doomed = Doomed(self._checkouts, self._deadline, changes_ignore_rules=changes_rules)
        for step in discards.steps:
            self._follow(step.directory)
            doomed.add(step)
        doomed.add_paths(paths)
        if is_within(own, doomed.paths):
            raise CannotTell("it removes the whole project")
        return doomed

    # Files

    def _in_picture(self, top: bytes) -> Iterator[tuple[bytes, Entry]]:
        self._deadline.left_s()
        for tree in self.trees:
            for path, entry in tree.below(top):
                if entry.state.kind in ("file", "link") or entry.state.problem:
                    yield path, entry

    def _uncommitted(self, top: bytes) -> Iterator[tuple[bytes, PathState]]:
        entries = list(self._in_picture(top))
        yield from ((path, entry.state) for path, entry in entries if not entry.is_committed)
        if not (entries or any(tree.covers(top) for tree in self.trees) or self._is_in_skip(top)):
            yield from self._outside(top)

    def _is_in_skip(self, path: bytes) -> bool:
        directories = (one for one in upwards(path) if not is_within(self._root, {one}))
        return any(os.path.isdir(one) and self._project.skips(one) for one in directories)

    def _outside(self, top: bytes) -> Iterator[tuple[bytes, PathState]]:
        """What no tree covers is saved only when a call names it, so most of it is not read."""
        store = self._project.store
        for path, status in plain.walk(top, self._project.skips):
            self._deadline.left_s()
            if isinstance(status, OSError):
                if (state := files.unreadable(status)).problem:
                    yield path, state
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                state = files.unread_state(status)
                if path == top or store.timeline.changes_to(path):
                    read = files.state_at(path, max_bytes=MAX_READ_BYTES)
                    state = read if store.contents.holds(read.oid) else state
                yield path, state

    def _lost_files(
        self,
        states: dict[bytes, PathState],
        edits: dict[bytes, list[steps.Edit]],
        contents: Contents,
    ) -> Iterator[tuple[bytes, Describe]]:
        notes = {}
        for path in edits.keys() & states.keys():
            loss = self._loss_by(edits[path], path, states[path], contents)
            is_unsaved_secret = not states[path].oid and is_secret_file(os.fsdecode(path))
            notes[path] = "" if loss is None and is_unsaved_secret else loss
        states = {path: one for path, one in states.items() if notes.get(path, "") is not None}
        saved = (
            Version(path, state.oid, self._checkout_of(path), is_on_disk=True)
            for path, state in states.items()
            if state.oid and not state.problem
        )
        lost = {version.path: whose for version, whose in contents.lost(saved).items()}
        for path, state in sorted(states.items()):
            if state.problem or not state.oid:
                lost[path] = self._authors.of_last_change(path)
                notes[path] = f"not saved, since {state.problem}" if state.problem else ""
            if path in lost:
                about = ", ".join(filter(None, [lost[path], notes.get(path)]))
                yield path, functools.partial(self._describe, path, state, about, contents)

    def _loss_by(
        self, edits: list[steps.Edit], path: bytes, state: PathState, contents: Contents
    ) -> str | None:
        bases = self._authors.origin(path, state.oid, is_on_disk=True).bases if state.oid else []
        directory = os.path.dirname(edits[0].path)
        templates = list(committed_texts(directory, dotenv.is_template).values())
        others = contents.read(bases[-1]) if bases else None
        # Either a link or the file that it leads to may have the secret name.
        name = os.fsdecode(path) if is_secret_file(os.fsdecode(path)) else edits[0].path
        return loss_by(name, edits, contents.read(state), others, templates)

    def _describe(self, path: bytes, state: PathState, about: str, contents: Contents) -> str:
        checkout = self._checkout_of(path)
        committed = checkout.committed(path) if checkout else b""
        old = contents.blob(committed) if committed else None
        size = wording.size_of(files.read_small(path, MAX_READ_BYTES), old, state.size)
        return f"{shorten(shown(path, self._root))} ({size}, {about})"
