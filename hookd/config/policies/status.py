"""How each policy stands, for `hookd policy status`, heartbeats and metrics."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from hookd.config.checks import missing_programs
from hookd.config.formats.parsed import PolicyEntry, Remark
from hookd.config.layer import NamedPolicy
from hookd.config.policies.checkouts import is_intact
from hookd.config.policies.following import Followed, followed
from hookd.config.policies.git import without_login
from hookd.config.policies.soundness import why_refused
from hookd.config.snapshot import Snapshot


class PolicyStatus(msgspec.Struct, kw_only=True):
    name: str
    state: str  # on, shadow, off, duplicate or untrusted.
    trusted: bool = True
    required: bool = False
    git: str | None
    rev: str | None
    path: str | None
    commit: str | None = None
    verified: bool = False
    refresh_minutes: float | None
    checked_at: datetime | None = None
    last_success_at: datetime | None = None
    error: str | None = None
    warnings: list[str] = []
    source: str


def statuses(snapshot: Snapshot) -> dict[PolicyEntry, PolicyStatus]:
    """Return one for each table, in config order."""
    # An update that changes nothing but the times makes no new snapshot, so the layers are asked.
    named = {
        table.entry: _status(table, policy, snapshot)
        for policy in followed(snapshot.layers)
        for table in policy.tables
    }
    found = {}
    for layer in snapshot.layers:
        for entry in (entry for source in layer.sources for entry in source.parsed.policies):
            if entry not in named:
                named[entry] = status = _of_entry(entry, "untrusted")
                status.trusted = False
                status.error = (
                    f'policy "{entry.name}" is not fetched until you trust {layer.key.name}'
                )
            found[entry] = named[entry]
    return found


def examined(snapshot: Snapshot) -> dict[PolicyEntry, PolicyStatus]:
    """Return the same, after a look at each checkout's files and at the programs that it needs."""
    found = statuses(snapshot)
    problems = [*snapshot.diagnostics, *missing_programs(snapshot, "/PROJECT")]
    for table in (policy.used for policy in followed(snapshot.layers)):
        status, key = found[table.entry], table.key
        if not key:
            continue
        status.warnings = [
            f'policy "{status.name}": {one}'.replace(f"{key.name}/", "")
            for one in problems
            if (one.level == "warning" or isinstance(one, Remark))
            and one.file.startswith(f"{key.name}/")
        ]
        if table.entry.git and not is_intact(key.name, table.state.contents):
            status.verified = False
            status.error = (
                f'policy "{status.name}": its checkout has been edited; '
                "`hookd policy update` mends it"
            )
        elif table.entry.git and (fault := why_refused(key.name)):  # An earlier hookd took it.
            status.warnings.append(
                f'policy "{status.name}": a new machine would refuse this commit: {fault}'
            )
    return found


def _of_entry(entry: PolicyEntry, state: str) -> PolicyStatus:
    return PolicyStatus(
        name=entry.name,
        state=state,
        git=without_login(entry.git) or None,
        rev=entry.rev or None,
        path=entry.path or None,
        refresh_minutes=entry.refresh_minutes,
        source=entry.source,
    )


def _status(table: NamedPolicy, policy: Followed, snapshot: Snapshot) -> PolicyStatus:
    entry, state = table.entry, table.state
    if table is not policy.used:
        status = _of_entry(entry, "duplicate")
    elif policy.why_absent(snapshot.layers):
        status = _of_entry(entry, "off")
    else:
        status = _of_entry(entry, "shadow" if policy.shadow else "on")
    status.required = policy.required
    if table.key and table.key.policy:
        status.commit = table.key.policy.commit
    # A key that has been taken out of the signers' file no longer vouches for the commit in force.
    is_disowned = f"commit {(status.commit or '')[:12]} is not signed" in (state.error or "")
    status.verified = bool(entry.allowed_signers and table.is_as_asked and not is_disowned)
    status.checked_at = _moment(state.checked_at)
    status.last_success_at = _moment(state.last_success)
    status.error = next(_errors(table, snapshot), None)
    return status


def _errors(table: NamedPolicy, snapshot: Snapshot) -> Iterator[str]:
    entry = table.entry
    if entry.problem:
        yield f'{entry.source}:{entry.line}: policy "{entry.name}": {entry.problem}'
    for found in snapshot.diagnostics:
        if found.level != "error" or isinstance(found, Remark):
            continue
        if (found.file, found.line) == (entry.source, entry.line):
            yield found.message
        elif table.key and f"{found.file}/".startswith(f"{table.key.name}/"):
            yield str(found)


def _moment(timestamp: float) -> datetime | None:
    return datetime.fromtimestamp(timestamp).astimezone() if timestamp else None
