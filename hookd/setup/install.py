"""Enters hookd in an agent's files, and takes it out again."""

from hookd.agents import calls_relay
from hookd.agents.adapter import Adapter, Site
from hookd.agents.installers import read_text
from hookd.setup import receipts
from hookd.setup.change import Change, Setup
from hookd.setup.programs import program_path
from hookd_protocol import HookdError


def site_of(adapter: Adapter, project: str | None, *, fail_closed: bool = True) -> Site:
    if project and not adapter.home.project:
        raise HookdError(f"{adapter.title} reads no hooks from a project; leave out --project")
    return Site(adapter, project, program_path, calls_relay, fail_closed)


def install(site: Site) -> Setup:
    adapter, setup = site.adapter, Setup([])
    for installer in adapter.installers:
        before = read_text(path := site.path(installer.file))
        after = installer.add(text := before or "", site)
        setup.changes.append(Change(path, before, after, installer.is_executable))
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
