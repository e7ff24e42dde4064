"""Finds the revision that an update has left for a `[[policies]]` table. It never runs git."""

from datetime import date

from msgspec.structs import replace

from hookd.config.formats.parsed import Level, PolicyEntry
from hookd.config.layer import LayerKey, NamedPolicy
from hookd.config.policies.state import PolicyState, checkout_of, read_state, state_file
from hookd.config.sources import SourceReader
from hookd.config.stamps import UNSURE
from hookd.model.specs import POLICY, PROJECT_POLICY, Policy
from hookd_protocol import HookdError

_NEXT_STEP = "`hookd policy update` tries again"


def named_policy(
    entry: PolicyEntry, by: LayerKey, main: str | None, reader: SourceReader
) -> NamedPolicy:
    def key(directory: str, commit: str | None) -> LayerKey:
        policy = Policy(entry.name, commit, entry.source, by.root)
        scope = PROJECT_POLICY if by.root else POLICY
        return LayerKey(scope, directory, policy=policy, shadow=entry.shadow)

    if entry.path:
        trouble = "its last good table stays in force" if entry.problem else ""
        return NamedPolicy(entry, key(entry.path, None), PolicyState(), True, trouble)
    try:
        state = _watched_state(entry, reader)
        directory, commit = checkout_of(entry, state), state.commit
        if main and not directory:
            # A new worktree starts with what its main checkout has fetched.
            twin = replace(entry, source=entry.source.replace(by.name, main, 1))
            if (theirs := _watched_state(twin, reader)).satisfies(twin):
                directory, commit = checkout_of(twin, theirs), theirs.commit
    except HookdError as unreadable:
        reader.stamps.by_path[state_file(entry)] = UNSURE
        return NamedPolicy(entry, None, PolicyState(), False, unreadable.message)
    if not directory or not commit:
        return NamedPolicy(entry, None, state, False, _why_absent(entry, state))
    reader.stamps.stat(directory)
    is_as_asked = state.satisfies(entry)
    return NamedPolicy(
        entry, key(directory, commit), state, is_as_asked, *_why_behind(entry, state, commit)
    )


def _why_absent(entry: PolicyEntry, state: PolicyState) -> str:
    if not entry.git:
        return f"{entry.problem}; mend its table in {entry.source}"
    if error := state.error_for(entry):
        return f"{error}; {_NEXT_STEP}"
    return "it is not fetched yet; run `hookd policy update`"


def _why_behind(entry: PolicyEntry, state: PolicyState, commit: str) -> tuple[str, Level]:
    if error := state.error_for(entry):
        moment = state.last_success
        since = f" (last updated on {date.fromtimestamp(moment)})" if moment else ""
        return f"{error}. Commit {commit[:12]} stays in force{since}; {_NEXT_STEP}", "error"
    if entry.problem:
        return f"its last good table stays in force, at commit {commit[:12]}", "error"
    if state.commit and not state.satisfies(entry):
        return f"its entry has changed; commit {commit[:12]} stays until an update", "warning"
    return "", "error"


def _watched_state(entry: PolicyEntry, reader: SourceReader) -> PolicyState:
    reader.stamps.stat(state_file(entry))
    return read_state(entry)
