"""`hookd status`."""

from datetime import timedelta

from hookd.cli.local import ASK_TIMEOUT_S
from hookd.cli.output import AsJson, say, say_diagnostics, say_json, say_table
from hookd.util.text import counted
from hookd_protocol import Client

MAX_PROJECTS_SHOWN = 10


def status(as_json: AsJson = False) -> None:
    """Show how the daemon is. Exits 1 if it is not running."""
    with Client(timeout_s=ASK_TIMEOUT_S) as client:
        found = client.status()
    if as_json:
        return say_json(found)
    busy = found.in_flight
    projects = found.projects[:MAX_PROJECTS_SHOWN]
    if len(found.projects) > len(projects):
        projects.append(f"and {len(found.projects) - len(projects)} more")
    rows = [
        ("socket", found.socket),
        ("uptime", str(timedelta(seconds=round(found.uptime_s)))),
        ("events", f"{found.events}, in {counted(found.sessions, 'live session')}"),
        (
            "in flight",
            f"{counted(busy.requests, 'request')}, {counted(busy.hooks, 'hook')} running, "
            f"{busy.queued_hooks} queued",
        ),
        ("watching", found.watching),
        *(
            ("" if index else "projects", name)
            for index, name in enumerate(projects or ["none yet"])
        ),
    ]
    if found.log_records_lost or found.log_problem:
        rows.append(
            ("log", f"{found.log_records_lost} records lost; {found.log_problem or 'mended'}")
        )
    if found.outbox_events_lost or found.outbox_problem:
        rows.append(
            (
                "outbox",
                f"{found.outbox_events_lost} events lost; {found.outbox_problem or 'mended'}",
            )
        )
    say(f"hookd {found.version} is running (pid {found.pid}, protocol {found.protocol}).")
    say_table(rows, indent=2)
    return say_diagnostics(found.diagnostics)
