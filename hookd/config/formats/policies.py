"""Reads a `[[policies]]` table."""

import os
import re
from typing import Annotated

import msgspec
from msgspec.structs import replace

from hookd.config.formats.entries import BadEntry, Entry, fold_key
from hookd.config.formats.parsed import Origin, PolicyEntry
from hookd.model.specs import SYSTEM
from hookd.util.regexes import lazy_regex
from hookd.util.text import shorten, suggestion

_NAME = lazy_regex(r"\w[\w.-]{0,99}", re.ASCII)
_GIT_KEYS = ("rev", "refresh_minutes", "allowed_signers")

Text = Annotated[str, msgspec.Meta(max_length=4096)]


class _Table(msgspec.Struct, kw_only=True):
    name: Text = ""
    path: Text = ""
    git: Text = ""
    rev: Text = ""
    refresh_minutes: Annotated[float, msgspec.Meta(gt=0, le=1_000_000)] | None = None
    allowed_signers: Text | None = None
    shadow: bool = False
    required: bool | None = None


def is_local(url: str) -> bool:
    """git takes anything for a path that has no colon before its first slash."""
    return ":" not in url.partition("/")[0]


def default_name(location: str) -> str:
    last = re.split(r"[/:]", location.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    return re.sub(r"[^\w.-]+", "-", last, flags=re.ASCII).strip(".-")[:100] or "policy"


def _location(path: str, git: str) -> str:
    url = git.removeprefix("file://")
    if path:
        return f"directory {os.path.realpath(path)}"
    if is_local(url):
        url = os.path.realpath(url)
    else:
        host_and_path = r"(?:[\w+]+://(?:[^/]*@)?([^/:]*)(?::\d+)?|(?:[^/]*@)?([^/:]*):)/*"
        url = re.sub(f"^{host_and_path}", lambda found: f"{found[1] or found[2]}/", url).lower()
    return url.rstrip("/").removesuffix(".git").rstrip("/")


def branch_of(rev: str) -> str:
    """Return `rev`, or nothing if it is a usual name of the default branch."""
    name = rev.removeprefix("refs/heads/")
    return "" if name in ("HEAD", "main", "master") else name


def broken_policy(origin: Origin, table: object, line: int | None, problem: str) -> PolicyEntry:
    """Return what can be told of a bad table, so that its policy is missed and not forgotten."""
    keys = {fold_key(k): v for k, v in table.items()} if isinstance(table, dict) else {}
    return PolicyEntry(
        name=default_name(str(keys.get("name") or keys.get("path") or keys.get("git") or "")),
        source=origin.path,
        line=line,
        shadow=keys.get("shadow") is True,
        required=keys.get("required", origin.scope is SYSTEM) is not False,
        problem=problem,
    )


def unreadable_policies(text: str, origin: Origin, problem: str) -> list[PolicyEntry]:
    """A system file that has never parsed may still show that it requires a policy."""
    if origin.scope is not SYSTEM or not origin.path.endswith(".toml"):
        return []
    found = []
    for heading in re.finditer(r"(?im)^[ \t]*\[+[ \t]*policies\b.*((?:\n(?![ \t]*\[).*)*)", text):
        pairs = re.findall(r"""(?m)^[ \t]*(\w+)[ \t]*=[ \t]*["']?([^"'\s#]*)""", heading[1])
        keys = {key: {"true": True, "false": False}.get(value, value) for key, value in pairs}
        line = text.count("\n", 0, heading.start()) + 1
        found.append(broken_policy(origin, keys, line, f"the file cannot be read ({problem})"))
    return found


def keep_last_good(entries: list[PolicyEntry], earlier: list[PolicyEntry]) -> list[PolicyEntry]:
    """Return `entries`, with each bad table's last good version in its place."""
    usable = {one.name: one for one in earlier if one.location}
    # The mistake may be in the key that gives a table its name.
    unnamed = [one for one in usable.values() if all(one.name != e.name for e in entries)]
    good_names = {one.name for one in entries if not one.problem}
    kept = []
    for entry in entries:
        if entry.problem and not entry.location:
            last = None if entry.name in good_names else usable.get(entry.name)
            if last := last or (unnamed.pop(0) if unnamed else None):
                entry = replace(last, line=entry.line, problem=entry.problem)
        kept.append(entry)
    return kept


def read_policy(entry: Entry) -> None:
    if entry.origin.policy:
        raise BadEntry("a policy cannot name other policies")
    try:
        entry.parsed.policies.append(_checked(entry))
    except BadEntry as error:
        broken = broken_policy(entry.origin, entry.table, entry.line, str(error))
        entry.parsed.policies.append(broken)
        raise


def _checked(entry: Entry) -> PolicyEntry:
    # A misspelled `allowed_signers` or `rev` would take commits that were not meant to be taken.
    known = _Table.__struct_fields__
    keys = entry.table if isinstance(entry.table, dict) else ()
    has_slip = any(fold_key(key) not in known and suggestion(key, known) for key in keys)
    origin, table = entry.origin, entry.read(_Table, refuse_unknown=has_slip)
    if bool(table.path) == bool(table.git):
        raise BadEntry("give either `path` or `git`")
    for key in ("path", "git", "rev", "allowed_signers"):
        value = getattr(table, key) or ""
        if re.search(r"[\0\r\n]", value) or (key in ("git", "rev") and value.startswith("-")):
            raise BadEntry(f"`{key}` cannot begin with a dash or hold a line break", key)
    if table.path and (key := next((key for key in _GIT_KEYS if getattr(table, key)), "")):
        raise BadEntry(f"`{key}` needs `git`, in place of `path`", key)
    if table.allowed_signers == "":
        raise BadEntry("`allowed_signers` is empty", "allowed_signers")
    path = table.path and origin.resolve(table.path)
    git = origin.resolve(table.git) if table.git and is_local(table.git) else table.git
    name = table.name or default_name(path or git)
    if not _NAME.fullmatch(name):
        raise BadEntry(
            f'the name "{shorten(name)}" may hold letters, digits, dots and hyphens', "name"
        )
    if any(other.name == name and not other.problem for other in entry.parsed.policies):
        raise BadEntry(f'another policy is called "{name}"; give this one a `name`')
    if path and os.path.join(path, "hookd.toml") == origin.path:
        raise BadEntry("`path` is this file's own directory", "path")
    return PolicyEntry(
        name=name,
        source=origin.path,
        line=entry.line,
        path=path,
        git=git,
        location=_location(path, git),
        rev=table.rev,
        refresh_minutes=table.refresh_minutes,
        allowed_signers=origin.resolve(table.allowed_signers) if table.allowed_signers else "",
        shadow=table.shadow,
        required=origin.scope is SYSTEM if table.required is None else table.required,
    )
