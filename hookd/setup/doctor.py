"""The checks of `hookd doctor`."""

import itertools
import json
import os
import shlex
import stat
import subprocess
from collections.abc import Iterator

from msgspec.structs import replace

from hookd import __version__
from hookd.agents import ADAPTERS, ALSO_RUN_BY
from hookd.agents.adapter import Adapter, Entry, Finding, Site
from hookd.config.checks import missing_programs
from hookd.config.snapshot import Snapshot
from hookd.model.events import PROBE_TOOL
from hookd.setup.install import entries_at, fails_open, is_connected, sites_of
from hookd.setup.presence import is_found, is_on_path, survey
from hookd.setup.programs import program_path, start_daemon
from hookd.util.text import shorten
from hookd_protocol import Client, HookdError, socket_path

CALL_TIMEOUT_S = 30


def examine(project: str, snapshot: Snapshot) -> Iterator[Finding]:
    yield from _daemon(project)
    for adapter in ADAPTERS.values():
        yield from examine_agent(adapter, project)
    yield from _callers(project)
    yield from _config(snapshot, project)


def _callers(project: str) -> Iterator[Finding]:
    connected = [one for one in survey(project) if one.connected]
    if not connected:
        fix = "run `hookd init`, or `hookd install NAME` for one that `hookd agents` does not find"
        yield Finding("agents", "warning", "no agent calls hookd, so no guard runs", fix)
    # Only a real call shows that an agent loads its entry: some skip a broken one in silence.
    if silent := ", ".join(one.name for one in connected if not one.last_call):
        fix = "have a new session run one command; if this stays, that agent is skipping hookd"
        yield Finding("agents", "warning", f"connected, but no call in the log yet: {silent}", fix)


def _daemon(project: str) -> Iterator[Finding]:
    try:
        relay = program_path("hookd-relay")
        start_daemon()
        with Client(timeout_s=CALL_TIMEOUT_S) as client:
            status = client.status()
    except HookdError as error:
        yield Finding("daemon", "error", error.message, "run `hookd serve` to see why it fails")
        return
    if status.version == __version__:
        yield Finding("daemon", "ok", f"version {status.version}, pid {status.pid}")
    else:
        yield Finding(
            "daemon", "warning", f"it runs {status.version}, not {__version__}", "run `hookd stop`"
        )
    if stat.S_IMODE(os.stat(socket_path()).st_mode) & 0o077:
        yield Finding("socket", "error", f"others can use {socket_path()}", "run `chmod 600` on it")
    else:
        yield Finding("socket", "ok", socket_path())
    if status.log_problem:
        yield Finding(
            "log", "error", status.log_problem, "free some space, or mend its permissions"
        )
    if status.metrics_problem:
        fix = "free that port, or change `metrics_listen`"
        yield Finding("metrics", "error", status.metrics_problem, fix)
    if status.outbox_problem:
        yield Finding("outbox", "error", status.outbox_problem, "mend that; events wait in memory")
    for one in status.failing_webhooks:
        fix = f"mend the endpoint or {one.source}, then run `hookd webhooks retry`"
        only_dead = one.dead and not one.waiting
        yield Finding("webhook", "warning" if only_dead else "error", str(one), fix)
    with open(relay, "rb") as file:
        is_stand_in = file.read(2) == b"#!"
    if problem := _call(next(iter(ADAPTERS.values())), None, project):
        yield Finding("relay", "error", problem, "install hookd again")
    elif is_stand_in:
        yield Finding(
            "relay",
            "warning",
            "it is the slower Python one",
            "install a C compiler, then hookd again",
        )
    else:
        yield Finding("relay", "ok", f"{relay} carried a call")


def _here_document_sender(adapter: Adapter) -> Adapter | None:
    """Return an agent on this machine that appends its events to this agent's entry."""
    callers = [adapter, *filter(is_found, ALSO_RUN_BY.get(adapter.name, ()))]
    return next((caller for caller in callers if caller.sends_here_document), None)


def _call(adapter: Adapter, command: str | None, project: str) -> str | None:
    """Send a tool call as the agent would, and return what went wrong."""
    event = json.dumps(adapter.probe(adapter.pre_tool_event, PROBE_TOOL, project))
    command = command or shlex.join([program_path("hookd-relay"), adapter.name])
    if _here_document_sender(adapter):
        command, event = f"{command} <<'HOOKD_EVENT'\n{event}\nHOOKD_EVENT", ""
    try:
        with Client(timeout_s=CALL_TIMEOUT_S) as client:
            before = client.status().events
            done = subprocess.run(
                ["/bin/sh", "-c", command],
                input=event.encode(),
                cwd=project,
                capture_output=True,
                timeout=CALL_TIMEOUT_S,
            )
            arrived = client.status().events > before
    except (HookdError, subprocess.TimeoutExpired) as error:
        return f"a test call failed: {error}"
    if done.returncode:
        return f"a test call failed: {shorten(done.stderr.decode(errors='replace').strip(), 300)}"
    return None if arrived else "a test call did not reach this daemon"


