"""Enters hookd in an agent's files, and takes it out again."""

from hookd.agents import ADAPTERS, calls_relay
from hookd.agents.adapter import Adapter, Entry, Site
from hookd.agents.installers import read_text
from hookd.setup import receipts
from hookd.setup.change import Change, Setup
from hookd.setup.programs import program_path
from hookd_protocol import HookdError


def site_of(adapter: Adapter, project: str | None, *, fail_closed: bool = True) -> Site:
    if project and not adapter.home.project:
        raise HookdError(f"{adapter.title} reads no hooks from a project; leave out --project")
    return Site(adapter, project, program_path, calls_relay, fail_closed)


def sites_of(adapter: Adapter, project: str) -> list[Site]:
    """Return the project's site and the user's. In the home directory they are one."""
    places = {adapter.home.folder(where): where for where in (project, None)}
    return [site_of(adapter, where) for where in places.values()]


def entries_at(site: Site) -> dict[str, list[Entry]]:
    """Return hookd's entries by the file that has them."""
    return {
        path: entries
        for installer in site.adapter.installers
        for path in [site.path(installer.file)]
        if (entries := list(installer.entries(read_text(path) or "", site)))
    }


def is_connected(site: Site) -> bool:
    try:
        return bool(entries_at(site))
    except HookdError:
        return False


def is_any_connected(project: str) -> bool:
    return any(is_connected(site) for one in ADAPTERS.values() for site in sites_of(one, project))


def install(site: Site) -> Setup:
    adapter, setup = site.adapter, Setup([])
    for installer in adapter.installers:
        before = read_text(path := site.path(installer.file))
        after = installer.add(text := before or "", site)
        if before is None and not after:  # The agent reads another of its files.
            continue
        setup.changes.append(
            Change(path, before, after, 0o755 if installer.is_executable else None)
        )
        is_first = after != text and installer.remove(text, site) == text
        if is_first and (bare := installer.remove(after, site)) is not None:
            setup.quiet_changes.append(receipts.write(path, before, bare))
    for check in adapter.checks:
        for finding in check(site):
            if finding.level == "error":
                setup.next_steps.append(f"No guard runs yet: {finding.message}; {finding.fix}.")
    setup.next_steps += filter(None, [adapter.next_step, site.project and adapter.project_step])
    return setup


def uninstall(site: Site) -> Setup:
    setup, folder = Setup([]), site.adapter.home.folder(site.project)
    for installer in site.adapter.installers:
        before = read_text(path := site.path(installer.file))
        after = before and installer.remove(before, site)
        if after is not None and after != before:
            after = receipts.restored(path, after)
            setup.quiet_changes.append(Change.to(receipts.receipt_path(path), None))
        setup.changes.append(Change(path, before, after, top=folder))
    return setup
