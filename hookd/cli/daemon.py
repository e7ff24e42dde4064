"""The commands that act on the daemon: `serve`, `status`, `metrics`, `reload` and `stop`."""

import os
from datetime import timedelta

from hookd.cli.local import ASK_TIMEOUT_S
from hookd.cli.output import AsJson, Finish, say, say_diagnostics, say_json, say_result, say_table
from hookd.util.text import counted
from hookd_protocol import Client

MAX_PROJECTS_SHOWN = 10


def serve() -> None:
    """Run the daemon in the foreground, with its log on stderr."""
    from hookd.server import daemon

    raise Finish(daemon.serve())


def status(as_json: AsJson = False) -> None:
    """Show how the daemon is. Exits 1 if it is not running."""
    from hookd.setup.install import is_any_connected

    with Client(timeout_s=ASK_TIMEOUT_S) as client:
        found = client.status()
    if as_json:
        return say_json(found)
    busy = found.in_flight
    projects = found.projects[:MAX_PROJECTS_SHOWN]
    if len(found.projects) > len(projects):
        projects.append(f"and {len(found.projects) - len(projects)} more")
    in_flight = f"{counted(busy.requests, 'request')}, {counted(busy.hooks, 'hook')} running"
    rows = [
        ("socket", found.socket),
        ("uptime", str(timedelta(seconds=round(found.uptime_s)))),
        ("events", f"{found.events}, in {counted(found.sessions, 'live session')}"),
        ("in flight", f"{in_flight}, {busy.queued_hooks} queued"),
        ("watching", found.watching),
        ("projects", projects[0] if projects else "none yet"),
        *(("", name) for name in projects[1:]),
    ]
    for name, unit, lost, problem in (
        ("log", "records", found.log_records_lost, found.log_problem),
        ("outbox", "events", found.outbox_events_lost, found.outbox_problem),
    ):
        if lost or problem:
            rows.append((name, f"{lost} {unit} lost; {problem or 'mended'}"))
    if not is_any_connected(os.getcwd()):
        rows.append(("agents", "no agent calls hookd here; run `hookd init`"))
    if found.metrics_problem:
        rows.append(("metrics", found.metrics_problem))
    rows += [("webhook", str(one)) for one in found.failing_webhooks]
    say(f"hookd {found.version} is running (pid {found.pid}, protocol {found.protocol}).")
    say_table(rows, indent=2)
    return say_diagnostics(found.diagnostics)


def metrics() -> None:
    """Print the daemon's metrics, in Prometheus's text format."""
    with Client(timeout_s=ASK_TIMEOUT_S) as client:
        say(client.call("metrics", {}, str).rstrip("\n"))


def reload(as_json: AsJson = False) -> None:
    """Reread config and trust now. Edits are also picked up by themselves."""
    with Client(timeout_s=ASK_TIMEOUT_S) as client:
        found = client.reload()
    if as_json:
        say_json(found)
    else:
        say(f"Reloaded the global config and {counted(len(found.projects), 'project')}.")
        say_diagnostics(found.diagnostics)


def stop(as_json: AsJson = False) -> None:
    """Stop the daemon, once it has finished the work in flight."""
    from hookd.server.stop import stop

    pids = stop()
    text = f"Stopped hookd (pid {', '.join(map(str, pids))})." if pids else "hookd is not running."
    say_result({"stopped": bool(pids), "pid": pids[0] if pids else None}, text, as_json)
