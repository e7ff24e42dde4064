"""Tells which of a call's changes really lost work, and says so in one line."""

import functools
import itertools
import os
from collections.abc import Collection

from hookd.secrets.files import is_secret_file
from hookd.undo import Deadline, databases, files, owners
from hookd.undo.changes import AnyChange, GitChange, PathChange, git_changes, net_changes
from hookd.undo.following import FollowedTree
from hookd.undo.likeness import Text
from hookd.undo.merging import has_conflict
from hookd.undo.project import Project
from hookd.undo.records import PathState, SavedCall, blob_id, is_within, listed, shown, upwards
from hookd.undo.repositories import lost_repositories
from hookd.undo.successors import MAX_SUCCESSORS, Successors
from hookd.undo.tree import Look, SeenChange
from hookd.util.text import counted, shorten

MAX_COMPARED_BYTES = 1 << 20
MAX_TURN_CALLS = 50
MAX_CACHED_TEXTS = 64
MAX_NAMED_REFS = 3
LONG_FILE_LINES = 20
LONG_FILE_BYTES = 2000

_CLOCK_TICK_S = 0.005  # A file's time may be this much earlier than its write.
_EMPTY = blob_id(b"")


class Losses:
    """What a call that is over has lost."""

    def __init__(
        self, call: SavedCall, changes: list[AnyChange], project: Project, deadline: Deadline
    ) -> None:
        self._call = call
        self._project = project
        self._timeline = project.store.timeline
        self._deadline = deadline
        self._text = functools.lru_cache(MAX_CACHED_TEXTS)(self._read_text)
        self._paths = net_changes(changes)
        self._refs = git_changes(changes)
        self._taken = {change.before.oid for change in self._paths if change.verb == "deleted"}
        self._trees = project.trees(call.footprint.roots)
        self.files = self._lost_files()
        self.unsaved = self._lost_unsaved()
        self.history = [text for tree in self._trees for text in self._lost_history(tree)]
        doomed = [one for one in self._paths if is_within(one.path, call.footprint.doomed)]
        self._repositories = lost_repositories(doomed, self._content)
        root = project.store.root
        self.history += [f"the commits in {shown(path, root)}" for path in self._repositories]

    def covers(self, change: AnyChange) -> bool:
        if isinstance(change, GitChange):
            return bool(self.history) and change.ref.is_destructive
        path = change.path
        return path in self.files or path in self.unsaved or is_within(path, self._repositories)

    def notice(self) -> str:
        call, root, sentences = self._call, self._project.store.root, []
        who = f"`{shorten(call.summary, 50)}`"
        if call.status != "ended" and not call.footprint.is_exact:  # It may have been declined.
            who += ", or something since,"
        if self.files or self.history:
            deleted = {change.path for change in self._paths if change.verb == "deleted"}
            # A directory that went whole stands for its files.
            tops = {[path, *filter(deleted.__contains__, upwards(path))][-1] for path in self.files}
            things = [listed(tops, root)] if tops else []
            things += self.history[:MAX_NAMED_REFS]
            if more := len(self.history[MAX_NAMED_REFS:]):
                things.append(f"and {more} more")
            count = f" ({counted(len(self.files), 'file')})" if self.files else ""
            sentences.append(
                f"{who} removed work that exists nowhere else{count}: {'; '.join(things)}. "
                f"To bring it back, run `hookd undo {call.id}`."
            )
        if self.unsaved:
            subject = "It also" if sentences else who
            names = listed(self.unsaved, root)
            sentences.append(f"{subject} removed what could not be saved: {names}.")
        return " ".join(sentences)

    def _lost_history(self, followed: FollowedTree) -> list[str]:
        refs = [change.ref for change in self._refs if change.tree == followed.root]
        if not any(ref.is_destructive for ref in refs):
            return []
        paths = [
            SeenChange(one.path, one.before, one.after, one.was_committed, one.is_committed)
            for one in self._paths
        ]
        look = Look(paths=paths, refs=refs)
        return followed.tree.history.losses(look, self._deadline)

    def _lost_unsaved(self) -> set[bytes]:
        moved = {change.after.stamp for change in self._paths}
        repositories = {one.ref.common_dir for one in self._refs if one.ref.kind == "repository"}
        # A repository is saved with the files around it only if the call names them.
        named = self._call.footprint.targets
        return {path for path in repositories if not is_within(path, named)} | {
            change.path
            for change in self._paths
            if change.verb == "deleted" and change.before.problem and self._may_be_work(change)
            if change.before.stamp not in moved and not self._is_this_turns(change)
        }

    def _lost_files(self) -> set[bytes]:
        written = {change.after.oid for change in self._paths}
        lost = [
            change
            for change in self._paths
            if self._may_be_work(change) and change.before.oid not in (b"", _EMPTY)
            if change.before.oid not in written and self._destroys(change)
        ]
        for followed in self._trees if lost else ():
            elsewhere = followed.tree.contents({change.before.oid for change in lost})
            lost = [change for change in lost if change.before.oid not in elsewhere]
            held = self._held(followed, {change.path: change.before for change in lost})
            lost = [change for change in lost if change.path not in held]
        # Once the time is up, a doubt counts as a loss.
        return {
            change.path
            for change in lost
            if self._deadline.has_passed or not self._is_harmless(change)
        }

    def _may_be_work(self, change: PathChange) -> bool:
        path, before = change.path, change.before
        if before.kind != "file" or change.is_built or b"/.git/" in path + b"/":
            return False
        if files.is_litter(path):
            return False
        # All that an aborted merge takes away counts as git's, even a conflict solved by hand.
        merged_ns = self._call.footprint.merged_ns
        return not change.was_committed or bool(before.stamp and 0 < merged_ns < before.stamp[1])

    def _held(self, followed: FollowedTree, states: dict[bytes, PathState]) -> set[bytes]:
        """Return the paths whose content git has. Only CRLF can make it differ from its blob."""
        sought = {}
        for path, state in states.items():
            content = self._content(state)
            sought[path] = state.oid, content if content and b"\r\n" in content else None
        return followed.tree.history.held(sought, self._deadline) if sought else set()

    def _destroys(self, change: PathChange) -> bool:
        """Whether the old content went, rather than being edited."""
        footprint, after = self._call.footprint, change.after
        if after.kind != "file":
            return True
        if after.oid in (b"", change.before.oid) or change.is_append:
            return False
        is_named = is_within(change.path, footprint.doomed)
        if not footprint.is_file_tool:
            if after.oid == _EMPTY:
                return is_named or not change.is_ignored
            if change.is_committed:
                return is_within(change.path, footprint.resets) or not self._commits(change)
        old, new = self._text(change.before), self._text(after)
        is_copy = (is_named and footprint.copies) or after.oid in self._taken
        if old is None or new is None:
            return is_copy or (is_named and after.size < change.before.size // 2)
        if old.is_mostly_in(new):
            # A template has most lines of the `.env` that it replaces, and none of its values.
            loses_values = is_secret_file(os.fsdecode(change.path)) and old.tokens - new.tokens
            return bool(loses_values) and (is_copy or self._is_copy(change))
        # Programs rewrite their binary and their ignored files all the time.
        content = old.content
        is_routine = not is_named and (change.is_ignored or b"\0" in content)
        is_long = len(content) >= LONG_FILE_BYTES or content.count(b"\n") >= LONG_FILE_LINES
        if is_copy or (is_long and not is_routine and self._authors(change).has_others):
            return True
        return not (is_named or footprint.is_file_tool) and self._is_copy(change)

    def _is_copy(self, change: PathChange) -> bool:
        """Whether a script put another file, such as a template, in its place."""
        is_secret = is_secret_file(os.fsdecode(change.path))
        for followed in self._trees:
            if self._held(followed, {change.path: change.after}):
                return True
            if (is_secret or not change.is_ignored) and len(self._paths) <= MAX_SUCCESSORS:
                entries = followed.tree.below(followed.root)
                if any(e.state.oid == change.after.oid and p != change.path for p, e in entries):
                    return True
        return False

    def _commits(self, change: PathChange) -> bool:
        """Whether the file is as committed because the call edited it and made a commit."""
        starts = [one.ref.lost_id for one in self._refs if one.ref.kind == "head"][:1]
        if not starts or change.after.oid in map(blob_id, self._versions(change.path, starts)):
            return False
        checkouts = (followed.tree.history.checkout_of(change.path) for followed in self._trees)
        moves = (checkout.last_move for checkout in checkouts if checkout)
        return not any(move.startswith((b"reset", b"checkout")) for move in moves)

    def _is_harmless(self, change: PathChange) -> bool:
        return (
            self._is_this_turns(change)
            or self._is_from_merge(change)
            or self._is_a_program_s(change)
            or self._successors.keep(change)
            or self._is_in_new_commit(change)
        )

    def _is_a_program_s(self, change: PathChange) -> bool:
        """Whether a compiler made it, or a database server has tidied its own directory."""
        start = self._project.store.contents.start_of(change.before.oid)
        if start.startswith(files.EXECUTABLE_HEADERS):
            return True
        return change.certainty != "sure" and databases.is_in_data_directory(change.path)

    def _is_in_new_commit(self, change: PathChange) -> bool:
        """Whether the call edited it further, and then committed it or stashed it."""
        old = self._text(change.before)
        base = Text(b"") if change.verb == "deleted" else self._text(change.after)
        if not (old and base):
            return False
        refs = [one.ref for one in self._refs if one.ref.after]
        commits = {ref.after for ref in refs if ref.kind == "ref"}
        commits |= {ref.name for ref in refs if ref.kind == "stash"}
        return any(Text(one).has_edits(base, old) for one in self._versions(change.path, commits))

    def _versions(self, path: bytes, commits: Collection[bytes]) -> list[bytes]:
        histories = (followed.tree.history for followed in self._trees)
        return [content for one in histories for content in one.versions(path, commits)]

    def _authors(self, change: PathChange) -> owners.Authors:
        return owners.authors_of(self._timeline, change.path, change.before, change.number)

    def _is_this_turns(self, change: PathChange) -> bool:
        call = self._call
        is_known = self._authors(change).are_session(call.agent, call.session, call.turn)
        return is_known or self._is_unseen_output(change)

    def _is_unseen_output(self, change: PathChange) -> bool:
        """Whether one of the turn's scripts wrote it where hookd does not look, as in `/tmp`."""
        path, before = change.path, change.before
        if not before.stamp or any(followed.tree.covers(path) for followed in self._trees):
            return False
        written = before.stamp[1] / 1e9
        scripts = (
            one for one in self._turn if not (one.footprint.is_exact or one.footprint.copies)
        )
        return any(
            call.started < written < call.ended - _CLOCK_TICK_S for call in scripts
        ) and not self._timeline.was_elsewhere(before.oid, path)

    def _is_from_merge(self, change: PathChange) -> bool:
        """Whether it is a conflict as git wrote it, which nobody has touched since."""
        content, stamp = self._content(change.before) or b"", change.before.stamp
        if not (stamp and has_conflict(content)):
            return False
        if stamp[1] <= self._call.footprint.merged_ns:
            return True
        # A stash that does not apply leaves no sign in `.git`.
        earlier = [c for c in self._timeline.changes_to(change.path) if c.number < change.number]
        if not (earlier and earlier[-1].was_committed and earlier[-1].after.is_like(change.before)):
            return False
        writer = self._timeline.call(earlier[-1].call)
        return bool(writer and writer.footprint.runs_git)

    @functools.cached_property
    def _turn(self) -> list[SavedCall]:
        calls = self._timeline.calls(session=self._call.session, turn=self._call.turn)
        return list(itertools.islice(calls, MAX_TURN_CALLS))

    @functools.cached_property
    def _successors(self) -> Successors:
        call = self._call
        calls = self._timeline.calls(session=call.session, turn=call.turn, changed=True)
        changes = self._timeline.changes(*itertools.islice(calls, MAX_TURN_CALLS))
        return Successors(net_changes(changes), self._text)

    def _read_text(self, state: PathState) -> Text | None:
        content = self._content(state)
        return None if content is None else Text(content)

    def _content(self, state: PathState) -> bytes | None:
        if not state.oid or state.size > MAX_COMPARED_BYTES:
            return None
        content = self._project.store.contents.get(state.oid)
        return dict(self._project.blobs([state.oid])).get(state.oid) if content is None else content
