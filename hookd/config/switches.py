"""Switches an entry on or off in its own file, leaving every other byte as it was.

Each likely edit of the text is tried, and the first that parses as intended is taken.
"""

import contextlib
import itertools
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from hookd.config import rule_writing
from hookd.config.formats.parsed import BadFile
from hookd.model.specs import Builtin, Hook, ProcessHook, Rule
from hookd.rules.packs import DIRECTORY as PACKS_DIRECTORY
from hookd.util import paths
from hookd.util.files import replace_file
from hookd.util.paths import relative_to
from hookd_protocol import HookdError

_OVERRIDE_BODY = "This file switches off the pack rule of the same name."
_TOML_STRING = r"""(?:"(?:\\.|[^"\\])*"|'[^']*')"""


def switch(hook: Hook, *, on: bool) -> str:
    """Return the file that was changed."""
    if isinstance(hook, Rule) and relative_to(hook.source, PACKS_DIRECTORY):
        return _override_pack_rule(hook)
    path, text = hook.source or paths.settings_file(), ""
    with contextlib.suppress(FileNotFoundError), open(path, encoding="utf-8", newline="") as file:
        text = file.read()
    try:
        if isinstance(hook, Rule) and on and not hook.conditions:
            return _remove_override(hook)
        if isinstance(hook, Builtin):
            text = _builtin_in_toml(text, hook, on)
        elif isinstance(hook, Rule):
            text = rule_writing.with_keys(text, {"enabled": str(on).lower()})
        elif hook.source.endswith(".toml"):
            text = _in_toml(text, hook, on)
        elif isinstance(hook, ProcessHook) and hook.dialect == "atomcode":
            text = _in_json(text, hook, on)
        else:
            raise HookdError(
                f"{hook.source} has no switch for a single hook; to turn it off, add this to the "
                f'file that includes it:\n[[{hook.noun}s]]\nname = "{hook.name}"\nenabled = false'
            )
    except (BadFile, ValueError, LookupError, StopIteration):
        raise HookdError(f"cannot find the place to change in {path}; edit it by hand") from None
    replace_file(path, text.encode())
    return path


def _override_pack_rule(rule: Rule) -> str:
    if rule.locked:
        raise HookdError(f'"{rule.name}" belongs to a pack in `locked_packs`')
    path = os.path.join(paths.rules_dir(None), f"hookify.{rule.name}.local.md")
    if os.path.lexists(path):
        raise HookdError(f"{path} is in the way; give it `name: {rule.name}` and `enabled: false`")
    replace_file(path, _override_text(rule).encode())
    return path


def _override_text(rule: Rule) -> str:
    return rule_writing.render({"name": rule.name, "enabled": "false"}, _OVERRIDE_BODY)


def _remove_override(rule: Rule) -> str:
    if rule.body != _OVERRIDE_BODY:
        raise HookdError(f"{rule.source} has no usable pattern; mend it, or delete it")
    os.unlink(rule.source)
    return rule.source


def _builtin_in_toml(text: str, hook: Builtin, on: bool) -> str:
    wanted = tomllib.loads(text.removeprefix("\ufeff"))
    tables = wanted.setdefault(_key_in(wanted, "builtins"), {})
    name = next((key for key in tables if key.lower().replace("_", "-") == hook.name), hook.name)
    if isinstance(table := tables.setdefault(name, {}), dict):
        table[_key_in(table, "enabled")] = on
    else:
        tables[name] = on
    value, end = str(on).lower(), "\r\n" if "\r\n" in text else "\n"
    edits = itertools.chain(
        _replacements(text, r"(=[ \t]*)(?:true|false)\b", rf"\g<1>{value}"),
        _replacements(
            text, r"(?im)^[ \t]*\[[ \t]*builtins\b[^\r\n]*", rf"\g<0>{end}enabled = {value}"
        ),
        _replacements(text, r"\{", rf"{{ enabled = {value},"),
        [f"{text}{end * bool(text)}[builtins.{name}]{end}enabled = {value}{end}"],
    )
    return _first_that_means(wanted, tomllib.loads, edits)


def _key_in(table: dict[str, Any], key: str) -> str:
    return next((name for name in table if name.lower() == key), key)


def _in_toml(text: str, hook: Hook, on: bool) -> str:
    wanted, found = tomllib.loads(text.removeprefix("\ufeff")), False
    for heading, tables in wanted.items():
        if ("webhook" in heading.lower()) == (hook.family == "webhook") and isinstance(
            tables, list
        ):
            for table in tables:
                if isinstance(table, dict) and table.get(_key_in(table, "name")) == hook.name:
                    # One at a time, since a batched webhook has two tables.
                    table[_key_in(table, "enabled")] = on
                    edits = itertools.chain([text], _toml_edits(text, str(on).lower()))
                    text, found = _first_that_means(wanted, tomllib.loads, edits), True
    if not found:
        raise LookupError
    return text


def _toml_edits(text: str, value: str) -> Iterator[str]:
    newline = "\r\n" if "\r\n" in text else "\n"
    yield from _replacements(text, r"""(?i)(enabled["']?[ \t]*=[ \t]*)"?\w+"?""", rf"\g<1>{value}")
    named = rf"(?im)^([ \t]*)name[ \t]*=[ \t]*{_TOML_STRING}[^\r\n]*"
    yield from _replacements(text, named, rf"\g<0>{newline}\g<1>enabled = {value}")
    yield from _replacements(
        text, rf"(?i)name[ \t]*=[ \t]*{_TOML_STRING}", rf"\g<0>, enabled = {value}"
    )


def _in_json(text: str, hook: Hook, on: bool) -> str:
    wanted = json.loads(text.removeprefix("\ufeff"))
    table = wanted[_key_in(wanted, "hooks")][hook.name]
    table[_key_in(table, "disabled")] = not on
    value = str(not on).lower()

    def edits() -> Iterator[str]:
        yield from _replacements(text, r'(?i)("disabled"\s*:\s*)"?\w+"?', rf"\g<1>{value}")
        yield from _replacements(text, r'"\s*:\s*\{(\s*)', rf'\g<0>"disabled": {value},\g<1>')

    return _first_that_means(wanted, json.loads, edits())


def _replacements(text: str, pattern: str, template: str) -> Iterator[str]:
    for found in re.finditer(pattern, text):
        yield text[: found.start()] + found.expand(template) + text[found.end() :]


def _first_that_means(wanted: object, parse: Callable[[str], object], edits: Iterator[str]) -> str:
    for edit in edits:
        try:
            if parse(edit.removeprefix("\ufeff")) == wanted:
                return edit
        except ValueError:
            continue
    raise LookupError
