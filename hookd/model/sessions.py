"""What the daemon remembers about each session."""

from collections import OrderedDict

import msgspec

from hookd.model.call import Call
from hookd.model.settings import CurrentSettings

MAX_REMEMBERED = 256


class StopState(msgspec.Struct):
    blocks_in_a_row: int = 0
    last_reason: str | None = None
    rules_that_blocked: set[tuple[str, str]] = set()


class Session(msgspec.Struct):
    # Hashes of what the person has been told, so that it is said once.
    told: set[int] = set()
    # By agent id; the main agent's is None.
    stops: dict[str | None, StopState] = {}
    # Left by background hooks, for the session's next decision.
    pending_messages: list[str] = []
    pending_context: list[str] = []

    def first_time(self, what: object) -> bool:
        key = hash(what)
        if key in self.told:
            return False
        if len(self.told) >= MAX_REMEMBERED:
            self.told.clear()  # Forgetting only makes hookd say something again.
        self.told.add(key)
        return True


class Sessions:
    """The most recently used sessions."""

    def __init__(self, settings: CurrentSettings) -> None:
        self._settings = settings
        self._sessions: OrderedDict[tuple[str | None, str], Session] = OrderedDict()

    def __len__(self) -> int:
        return len(self._sessions)

    def of(self, call: Call) -> Session:
        key = call.event.agent, call.event.session_id or call.project
        session = self._sessions.get(key)
        if session is None:
            session = self._sessions[key] = Session()
            while len(self._sessions) > self._settings().max_sessions:
                self._sessions.popitem(last=False)
        else:
            self._sessions.move_to_end(key)
        return session

    def end(self, call: Call) -> None:
        self._sessions.pop((call.event.agent, call.event.session_id or call.project), None)
