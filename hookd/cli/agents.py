"""`hookd init` and `hookd agents`."""

import contextlib
import itertools
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from hookd.agents import ADAPTERS
from hookd.cli import local
from hookd.cli.doctor import doctor
from hookd.cli.history import local_time
from hookd.cli.install import DryRun, packs_hint, skipping
from hookd.cli.offers import offer_builtins, offer_includes
from hookd.cli.output import AsJson, Finish, Yes, confirm, say, say_json, say_table, short_path
from hookd.util.text import counted
from hookd_protocol import HookdError

if TYPE_CHECKING:
    from hookd.setup.change import Setup


def init(yes: Yes = False, dry_run: DryRun = False) -> None:
    """Connect every agent that is installed, and switch the guards on."""
    from hookd.setup import first_run, presence

    found = [adapter for adapter in ADAPTERS.values() if presence.is_found(adapter)]
    titles = ", ".join(adapter.title for adapter in found)
    say(f"Found {titles or 'no agent on your PATH or in your home'}.")
    planners: dict[str, Callable[[], Setup]] = {"Packs and undo": first_run.starter_settings}
    planners |= {adapter.title: partial(first_run.connect, adapter) for adapter in found}
    setups: dict[str, Setup] = {}
    skipped: list[str] = []
    for title, plan in planners.items():
        with skipping(title, skipped):
            if (setup := plan()).needed:
                setups[title] = setup
    if setups:
        _show(setups, dry_run)
    else:
        say(f"Nothing {'else ' if skipped else ''}needs changing.")
    if not dry_run:
        confirm("Make these changes?", yes=yes or not setups)
        for title in setups:
            with skipping(title, skipped):
                # An agent may have saved its settings while the question was open.
                setup = planners[title]()
                setup.check_writable()
                setup.apply()
                say(f"{title}: {' '.join(['done.', *setup.next_steps])}")
        asks = not yes and sys.stdin.isatty() and sys.stdout.isatty()
        offer_includes(asks=asks)
        offer_builtins(asks=asks)
        with contextlib.suppress(HookdError):  # Doctor says what is wrong with the daemon.
            local.tell_daemon()
        for hint in filter(None, [packs_hint(None), _undo_hint()]):
            say(hint)
        say()
        doctor()
    if skipped:
        raise Finish(1)


def _undo_hint() -> str | None:
    if any(hook.name == "undo" and state.name == "on" for hook, state in local.load("/").entries()):
        return None
    return "To be able to bring back files that an agent destroys, run `hookd enable undo`."


def _show(setups: dict[str, "Setup"], dry_run: bool) -> None:
    if dry_run:
        say("\n".join(change.diff() for setup in setups.values() for change in setup.needed))
        say("This was a dry run; nothing was changed.")
    else:
        say("\nThese files will change (--dry-run shows how):")
        say_table([row for title, one in setups.items() for row in _rows(title, one)], indent=2)
        say()


def _rows(title: str, setup: "Setup") -> list[tuple[str, str, str]]:
    """Return a row for each file, or one for a folder's several."""
    rows = []
    for (action, folder), group in itertools.groupby(
        setup.needed, lambda change: (change.action, os.path.dirname(change.path))
    ):
        first, *others = group
        many = f"{counted(len(others) + 1, 'file')} in {short_path(folder)}/"
        rows.append((title, action.removesuffix("d"), many if others else short_path(first.path)))
    return rows


def agents(directory: local.Directory = None, as_json: AsJson = False) -> None:
    """List the agents: found, connected, and when each last called."""
    from hookd.setup.presence import survey

    listed = survey(local.existing_directory(directory))
    if as_json:
        say_json({"agents": listed})
        return
    rows = [
        (
            one.name,
            one.title,
            "yes" if one.found else "-",
            ", ".join(one.connected_in) or ("no" if one.found else "-"),
            local_time({"ts": one.last_call}) if one.last_call else "-",
        )
        for one in sorted(listed, key=lambda one: not (one.found or one.connected))
    ]
    say_table(rows, heading=("NAME", "AGENT", "FOUND", "CONNECTED", "LAST CALL"))
    if any(one.found and not one.connected for one in listed):
        say("\n`hookd init` connects each one that is found.")
