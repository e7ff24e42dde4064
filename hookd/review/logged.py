"""Sessions and their turns, as the log has them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal

import msgspec

from hookd.allowing.stops import Stop, call_text, is_allowable, session_of
from hookd.journal.reader import LogReader, Record, subject
from hookd.journal.stats import is_call, is_stop
from hookd.model.events import AFTER_TOOL
from hookd.model.tools import WRITERS
from hookd.util.paths import PATH_KEYS
from hookd.util.regexes import lazy_regex

MAX_SESSIONS = 10_000
QUIET_S = 30 * 60  # An agent that is killed says nothing, so silence counts as its end.

State = Literal["working", "waiting", "done"]
SessionKey = tuple[str, str]  # The agent, and the session's id or else its project.

_GIT_COMMIT = lazy_regex(r"(?:^|[;&|\n])\s*git\s+(?:-[cC]\s+\S+\s+)*commit(?:\s|$)")


class _Run(msgspec.Struct):
    name: str
    source: str
    outcome: str


class _Event(msgspec.Struct, gc=False):
    """The fields of a decision's record that are used here, with their types checked."""

    ts: Annotated[datetime, msgspec.Meta(tz=True)]
    event: str
    project: str
    decision_id: str = ""
    agent: str | None = None
    session_id: str | None = None
    branch: str | None = None
    cwd: str | None = None
    tool: str | None = None
    permission: str | None = None
    call_id: str | None = None
    digest: str | None = None
    hooks: list[_Run] = []
    failed: bool = False
    derived: bool = False


class FailedCall(msgspec.Struct):
    id: str
    call: str


class LoggedTurn(msgspec.Struct):
    id: str  # Of its prompt, or else of its first call.
    started: float
    last_event: float
    prompt: str | None = None
    is_refused: bool = False  # Its prompt was denied, or was meant for hookd.
    calls: int = 0
    failures: list[FailedCall] = []
    edited: list[str] = []  # The paths that file tools wrote.
    patches: list[Record] = []
    commit_commands: list[str] = []


class LoggedSession:
    def __init__(self, first: Record) -> None:
        self.id: str | None = first.get("session_id")
        self.agent: str | None = first.get("agent")
        self.project: str = first["project"]
        self.started: str = first["ts"]  # As the log spells it.
        self.last_ts = self.started
        self.last_event = 0.0
        self.branch: str | None = None
        self.has_ended = False
        self.events = self.calls = self.stop_count = 0
        self.turns: list[LoggedTurn] = []
        self.turn_of: dict[str, LoggedTurn] = {}  # By the id of a prompt or a call.
        self._state: State = "done"
        self._asked_call: str | None = None
        self._stops: dict[bytes, dict[str, Stop]] = {}  # By the call's text, and then its digest.

    def is_quiet(self, now: float) -> bool:
        return now - self.last_event > QUIET_S

    def state(self, now: float) -> State:
        return "done" if self._state == "working" and self.is_quiet(now) else self._state

    def unanswered_stops(self) -> list[Stop]:
        """Return the latest stop of each call that has not run since."""
        return [stop for stops in self._stops.values() for stop in stops.values()]

    def count(self, event: _Event, record: Record) -> None:
        self.last_ts, self.last_event = record["ts"], event.ts.timestamp()
        self.branch = event.branch or self.branch
        self.has_ended = event.event == "session_end"
        self.events += 1
        self.calls += is_call(record)
        self.stop_count += is_stop(record)

    def follow(self, event: _Event, record: Record) -> None:
        if not event.derived:
            self._add_to_turn(event, record)
            self._follow_stops(event, record)
            self._state = self._state_after(event, record)

    def _add_to_turn(self, event: _Event, record: Record) -> None:
        now, turn = self.last_event, self.turns[-1] if self.turns else None
        if _begins_turn(record):
            turn = LoggedTurn(event.decision_id, now, now, subject(record))
            turn.is_refused = event.permission == "deny"
            self.turns.append(turn)
        elif is_call(record):
            # Where an agent sends no prompts, a turn lasts until it stops.
            if turn is None or (turn.prompt is None and self._state == "done"):
                self.turns.append(turn := LoggedTurn(event.decision_id, now, now))
            turn.calls += 1
        elif turn and event.event in AFTER_TOOL:
            _note_outcome(turn, event, record)
        else:
            return
        turn.last_event = now
        if event.event not in AFTER_TOOL:
            self.turn_of[event.decision_id] = turn

    def _follow_stops(self, event: _Event, record: Record) -> None:
        if self._stops and (stops := self._stops.get(call_text(record))):
            for digest in [key for key, stop in stops.items() if stop.is_answered_by(record)]:
                del stops[digest]
        if event.digest and is_allowable(record):
            self._stops.setdefault(call_text(record), {})[event.digest] = Stop(record)

    def _state_after(self, event: _Event, record: Record) -> State:
        name, state = event.event, self._state
        if event.permission == "ask" or (name == "permission_request" and not event.permission):
            self._asked_call = event.call_id
            return "waiting"
        if name in AFTER_TOOL:
            is_other_call = self._asked_call not in (None, event.call_id)
            return state if state == "done" or is_other_call else "working"
        if name == "notification":  # After its turn, an agent only reminds the person.
            return "done" if state == "done" else "waiting"
        if name == "user_prompt_submit" and event.permission == "deny":
            return state
        if name in ("user_prompt_submit", "pre_tool_use"):
            self._asked_call = None
            return "working"
        if name == "stop" and event.permission == "deny":
            return "working"
        # The error of a tool has no text in the log, and does not end the turn.
        is_fatal = name == "error" and bool(record.get("input"))
        return "done" if is_fatal or name in ("stop", "turn_complete", "session_end") else state


