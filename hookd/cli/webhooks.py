"""`hookd webhooks`."""

import contextlib
import os
import time
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import asdict

from hookd.cli import local
from hookd.cli.output import AsJson, Finish, say, say_json, say_result, say_table, short_path
from hookd.model.specs import Webhook
from hookd.util import paths
from hookd.util.text import counted
from hookd.webhooks.records import Backlog, Endpoint
from hookd_protocol import Client, DaemonUnreachable, HookdError, Status

if TYPE_CHECKING:
    from hookd.webhooks.store import Database

app = typer.Typer(help="Show or flush the outbox, and list, retry or drop dead events.")

_HEADING = ("NAME", "BACKLOG", "DEAD", "DELIVERED", "DROPPED", "LAST SUCCESS", "LAST ERROR", "FILE")

_POLL_S = 0.05
_RETRY_S = 1

Chosen = Annotated[
    str | None, typer.Argument(metavar="[NAME|ID]", help="A webhook or one event. Default: all.")
]


@contextlib.contextmanager
def _outbox() -> Iterator["Database | None"]:
    import sqlite3

    from hookd.webhooks.store import Database, Unusable

    path = paths.outbox_file()
    if not os.path.exists(path):
        yield None
        return
    try:
        with contextlib.closing(Database(path)) as database:
            yield database
    except (sqlite3.Error, Unusable) as error:
        raise HookdError(f"cannot use {path}: {error}") from None


def _when(moment: float | None) -> str | None:
    if not moment:
        return None
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


@app.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        return None
    backlogs = {
        Endpoint.of(hook): Backlog(Endpoint.of(hook))
        for hook, state in local.load(None).entries()
        if isinstance(hook, Webhook)
        and state.name == "on"
        and any(map(hook.is_queued, hook.events))
    }
    with _outbox() as database:
        if database:
            backlogs |= {backlog.endpoint: backlog for backlog in database.backlogs()}
    rows = [
        {
            "name": one.endpoint.name,
            "source": one.endpoint.source,
            "backlog": one.waiting,
            "dead": one.dead,
            "delivered": one.delivered,
            "dropped": one.dropped,
            "last_success": _when(one.last_success),
            "last_error": one.last_error,
            "last_error_at": _when(one.last_error_at),
        }
        for one in backlogs.values()
    ]
    if as_json:
        return say_json({"endpoints": rows})
    if not rows:
        return say("No webhook uses the outbox here. Inline ones are in `hookd stats`.")
    return say_table(map(_row, backlogs.values()), heading=_HEADING)


def _row(one: Backlog) -> tuple[str, ...]:
    counts = map(str, (one.waiting, one.dead, one.delivered, one.dropped))
    error = f"{_when(one.last_error_at)} {one.last_error}" if one.last_error else "-"
    success = _when(one.last_success) or "-"
    return one.endpoint.name, *counts, success, error, short_path(one.endpoint.source)


@app.command()
def dead(chosen: Chosen = None, as_json: AsJson = False) -> None:
    """List the events that were refused or have expired."""
    with _outbox() as database:
        events = list(database.dead_letters(chosen)) if database else []
    if as_json:
        listed = [asdict(one) | {"created": _when(one.created)} for one in events]
        say_json({"dead_letters": listed})
    elif events:
        rows = [(one.id, one.webhook, _when(one.created) or "", one.error) for one in events]
        say_table(rows, heading=("ID", "WEBHOOK", "CREATED", "ERROR"))
    else:
        say("There are no dead events.")


@app.command()
def retry(chosen: Chosen = None, as_json: AsJson = False) -> None:
    """Queue dead events again, and try every backlog now."""
    with _outbox() as database:
        count = database.retry(chosen) if database else 0
    local.tell_daemon()
    say_result({"retried": count}, f"Queued {counted(count, 'dead letter')} again.", as_json)


@app.command()
def drop(chosen: Chosen = None, as_json: AsJson = False) -> None:
    """Delete dead events."""
    with _outbox() as database:
        count = database.drop(chosen) if database else 0
    say_result({"dropped": count}, f"Dropped {counted(count, 'dead letter')}.", as_json)


@app.command()
def flush(
    timeout: Annotated[float, typer.Option(min=0, metavar="SECS", help="How long to wait.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Send every queued event now, and wait. Exits 1 unless all were delivered."""
    from hookd.setup.programs import start_daemon

    until, lost = time.monotonic() + timeout, 0
    if any(one.waiting for one in _backlogs()):
        start_daemon()
    while True:
        was_empty = not any(one.waiting for one in _backlogs())
        # Events that the daemon still holds in memory are in the outbox once it has answered.
        with (
            contextlib.suppress(DaemonUnreachable),
            Client(timeout_s=max(until - time.monotonic(), _RETRY_S)) as client,
        ):
            lost = client.call("flush", {}, Status).outbox_events_lost
        retry_at = min(time.monotonic() + _RETRY_S, until)
        while any(one.waiting for one in _backlogs()) and time.monotonic() < retry_at:
            time.sleep(_POLL_S)
        left = [one for one in _backlogs() if one.waiting or one.dead]
        # A collector may reject what was sent just now, so the daemon is asked once more after it.
        if time.monotonic() >= until or (was_empty and not any(one.waiting for one in left)):
            break
    waiting, dead = sum(one.waiting for one in left), sum(one.dead for one in left)
    lines = [
        f"{one.endpoint.name}: {one.waiting} waiting, {one.dead} dead"
        f" ({one.last_error or 'no answer yet'})"
        for one in left
    ]
    if lost:
        lines.append(f"Lost {counted(lost, 'event')}; `hookd log` says why.")
    fields = {"flushed": not lines, "backlog": waiting, "dead": dead, "lost": lost}
    say_result(fields, "\n".join(lines) or "The outbox is empty.", as_json)
    if lines:
        raise Finish(1)


def _backlogs() -> list[Backlog]:
    with _outbox() as database:
        return database.backlogs() if database else []
