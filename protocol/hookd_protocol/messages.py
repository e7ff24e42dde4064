"""The JSON-RPC envelopes, and the results that are not decisions."""

from typing import Any, Literal

import msgspec

from hookd_protocol.events import Event

PROTOCOL_VERSION = 1

RequestId = int | float | str | None


class Request(msgspec.Struct, tag_field="method", kw_only=True):
    """Without `id`, a request is carried out but not answered."""

    jsonrpc: Literal["2.0"]
    id: RequestId | msgspec.UnsetType = msgspec.UNSET
    home: dict[str, str] | None = None  # The caller's variables that say where its config is.


class FireRequest(Request, tag="fire"):
    """Run an event's hooks. The result is a Decision."""

    params: Event


class StatusRequest(Request, tag="status"):
    """Ask how the daemon is. The result is a Status."""


class ReloadRequest(Request, tag="reload"):
    """Reread config and trust. The result is a Status, sent once they are live."""


class PingRequest(Request, tag="ping"):
    """Ask whether the daemon is awake. The result is null, and is sent at once."""


class FlushRequest(Request, tag="flush"):
    """Have every queued webhook event tried now. The result is a Status, sent without waiting."""


class MetricsRequest(Request, tag="metrics"):
    """Ask for the metrics. The result is a string in Prometheus's text format."""


class Success(msgspec.Struct):
    jsonrpc: Literal["2.0"]
    id: RequestId
    result: Any


class Error(msgspec.Struct):
    code: int
    message: str


class Failure(msgspec.Struct):
    jsonrpc: Literal["2.0"]
    id: RequestId
    error: Error


class Diagnostic(msgspec.Struct, frozen=True, kw_only=True):
    """A problem in a config file."""

    file: str
    line: int | None = None
    level: Literal["error", "warning"]
    message: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.message}"


class InFlight(msgspec.Struct, kw_only=True):
    requests: int = 0
    hooks: int = 0
    queued_hooks: int = 0
    background_hooks: int = 0


class FailingWebhook(msgspec.Struct, kw_only=True):
    """One whose last request failed, or that has dead letters."""

    name: str
    source: str
    error: str
    waiting: int = 0
    dead: int = 0

    def __str__(self) -> str:
        counts = {"waiting": self.waiting, "dead": self.dead}
        events = " and ".join(f"{count} {state}" for state, count in counts.items() if count)
        return f'"{self.name}": {self.error}' + (f"; events: {events}" if events else "")


class Status(msgspec.Struct, kw_only=True):
    """The result of `status` and `reload`."""

    pid: int
    version: str
    protocol: int
    uptime_s: float = 0
    socket: str = ""
    projects: list[str] = []
    diagnostics: list[Diagnostic] = []
    in_flight: InFlight = msgspec.field(default_factory=InFlight)
    connections: int = 0
    sessions: int = 0
    events: int = 0
    watching: str = ""
    variables: list[str] = []  # The names in its environment, which webhooks may use.
    log_records_lost: int = 0
    log_problem: str | None = None
    outbox_events_lost: int = 0
    outbox_problem: str | None = None
    metrics_problem: str | None = None
    failing_webhooks: list[FailingWebhook] = []
