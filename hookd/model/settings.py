"""The daemon's settings, from the global `hookd.toml`, and what every built-in can be set to."""

import ipaddress
from collections.abc import Callable
from typing import Annotated, Any

import msgspec

KIB = 1024
MIB = 1024 * KIB

Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
Size = Annotated[int, msgspec.Meta(ge=KIB, le=1 << 40)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=10_000_000)]
Milliseconds = Annotated[float, msgspec.Meta(gt=0, le=10_000_000_000)]
Interval = Annotated[float, msgspec.Meta(ge=0.1, le=10_000_000)]
Label = Annotated[str, msgspec.Meta(max_length=200)]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    max_request_bytes: Size = 16 * MIB
    max_requests_per_connection: Count = 256
    max_connections: Count = 1024
    max_buffered_bytes: Size = 128 * MIB
    max_config_bytes: Size = MIB
    max_output_bytes: Size = MIB
    max_hook_processes: Count = 64
    max_background_processes: Count = 16
    max_warm_interpreters: Count = 8
    max_queued_hooks: Count = 1024
    max_stop_blocks: Count = 8
    max_projects: Count = 512
    max_sessions: Count = 4096
    max_log_bytes: Size = 16 * MIB
    max_logged_input_bytes: Size = 8 * KIB
    max_outbox_bytes: Size = 256 * MIB
    outbox_expiry_secs: Seconds = 86400
    log_backups: Count = 7
    event_deadline_secs: Seconds = 590
    regex_timeout_ms: Milliseconds = 100
    project_idle_secs: Seconds = 3600
    warm_idle_secs: Seconds = 600
    shutdown_grace_secs: Seconds = 10
    heartbeat_secs: Interval = 60
    metrics_listen: str | int = ""
    labels: Annotated[dict[Label, Label], msgspec.Meta(max_length=32)] = {}


def listen_address(text: str | int) -> tuple[str, int]:
    """Read `HOST:PORT`, or a port on loopback. Raises `ValueError`."""
    host, _, port = str(text).strip().rpartition(":")
    host = "127.0.0.1" if host.lower() in ("", "localhost") else host.strip("[]")
    if not 0 <= int(port) < 1 << 16:
        raise ValueError(port)
    return str(ipaddress.ip_address(host)), int(port)


# A small value of one of these makes a guard fail, miss a call or lose its record.
_GUARD_LIMITS = (
    *("max_request_bytes", "max_requests_per_connection", "max_connections", "max_buffered_bytes"),
    *("max_output_bytes", "max_hook_processes", "max_background_processes", "max_queued_hooks"),
    *("max_stop_blocks", "max_sessions", "max_log_bytes", "max_logged_input_bytes", "log_backups"),
    *("max_outbox_bytes", "outbox_expiry_secs", "event_deadline_secs", "regex_timeout_ms"),
    "shutdown_grace_secs",
)


def weakens(name: str, given: Any, systems: Any) -> bool:
    """Whether a user's value would take from the system's guards, or hide the machine."""
    if name == "heartbeat_secs":
        return bool(given > systems)
    if name == "metrics_listen":
        return bool(systems and given != systems)
    return name in _GUARD_LIMITS and given < systems


class BuiltinOptions(msgspec.Struct, frozen=True, kw_only=True):
    enabled: bool | None = None
    locked: bool = False


# Settings hot-reload, so long-lived objects ask for them each time.
CurrentSettings = Callable[[], Settings]
