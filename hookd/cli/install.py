"""`hookd install` and `hookd uninstall`."""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from hookd.agents import ADAPTERS
from hookd.cli import local
from hookd.cli.output import AsJson, Finish, complain, say, say_json
from hookd.util import paths
from hookd.util.text import shorten, suggestion
from hookd_protocol import HookdError

if TYPE_CHECKING:
    from hookd.setup.change import Setup
    from hookd.setup.leftovers import Leftover

TARGETS = (*ADAPTERS, "systemd")
OR_ALL = (*TARGETS, "all")

Target = Annotated[
    str, typer.Argument(help=f"One of: {', '.join(TARGETS)}.", autocompletion=lambda: TARGETS)
]
TargetOrAll = Annotated[
    str,
    typer.Argument(help="As for install, or `all` for every agent.", autocompletion=lambda: OR_ALL),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")]
Project = Annotated[
    str | None, typer.Option("--project", metavar="DIR", help="For one project, not for the user.")
]
FailClosed = Annotated[
    bool,
    typer.Option("--fail-closed/--fail-open", help="Deny tool calls if no daemon can be reached."),
]
Managed = Annotated[
    bool, typer.Option("--managed", help="For every user, in the administrator's settings.")
]
Root = Annotated[
    str | None,
    typer.Option("--root", metavar="DIR", help="Managed settings below DIR, as for a package."),
]
Relay = Annotated[
    str | None,
    typer.Option("--relay", metavar="PATH", help="The hookd-relay that managed settings call."),
]

SUGGESTION = 'packs = ["all"]'


def install(
    target: Target,
    project: Project = None,
    fail_closed: FailClosed = True,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    managed: Managed = False,
    root: Root = None,
    relay: Relay = None,
) -> None:
    """Connect an agent to hookd, or write the systemd user units."""
    from hookd.setup import install as agents
    from hookd.setup import managed as machine
    from hookd.setup import units

    if target.lower() == "all":
        raise HookdError("`hookd init` connects all the agents that are installed")
    target, project = _known(target, project, TARGETS)
    if root := _root(target, project, managed, root):
        site = machine.site_of(ADAPTERS[target], root, fail_closed=fail_closed)
        return _carry_out_for_all(machine.install(site, relay), dry_run, as_json)
    if relay is not None:
        raise HookdError("--relay is for managed settings; add --managed")
    if target == "systemd":
        return _carry_out(units.install(), dry_run, as_json)
    setup = agents.install(agents.site_of(ADAPTERS[target], project, fail_closed=fail_closed))
    setup.next_steps += filter(None, [packs_hint(project), "`hookd doctor` checks the whole path."])
    return _carry_out(setup, dry_run, as_json)


def packs_hint(project: str | None) -> str | None:
    layers = local.load(project or "/").layers
    if any(source.parsed.packs for layer in layers for source in layer.sources):
        return None
    return f"For ready-made guards, put this at the top of {paths.settings_file()}:\n  {SUGGESTION}"


def uninstall(
    target: TargetOrAll,
    project: Project = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    managed: Managed = False,
    root: Root = None,
) -> None:
    """Undo `hookd install`."""
    from hookd.setup import install as agents
    from hookd.setup import managed as machine
    from hookd.setup import units

    target, project = _known(target, project, OR_ALL)
    root = _root(target, project, managed, root)
    if target == "all":
        return _uninstall_all(project, root, dry_run, as_json)
    if root:
        setup = agents.uninstall(machine.site_of(ADAPTERS[target], root))
        return _carry_out_for_all(setup, dry_run, as_json)
    if target == "systemd":
        return _carry_out(units.uninstall(), dry_run, as_json)
    return _carry_out(agents.uninstall(agents.site_of(ADAPTERS[target], project)), dry_run, as_json)


def _uninstall_all(project: str | None, root: str | None, dry_run: bool, as_json: bool) -> None:
    from hookd.setup import install as agents
    from hookd.setup import managed as machine
    from hookd.setup.change import Setup
    from hookd.setup.leftovers import leftovers

    done = Setup([])
    skipped: list[str] = []
    for adapter in ADAPTERS.values():
        if (root and not adapter.managed) or (project and not adapter.home.project):
            continue
        with skipping(adapter.title, skipped):
            site = machine.site_of(adapter, root) if root else agents.site_of(adapter, project)
            setup = agents.uninstall(site)
            if not dry_run:
                setup.apply()
            done.changes += setup.needed
    if project or root:
        _report(done, dry_run, as_json)
    else:
        left = list(leftovers(os.getcwd()))
        done.next_steps += _how_to_remove(left)
        _report(done, dry_run, as_json, left=left)
    if skipped:
        raise Finish(1)


def _how_to_remove(left: list["Leftover"]) -> list[str]:
    lines = ["Still on disk, each with the command that removes it:"] if left else []
    lines += (f"  {one.what}:\n    {one.remove}" for one in left)
    lines.append(
        "Where you ran `hookd install --project DIR`, run `hookd uninstall all --project DIR`. "
        "Projects keep their own hookd files."
    )
    return [*lines, "Remove hookd itself last, such as with `pipx uninstall hookd`."]


@contextlib.contextmanager
def skipping(title: str, skipped: list[str]) -> Iterator[None]:
    """One agent's broken or read-only file must not hold up the others."""
    try:
        yield
        return
    except HookdError as error:
        cause = error.message
    except OSError as error:
        cause = f"cannot write {error.filename or 'its files'} ({error.strerror})"
    skipped.append(title)
    complain(f"skipping {title}: {cause}")


def _known(target: str, project: str | None, targets: tuple[str, ...]) -> tuple[str, str | None]:
    if target.lower() not in targets:
        hint = suggestion(target, targets) or f"; the targets are {', '.join(targets)}"
        raise HookdError(f'unknown target "{shorten(target)}"{hint}')
    if project and target.lower() == "systemd":
        raise HookdError("the systemd units are for the user; leave out --project")
    return target.lower(), project and local.existing_directory(project)


def _root(target: str, project: str | None, managed: bool, root: str | None) -> str | None:
    """Return the directory below which managed settings go, if they are meant."""
    if root == "":  # As from an unset variable, which must not come to mean this machine.
        raise HookdError("--root needs a directory")
    if not (managed or root):
        return None
    if project:
        raise HookdError("managed settings are for the whole machine; leave out --project")
    if target == "systemd":
        raise HookdError("the systemd units are for the user; leave out --managed and --root")
    return root or "/"


def _carry_out_for_all(setup: "Setup", dry_run: bool, as_json: bool) -> None:
    os.umask(0o022)  # Every user must get through the new folders.
    try:
        _carry_out(setup, dry_run, as_json)
    except PermissionError as error:
        folder = os.path.dirname(error.filename)
        raise HookdError(f"cannot write in {folder}; run this as root, or use --root DIR") from None


def _carry_out(setup: "Setup", dry_run: bool, as_json: bool) -> None:
    if not dry_run:
        setup.apply()
    _report(setup, dry_run, as_json)


def _report(setup: "Setup", dry_run: bool, as_json: bool, **more_json: object) -> None:
    changes = setup.needed
    if as_json:
        files = [{"path": change.path, "action": change.action} for change in setup.changes]
        say_json({"dry_run": dry_run, "files": files, "next_steps": setup.next_steps} | more_json)
        return
    for change in changes:
        say(change.diff() if dry_run else f"{change.action.title()} {change.path}")
    if dry_run or not changes:
        say("This was a dry run; nothing was changed." if changes else "Nothing needs changing.")
    for step in () if dry_run else setup.next_steps:
        say(step)
