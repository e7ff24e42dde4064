"""Compares a layer's guards with those that it had, and keeps each lost lock until it is told."""

import contextlib
import fnmatch
import glob
import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from hookd.config.formats.markdown import name_of_file
from hookd.config.formats.parsed import Parsed
from hookd.config.last_good import Guards, Versions, last_good_dir
from hookd.config.policies.files import script_digests
from hookd.model.specs import Hook, ProcessHook, Rule
from hookd.rules.packs import pack_files
from hookd.util import paths
from hookd.util.files import open_regular, replace_file

UNTOLD_VERSION = 1
# What decides which calls a hook stops. New fields stay out, or an upgrade would look like an edit.
_DECIDING_FIELDS = ("action", "command", "args", "script", "url", "background", "fail_closed")
_SIGNATURE_CHECK = "'s signature check"


class Untold(msgspec.Struct, frozen=True):
    texts: list[str]
    commit: str | None = None  # Of a policy, if that is what brought them.
    version: int = UNTOLD_VERSION


def guards_of(parsed: Parsed, waivers: Parsed | None = None) -> Guards:
    """The exceptions, pack actions and `break_glass` of `waivers` count as part of each lock."""

    def entries() -> Iterator[tuple[str, str]]:
        for hook in filter(lambda hook: hook.enabled, parsed.hooks):
            is_locked = hook.locked and parsed.origin.trusted and not hook.shadow
            digest = _digest(hook) + _ways_round(waivers, [hook.name]) if is_locked else ""
            yield f'{hook.noun} "{hook.name}"', digest
        for name, is_locked in parsed.packs.items():
            if is_locked and not parsed.origin.shadow:
                rules = list(map(name_of_file, pack_files(name))) if waivers else []
                yield f'pack "{name}"', "whole" + _ways_round(waivers, rules, name)
            else:
                yield f'pack "{name}"', ""
        for policy in parsed.policies:
            if not policy.shadow:
                place = _hash([policy.path, policy.git]) if parsed.origin.trusted else ""
                yield f'policy "{policy.name}"', place
                if policy.allowed_signers and parsed.origin.trusted:
                    yield f'policy "{policy.name}"{_SIGNATURE_CHECK}', "on"
        for include in parsed.includes:
            yield f"include {include.path}", ""

    guards: Guards = {}
    for words, digest in entries():
        label = f"locked {words}" if digest and not words.startswith("policy") else words
        guards[label] = guards.get(label, "") + digest
    return guards


def _digest(hook: Hook) -> str:
    facts = {field: getattr(hook, field, None) for field in _DECIDING_FIELDS}
    more: list[object] = [sorted(hook.events), hook.matcher and hook.matcher.text]
    more += [hook.paths and hook.paths.globs]
    if isinstance(hook, Rule):
        more += [hook.event, *map(str, hook.conditions)]
        more += ["unless_recoverable"] if hook.unless_recoverable else []
    if isinstance(hook, ProcessHook) and hook.base_dir and hook.policy and hook.policy.commit:
        # Each revision has a directory of its own, and its scripts are part of it.
        facts["script"] = hook.script.removeprefix(hook.base_dir)
        command = " ".join([hook.command, *(hook.args or ())])
        more += script_digests(hook.base_dir, hook.script, command)
    return _hash([*facts.values(), *more])


def _ways_round(waivers: Parsed | None, rules: Sequence[str], pack: str = "") -> str:
    if not waivers:
        return ""
    facts: list[object] = [(a.rule, a.action) for a in waivers.pack_actions if a.pack == pack]
    facts += [
        (e.runs, e.paths, e.until) for e in waivers.exceptions if fnmatch.filter(rules, e.rule)
    ]
    if waivers.break_glass:
        facts.append(waivers.break_glass_max_minutes)
    return _hash(facts) if facts else ""


def _hash(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def differences(before: Versions, now: Versions) -> Iterator[tuple[str, str, bool]]:
    """Yield the file and label of each guard that is not as it was, and whether it is gone."""
    labels = {label for version in now.values() for label in version.guards}
    guards = {guard for version in now.values() for guard in version.guards.items()}
    for path, version in before.items():
        for label, digest in version.guards.items():
            if (label, digest) not in guards:
                yield path, label, label not in labels


def describe(before: Versions, now: Versions, place: str = "") -> Iterator[str]:
    """Say what became of each locked guard that is not as it was."""
    # With the same files, a digest differs only because another release of hookd made it.
    is_edited = any(path not in now or now[path].text != old.text for path, old in before.items())
    is_edited |= any(path.endswith(".toml") for path in now.keys() - before.keys())
    found = list(differences(before, now))
    gone = {label for _, label, is_gone in found if is_gone}
    for path, label, is_gone in found:
        if label.endswith(_SIGNATURE_CHECK) and label.removesuffix(_SIGNATURE_CHECK) in gone:
            continue  # That the whole policy has gone says it all.
        if before[path].guards[label] and (is_gone or is_edited):
            fate = "removed, switched off or unlocked" if is_gone else "changed"
            yield f"hookd: {place or path}: the {label} has been {fate}."


def record(owner: str, texts: list[str], commit: str | None = None) -> dict[str, Untold]:
    """Store them so that a restart loses none, and return them by their file."""
    if not texts:
        return {}
    path = f"{_prefix(owner)}{time.time_ns()}.json"
    untold = Untold(texts, commit)
    with contextlib.suppress(OSError):  # On a full disk, a running daemon still tells its own.
        paths.make_state_dir()
        os.makedirs(last_good_dir(), mode=0o700, exist_ok=True)
        replace_file(path, json.dumps(msgspec.to_builtins(untold)).encode(), mode=0o600)
    return {path: untold}


def untold(owners: Iterable[str]) -> dict[str, Untold]:
    found = {}
    for owner in owners:
        for path in sorted(glob.glob(f"{glob.escape(_prefix(owner))}*.json")):
            with contextlib.suppress(OSError, ValueError), open_regular(path) as file:
                found[path] = msgspec.convert(json.load(file), Untold)
    return found


def forget(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def _prefix(owner: str) -> str:
    return os.path.join(last_good_dir(), f"untold-{_hash(owner)}-")
