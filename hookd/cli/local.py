"""Config as a command sees it without a daemon."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hookd.cli.output import short_path
from hookd.journal.reader import Record
from hookd.model.ownership import Lock, Ownership
from hookd.model.specs import PACK, Builtin, Hook, ProcessHook, Rule, Webhook
from hookd.rules.packs import PACKS, pack_of
from hookd.util.text import shorten, suggestion
from hookd_protocol import Client, DaemonUnreachable, HookdError

if TYPE_CHECKING:
    from hookd.config.snapshot import EntryState, Snapshot
    from hookd.model.settings import Settings

Directory = Annotated[
    str | None, typer.Argument(metavar="[DIR]", help="The project. Default: the current directory.")
]
InDirectory = Annotated[
    str | None, typer.Option("--dir", metavar="DIR", help="The project. Default: here.")
]
File = Annotated[str | None, typer.Option("--file", help="Its file, if two share the name.")]

PACK_PREFIX, BUILTIN_PREFIX = "pack:", "builtin:"
ASK_TIMEOUT_S = 30
PEEK_TIMEOUT_S = 2
# The variables that the relay passes on to a daemon that it starts.
KEPT = re.compile(
    r"(HOME|PATH|LANG|LANGUAGE|HOOKD_SOCKET|ATOMCODE_HOME|(?i:(https?|all|no)_proxy))$"
    r"|SSH_AUTH_SOCK$|LC_|XDG_|SSL_CERT_"
)


def existing_directory(directory: str | None) -> str:
    if not os.path.isdir(directory or "."):
        raise HookdError(f"{directory} is not a directory")
    return os.path.realpath(directory or ".")


def load(directory: str | None, project: str | None = None) -> "Snapshot":
    return load_with_settings(directory, project)[0]


def load_with_settings(
    directory: str | None, project: str | None = None, *, as_trusted: bool = False
) -> tuple["Snapshot", "Settings"]:
    from hookd.config.store import ConfigStore

    cwd = existing_directory(directory)
    store = ConfigStore(has_variable=_daemon_has, also_trusted=[cwd] if as_trusted else [])
    return store.load((project or cwd, cwd)), store.settings


def names_here() -> list[str]:
    """Return the hooks and rules for a shell to complete, but none that it could take for code."""
    names = {hook.name for hook, _ in load(None).entries()}
    return sorted(name for name in names if re.fullmatch(r"\w[\w.-]*", name))


def _daemon_has(variable: str) -> bool:
    return variable in _daemon_variables()


@functools.cache
def _daemon_variables() -> list[str]:
    """Return the names that the daemon has, or that it would have if a call started it now."""
    with contextlib.suppress(HookdError), Client(timeout_s=PEEK_TIMEOUT_S) as client:
        return client.status().variables
    return [name for name, value in os.environ.items() if value and KEPT.match(name)]


@functools.cache
def ownerships(project: str, cwd: str) -> list[Ownership]:
    """Return the entries that are locked or managed there, by the daemon if one runs."""
    with contextlib.suppress(HookdError), Client(timeout_s=PEEK_TIMEOUT_S) as client:
        return client.call("owners", (project, cwd), list[Ownership])
    from hookd.config.store import ConfigStore

    return ConfigStore().load((project, cwd)).ownerships()


def _ownership_of(record: Record) -> dict[tuple[str, str], Ownership]:
    """Return who has a decision's guards today, by name and file."""
    guards = [(run["name"], run["source"]) for run in record["hooks"]]
    today = ownerships(record["project"], record.get("cwd") or record["project"])
    return {guard: one for one in today for guard in guards if one.is_of(*guard)}


def owners_of(record: Record) -> dict[tuple[str, str], str]:
    return {guard: one.owner for guard, one in _ownership_of(record).items() if one.owner}


def locks_of(record: Record) -> dict[tuple[str, str], Lock]:
    return {guard: one.lock for guard, one in _ownership_of(record).items() if one.lock}


def tell_daemon() -> None:
    """Make a change live before the command returns. With no daemon there is nothing to do."""
    with contextlib.suppress(DaemonUnreachable), Client(timeout_s=ASK_TIMEOUT_S) as client:
        client.reload()