def examine_agent(adapter: Adapter, project: str) -> Iterator[Finding]:
    name, sites = adapter.name, sites_of(adapter, project)
    connected = list(filter(is_connected, sites))
    has_managed = any(site.root for site in connected)
    commands: list[str | None] = []
    is_readable = True
    for site in sites:
        if site.root and not has_managed:  # The user's site has checked the machine's switches.
            continue
        again = f"run `hookd install {site.arguments}`"
        try:
            files = entries_at(site)
            again = again[:-1] + " --fail-open`" if fails_open(site) else again
            site = replace(site, is_connected=bool(connected), has_managed=has_managed)
            checks = (*adapter.checks, *adapter.side_effects) if files else adapter.checks
            findings = [found for check in checks for found in check(site)]
        except HookdError as error:
            yield Finding(name, "error", error.message, f"then {again}")
            is_readable = False
            continue
        if files:
            place, entries = os.path.commonpath(list(files)), [*itertools.chain(*files.values())]
            commands += [one.command for one in entries if one.event == adapter.pre_tool_event][:1]
            if fault := _fault(site, entries, project):
                yield Finding(name, "error", place + fault, again)
            elif all(found.check != name for found in findings):
                yield Finding(name, "ok", f"{place} carried a call")
        yield from findings
    if len(set(commands) if adapter.merges_duplicates else commands) > 1:
        fix = f"run `hookd uninstall {connected[0].arguments}`"
        yield Finding(name, "warning", "every hook runs twice", fix)
    if is_readable and not connected and is_on_path(adapter):
        yield Finding(name, "warning", "it does not call hookd", f"run `hookd install {name}`")


def _fault(site: Site, entries: list[Entry], project: str) -> str | None:
    """Return what is wrong with these entries, worded to follow the path of their file."""
    adapter = site.adapter
    if missing := adapter.events.keys() - {entry.event for entry in entries}:
        return f" lacks {', '.join(sorted(missing))}"
    guards = [entry for entry in entries if adapter.events.get(entry.event) == "pre_tool_use"]
    # A project's file may come from anyone, so only a line that `install` writes is run.
    for command in filter(None, (entry.command for entry in guards)):
        relay = _relay_in(command, site, project)
        if relay is None:
            return f" does not call this hookd's relay: {shorten(command)}"
        if command == adapter.command(relay, fail_closed=True, in_braces=False):
            if sender := _here_document_sender(adapter):
                return f" has an entry that is out of date, and denies every tool in {sender.title}"
        elif command not in (adapter.command(relay, fail_closed=one) for one in (True, False)):
            return f" has an entry that is out of date, or was edited: {shorten(command)}"
    if problem := _call(adapter, guards[0].command, project):
        return f": {problem}"
    for entry in entries:
        if entry.limited_by:
            return f": `{entry.limited_by}` on its {entry.event} entry lets calls pass unjudged"
    return None


def _relay_in(command: str, site: Site, project: str) -> str | None:
    """Return the relay as `command` spells it, if it is an installed one."""
    try:
        program = next(word for word in shlex.split(command) if word.endswith("hookd-relay"))
        # The administrator's hookd need not be the one that this user runs.
        relay = program if site.root and os.path.isabs(program) else program_path("hookd-relay")
        return program if os.path.samefile(os.path.join(project, program), relay) else None
    except (StopIteration, ValueError, OSError, HookdError):
        return None


def _config(snapshot: Snapshot, project: str) -> Iterator[Finding]:
    for root in snapshot.held_back:
        fix = f"read its config, then run `hookd trust {shlex.quote(root)}`"
        yield Finding("trust", "warning", f"the hooks of {root} are held back", fix)
    if not snapshot.held_back:
        yield Finding("trust", "ok", "nothing is held back")
    errors = [found for found in snapshot.diagnostics if found.level == "error"]
    errors += missing_programs(snapshot, project)
    for found in errors:
        step = "do as that says" if "`hookd " in found.message else "mend the file"
        yield Finding("config", found.level, str(found), f"{step}, and run `hookd check`")
    if not errors:
        on = sum(state.name == "on" for hook, state in snapshot.entries() if hook.source)
        yield Finding("config", "ok", f"hooks and rules in force: {on}")
