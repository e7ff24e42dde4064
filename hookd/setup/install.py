"""Enters hookd in an agent's files, and takes it out again."""

import os
import re

from msgspec.structs import replace

from hookd.agents import ADAPTERS, calls_relay
from hookd.agents.adapter import Adapter, Entry, Site
from hookd.agents.installers import read_text
from hookd.setup import receipts
from hookd.setup.change import Change, Setup
from hookd.setup.programs import program_path
from hookd_protocol import HookdError

# In a command, or in a plugin's settings.
_FAILS_CLOSED = re.compile(r"--fail-closed|failClosed.: [Tt]rue")


def site_of(adapter: Adapter, project: str | None, *, fail_closed: bool = True) -> Site:
    if project and not adapter.home.project:
        raise HookdError(f"{adapter.title} reads no hooks from a project; leave out --project")
    return Site(adapter, project, program_path, calls_relay, fail_closed)


def sites_of(adapter: Adapter, project: str) -> list[Site]:
    """Return the project's site, the user's and the machine's. At home the first two are one."""
    places = {adapter.home.folder(where): where for where in (project, None)}
    sites = [site_of(adapter, where) for where in places.values()]
    return [*sites, replace(sites[-1], root="/")] if adapter.managed else sites


def entries_at(site: Site) -> dict[str, list[Entry]]:
    """Return hookd's entries by the file that has them."""
    return {
        path: entries
        for installer in site.installers
        for path in [site.path(installer.file)]
        if (entries := list(installer.entries(read_text(path) or "", site)))
    }


def is_connected(site: Site) -> bool:
    try:
        return bool(entries_at(site))
    except HookdError:
        return False


def is_connected_for_all(adapter: Adapter) -> bool:
    return any(site.root and is_connected(site) for site in sites_of(adapter, "/"))


def fails_open(site: Site) -> bool:
    """Whether hookd was entered here with `--fail-open`. Only the entry before a tool shows it."""
    texts = [
        read_text(path) or ""
        for path, entries in entries_at(site).items()
        if any(one.command and one.event == site.adapter.pre_tool_event for one in entries)
    ]
    return bool(texts) and not any(map(_FAILS_CLOSED.search, texts))


def is_any_connected(project: str) -> bool:
    return any(is_connected(site) for one in ADAPTERS.values() for site in sites_of(one, project))


def install(site: Site) -> Setup:
    adapter, setup = site.adapter, Setup([])
    for installer in site.installers:
        before = read_text(path := site.path(installer.file))
        after = installer.add(text := before or "", site)
        if before is None and not after:  # The agent reads another of its files.
            continue
        setup.changes.append(
            Change(path, before, after, 0o755 if installer.is_executable else None)
        )
        is_first = not site.root and after != text and installer.remove(text, site) == text
        if is_first and (bare := installer.remove(after, site)) is not None:
            setup.quiet_changes.append(receipts.write(path, before, bare))
    site = replace(site, has_managed=bool(site.root) or is_connected_for_all(adapter))
    for check in adapter.checks:
        for finding in check(site):
            if finding.level == "error":
                setup.next_steps.append(f"No guard runs yet: {finding.message}; {finding.fix}.")
    for check in adapter.side_effects:
        setup.next_steps += (f"Note: {found.message}; {found.fix}." for found in check(site))
    if not site.root:
        steps = [adapter.next_step, site.project and adapter.project_step]
        setup.next_steps += filter(None, steps)
    return setup


def uninstall(site: Site) -> Setup:
    setup = Setup([])
    for installer in site.installers:
        before = read_text(path := site.path(installer.file))
        after = before and installer.remove(before, site)
        if site.root and after != before:
            # No receipt is kept, since another person may uninstall, or a package bring the file.
            if after == installer.remove(installer.add("", site), site):
                after = None
        elif after is not None and after != before:
            after = receipts.restored(path, after)
            setup.quiet_changes.append(Change.to(receipts.receipt_path(path), None))
        setup.changes.append(Change(path, before, after, top=_top(site)))
    return setup


def _top(site: Site) -> str:
    """Return the outermost folder that `install` may have made, such as `~/.pi`."""
    home = site.adapter.home
    if site.root or (not site.project and home.moved(os.getenv)):
        return site.folder
    below = (site.project and home.project) or home.user
    return os.path.normpath(site.folder + "/.." * below.count("/"))
