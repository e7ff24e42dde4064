"""`hookd policy add`, `enforce`, `remove`, `update` and `status`."""

import os
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from hookd.cli import local
from hookd.cli.output import (
    AsJson,
    Finish,
    complain,
    say,
    say_json,
    say_result,
    say_table,
    short_path,
)
from hookd.model.specs import PROJECT, USER
from hookd.util import paths
from hookd.util.text import shorten, suggestion
from hookd_protocol import HookdError

if TYPE_CHECKING:
    from hookd.config.formats.parsed import Origin, PolicyEntry
    from hookd.config.policies.status import PolicyStatus
    from hookd.config.policies.tables import Keys, PolicyTables

app = typer.Typer(help="Follow a team's policy, through git.", no_args_is_help=True)

REFRESH_MINUTES = 30
_NONE_HERE = "No policy applies here; `hookd policy add URL` adds one."

Text = str | None
Name = Annotated[str, typer.Argument(help="As `hookd policy status` names it.")]
Where = Annotated[
    Text, typer.Option("--dir", "--project", metavar="DIR", help="The project. Default: here.")
]


@app.command()
def add(
    url: Annotated[str, typer.Argument(help="A git repository, or a plain directory.")],
    rev: Annotated[Text, typer.Option(help="A branch, tag or commit. Default: its HEAD.")] = None,
    name: Annotated[Text, typer.Option(help="Default: the last part of the URL.")] = None,
    refresh_minutes: Annotated[
        float | None, typer.Option(help=f"How often it is updated. Default: {REFRESH_MINUTES}.")
    ] = None,
    no_refresh: Annotated[
        bool, typer.Option("--no-refresh", help="Update it only on `hookd policy update`.")
    ] = False,
    allowed_signers: Annotated[
        Text, typer.Option(metavar="FILE", help="Take only commits that these SSH keys signed.")
    ] = None,
    shadow: Annotated[bool, typer.Option("--shadow", help="Only log what it would do.")] = False,
    project: Annotated[
        Text, typer.Option(metavar="DIR", help="For this project alone, in its .hookd.toml.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fetch and check a policy, and then name it in your config.

    For a policy that is already there, it changes the options that you give and keeps the rest.
    """
    from hookd.config.formats.policies import is_local
    from hookd.config.policies.tables import PolicyTables

    if is_local(url) and not url.startswith("-"):
        url = os.path.abspath(os.path.expanduser(url))
    is_plain = os.path.isdir(url) and not any(
        os.path.exists(f"{url}/{n}") for n in (".git", "HEAD")
    )
    if refresh_minutes is not None and refresh_minutes.is_integer():
        refresh_minutes = int(refresh_minutes)
    signers = allowed_signers and os.path.abspath(os.path.expanduser(allowed_signers))
    given: Keys = {
        "name": name,
        "path" if is_plain else "git": url,
        "rev": rev,
        "refresh_minutes": refresh_minutes,
        "allowed_signers": signers,
        "shadow": shadow or None,
    }
    keys = {key: value for key, value in given.items() if value is not None}
    origin = _origin(project)
    tables = PolicyTables(origin)
    known = len(tables.entries)
    entry = _put(tables, origin, {**keys, "refresh_minutes": None} if no_refresh else keys)
    commit = _fetch(entry)
    changed = tables.save()
    local.tell_daemon()
    where, at = short_path(origin.path), f", at commit {commit[:12]}" if commit else ""
    if len(tables.entries) > known:
        text = f'Added the policy "{entry.name}" to {where}'
    elif changed:
        text = f'Changed the policy "{entry.name}" in {where}'
    else:
        text = f'{where} already has "{entry.name}"'
    fields = {"name": entry.name, "commit": commit, "source": origin.path, "changed": changed}
    lines = [f"{text}{at}.", *_terms(entry, project)]
    say_result(fields | {"refresh_minutes": entry.refresh_minutes}, "\n".join(lines), as_json)


def _origin(project: str | None) -> "Origin":
    from hookd.config.formats.parsed import Origin
    from hookd.config.trust import read_trust

    if project is None:
        return Origin(paths.settings_file(), scope=USER)
    root = local.existing_directory(project)
    if root not in read_trust():
        raise HookdError(f"a policy may run code, so first run `hookd trust` in {root}")
    return Origin(os.path.join(root, ".hookd.toml"), root, PROJECT)


def _put(tables: "PolicyTables", origin: "Origin", keys: "Keys") -> "PolicyEntry":
    """Add a table, or change the one that already names this policy."""
    from hookd.config.policies.tables import entry_of

    asked = entry_of(keys, origin)
    if asked.problem:
        raise HookdError(asked.problem)
    same = next((one for one in tables.entries if one.name == asked.name), None)
    if same and same.location not in ("", asked.location):
        raise HookdError(f'{origin.path} has another policy called "{asked.name}"; give --name')
    if not same and "name" not in keys:
        same = next((one for one in tables.entries if one.location == asked.location), None)
    if same and (same.git, same.path) == (asked.git, asked.path):  # It may be spelled relative.
        keys = {key: value for key, value in keys.items() if key not in ("git", "path")}
    if asked.git and not same and "refresh_minutes" not in keys:
        keys = {**keys, "refresh_minutes": REFRESH_MINUTES}
    entry = tables.change(same, keys) if same else tables.add(keys)
    if entry.problem:
        raise HookdError(f"{origin.path}:{entry.line}: {entry.problem}; mend it by hand")
    return entry


def _fetch(entry: "PolicyEntry") -> str | None:
    """Return the commit, once the policy has been found sound."""
    from hookd.config.policies.soundness import examine
    from hookd.config.policies.update import update

    if entry.git:
        state = update(entry)
        error, commit = state.error, state.commit
    else:
        error, commit = next(map(str, examine(entry.path).faults), None), None
    if error:
        raise HookdError(f"{error}\nYour config was not changed. Mend that, and run this again.")
    return commit


def _terms(entry: "PolicyEntry", project: str | None) -> list[str]:
    terms = []
    if entry.refresh_minutes:
        terms.append(f"The daemon looks for a new revision every {_period(entry.refresh_minutes)}.")
    elif entry.git:
        terms.append("It never refreshes by itself; `hookd policy update` does that.")
    status = _statuses(project or "/").get(entry)
    if status and status.state == "duplicate":
        terms.append("Another table names it too, on terms that hold; see `hookd policy status`.")
    elif entry.shadow:
        terms.append(f"It stops nothing until you run `hookd policy enforce {entry.name}`.")
    return terms + (status.warnings if status else [])


def _period(minutes: float) -> str:
    return "minute" if minutes == 1 else f"{minutes:.15g} minutes"


@app.command()
def enforce(
    name: Name, directory: Where = None, file: local.File = None, as_json: AsJson = False
) -> None:
    """Take a policy out of shadow mode."""
    tables, entry = _own_table(name, directory, file)
    if entry.shadow:
        entry = tables.change(entry, {"shadow": None})
    changed = tables.save()
    local.tell_daemon()
    text = f'"{name}" is {"now" if changed else "already"} enforced by {short_path(entry.source)}.'
    say_result({"name": name, "source": entry.source, "changed": changed}, text, as_json)
    for status in _statuses(directory, name).values():
        if status.source == entry.source and status.state in ("off", "untrusted"):
            raise HookdError(status.error or f'"{name}" is not in force')


@app.command()
def remove(
    name: Name, directory: Where = None, file: local.File = None, as_json: AsJson = False
) -> None:
    """Stop following a policy."""
    from hookd.config.policies import checkouts
    from hookd.config.policies.state import directory_of

    tables, entry = _own_table(name, directory, file)
    tables.remove(entry)
    tables.save()
    local.tell_daemon()
    if all(other.name != name for other in tables.entries):
        checkouts.remove(directory_of(entry))
    lines = [f'Removed the policy "{name}" from {short_path(entry.source)}.']
    for other in _statuses(directory):
        if other.name == name or (entry.location and other.location == entry.location):
            lines.append(f"{short_path(other.source)} still names it.")
    say_result({"name": name, "source": entry.source, "changed": True}, "\n".join(lines), as_json)


def _own_table(
    name: str, directory: str | None, file: str | None
) -> tuple["PolicyTables", "PolicyEntry"]:
    """Find a table in a file that commands may edit."""
    from hookd.config.policies.tables import PolicyTables

    files = [source.parsed for layer in local.load(directory).layers for source in layer.sources]
    if file:
        files = [f for f in files if os.path.realpath(f.origin.path) == os.path.realpath(file)]
    origins = [f.origin for f in files if any(entry.name == name for entry in f.policies)]
    if not origins:
        raise _no_such_policy(name, [entry.name for f in files for entry in f.policies])
    own = [origin for origin in origins if origin.scope.is_editable]
    if not own:
        raise HookdError(
            f'"{name}" is named by the system\'s config, so it is not yours to change; '
            f"ask whoever keeps {origins[0].path}"
        )
    if own[1:]:
        places = " and ".join(origin.path for origin in own)
        raise HookdError(f'"{name}" is in {places}; choose one with --file')
    tables = PolicyTables(own[0])
    for entry in tables.entries:
        if entry.name == name:
            return tables, entry
    raise HookdError(f'the table of "{name}" in {own[0].path} is broken; mend it by hand')


def _no_such_policy(name: str, known: list[str]) -> HookdError:
    hint = suggestion(name, known) or "; see `hookd policy status`"
    return HookdError(f'no policy is named "{shorten(name)}"{hint}')


@app.command("update")
def update_policies(
    name: Annotated[Text, typer.Argument(help="Default: all that apply here.")] = None,
    directory: local.InDirectory = None,
    as_json: AsJson = False,
) -> None:
    """Fetch each policy, check it, and switch to it. Exits 1 if one could not be updated."""
    from hookd.config.policies.update import update

    before = _statuses(directory, name)
    for entry, status in before.items():
        if entry.git and status.trusted:
            update(entry)
    local.tell_daemon()
    after = _statuses(directory, name)
    results = [(now, now.commit != before.get(entry, now).commit) for entry, now in after.items()]
    if as_json:
        say_json({"policies": [msgspec.to_builtins(s) | {"changed": new} for s, new in results]})
    elif not results:
        say(_NONE_HERE)
    for status, changed in () if as_json else results:
        if status.error:
            complain(status.error)
        elif status.state == "duplicate":
            continue
        elif status.commit:
            now = "is now at" if changed else "is still at"
            say(f'"{status.name}" {now} commit {status.commit[:12]}.')
        else:
            say(f'"{status.name}" is a directory, so it is always current.')
        for warning in status.warnings:
            say(warning, lead="warning")
    if any(status.error for status in after.values()):
        raise Finish(1)


@app.command("status")
def show_status(directory: local.InDirectory = None, as_json: AsJson = False) -> None:
    """Show the policies that apply in a directory, and the commit of each."""
    found = list(_statuses(directory).values())
    if as_json:
        say_json({"policies": found})
    elif not found:
        say(_NONE_HERE)
    else:
        heading = ("NAME", "STATE", "COMMIT", "SIGNED", "LAST SUCCESS", "CHECKED", "EVERY", "FROM")
        say_table(list(map(_row, found)), heading=(*heading, "NAMED IN"))
        for status in found:
            if status.error:
                say(status.error, lead="error")
            for warning in status.warnings:
                say(warning, lead="warning")


def _row(status: "PolicyStatus") -> tuple[str, ...]:
    every = _period(status.refresh_minutes) if status.refresh_minutes else "never"
    return (
        status.name,
        status.state,
        (status.commit or "")[:12],
        "yes" if status.verified else "no",
        _minute(status.last_success_at),
        _minute(status.checked_at),
        every if status.git else "",
        status.path or " ".join(filter(None, [status.git, status.rev])),
        short_path(status.source),
    )


def _minute(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else ""


def _statuses(
    directory: str | None, name: str | None = None
) -> dict["PolicyEntry", "PolicyStatus"]:
    from hookd.config.policies.status import examined

    found = examined(local.load(directory))
    chosen = {entry: status for entry, status in found.items() if name in (None, entry.name)}
    if name and not chosen:
        raise _no_such_policy(name, [entry.name for entry in found])
    return chosen
