"""Reads one setting from another tool's config file."""

import fnmatch
import functools
import glob
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from hookd.analysis.programs.targets import FileFormat, Key
from hookd.util.files import file_stamp, open_regular

MAX_BYTES = 2 * 1024 * 1024
MAX_INCLUDES = 16  # ssh's own limit on their depth.


class UnreadableFact(Exception):
    """There may be such a fact, but it cannot be told. The message says why."""


def _parse_yaml(text: str) -> Any:
    import yaml  # Few daemons ever need it.

    if re.match(r'{\s*"', text):  # JSON may have tabs, which YAML forbids.
        return json.loads(text)
    try:
        return yaml.load(text, yaml.BaseLoader)  # The C loader crashes on deep nesting.
    except yaml.YAMLError:
        raise ValueError from None


def _parse_ini(text: str) -> Any:
    import configparser

    parser = configparser.RawConfigParser(
        strict=False, allow_no_value=True, inline_comment_prefixes=("#",)
    )
    # MySQL's `!include` may come before any section.
    lines = [line for line in text.splitlines() if not line.startswith("!")]
    try:
        parser.read_file(lines)
    except configparser.Error:
        raise ValueError from None
    return {
        name: {key: (value or "").strip("'\"") for key, value in section.items()}
        for name, section in parser.items()
    }


_PARSERS: dict[FileFormat, Callable[[str], Any]] = {
    "text": str,
    "json": json.loads,
    "yaml": _parse_yaml,
    "toml": tomllib.loads,
    "ini": _parse_ini,
}


def read(path: str, file_format: FileFormat = "text", key: Key = ()) -> tuple[str, ...]:
    """Return nothing if the file or the setting is absent."""
    stamp = file_stamp(path)
    if stamp is None and os.path.islink(path):
        raise UnreadableFact(f"{path} is a broken link")
    if stamp is None or path == os.devnull:
        return ()
    values_or_problem = _read(path, file_format, key, stamp)
    if isinstance(values_or_problem, str):
        raise UnreadableFact(f"{path} {values_or_problem}")
    return values_or_problem


# Parsing a kubeconfig takes longer than a whole call, so it is done only when the file changes.
@functools.lru_cache(maxsize=256)
def _read(path: str, file_format: FileFormat, key: Key, _stamp: object) -> tuple[str, ...] | str:
    """Return the values, or what is wrong. A parser's own message could quote a password."""
    try:
        with open_regular(path) as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        return f"cannot be opened: {error.strerror}"
    if len(data) > MAX_BYTES:
        return f"is larger than {MAX_BYTES >> 20} MiB"
    text = data.decode("utf-8-sig", "replace").strip()
    if "\0" in text:
        return "is not UTF-8 text"
    try:
        values = _values_at(key, _PARSERS[file_format](text)) if text else []
    except (ValueError, RecursionError):
        return f"is not valid {file_format.upper()}"
    except (AttributeError, TypeError):
        return "is not laid out as its tool writes it"
    if not all(isinstance(value, str) for value in values if value):
        return "is not laid out as its tool writes it"
    return tuple(filter(None, values))


def _values_at(key: Key, document: Any) -> list[Any]:
    if callable(key):
        return key(document)
    for name in key:
        document = (document or {}).get(name)
    return [document]


def ssh_host_name(alias: str, path: str, home: str) -> tuple[str, ...]:
    """Return the `HostName` that an ssh config gives `alias`. `Match` blocks are passed over."""
    applies = True
    for keyword, *values in _ssh_lines(path, home, ()):
        if keyword == "match":
            applies = False
        elif keyword == "host":
            fitting = [host for host in values if fnmatch.fnmatchcase(alias, host.lstrip("!"))]
            applies = bool(fitting) and not any(host.startswith("!") for host in fitting)
        elif keyword == "hostname" and applies and values:
            return (values[0].replace("%h", alias),)
    return ()


def _ssh_lines(path: str, home: str, including: tuple[str, ...]) -> Iterator[list[str]]:
    """Yield the words of each line, also of included files, with the keyword in lower case."""
    if path in including or len(including) > MAX_INCLUDES:
        raise UnreadableFact(f"{path} includes itself")
    (text,) = read(path) or ("",)
    for line in text.splitlines():
        keyword, *values = re.findall(r'[^\s="]+', line.partition("#")[0]) or [""]
        yield [keyword.lower(), *values]
        if keyword.lower() == "include":
            for value in values:
                pattern = os.path.join(home, ".ssh", re.sub("^~/", "../", value))
                for included in filter(os.path.isfile, sorted(glob.glob(pattern))):
                    yield from _ssh_lines(os.path.normpath(included), home, (*including, path))
