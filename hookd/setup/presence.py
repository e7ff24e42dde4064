"""Which agents are on this machine, whether each is connected, and when it last called."""

import contextlib
import os
import shutil

import msgspec

from hookd.agents import ADAPTERS
from hookd.agents.adapter import Adapter
from hookd.journal.reader import LogReader
from hookd.model.events import PROBE_TOOL
from hookd.setup.install import is_connected, sites_of
from hookd.util import paths


class Presence(msgspec.Struct):
    name: str
    title: str
    found: bool
    connected: bool
    connected_in: list[str]  # `project`, `user` or `managed`.
    last_call: str | None


def survey(project: str) -> list[Presence]:
    found, last_calls = [], _last_calls()
    for name, adapter in ADAPTERS.items():
        places = [site.kind for site in sites_of(adapter, project) if is_connected(site)]
        last_call = last_calls.get(name)
        found.append(
            Presence(name, adapter.title, is_found(adapter), bool(places), places, last_call)
        )
    return found


def is_on_path(adapter: Adapter) -> bool:
    return any(map(shutil.which, adapter.programs or [adapter.name]))


def is_found(adapter: Adapter) -> bool:
    """An agent that runs in an editor or through npx is not on PATH, but leaves files."""
    folder = adapter.home.folder()
    traces = (os.path.join(folder, os.path.expanduser(trace)) for trace in adapter.traces)
    return is_on_path(adapter) or any(map(os.path.exists, traces))


def _last_calls() -> dict[str, str]:
    times = {}
    with contextlib.suppress(OSError):  # Doctor reports a log that cannot be used.
        log = LogReader(paths.log_file())
        for name in ADAPTERS:
            for record in log.newest_first(f'"agent":"{name}"'.encode()):
                is_call = record.get("msg") == "decision" and record.get("agent") == name
                if is_call and PROBE_TOOL not in str(record.get("tool")):
                    times[name] = str(record.get("ts"))
                    break
    return times
