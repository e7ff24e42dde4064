"""What the daemon remembers about each session."""

from collections.abc import Hashable, Iterable

import msgspec

from hookd.model.activity import Activity
from hookd.model.call import Call
from hookd.model.settings import CurrentSettings
from hookd.util.recent import Recent
from hookd.util.text import shorten

MAX_REMEMBERED = 256
MAX_PENDING = 16
MAX_PENDING_CHARS = 10_000


class StopState(msgspec.Struct):
    blocks_in_a_row: int = 0
    last_reason: str | None = None
    rules_that_blocked: set[tuple[str, str]] = set()


class Session(msgspec.Struct):
    # Hashes of what the person has been told, so that it is said once.
    told: Recent[int, None] = msgspec.field(default_factory=lambda: Recent(MAX_REMEMBERED))
    # Hashes of the calls that a guard stopped before the tool, the last time that they were tried.
    stopped_calls: Recent[int, None] = msgspec.field(default_factory=lambda: Recent(MAX_REMEMBERED))
    # By agent id; the main agent's is None.
    stops: dict[str | None, StopState] = {}
    # What could not be said at once, for the session's next decision.
    pending_messages: list[str] = []
    pending_context: list[str] = []
    caught_up_with: int = 0  # The serial of the last snapshot whose notices were all given.
    is_known_to_wait: bool = False  # A notification has said so.
    activity: Activity = msgspec.field(default_factory=Activity)

    def postpone(self, *, messages: Iterable[str] = (), context: Iterable[str] = ()) -> None:
        self.caught_up_with = 0
        for pending, texts in ((self.pending_messages, messages), (self.pending_context, context)):
            pending += (shorten(text, MAX_PENDING_CHARS) for text in texts)
            del pending[:-MAX_PENDING]

    def first_time(self, what: Hashable) -> bool:
        key = hash(what)
        if key in self.told:
            return False
        self.told[key] = None
        return True


class Sessions:
    """The most recently used sessions."""

    def __init__(self, settings: CurrentSettings) -> None:
        self._settings = settings
        self._sessions: Recent[tuple[str | None, str], Session] = Recent(1)

    def __len__(self) -> int:
        return len(self._sessions)

    def of(self, call: Call) -> Session:
        key = call.event.agent, call.event.session_id or call.project
        self._sessions.limit = self._settings().max_sessions
        session = self._sessions[key] = self._sessions.get(key) or Session()
        return session

    def end(self, call: Call) -> None:
        self._sessions.pop((call.event.agent, call.event.session_id or call.project), None)
