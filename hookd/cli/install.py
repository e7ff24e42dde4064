"""`hookd install` and `hookd uninstall`."""

from typing import TYPE_CHECKING, Annotated

import typer

from hookd.cli.output import AsJson, say, say_json
from hookd.model.wording import shorten, suggestion
from hookd_protocol import HookdError

if TYPE_CHECKING:
    from hookd.setup.change import Setup

TARGETS = ("systemd",)

Target = Annotated[str, typer.Argument(help=f"One of: {', '.join(TARGETS)}.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")]


def install(target: Target, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Connect an agent to hookd, or write the systemd user units."""
    from hookd.setup import units

    _known(target)
    _carry_out(units.install(), dry_run, as_json)


def uninstall(target: Target, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Undo `hookd install`."""
    from hookd.setup import units

    _known(target)
    _carry_out(units.uninstall(), dry_run, as_json)


def _known(target: str) -> str:
    if target.lower() not in TARGETS:
        hint = suggestion(target, TARGETS) or f"; the targets are {', '.join(TARGETS)}"
        raise HookdError(f'unknown target "{shorten(target)}"{hint}')
    return target.lower()


def _carry_out(setup: "Setup", dry_run: bool, as_json: bool) -> None:
    changes = [change for change in setup.changes if change.action != "unchanged"]
    for change in () if dry_run else changes:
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
