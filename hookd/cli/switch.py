"""The commands that change what is in force: `enable`, `disable`, `trust` and `untrust`."""

import os
import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from hookd.cli import local
from hookd.cli.local import File, InDirectory
from hookd.cli.output import AsJson, say, say_json, say_result, say_table, short_path
from hookd.model.specs import Hook, Rule
from hookd.rules.packs import PACKS, pack_of
from hookd_protocol import HookdError

if TYPE_CHECKING:
    from hookd.config.snapshot import Snapshot


def _names() -> list[str]:
    return [*local.names_here(), *PACKS]


Name = Annotated[
    str | None,
    typer.Argument(
        help="Also pack:NAME or builtin:NAME. Leave it out to pick from a list.",
        autocompletion=_names,
    ),
]


def enable(
    name: Name = None, directory: InDirectory = None, file: File = None, as_json: AsJson = False
) -> None:
    """Switch a hook, rule or pack on, in its own file."""
    _switch(name, directory, file, as_json, on=True)


def disable(
    name: Name = None, directory: InDirectory = None, file: File = None, as_json: AsJson = False
) -> None:
    """Switch a hook, rule or pack off, in its own file."""
    _switch(name, directory, file, as_json, on=False)


def _switch(
    name: str | None, directory: str | None, file: str | None, as_json: bool, *, on: bool
) -> None:
    from hookd.config.switches import switch

    snapshot = local.load(directory)
    if name and (pack := local.pack_named(snapshot, name)):
        return _switch_pack(pack, snapshot, directory, file, as_json, on=on)
    hook = local.find(snapshot, name, file, other_names=PACKS) if name else _pick(snapshot, on=on)
    if changed := hook.enabled != on:
        local.refuse_if_managed(hook)
    path = switch(hook, on=on) if changed else hook.source
    local.tell_daemon()
    word = "enabled" if on else "disabled"
    if as_json:
        say_json({"name": hook.name, "enabled": on, "changed": changed, "source": path})
        return None
    where = f" in {short_path(path)}" if path else ""
    say(f'{word.title()} "{hook.name}"{where}.' if changed else f'"{hook.name}" is already {word}.')
    return _say_what_still_differs(local.load(directory), hook, on=on)


def _switch_pack(
    pack: str,
    snapshot: "Snapshot",
    directory: str | None,
    file: str | None,
    as_json: bool,
    *,
    on: bool,
) -> None:
    from hookd.config.pack_switches import switch_pack

    files = switch_pack(pack, snapshot, on=on, file=file)
    local.tell_daemon()
    word = "enabled" if on else "disabled"
    text = f"{word.title()} the {pack} pack in {' and '.join(map(short_path, files))}."
    if not files:
        text = f"The {pack} pack is already {word}{' in that file' if file else ''}."
    rules = [hook for hook, _ in local.load(directory).entries() if pack_of(hook.source) == pack]
    if on and not rules:
        text += "\nIt is not in force yet; `hookd check` says why."
    elif not on and any(not rule.shadow for rule in rules):
        text += "\nAnother file still switches it on."
    fields = {"name": pack, "kind": "pack", "enabled": on, "changed": bool(files)}
    say_result(fields | {"source": files[0] if files else None, "sources": files}, text, as_json)


def _say_what_still_differs(snapshot: "Snapshot", hook: Hook, *, on: bool) -> None:
    states = [(one, state) for one, state in snapshot.entries() if one.key == hook.key]
    running = [one for one, state in states if state.name == "on"]
    if running and not on:
        say(f"The one in {running[0].place} still runs.")
    elif on and not running:
        say("It is not in force yet; `hookd check` says why.")


def _pick(snapshot: "Snapshot", *, on: bool) -> Hook:
    verb = "enable" if on else "disable"
    if not sys.stdin.isatty():
        raise HookdError(f"name the hook or rule to {verb}; `hookd list` shows them")
    hooks = [h for h, state in snapshot.entries() if h.enabled != on and state.name != "overridden"]
    hooks = [hook for hook in hooks if not hook.scope.is_managed]
    if not hooks:
        raise HookdError(f"there is nothing to {verb} here")
    say_table([(str(n), hook.name, short_path(hook.place)) for n, hook in enumerate(hooks, 1)])
    while not 1 <= (number := typer.prompt(f"Which one to {verb}", type=int)) <= len(hooks):
        say(f"Give a number from 1 to {len(hooks)}.")
    return hooks[int(number) - 1]


def trust(directory: local.Directory = None, as_json: AsJson = False) -> None:
    """Let a directory's config run code and override other layers."""
    from hookd.config.trust import set_trust

    root = local.existing_directory(directory)
    changed = set_trust(root, trusted=True)
    local.tell_daemon()
    snapshot = local.load(root)
    entries = list(snapshot.entries())
    own = [
        (hook, state)
        for hook, state in entries
        if hook.root == root and state.name == "on" and not isinstance(hook, Rule)
    ]
    if as_json:
        hooks = [local.describe(hook, state) for hook, state in own]
        say_json({"directory": root, "trusted": True, "changed": changed, "hooks": hooks})
        return
    lead = "Trusted" if changed else "Already trusted:"
    say(f"{lead} {root}. {'It may run:' if own else 'It has no hooks yet.'}")
    say_table([(hook.name, local.what_it_does(hook)) for hook, _ in own], indent=2)
    for policy in (
        one for layer in snapshot.layers if layer.key.name == root for one in layer.policies
    ):
        say(f'It also follows the policy "{policy.entry.name}", whose hooks run too.')
    say("Trust goes by path, so it also covers later edits and pulls.")
    for other in sorted({hook.root or "" for hook, state in entries if state.name == "untrusted"}):
        say(f"{other} has hooks too, and is not trusted: `hookd trust {shlex.quote(other)}`.")


def untrust(directory: local.Directory = None, as_json: AsJson = False) -> None:
    """Take back a directory's trust. Its rules still apply."""
    from hookd.config.trust import set_trust

    root = os.path.realpath(directory or ".")
    changed = set_trust(root, trusted=False)
    local.tell_daemon()
    text = f"{root} is no longer trusted." if changed else f"{root} was not trusted."
    say_result({"directory": root, "trusted": False, "changed": changed}, text, as_json)
