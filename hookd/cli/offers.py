"""What `hookd init` can switch on beyond the guards. It asks at a terminal, or else says how."""

import os
import shlex
from typing import TYPE_CHECKING

import typer

from hookd.cli import local
from hookd.cli.output import complain, say, say_table, short_path
from hookd.model.specs import Builtin
from hookd.util.repository import repository_of
from hookd.util.text import counted, shorten
from hookd_protocol import HookdError

if TYPE_CHECKING:
    from hookd.config.own_hooks import OwnHooks

EVERYDAY_BUILTINS = (
    *("auto-format", "auto-lint", "auto-test"),
    *("desktop-notify", "stay-in-project", "approve-reads"),
)
MAX_HOOKS_SHOWN = 8


def offer_includes(*, asks: bool) -> None:
    from hookd.config.own_hooks import not_yet_included

    repository = repository_of(os.getcwd())
    project = repository.root if repository else os.getcwd()
    for own in list(not_yet_included(local.load(None), project)):
        _show(own)
        if asks and typer.confirm("Run them in your other agents too?"):
            _include(own)
        else:
            _say_how_to_include(own)


def _show(own: "OwnHooks") -> None:
    hooks = counted(len(own.hooks), "hook")
    say(f"\nYou have {hooks} for {own.adapter.title} in {short_path(own.path)}:")
    rows = [
        (", ".join(sorted(hook.events)), shorten(local.what_it_does(hook), 60))
        for hook in own.hooks[:MAX_HOOKS_SHOWN]
    ]
    if more := len(own.hooks) - len(rows):
        rows.append((f"and {more} more", ""))
    say_table(rows, indent=2)


def _include(own: "OwnHooks") -> None:
    try:
        own.include()
    except (HookdError, OSError) as error:
        complain(error.message if isinstance(error, HookdError) else str(error))
        _say_how_to_include(own)
        return
    say(f"Included them in {short_path(own.config_file)}.")
    if own.project:
        say(f"They run once you have run `hookd trust {shlex.quote(own.project)}`.")


def _say_how_to_include(own: "OwnHooks") -> None:
    import tomlkit

    listed = tomlkit.array()
    listed.append(own.entry())
    trust = ", and run `hookd trust`" if own.project else ""
    say(f"For your other agents, add this at the top of {short_path(own.config_file)}{trust}:")
    say(f"  include = {listed.as_string()}")


def offer_builtins(*, asks: bool) -> None:
    from hookd.config.switches import switch

    current = {
        hook.name: hook
        for hook, state in local.load("/").entries()
        if isinstance(hook, Builtin) and state.name != "overridden"
    }
    # One that a file switches off is off because someone decided so.
    offered = [
        hook
        for name in EVERYDAY_BUILTINS
        if (hook := current.get(name)) and not hook.enabled and not hook.source
    ]
    if not offered:
        return
    say("\nMore that hookd can do in every agent. `hookd enable NAME` switches one on:")
    say_table([(hook.name, hook.description) for hook in offered], indent=2)
    if asks and typer.confirm("Choose from these now?"):
        for hook in offered:
            if typer.confirm(f"Switch on {hook.name}?"):
                switch(hook, on=True)
