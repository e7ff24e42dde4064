"""Reads one setting from another tool's config file, again only when the file has changed."""

import fnmatch
import functools
import glob
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from hookd.util.files import file_stamp, open_regular

MAX_BYTES = 2 * 1024 * 1024
MAX_INCLUDES = 16  # ssh's own limit on their depth.

Parser = Callable[[str], Any]
# The keys that lead to a value, or what picks values from the whole document.
Key = tuple[str, ...] | Callable[[Any], list[Any]]


class UnreadableFact(Exception):
    """There may be such a fact, but it cannot be told. The message says why."""


def as_json(text: str) -> Any:
    return json.loads(text)


def as_yaml(text: str) -> Any:
    import yaml  # Few daemons ever need it.

    if re.match(r'{\s*"', text):  # JSON may have tabs, which YAML forbids.
        return as_json(text)
    try:
        return yaml.load(text, yaml.BaseLoader)  # The C loader crashes on deep nesting.
    except yaml.YAMLError:
        raise ValueError from None


def as_toml(text: str) -> Any:
    return tomllib.loads(text)


def as_ini(text: str) -> Any:
    import configparser

    parser = configparser.RawConfigParser(
        strict=False, allow_no_value=True, inline_comment_prefixes=("#",)
    )
    # MySQL's `!include` may come before any section.
    try:
        parser.read_string("\n".join(line for line in text.splitlines() if line[:1] != "!"))
    except configparser.Error:
        raise ValueError from None
    return {
        name: {key: (value or "").strip("'\"") for key, value in section.items()}
        for name, section in parser.items()
    }


def as_text(text: str) -> Any:
    return text


def read(path: str, parse: Parser, key: Key = ()) -> tuple[str, ...]:
    """Return nothing if the file or the setting is absent."""
    stamp = file_stamp(path)
    if stamp is None and os.path.islink(path):
        raise UnreadableFact(f"{path} is a broken link")
    found = () if stamp is None or path == os.devnull else _read(path, parse, key, stamp)
    if isinstance(found, str):
        raise UnreadableFact(f"{path} {found}")
    return found


@functools.lru_cache(maxsize=256)
def _read(path: str, parse: Parser, key: Key, _stamp: object) -> tuple[str, ...] | str:
    """Return the values, or what is wrong. A parser's message could quote a password."""
    try:
        with open_regular(path) as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        return f"cannot be opened: {error.strerror}"
    if len(data) > MAX_BYTES:
        return f"is larger than {MAX_BYTES >> 20} MiB"
    try:
        text = data.decode("utf-8-sig").strip()
        values = _picked(parse(text), key) if text else []
    except UnicodeDecodeError:
        return "is not UTF-8"
    except (ValueError, RecursionError):
        return f"is not valid {parse.__name__.removeprefix('as_').upper()}"
    except (AttributeError, TypeError):
        return "is not laid out as its tool writes it"
    if not all(isinstance(value, str) for value in values if value):
        return "is not laid out as its tool writes it"
    return tuple(filter(None, values))


def _picked(document: Any, key: Key) -> list[Any]:
    if callable(key):
        return key(document)
    for name in key:
        document = (document or {}).get(name)
    return [document]


def ssh_host_name(alias: str, path: str, home: str) -> tuple[str, ...]:
    """Return the `HostName` that an ssh config gives `alias`. `Match` blocks are passed over."""
    applies = True
    for keyword, *values in _ssh_lines(path, home, ()):
        if keyword in ("host", "match"):
            fitting = [one for one in values if fnmatch.fnmatchcase(alias, one.lstrip("!"))]
            applies = keyword == "host" and {one[0] == "!" for one in fitting} == {False}
        elif keyword == "hostname" and applies and values:
            return (values[0].replace("%h", alias),)
    return ()


def _ssh_lines(path: str, home: str, within: tuple[str, ...]) -> Iterator[list[str]]:
    if path in within or len(within) > MAX_INCLUDES:
        raise UnreadableFact(f"{path} includes itself")
    for line in "".join(read(path, as_text)).splitlines():
        keyword, *values = re.findall(r'[^\s="]+', line.partition("#")[0]) or [""]
        yield [keyword.lower(), *values]
        for pattern in values if keyword.lower() == "include" else ():
            pattern = os.path.join(home, ".ssh", re.sub("^~/", "../", pattern))
            for included in filter(os.path.isfile, sorted(glob.glob(pattern))):
                yield from _ssh_lines(os.path.normpath(included), home, (*within, path))
