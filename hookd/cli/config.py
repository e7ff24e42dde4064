"""The commands that show config, with no daemon: `check`, `list`, `packs` and `paths`."""

import glob
import itertools
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace

from hookd.cli import local
from hookd.cli.output import AsJson, Finish, say, say_diagnostics, say_json, say_table, short_path
from hookd.model.specs import BUILT_IN, PROJECT, Hook, Rule
from hookd.rules.packs import PACKS, pack_files, pack_of
from hookd.util import paths
from hookd.util.text import counted, shorten
from hookd_protocol import Diagnostic, HookdError, socket_path

if TYPE_CHECKING:
    from hookd.config.snapshot import EntryState


def check(
    directory: local.Directory = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="For CI: fail on warnings too, and need no trust.")
    ] = False,
    policy: Annotated[
        bool, typer.Option("--policy", help="As --strict, and DIR is a policy whatever it holds.")
    ] = False,
    agent: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Also fail if that agent would not call hookd there."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check the config that applies in a directory, with no daemon. Exits 1 on an error.

    With --strict, a policy's directory is checked by itself, as each machine will check it.
    """
    from hookd.cli.previews import previews_of, say_previews
    from hookd.config import checks
    from hookd.config.policies.soundness import examine
    from hookd.config.policies.working_copy import is_config_directory, is_followed, is_policy

    here = local.existing_directory(directory)
    if policy or (strict and (is_policy(here) or is_followed(here, local.load("/")))):
        verdict = examine(here)
        snapshot, diagnostics = verdict.snapshot, [*verdict.faults, *verdict.remarks]
        has_failed = bool(verdict.faults)
    else:
        # No agent works in a config directory, so a project's files in it guard nothing.
        project = "/" if is_config_directory(here) else here
        snapshot, settings = local.load_with_settings(project, as_trusted=strict)
        diagnostics = checks.problems(snapshot, settings, project)
        if strict and not checks.loads_something(snapshot, here if directory else None):
            diagnostics.append(checks.nothing_loads(here))
        has_failed = any(checks.fails(one, snapshot, strict=strict) for one in diagnostics)
    if agent and (skipped := list(_why_skipped(agent, here))):
        diagnostics, has_failed = diagnostics + skipped, True
    configured = [(hook, state) for hook, state in snapshot.entries() if hook.scope is not BUILT_IN]
    entries = [local.describe(hook, state) for hook, state in configured]
    previews = previews_of(snapshot, here)
    errors = sum(found.level == "error" for found in diagnostics)
    if as_json:
        found = {"hooks": entries, "diagnostics": diagnostics}
        say_json(found | {"would_run": previews} if previews else found)
    else:
        say_previews(previews, here)
        say_diagnostics(diagnostics)
        on = [entry["kind"] == "rule" for entry in entries if entry["enabled"]]
        files = sum(len(layer.sources) for layer in snapshot.layers)
        say(
            f"{counted(len(on) - sum(on), 'hook')} and {counted(sum(on), 'rule')} in force, "
            f"from {counted(files, 'file')}: {counted(errors, 'error')}, "
            f"{counted(len(diagnostics) - errors, 'warning')}."
        )
        if not files:
            say("`hookd paths` shows where config is looked for.")
        if not (strict or policy) and is_policy(here):
            say(
                "This directory is laid out like a policy; `hookd check --strict` checks it as one."
            )
    if has_failed:
        raise Finish(1)


def _why_skipped(agent: str, project: str) -> Iterator[Diagnostic]:
    """Unlike doctor, this makes no call, so it leaves no record."""
    from hookd.agents import ADAPTERS
    from hookd.setup.install import is_connected, sites_of

    if not (adapter := ADAPTERS.get(agent.lower())):
        raise HookdError(f'unknown agent "{shorten(agent)}"; use {", ".join(ADAPTERS)}')
    sites = sites_of(adapter, project)
    connected = list(filter(is_connected, sites))
    if not connected:
        message = f"{adapter.title} does not call hookd; run `hookd install {adapter.name}`"
        yield Diagnostic(file=project, level="error", message=message)
    has_managed = any(site.root for site in connected)
    for site in (site for site in sites if has_managed or not site.root):
        site = replace(site, is_connected=bool(connected), has_managed=has_managed)
        for found in (found for check in adapter.checks for found in check(site)):
            if found.level == "error":
                yield Diagnostic(
                    file=project, level="error", message=f"{found.message}; {found.fix}"
                )


def list_entries(
    directory: local.Directory = None,
    show_all: Annotated[bool, typer.Option("--all", help="Show each rule of the packs.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the hooks and rules in a directory, or in a policy."""
    from hookd.config.policies.soundness import snapshot_of
    from hookd.config.policies.working_copy import working_copy

    snapshot = local.load(directory)
    entries = list(snapshot.entries())
    policy = working_copy(local.existing_directory(directory))
    own = [one for one in snapshot_of(policy).entries() if one[0].policy] if policy else []
    if as_json:
        found = {"hooks": [local.describe(*one) for one in entries]}
        if policy:
            found["working_copy"] = [local.describe(*one) for one in own]
        say_json(found | {"diagnostics": snapshot.diagnostics})
        return
    _say_entries(entries, show_all=show_all)
    if snapshot.diagnostics:
        say(f"{counted(len(snapshot.diagnostics), 'problem')}; `hookd check` has the details.")
    if policy and own:
        say(f"\nThe policy in {short_path(policy)} gives its followers these:")
        _say_entries(own, show_all=True)


