"""A project's calls and changes. Calls are returned newest first, and changes oldest first."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator

import msgspec

from hookd.undo.changes import AnyChange, PathChange, path_changes
from hookd.undo.records import SavedCall

_encode = msgspec.msgpack.Encoder().encode
_decode_call = msgspec.msgpack.Decoder(SavedCall).decode
_decode_change: Callable[[bytes], AnyChange] = msgspec.msgpack.Decoder(AnyChange).decode

_HAS_CHANGES = "EXISTS (SELECT 1 FROM changes WHERE call = calls.id)"
_HAS_LOSS = "EXISTS (SELECT 1 FROM changes WHERE call = calls.id AND is_loss)"


class Timeline:
    def __init__(self, db: sqlite3.Connection, count_bytes: Callable[[int], None]) -> None:
        self._db = db
        self._count_bytes = count_bytes

    # Calls

    def call(self, decision_id: str) -> SavedCall | None:
        return next(self._calls("id = ?", [decision_id]), None)

    def calls(
        self, *, session: str | None = None, turn: str = "", since: float = 0, changed: bool = False
    ) -> Iterator[SavedCall]:
        """With `changed`, only those that own a change. Each is read when it is asked for."""
        conditions, values = ["started >= ?"], list[object]([since])
        if session is not None:
            conditions.append("session = ?")
            values.append(session)
        if turn:
            conditions.append("turn = ?")
            values.append(turn)
        if changed:
            conditions.append(_HAS_CHANGES)
        return self._calls(" AND ".join(conditions), values)

    def call_of(self, given: str) -> SavedCall | None:
        """Return the call with this id, or else the last call of the turn with it."""
        return self.call(given) or next(self.calls(turn=given), None)

    def losing_calls(self) -> list[SavedCall]:
        """Return those for which a loss was announced."""
        return list(self._calls("id IN (SELECT call FROM changes WHERE is_loss)", []))

    def live_calls(self) -> list[SavedCall]:
        """Return those that may own the next change."""
        return list(self._calls("is_live", []))

    def _calls(self, condition: str, values: list[object]) -> Iterator[SavedCall]:
        query = f"SELECT record FROM calls WHERE {condition} ORDER BY started DESC"
        return (_decode_call(record) for (record,) in self._db.execute(query, values))

    def sessions(self, start: str = "") -> list[str]:
        """Return the ids that begin with `start`."""
        rows = self._db.execute("SELECT DISTINCT session FROM calls WHERE session != ''")
        return [session for (session,) in rows if session.startswith(start)]

    def write_call(self, call: SavedCall) -> None:
        record, is_live = _encode(call), call.status == "open" or call.may_be_formatted
        self._db.execute(
            "INSERT INTO calls VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
            "ON CONFLICT (id) DO UPDATE SET is_live = ?5, record = ?6",
            (call.id, call.started, call.session, call.turn, is_live, record),
        )
        self._count_bytes(len(record))

    # Changes

    def changes(self, *calls: SavedCall) -> list[AnyChange]:
        found = [change for call in calls for change in self._changes("call = ?", call.id)]
        return sorted(found, key=lambda change: change.number)

    def changes_after(self, number: int) -> list[AnyChange]:
        return list(self._changes("number > ?", number))

    def changes_to(self, path: bytes) -> list[PathChange]:
        """The person's are among them."""
        return path_changes(self._changes("path = ?", path))

    def losses(self) -> list[AnyChange]:
        return list(self._changes("is_loss = ?", True))

    def _changes(self, condition: str, value: object) -> Iterator[AnyChange]:
        query = f"SELECT number, record FROM changes WHERE {condition} ORDER BY number"
        for number, record in self._db.execute(query, (value,)):
            change = _decode_change(record)
            change.number = number
            yield change

    def last_number(self) -> int:
        (number,) = self._db.execute("SELECT max(number) FROM changes").fetchone()
        return number or 0

    def was_elsewhere(self, oid: bytes, path: bytes) -> bool:
        """Whether another path had this content, and lost it."""
        query = "SELECT 1 FROM changes WHERE before_oid = ? AND path != ?"
        return bool(self._db.execute(query, (oid, path)).fetchone())

    def write_changes(self, changes: Iterable[AnyChange]) -> None:
        """Add those that have no number yet, and replace the others."""
        query = "INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._db.executemany(query, map(self._row, changes))

    def _row(self, change: AnyChange) -> tuple[object, ...]:
        record = _encode(change)
        self._count_bytes(2 * len(record))
        about: tuple[object, ...] = None, None, None, False
        if isinstance(change, PathChange):
            is_spare = change.is_built or change.is_append or bool(change.came_with)
            is_spare |= change.is_ignored and change.certainty != "sure" and not change.discards
            about = change.path, change.before.oid or None, change.after.oid or None, is_spare
        return change.number or None, change.time, change.call, *about, change.is_loss, record

    # Making room

    def needed_contents(self) -> Iterator[bytes]:
        """Undo never takes back the person's changes, so those need none."""
        for row in self._db.execute("SELECT before_oid, after_oid FROM changes WHERE call != ''"):
            yield from filter(None, row)

    def release_spare_contents(self) -> None:
        """Give up what can be built again, is in a commit, or is a log's or a cache's past."""
        query = "UPDATE changes SET before_oid = NULL, after_oid = NULL WHERE is_spare AND NOT "
        self._db.execute(query + "is_loss AND coalesce(before_oid, after_oid) IS NOT NULL")

    def droppable_starts(self) -> list[float]:
        """Return when each call began that is over, and for which no loss was announced."""
        query = f"SELECT started FROM calls WHERE NOT is_live AND NOT {_HAS_LOSS}"
        return [started for (started,) in self._db.execute(query)]

    def drop_until(self, moment: float, *, is_expiry: bool) -> None:
        """Live calls and announced losses go only when they expire."""
        db = self._db
        if is_expiry:
            # A call's age counts from its last change.
            recent = "SELECT 1 FROM changes WHERE call = calls.id AND time > ?1"
            chosen = f"FROM calls WHERE started <= ?1 AND NOT EXISTS ({recent})"
        else:
            chosen = f"FROM calls WHERE started <= ?1 AND NOT is_live AND NOT {_HAS_LOSS}"
        for statement in (
            f"INSERT OR IGNORE INTO shortened_sessions SELECT session {chosen} AND {_HAS_CHANGES}",
            f"DELETE FROM changes WHERE call IN (SELECT id {chosen})",
            f"DELETE {chosen}",
            "DELETE FROM changes WHERE call = '' AND time <= ?1",
        ):
            db.execute(statement, (moment,))

    def oldest_change_time(self) -> float | None:
        (moment,) = self._db.execute("SELECT min(time) FROM changes WHERE call != ''").fetchone()
        return float(moment) if moment else None

    def shortened_sessions(self) -> set[str]:
        """Return those of which a call that changed something has been dropped."""
        return {row[0] for row in self._db.execute("SELECT session FROM shortened_sessions")}
