"""Joins the log and the stores: sessions with their turns, and what waits for the person."""

import itertools
import os
import time
from collections.abc import Iterable

import msgspec

from hookd.allowing.stops import Stop, still_open
from hookd.config.allowances import MAX_STOP_AGE, AllowanceStore
from hookd.journal.reader import Record
from hookd.review.logged import FailedCall, LoggedSession, LoggedTurn, SessionKey, State
from hookd.review.recent import RecentLog, Scope
from hookd.undo import Failure
from hookd.undo.records import SavedCall
from hookd.undo.store import Store

MAX_SAVED_CALLS = 5000  # Of each store, unless a time is given.


class Turn(msgspec.Struct):
    id: str
    started: float
    prompt: str | None = None
    failures: list[FailedCall] = []
    # From the log. They stand in for the saved calls where there are none.
    edited: list[str] = []
    patches: list[Record] = []
    commit_commands: list[str] = []
    store: str = ""  # The directory of the one that has `saved`.
    saved: list[SavedCall] = []  # Its calls that changed something, newest first.

    @property
    def is_undone(self) -> bool:
        return bool(self.saved) and all(call.is_undone for call in self.saved)


class Session(msgspec.Struct):
    key: SessionKey
    id: str | None
    project: str
    last_event: float
    state: State = "done"
    branch: str | None = None
    turns: list[Turn] = []  # Oldest first.
    is_pruned: bool = False  # Some of its saves have been dropped.

    @property
    def agent(self) -> str:
        return self.key[0]

    def as_one_turn(self) -> Turn | None:
        """Return all its saved calls, as far as they are in the same store as the last."""
        turns = [turn for turn in reversed(self.turns) if turn.saved]
        if not turns:
            return None
        saved = [call for turn in turns if turn.store == turns[0].store for call in turn.saved]
        return Turn(turns[-1].id, turns[-1].started, store=turns[0].store, saved=saved)


class Loss(msgspec.Struct):
    call: SavedCall
    store: str

    @property
    def text(self) -> str:
        return self.call.notice.replace(f" To bring it back, run `{self._undo}`.", "")

    @property
    def command(self) -> str:
        """Nothing brings back what was never saved."""
        return self._undo if self._undo in self.call.notice else f"hookd why {self.call.id}"

    @property
    def _undo(self) -> str:
        return f"hookd undo {self.call.id}"


class Overview(msgspec.Struct):
    """Each list has the newest first."""

    losses: list[Loss] = []
    stops: list[Stop] = []
    sessions: list[Session] = []
    has_older: bool = False  # The log goes further back than was read.
    older_alerts: int = 0  # The losses and open stops from before the time that was given.
    stops_begin: float = 0  # If set, a stop from before this may be open, and was not read.
    damaged_lines: int = 0
    problems: list[str] = []  # Stores that cannot be read.


_Saved = dict[SessionKey, list[tuple[str, SavedCall]]]  # Each call with its store's directory.


def overview(scope: Scope, log: RecentLog, since: float = 0) -> Overview:
    logged, now = log.sessions.by_key, time.time()
    found = Overview(has_older=bool(log.begins and not since), damaged_lines=log.damaged)
    saved: _Saved = {}
    pruned: set[str] = set()
    try:
        stores = scope.stores({session.project for session in logged.values()})
    except Failure as error:
        stores, found.problems = [], [str(error)]
    for store in stores:
        try:
            with store.reading():
                recent = store.timeline.calls(since=since or log.begins, changed=True)
                calls = list(itertools.islice(recent, None if since else MAX_SAVED_CALLS))
                for call in calls:
                    if not call.undoes:
                        of_session = saved.setdefault((call.agent, call.session), [])
                        of_session.append((store.directory, call))
                found.losses += _losses(store, calls)
                pruned |= store.timeline.shortened_sessions()
        except Failure as error:
            found.problems.append(str(error))
    for key in logged.keys() | saved.keys():
        session = _session(key, logged.get(key), saved.get(key, []), since, now)
        session.is_pruned = key[1] in pruned
        if session.turns:
            found.sessions.append(session)
    stops = [stop for session in logged.values() for stop in session.unanswered_stops()]
    stops, losses = still_open(stops, AllowanceStore()), found.losses
    found.stops = [stop for stop in stops if stop.at.timestamp() >= since]
    found.losses = [loss for loss in losses if loss.call.started >= since]
    found.older_alerts = len(stops) + len(losses) - len(found.stops) - len(found.losses)
    if log.begins > now - MAX_STOP_AGE.total_seconds():
        found.stops_begin = log.begins
    found.stops.sort(key=lambda stop: stop.at.timestamp(), reverse=True)
    found.losses.sort(key=lambda loss: loss.call.started, reverse=True)
    found.sessions.sort(key=lambda session: session.last_event, reverse=True)
    return found


def _losses(store: Store, recent: list[SavedCall]) -> list[Loss]:
    calls = {call.id: call for call in [*recent, *store.timeline.losing_calls()] if call.notice}
    return [
        Loss(call, store.directory)
        for call in calls.values()
        if not (call.is_undone or call.is_loss_restored)
    ]


def _session(
    key: SessionKey,
    logged: LoggedSession | None,
    saved: list[tuple[str, SavedCall]],
    since: float,
    now: float,
) -> Session:
    if logged:
        state = logged.state(now)
        session = Session(key, logged.id, logged.project, logged.last_event, state, logged.branch)
    else:
        last = saved[0][1]
        session = Session(key, last.session, os.fsdecode(last.worktree), last.started)
    turns = turns_of(saved, {key: logged} if logged else {})
    if logged:
        shown = {_logged_turn(turn.saved[0], logged).id for turn in turns}
        for turn in logged.turns:
            is_empty = turn.is_refused and not turn.calls
            if turn.id not in shown and turn.last_event >= since and not is_empty:
                turns.append(_from_log(turn))
    session.turns = sorted(turns, key=lambda turn: turn.started)
    return session


def turns_of(
    saved: Iterable[tuple[str, SavedCall]], logged: dict[SessionKey, LoggedSession]
) -> list[Turn]:
    """Group calls as `hookd undo --turn` does, newest first, and add what the log knows.

    A daemon that starts in the middle of a turn begins a new one, with the same prompt.
    """
    turns: dict[tuple[str, str], Turn] = {}
    for store, call in saved:
        key = store, call.turn or call.id
        if key not in turns:
            turns[key] = Turn(key[1], call.started, store=store)
        turns[key].saved.append(call)
    described = set()
    for turn in reversed(turns.values()):
        first = turn.saved[-1]
        known = _logged_turn(first, logged.get((first.agent, first.session)))
        turn.prompt, turn.started = known.prompt, first.started
        if known.id not in described:
            described.add(known.id)
            turn.started, turn.failures = min(known.started, first.started), list(known.failures)
    return list(turns.values())


def _logged_turn(call: SavedCall, logged: LoggedSession | None) -> LoggedTurn:
    known = logged and (logged.turn_of.get(call.turn) or logged.turn_of.get(call.id))
    return known or LoggedTurn(call.turn, call.started, call.started)


def _from_log(turn: LoggedTurn) -> Turn:
    return Turn(
        turn.id,
        turn.started,
        turn.prompt,
        list(turn.failures),
        edited=list(dict.fromkeys(turn.edited)),
        patches=list(turn.patches),
        commit_commands=list(turn.commit_commands),
    )
