"""Reads a `[[policies]]` table."""

import os
import re
from typing import Annotated

import msgspec

from hookd.config.formats.entries import BadEntry, Entry
from hookd.config.formats.parsed import PolicyEntry
from hookd.util.regexes import lazy_regex
from hookd.util.text import shorten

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


def is_local(url: str) -> bool:
    """git takes anything for a path that has no colon before its first slash."""
    return ":" not in url.partition("/")[0]


def default_name(location: str) -> str:
    last = re.split(r"[/:]", location.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    return re.sub(r"[^\w.-]+", "-", last, flags=re.ASCII).strip(".-")[:100] or "policy"


def read_policy(entry: Entry) -> None:
    origin, table = entry.origin, entry.read(_Table)
    if origin.policy:
        raise BadEntry("a policy cannot name other policies")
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
    if any(other.name == name for other in entry.parsed.policies):
        raise BadEntry(f'another policy is called "{name}"; give this one a `name`')
    if path and os.path.join(path, "hookd.toml") == origin.path:
        raise BadEntry("`path` is this file's own directory", "path")
    policy = PolicyEntry(
        name=name,
        source=origin.path,
        line=entry.line,
        path=path,
        git=git,
        rev=table.rev,
        refresh_minutes=table.refresh_minutes,
        allowed_signers=origin.resolve(table.allowed_signers) if table.allowed_signers else "",
        shadow=table.shadow,
    )
    entry.parsed.policies.append(policy)