def _say_entries(entries: "list[tuple[Hook, EntryState]]", *, show_all: bool) -> None:
    rows, taken = [], {hook.name for hook, _ in entries}
    for pack, group in itertools.groupby(entries, lambda entry: pack_of(entry[0].source)):
        if pack and not show_all:
            name = local.PACK_PREFIX + pack if pack in taken else pack
            rows.append((name, *_pack_columns(list(group))))
        else:
            rows += ((hook.name, state.name, *_columns(hook)) for hook, state in group)
    say_table(
        rows, heading=("NAME", "STATE", "KIND", "EVENT", "ACTION", "PATTERN OR COMMAND", "FILE")
    )
    if len(rows) < len(entries):
        say("`hookd list --all` shows each rule of the packs.")


def _columns(hook: Hook) -> tuple[str, ...]:
    event = hook.event if isinstance(hook, Rule) else ",".join(sorted(hook.events))
    if hook.matcher:
        event += f"({hook.matcher.text})"
    action = local.action_of(hook)
    does = shorten(local.what_it_does(hook), 48)
    file = local.where_from(hook)
    kind = f"{hook.kind} (locked)" if hook.locked else hook.kind
    return kind, shorten(event, 40), action, does, file


def _pack_columns(rules: list[tuple[Hook, "EntryState"]]) -> tuple[str, ...]:
    in_force = [rule for rule, state in rules if state.name == "on"]
    count = counted(len(rules), "rule")
    if len(in_force) < len(rules):
        count = f"{len(in_force)} of {count}"
    kind = "pack (locked)" if any(rule.locked for rule in in_force) else "pack"
    actions = ",".join(sorted(set(map(local.action_of, in_force))))
    return "on" if in_force else "overridden", kind, "", actions, count, ""


def list_packs(directory: local.Directory = None, as_json: AsJson = False) -> None:
    """List the packs, what each stops, and whether it is on."""
    snapshot = local.load(directory)
    entries = list(snapshot.entries())
    packs, rows = [], []
    for name, stops in PACKS.items():
        rules = [(hook, state) for hook, state in entries if pack_of(hook.source) == name]
        is_locked = any(hook.locked for hook, _ in rules)
        in_force, count = sum(state.name == "on" for _, state in rules), len(pack_files(name))
        packs.append(
            {"name": name, "enabled": bool(rules), "locked": is_locked, "description": stops}
            | {"rules": count, "rules_in_force": in_force}
        )
        state = "locked" if is_locked else "on" if rules else "off"
        rows.append(
            (
                name,
                state,
                f"{in_force} of {count}" if 0 < len(rules) != in_force else str(count),
                stops,
            )
        )
    if as_json:
        say_json({"packs": packs, "diagnostics": snapshot.diagnostics})
        return
    say_table(rows, heading=("PACK", "STATE", "RULES", "STOPS"))
    if not all(pack["enabled"] for pack in packs):
        where = short_path(paths.settings_file())
        say(f'Switch them on by name, or with packs = ["all"], at the top of {where}.')
    if snapshot.diagnostics:
        say(f"{counted(len(snapshot.diagnostics), 'problem')}; `hookd check` has the details.")


def show_paths(directory: local.Directory = None, as_json: AsJson = False) -> None:
    """Show where hookd keeps its files and looks for config."""
    here = local.existing_directory(directory)
    own = {
        "socket": socket_path(),
        "settings": paths.settings_file(),
        "state": paths.state_dir(),
        "log": paths.log_file(),
        "trust": paths.trust_file(),
    }
    config = list(_config_paths(here))
    if as_json:
        say_json(own | {"config": config})
        return
    rows = [(name, path, "") for name, path in own.items()]
    for one in config:
        layer = "project config" if os.path.isabs(str(one["layer"])) else f"{one['layer']} config"
        rows.append((layer, str(one["path"]), "found" if one["exists"] else ""))
    say_table(rows)


def _config_paths(here: str) -> Iterator[dict[str, object]]:
    from hookd.config.discovery import config_files, rules_directory
    from hookd.config.layer import LayerKey, global_layers

    for key in (*global_layers(), *(LayerKey(PROJECT, root) for root in paths.ancestry(here))):
        rules = rules_directory(key) or paths.rules_dir(key.root)
        name = "*.md" if key.scope.is_managed else "hookify.*.local.md"
        files = {path: os.path.exists(path) for path, _ in config_files(key)}
        files[os.path.join(rules, name)] = bool(glob.glob(name, root_dir=rules))
        for path, exists in files.items():
            if exists or key.scope.is_global or key.root == here:
                yield {
                    "layer": "system" if key.scope.is_managed else key.root or "global",
                    "path": path,
                    "exists": exists,
                }
