"""`hookd policy add`, `update` and `status`."""

import contextlib
import os
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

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
from hookd.util.files import replace_file
from hookd.util.text import shorten, suggestion
from hookd_protocol import HookdError

if TYPE_CHECKING:
    from hookd.config.formats.parsed import Origin, PolicyEntry

app = typer.Typer(help="Follow a team's policy, through git.", no_args_is_help=True)

Text = str | None
Fields = dict[str, Any]


@app.command()
def add(
    url: Annotated[str, typer.Argument(help="A git repository, or a plain directory.")],
    rev: Annotated[Text, typer.Option(help="A branch, tag or commit. Default: its HEAD.")] = None,
    name: Annotated[Text, typer.Option(help="Default: the last part of the URL.")] = None,
    refresh_minutes: Annotated[
        float | None, typer.Option(help="Let the daemon update it this often.")
    ] = None,
    allowed_signers: Annotated[
        Text, typer.Option(metavar="FILE", help="Take only commits that these SSH keys signed.")
    ] = None,
    shadow: Annotated[bool, typer.Option("--shadow", help="Only log what it would do.")] = False,
    project: Annotated[
        Text, typer.Option(metavar="DIR", help="For this project alone, in its .hookd.toml.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fetch and check a policy, and then name it in your config."""
    import tomlkit

    from hookd.config.formats.policies import is_local

    origin = _origin(project)
    if is_local(url) and not url.startswith("-"):
        url = os.path.abspath(os.path.expanduser(url))
    is_plain = os.path.isdir(url) and not any(
        os.path.exists(f"{url}/{n}") for n in (".git", "HEAD")
    )
    keys = {"name": name, "path" if is_plain else "git": url, "rev": rev}
    given: Fields = {key: value for key, value in keys.items() if value is not None}
    if refresh_minutes is not None:
        given["refresh_minutes"] = (
            int(refresh_minutes) if refresh_minutes % 1 == 0 else refresh_minutes
        )
    if allowed_signers is not None:
        given["allowed_signers"] = os.path.abspath(os.path.expanduser(allowed_signers))
    if shadow:
        given["shadow"] = True
    name, commit, changed = _add(origin, "[[policies]]\n" + tomlkit.dumps(given))
    local.tell_daemon()
    where = short_path(origin.path)
    at = f", at commit {commit[:12]}" if commit else ""
    text = f'Added the policy "{name}" to {where}' if changed else f'{where} already has "{name}"'
    fields = {"name": name, "commit": commit, "source": origin.path, "changed": changed}
    say_result(fields, f"{text}{at}.", as_json)


def _origin(project: str | None) -> "Origin":
    from hookd.config.formats.parsed import Origin
    from hookd.config.trust import read_trust

    if project is None:
        return Origin(paths.settings_file(), scope=USER)
    root = local.existing_directory(project)
    if root not in read_trust():
        raise HookdError(f"a policy may run code, so first run `hookd trust` in {root}")
    return Origin(os.path.join(root, ".hookd.toml"), root, PROJECT)


def _add(origin: "Origin", table: str) -> tuple[str, str | None, bool]:
    """Return the policy's name and commit, and whether the file has changed."""
    from msgspec.structs import replace

    from hookd.config.checks import errors_of_revision
    from hookd.config.policies.update import update

    data = b""
    with contextlib.suppress(FileNotFoundError), open(origin.path, "rb") as file:
        data = file.read()
    (entry,) = _entries(table.encode(), origin, strict=True)
    same = next((one for one in _entries(data, origin) if one.name == entry.name), None)
    if same and replace(same, line=entry.line) != entry:
        if (same.git, same.path) == (entry.git, entry.path):
            raise HookdError(f"{origin.path}:{same.line} has it with other options; edit it there")
        raise HookdError(f'{origin.path} has another policy called "{entry.name}"; give --name')
    if not same:
        newline = b"\r\n" if b"\r\n" in data else b"\n"
        gap = b"" if not data.strip() else newline if data.endswith(b"\n") else newline * 2
        data += gap + table.encode().replace(b"\n", newline)
        _entries(data, origin)
    if entry.git:
        state = update(entry)
        error, commit = state.error, state.commit
    else:
        error, commit = next(map(str, errors_of_revision(entry.path)), None), None
    if error:
        raise HookdError(f"{error}\nNothing was added. Mend that, and run this again.")
    if not same:
        replace_file(origin.path, data)
    return entry.name, commit, not same


def _entries(data: bytes, origin: "Origin", *, strict: bool = False) -> list["PolicyEntry"]:
    from hookd.config.formats import toml
    from hookd.config.formats.parsed import BadFile
    from hookd.config.sources import parse_bytes

    try:
        parsed = parse_bytes(data, origin, toml.parse)
    except BadFile as error:
        raise HookdError(f"cannot add to {origin.path}: {error}; mend it by hand") from None
    if strict and parsed.diagnostics:
        raise HookdError(parsed.diagnostics[0].message.partition(": ")[2])
    return parsed.policies


@app.command("update")
def update_policies(
    name: Annotated[Text, typer.Argument(help="Default: all that apply here.")] = None,
    directory: local.InDirectory = None,
    as_json: AsJson = False,
) -> None:
    """Fetch each policy, check it, and switch to it. Exits 1 if one could not be updated."""
    from hookd.config.policies.update import update

    before = _statuses(directory, name)
    for entry, fields in before.items():
        if entry.git and fields["trusted"]:
            update(entry)
    local.tell_daemon()
    after = _statuses(directory, name)
    for entry, fields in after.items():
        fields["changed"] = fields["commit"] != before.get(entry, fields)["commit"]
    if as_json:
        say_json({"policies": list(after.values())})
    elif not after:
        say("No policy applies here; `hookd policy add URL` adds one.")
    for fields in () if as_json else after.values():
        if fields["error"]:
            complain(fields["error"])
        elif fields["commit"]:
            now = "is now at" if fields["changed"] else "is still at"
            say(f'"{fields["name"]}" {now} commit {fields["commit"][:12]}.')
        else:
            say(f'"{fields["name"]}" is a directory, so it is always current.')
    if any(fields["error"] for fields in after.values()):
        raise Finish(1)


@app.command()
def status(directory: local.InDirectory = None, as_json: AsJson = False) -> None:
    """Show the policies that apply in a directory, and the commit of each."""
    found = list(_statuses(directory, None).values())
    if as_json:
        say_json({"policies": found})
    elif not found:
        say("No policy applies here; `hookd policy add URL` adds one.")
    else:
        heading = ("NAME", "STATE", "COMMIT", "SIGNED", "CHECKED", "FROM", "NAMED IN")
        say_table(list(map(_row, found)), heading=heading)
        for error in filter(None, (fields["error"] for fields in found)):
            say(error, lead="error")


def _row(fields: Fields) -> tuple[str, ...]:
    origin = fields["path"] or " ".join(filter(None, [fields["git"], fields["rev"]]))
    commit, checked = (fields["commit"] or "")[:12], (fields["checked_at"] or "")[:16]
    signed = "yes" if fields["verified"] else "no"
    where = short_path(fields["source"])
    return fields["name"], fields["state"], commit, signed, checked.replace("T", " "), origin, where


def _statuses(directory: str | None, name: str | None) -> dict["PolicyEntry", Fields]:
    from hookd.config.policies.git import without_login

    snapshot, found = local.load(directory), {}
    for layer in snapshot.layers:
        named = {policy.entry: policy for policy in layer.policies}
        for entry in (entry for source in layer.sources for entry in source.parsed.policies):
            policy = named.get(entry)
            key, moment = policy and policy.key, policy and policy.state.checked_at
            errors = (
                one.message if one.file == entry.source else str(one)
                for one in snapshot.diagnostics
                if one.level == "error"
                if (one.file, one.line) == (entry.source, entry.line)
                or (key and f"{one.file}/".startswith(f"{key.name}/"))
            )
            untrusted = f'policy "{entry.name}" is not fetched until you trust {layer.key.name}'
            found[entry] = {
                "name": entry.name,
                "state": ("shadow" if entry.shadow else "on")
                if key
                else "off"
                if policy
                else "untrusted",
                "trusted": layer.trusted,
                "git": without_login(entry.git) or None,
                "rev": entry.rev or None,
                "path": entry.path or None,
                "commit": key.policy.commit if key and key.policy else None,
                "verified": bool(entry.allowed_signers and policy and policy.is_as_asked),
                "checked_at": datetime.fromtimestamp(moment).astimezone().isoformat()
                if moment
                else None,
                "error": next(errors, None) if policy else untrusted,
                "source": entry.source,
            }
    chosen = {entry: fields for entry, fields in found.items() if name in (None, entry.name)}
    if name and not chosen:
        hint = suggestion(name, (entry.name for entry in found)) or "; see `hookd policy status`"
        raise HookdError(f'no policy is named "{shorten(name)}"{hint}')
    return chosen
