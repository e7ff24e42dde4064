"""Turns a layer's `[[policies]]` entries into the layers that count just before it."""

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
    """This only reads what an update has left, and never runs git."""

    def report(level: Level, message: str) -> None:
        reader.report(level, entry.source, f'policy "{entry.name}": {message}', entry.line)

    def key(directory: str, commit: str | None) -> LayerKey:
        policy = Policy(entry.name, commit, entry.source, by.root)
        scope = PROJECT_POLICY if by.root else POLICY
        return LayerKey(scope, directory, policy=policy, shadow=entry.shadow)

    if entry.path:
        return NamedPolicy(entry, key(entry.path, None), PolicyState(), is_as_asked=True)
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
        report("error", f"it is not in force: {unreadable.message}")
        return NamedPolicy(entry, None, PolicyState(), is_as_asked=False)
    error = state.error_for(entry)
    if not directory or not commit:
        cause = (
            f"{error}; {_NEXT_STEP}"
            if error
            else "it is not fetched yet; run `hookd policy update`"
        )
        report("error", f"it is not in force: {cause}")
        return NamedPolicy(entry, None, state, is_as_asked=False)
    reader.stamps.stat(directory)
    if error:
        report("error", f"{error}. Commit {commit[:12]} stays in force; {_NEXT_STEP}")
    elif state.commit and not state.satisfies(entry):
        report("warning", f"its entry has changed; commit {commit[:12]} stays until an update")
    return NamedPolicy(entry, key(directory, commit), state, is_as_asked=state.satisfies(entry))


def _watched_state(entry: PolicyEntry, reader: SourceReader) -> PolicyState:
    reader.stamps.stat(state_file(entry))
    return read_state(entry)
