"""The calls that guards have stopped, as the log has them. This needs no daemon."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime

import msgspec

from hookd.config.allowances import MAX_STOP_AGE, AllowanceStore, Stored
from hookd.journal.reader import LogReader, Record, subject
from hookd.model.events import AFTER_TOOL
from hookd.model.ownership import Lock, Ownership
from hookd.util.text import shorten
from hookd_protocol import HookdError, framing

Guard = tuple[str, str]  # Its name and its file.

_STOPPED = ("deny", "ask")


class Stop(msgspec.Struct, frozen=True):
    record: Record

    @property
    def id(self) -> str:
        return str(self.record["decision_id"])

    @property
    def at(self) -> datetime:
        return datetime.fromisoformat(self.record["ts"])

    @property
    def has_expired(self) -> bool:
        return self.at + MAX_STOP_AGE < datetime.now(UTC)

    @property
    def subject(self) -> str:
        return subject(self.record)

    @property
    def location(self) -> tuple[str, str]:
        """The project and the directory, which together choose the config."""
        return self.record["project"], self.record.get("cwd") or self.record["project"]

    @property
    def guards(self) -> tuple[Guard, ...]:
        """Those that stopped it. A rewrite stops a call only in some agents."""
        runs = self.record["hooks"]
        stopped = [run for run in runs if run["outcome"] in _STOPPED or run.get("blocks")]
        stopped = stopped or [run for run in runs if run["outcome"] == "modify"]
        return tuple(dict.fromkeys((run["name"], run["source"]) for run in stopped))

    def is_answered_by(self, later: Record) -> bool:
        """The person may have said yes to an ask in the agent, or a later try may have passed."""
        record = self.record
        if later.get("event") in AFTER_TOOL and record["permission"] == "ask":
            return later.get("call_id") == record.get("call_id")
        has_passed = (
            later.get("event") == record["event"] and later.get("permission") not in _STOPPED
        )
        return (
            has_passed and subject(later) == self.subject and Stop(later).location == self.location
        )

    def locks(self, ownerships: Iterable[Ownership]) -> dict[Guard, Lock]:
        """Return the lock of each of its guards that is locked today."""
        guards = self.guards
        return {
            guard: owned.lock
            for owned in ownerships
            for guard in guards
            if owned.lock and owned.is_of(*guard)
        }


def session_of(record: Record) -> tuple[str | None, str]:
    """A caller that names no session has one for each project."""
    return record.get("agent"), record.get("session_id") or record.get("project", "")


def find_stop(reader: LogReader, decision_id: str) -> Stop:
    record = reader.decision(decision_id)
    if record is None:
        name = shorten(decision_id)
        raise HookdError(f'the log has no decision "{name}"; `hookd log` lists them with their ids')
    if not record.get("digest"):
        why = f"`hookd why {decision_id}` says what it did"
        raise HookdError(f"{decision_id} stopped no tool or prompt; {why}")
    return Stop(record)


def call_text(record: Record) -> bytes:
    """Return what the records of a call, and of its later tries, have in common."""
    given = record.get("input")
    # A model may word the other arguments of a command anew.
    return framing.encode(
        given.get("command", given) if isinstance(given, dict) else given
    ).rstrip()


def is_allowable(record: Record) -> bool:
    """Whether a record is of a tool or a prompt that was denied or asked about."""
    is_stop = record.get("msg") == "decision" and record.get("permission") in _STOPPED
    return is_stop and bool(record.get("digest")) and not _is_by_own_rule(record)


def all_stops(reader: LogReader) -> Iterator[Stop]:
    """Yield them newest first."""
    return map(Stop, filter(is_allowable, reader.newest_first(b'"digest"', also=b'"outcome"')))


def _is_by_own_rule(record: Record) -> bool:
    """An agent may answer a denial by trying `hookd allow`; the person means the call before."""
    return any(run["kind"] == "rule" and not run["source"] for run in record["hooks"])


def open_stops(
    reader: LogReader, store: AllowanceStore, is_wanted: Callable[[Record], bool] = bool
) -> Iterator[Stop]:
    """Yield the last day's stops that still wait for an answer, newest first.

    A call that was stopped several times in a session is one stop, with the latest id.
    """
    allowances = store.all()
    seen = set()
    for stop in all_stops(reader):
        if stop.has_expired:
            return
        call = session_of(stop.record), stop.record["digest"]
        if call not in seen and is_wanted(stop.record):
            seen.add(call)
            if not _was_allowed(stop, allowances) and not _has_run_since(stop, reader):
                yield stop


def still_open(stops: Iterable[Stop], store: AllowanceStore) -> list[Stop]:
    """Leave out those that have expired or been allowed."""
    allowances = store.all()
    return [stop for stop in stops if not (stop.has_expired or _was_allowed(stop, allowances))]


def _was_allowed(stop: Stop, allowances: list[Stored]) -> bool:
    for allowance in (stored.allowance for stored in allowances if stored.state != "revoked"):
        is_later = allowance.granted_at is not None and allowance.granted_at > stop.at
        if allowance.id == stop.id or (is_later and allowance.call == stop.record["digest"]):
            return True
    return False


def _has_run_since(stop: Stop, reader: LogReader) -> bool:
    record = stop.record
    session = framing.encode(record["session_id"]).rstrip()
    for later in reader.newest_first(call_text(record), also=session):
        if later.get("decision_id") == stop.id or later.get("ts", "") < record["ts"]:
            break
        if stop.is_answered_by(later):
            return True
    return False
