"""`hookd ui`."""

import sys
from typing import TYPE_CHECKING

from hookd.cli import history, local
from hookd.cli.output import Finish
from hookd.cli.review import Everywhere, scope_of
from hookd.model.ownership import Ownership
from hookd_protocol import HookdError

if TYPE_CHECKING:
    from hookd.ui.app import ReviewApp


def ui(
    everywhere: Everywhere = False, since: history.Since = None, directory: local.InDirectory = None
) -> None:
    """Follow the agents on a live screen, and allow or undo from there."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise HookdError("`hookd ui` needs a terminal; `hookd review` prints the same")
    app = make_screen(directory, everywhere=everywhere, since=history.timestamp(since))
    app.run()
    raise Finish(app.return_code or 0)


def make_screen(
    directory: str | None, *, everywhere: bool = False, since: float = 0
) -> "ReviewApp":
    from hookd.cli.undo import undo_options
    from hookd.ui.actions import Config
    from hookd.ui.app import ReviewApp

    config = Config(_ownerships_now, lambda place: undo_options(place)[0], local.tell_daemon)
    return ReviewApp(scope_of(directory, everywhere), since, config)


def _ownerships_now(project: str, cwd: str) -> list[Ownership]:
    local.ownerships.cache_clear()  # A guard may be locked while the screen is open.
    return local.ownerships(project, cwd)