def _begins_turn(record: Record) -> bool:
    """What a subagent is told is part of the turn that started it."""
    return record.get("event") == "user_prompt_submit" and not record.get("agent_id")


def _note_outcome(turn: LoggedTurn, event: _Event, record: Record) -> None:
    given = record.get("input")
    if event.failed or event.event == "post_tool_failure":
        turn.failures.append(FailedCall(event.decision_id, subject(record).removeprefix("Bash ")))
    elif "patch" in (event.tool or "").lower():
        turn.patches.append(record)
    elif not isinstance(given, dict):
        return
    elif event.tool in WRITERS:
        path = next(filter(None, map(given.get, PATH_KEYS)), None)
        if isinstance(path, str):
            turn.edited.append(path)
    elif isinstance(command := given.get("command"), str) and _GIT_COMMIT.search(command):
        turn.commit_commands.append(command)


class LoggedSessions:
    """Takes the log's records, oldest first. With `counts_only` it keeps no turns or stops."""

    def __init__(self, *, counts_only: bool = False) -> None:
        self._counts_only = counts_only
        self.by_key: dict[SessionKey, LoggedSession] = {}  # The last to be active comes last.
        self.damaged = 0

    def add(self, records: Iterable[Record]) -> None:
        for record in records:
            if record.get("msg") == "decision" and record.get("session_id") != "hookd-doctor":
                try:
                    self._add(msgspec.convert(record, _Event), record)
                except (msgspec.ValidationError, LookupError):
                    self.damaged += 1

    def _add(self, event: _Event, record: Record) -> None:
        key = event.agent or "", event.session_id or event.project
        session = self.by_key.pop(key) if key in self.by_key else LoggedSession(record)
        self.by_key[key] = session
        session.count(event, record)
        if not self._counts_only:
            session.follow(event, record)
        if len(self.by_key) > MAX_SESSIONS:
            del self.by_key[next(iter(self.by_key))]


def prompt_before(reader: LogReader, decision_id: str) -> str | None:
    """Return the id of the prompt that began the turn of any logged event."""
    if not (record := reader.decision(decision_id)):
        return None
    for prompt in reader.newest_first(b'"user_prompt_submit"'):
        if _begins_turn(prompt) and session_of(prompt) == session_of(record):
            if prompt.get("ts", "") <= record["ts"]:
                return prompt.get("decision_id")
    return None
