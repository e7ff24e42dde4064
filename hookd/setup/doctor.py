"""The checks of `hookd doctor`."""

import contextlib
import json
import os
import shlex
import shutil
import stat
import subprocess
import tomllib
from collections.abc import Iterator
from typing import Literal

import msgspec

from hookd import __version__
from hookd.agents import ADAPTERS
from hookd.config.snapshot import Snapshot
from hookd.setup import obstacles
from hookd.setup.agent_settings import (
    RelayEntry,
    is_narrowed,
    open_settings,
    relay_entries,
    settings_path,
)
from hookd.setup.change import read_text
from hookd.setup.programs import program_path, start_daemon
from hookd.util.json_text import JsonText
from hookd.util.text import shorten
from hookd_protocol import Client, HookdError, socket_path

CALL_TIMEOUT_S = 30
PROBE_TOOL = "HookdDoctor"


class Finding(msgspec.Struct):
    check: str
    level: Literal["ok", "warning", "error"]
    message: str
    fix: str | None = None


def examine(project: str, snapshot: Snapshot) -> Iterator[Finding]:
    yield from _daemon(project)
    wired = False
    for agent in ADAPTERS:
        for finding in _agent(agent, project):
            wired = True
            yield finding
    if not wired:
        yield Finding(
            "agents",
            "warning",
            "no agent calls hookd",
            "run `hookd install claude`, `codex` or `gemini`",
        )
    yield from _config(snapshot)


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
    with open(relay, "rb") as file:
        is_stand_in = file.read(2) == b"#!"
    if problem := _call("claude", shlex.join([relay, "claude"]), project):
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


def _call(agent: str, command: str, project: str) -> str | None:
    """Send a tool call as the agent would, and return what went wrong."""
    event = next(name for name, own in ADAPTERS[agent].EVENTS.items() if own == "pre_tool_use")
    payload = {"hook_event_name": event, "cwd": project, "session_id": "hookd-doctor"}
    try:
        with Client(timeout_s=CALL_TIMEOUT_S) as client:
            before = client.status().events
            done = subprocess.run(
                ["/bin/sh", "-c", command],
                input=json.dumps(payload | {"tool_name": PROBE_TOOL, "tool_input": {}}).encode(),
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


def _agent(agent: str, project: str) -> Iterator[Finding]:
    found = []
    scopes = {settings_path(agent, where): where for where in (project, None)}
    for path, where in scopes.items():
        again = f"run `hookd install {agent}{f' --project {shlex.quote(where)}' if where else ''}`"
        try:
            document = open_settings(agent, path)
        except HookdError as error:
            yield Finding(agent, "error", error.message, f"then {again}")
            continue
        if entries := list(relay_entries(document)):
            found.append(path)
            yield _entries(agent, path, entries, project, again)
        yield from _other_settings(agent, path, document)
        for other in obstacles.overriding_files(agent, path):
            with contextlib.suppress(HookdError):  # The agent itself reports a broken one.
                yield from _other_settings(agent, other, open_settings(agent, other))
    if len(found) > 1 and agent == "codex":
        yield Finding(
            agent, "warning", "every hook runs twice", "run `hookd uninstall codex --project .`"
        )
    if not found and shutil.which(agent):
        yield Finding(agent, "warning", "it does not call hookd", f"run `hookd install {agent}`")


def _entries(agent: str, path: str, entries: list[RelayEntry], project: str, again: str) -> Finding:
    events = ADAPTERS[agent].EVENTS
    if missing := events.keys() - {entry.event for entry in entries}:
        return Finding(agent, "error", f"{path} lacks {', '.join(sorted(missing))}", again)
    guard = next(entry for entry in entries if events.get(entry.event) == "pre_tool_use")
    command = guard.handler["command"]
    # A project's file may come from anyone, so only a plain call of an installed relay is run.
    if not _is_plain_relay(command, agent, project):
        return Finding(
            agent, "error", f"{path} does not call this hookd's relay: {shorten(command)}", again
        )
    if problem := _call(agent, command, project):
        return Finding(agent, "error", f"{path}: {problem}", again)
    for entry in entries:
        limits = [key for key in ("async", "asyncRewake", "if") if entry.handler.get(key)]
        if limits := limits + ["matcher"] * is_narrowed(agent, entry):
            problem = f"`{limits[0]}` on its {entry.event} entry lets calls pass unjudged"
            return Finding(agent, "error", f"{path}: {problem}", again)
    if agent == "codex" and not _codex_approved(path, guard):
        return Finding(
            agent,
            "warning",
            f"Codex has not approved {path}, so it skips it",
            "approve it with /hooks in Codex",
        )
    return Finding(agent, "ok", f"{path} carried a call")


def _is_plain_relay(command: str, agent: str, project: str) -> bool:
    try:
        program, *rest = words = shlex.split(command)
        is_ours = os.path.samefile(os.path.join(project, program), program_path("hookd-relay"))
    except (ValueError, OSError, HookdError):
        return False
    return is_ours and set(rest) - {"--fail-closed"} == {agent} and shlex.join(words) == command


def _codex_approved(path: str, entry: RelayEntry) -> bool:
    config = os.path.join(os.path.dirname(settings_path("codex", None)), "config.toml")
    try:
        states = tomllib.loads(read_text(config) or "")["hooks"]["state"]
        state = states[f"{path}:pre_tool_use:{entry.group}:{entry.index}"]
    except (ValueError, LookupError, TypeError):
        return False
    return bool(state.get("trusted_hash")) and state.get("enabled") is not False


def _other_settings(agent: str, path: str, document: JsonText) -> Iterator[Finding]:
    for problem, fix in obstacles.find(agent, path, document):
        yield Finding(agent, "error", problem, fix)
    plugins = document.value().get("enabledPlugins")
    for name, enabled in plugins.items() if isinstance(plugins, dict) else ():
        if enabled and name.partition("@")[0] == "hookify":
            message = f"the hookify plugin ({path}) runs the same rules, so each fires twice"
            yield Finding("hookify", "warning", message, f"run `claude plugin disable {name}`")


def _config(snapshot: Snapshot) -> Iterator[Finding]:
    for root in snapshot.held_back:
        fix = f"read its config, then run `hookd trust {shlex.quote(root)}`"
        yield Finding("trust", "warning", f"the hooks of {root} are held back", fix)
    if not snapshot.held_back:
        yield Finding("trust", "ok", "nothing is held back")
    errors = [found for found in snapshot.diagnostics if found.level == "error"]
    for found in errors:
        yield Finding("config", "error", str(found), "mend the file, and run `hookd check`")
    if not errors:
        on = sum(state.name == "on" for hook, state in snapshot.entries() if hook.source)
        yield Finding("config", "ok", f"hooks and rules in force: {on}")
