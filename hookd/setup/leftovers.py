"""What stays on the machine after `hookd uninstall all`, and how to remove each."""

import contextlib
import glob
import os
import shlex
from collections.abc import Iterator

import msgspec

from hookd.agents import ADAPTERS
from hookd.setup import install, units
from hookd.util import paths


class Leftover(msgspec.Struct, frozen=True):
    what: str
    path: str
    remove: str  # A shell command.


def leftovers(project: str) -> Iterator[Leftover]:
    """Yield them in the order in which to remove them. Only `project` is searched for entries."""
    for adapter in ADAPTERS.values():
        for site in install.sites_of(adapter, project):
            if site.kind != "user" and install.is_connected(site):
                what = f"The {site.kind} entry of {adapter.title}"
                yield Leftover(what, site.folder, f"hookd uninstall {site.arguments}")
    if os.path.lexists(unit := units.unit_path(units.UNITS[0])):
        yield Leftover("The systemd units", os.path.dirname(unit), "hookd uninstall systemd")
    if os.path.isdir(state := paths.state_dir()):
        what = f"The log, undo's saved files and other state, {_size(state) / (1 << 20):.1f} MiB"
        quoted = shlex.quote(state)
        # A running daemon would write there again, and a policy's checkout is read-only.
        yield Leftover(what, state, f"hookd stop; chmod -R u+w {quoted} && rm -r {quoted}")
    if os.path.isdir(config := paths.config_dir()):
        yield Leftover("Your settings", config, f"rm -r {shlex.quote(config)}")
    if glob.glob(name := "hookify.*.local.md", root_dir=(rules := paths.rules_dir(None))):
        what = "Your rules for all projects"
        yield Leftover(what, rules, f"rm {shlex.quote(rules)}/{name}")


def _size(directory: str) -> int:
    size = 0
    for folder, _, names in os.walk(directory):
        for name in names:
            with contextlib.suppress(OSError):
                size += os.lstat(os.path.join(folder, name)).st_size
    return size