def find(
    snapshot: "Snapshot",
    name: str,
    file: str | None = None,
    noun: str = "",
    other_names: Iterable[str] = (),
) -> Hook:
    """Return the hook or rule called `name`, preferring one that is not overridden.

    A built-in gives way to any other entry of its name, and is then `builtin:NAME`.
    """
    entries = [(hook, state) for hook, state in snapshot.entries() if noun in ("", hook.noun)]
    named = [(hook, state) for hook, state in entries if hook.name == name]
    if not named:
        named = [
            (hook, state)
            for hook, state in entries
            if isinstance(hook, Builtin) and BUILTIN_PREFIX + hook.name == name
        ]
    if file:
        named = [one for one in named if os.path.realpath(one[0].source) == os.path.realpath(file)]
    if not named:
        hint = suggestion(name, [*(hook.name for hook, _ in entries), *other_names])
        if not hint and any(found.level == "error" for found in snapshot.diagnostics):
            hint = "; `hookd check` shows the files that did not load"
        what = noun or "hook or rule"
        raise HookdError(f'no {what} is named "{shorten(name)}"{hint or "; see `hookd list`"}')
    named = [one for one in named if not isinstance(one[0], Builtin)] or named
    current = [hook for hook, state in named if state.name != "overridden"] or [named[-1][0]]
    if len(files := {hook.source for hook in current}) > 1:
        raise HookdError(f'"{name}" is in {" and ".join(sorted(files))}; choose one with --file')
    return current[-1]


def pack_named(snapshot: "Snapshot", name: str) -> str | None:
    """Return the pack that `name` means. An entry of that name wins."""
    if any(hook.name == name for hook, _ in snapshot.entries()):
        return None
    pack = name.lower().removeprefix(PACK_PREFIX)
    if pack not in PACKS and name.lower().startswith(PACK_PREFIX):
        hint = suggestion(pack, PACKS) or "; `hookd packs` lists them"
        raise HookdError(f'no pack is named "{shorten(pack)}"{hint}')
    return pack if pack in PACKS else None


def owner_of(hook: Hook) -> str:
    """Say whose an entry is that commands do not edit."""
    if hook.scope is PACK:
        return f"the {pack_of(hook.source)} pack"
    return hook.manager or "the built-ins"


def where_from(hook: Hook) -> str:
    if hook.policy and hook.policy.commit:
        return f"{owner_of(hook)}, at {hook.policy.commit[:12]}"
    return owner_of(hook) if hook.scope is PACK else short_path(hook.place)


def refuse_if_managed(hook: Hook) -> None:
    if not hook.scope.is_managed:
        return
    way = "it is locked, so ask whoever keeps that"
    if not hook.locked:
        way = "ask whoever keeps that, or give an entry of your own the same name to replace it"
    raise HookdError(
        f'"{hook.name}" belongs to {owner_of(hook)}, so it is not yours to change; {way}'
    )


def what_it_does(hook: Hook) -> str:
    from hookd.rules.fields import MAIN

    if isinstance(hook, ProcessHook):
        return hook.script or " ".join([hook.command, *(hook.args or ())])
    if isinstance(hook, Rule):
        shown = (one.pattern if one.field == MAIN else str(one) for one in hook.conditions)
        return " and ".join(shown)
    if isinstance(hook, Webhook):  # The rest of a URL may be a secret.
        return f"{hook.method} " + re.sub(r"(://)(?:[^/]*@)?([^/?#]*).*", r"\1\2", hook.url)
    return hook.description


def action_of(hook: Hook) -> str:
    if hook.shadow:
        return "log"
    return hook.action if isinstance(hook, Rule) else "send" if hook.kind == "webhook" else "run"


def describe(hook: Hook, state: "EntryState") -> dict[str, Any]:
    fields = {
        "name": hook.name,
        "kind": hook.kind,
        "enabled": state.name == "on",
        "state": state.name,
        "source": hook.source,
        "line": hook.line,
        "events": sorted(hook.events),
        "matcher": hook.matcher and hook.matcher.text,
        "locked": hook.locked,
        "scope": hook.scope.name,
        "policy": hook.policy and {"name": hook.policy.name, "commit": hook.policy.commit},
        "shadow": hook.shadow,
        "description": hook.description,
    }
    if isinstance(hook, Rule):
        return fields | {
            "event": hook.event,
            "action": action_of(hook),
            "pattern": what_it_does(hook),
        }
    return fields | {"runs": what_it_does(hook)}
