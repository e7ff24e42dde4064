"""`hookd install` and `hookd uninstall`."""

from typing import TYPE_CHECKING, Annotated

import typer

from hookd.agents import ADAPTERS
from hookd.cli import local
from hookd.cli.output import AsJson, say, say_json
from hookd.util import paths
from hookd.util.text import shorten, suggestion
from hookd_protocol import HookdError

if TYPE_CHECKING:
    from hookd.setup.change import Setup

TARGETS = (*ADAPTERS, "systemd")

Target = Annotated[str, typer.Argument(help=f"One of: {', '.join(TARGETS)}.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")]
Project = Annotated[
    str | None, typer.Option("--project", metavar="DIR", help="For one project, not for the user.")
]
FailClosed = Annotated[
    bool,
    typer.Option("--fail-closed/--fail-open", help="Deny tool calls if no daemon can be reached."),
]

SUGGESTION = 'packs = ["git", "filesystem", "secrets", "self"]'


def install(
    target: Target,
    project: Project = None,
    fail_closed: FailClosed = True,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Connect an agent to hookd, or write the systemd user units."""
    from hookd.setup import install as agents
    from hookd.setup import units

    target, project = _known(target, project)
    if target == "systemd":
        return _carry_out(units.install(), dry_run, as_json)
    setup = agents.install(agents.site_of(ADAPTERS[target], project, fail_closed=fail_closed))
    layers = local.load(project or "/").layers
    if not any(source.parsed.packs for layer in layers for source in layer.sources):
        where = paths.settings_file()
        setup.next_steps.append(
            f"For ready-made guards, put this at the top of {where}:\n  {SUGGESTION}"
        )
    setup.next_steps.append("`hookd doctor` checks the whole path.")
    return _carry_out(setup, dry_run, as_json)


def uninstall(
    target: Target, project: Project = None, dry_run: DryRun = False, as_json: AsJson = False
) -> None:
    """Undo `hookd install`."""
    from hookd.setup import install as agents
    from hookd.setup import units

    target, project = _known(target, project)
    if target == "systemd":
        return _carry_out(units.uninstall(), dry_run, as_json)
    return _carry_out(agents.uninstall(agents.site_of(ADAPTERS[target], project)), dry_run, as_json)


def _known(target: str, project: str | None) -> tuple[str, str | None]:
    if target.lower() not in TARGETS:
        hint = suggestion(target, TARGETS) or f"; the targets are {', '.join(TARGETS)}"
        raise HookdError(f'unknown target "{shorten(target)}"{hint}')
    if project and target.lower() == "systemd":
        raise HookdError("the systemd units are for the user; leave out --project")
    return target.lower(), project and local.existing_directory(project)


def _carry_out(setup: "Setup", dry_run: bool, as_json: bool) -> None:
    changes = [change for change in setup.changes if change.action != "unchanged"]
    if setup.quiet_changes and not dry_run:
        paths.make_state_dir()
    for change in () if dry_run else [*changes, *setup.quiet_changes]:
        change.apply()
    if as_json:
        files = [{"path": change.path, "action": change.action} for change in setup.changes]
        say_json({"dry_run": dry_run, "files": files, "next_steps": setup.next_steps})
        return
    for change in changes:
        say(change.diff() if dry_run else f"{change.action.title()} {change.path}")
    if dry_run or not changes:
        say("This was a dry run; nothing was changed." if changes else "Nothing needs changing.")
    for step in () if dry_run else setup.next_steps:
        say(step)
