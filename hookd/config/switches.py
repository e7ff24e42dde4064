"""Switches an entry on or off in its own file, leaving every other byte as it was."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from typing import Any

import tomlkit
from tomlkit.items import Array, Table

from hookd.config import rule_writing
from hookd.config.formats.entries import fold_key
from hookd.config.formats.parsed import BadFile
from hookd.config.formats.toml import ARRAYS
from hookd.model.specs import Builtin, Hook, Rule
from hookd.util import paths
from hookd.util.files import replace_file
from hookd.util.json_text import JsonText
from hookd_protocol import HookdError

_OVERRIDE_BODY = "This file switches off the pack rule of the same name."
# tomlkit moves the tables of one array together, so it is given one such table at a time.
_BEFORE_ENTRY = re.compile(rf"(?im)^(?=[ \t]*\[\[\s*(?:{'|'.join(ARRAYS)})\s*\]\])")

TomlTable = MutableMapping[str, Any]


def switch(hook: Hook, *, on: bool) -> str:
    """Return the file that was changed. What cannot be edited is overridden in the user's layer."""
    if isinstance(hook, Rule) and not hook.scope.is_editable:
        return _add_override(hook)
    if isinstance(hook, Rule) and on and not hook.conditions:
        return _remove_override(hook)
    if hook.via:
        raise HookdError(
            f"{hook.source} has no switch for a single hook; to turn it off, add this to the "
            f'file that includes it:\n[[{hook.noun}s]]\nname = "{hook.name}"\nenabled = false'
        )
    path, text = hook.source if hook.scope.is_editable else paths.settings_file(), ""
    with contextlib.suppress(FileNotFoundError), open(path, encoding="utf-8", newline="") as file:
        text = file.read()
    try:
        if isinstance(hook, Rule):
            text = rule_writing.with_keys(text, {"enabled": str(on).lower()})
        else:
            text = _in_toml(text, hook, on) if path.endswith(".toml") else _in_json(text, hook, on)
    except (BadFile, ValueError, LookupError):
        raise HookdError(f"cannot find the place to change in {path}; edit it by hand") from None
    replace_file(path, text.encode())
    return path


def _add_override(rule: Rule) -> str:
    if rule.locked:
        raise HookdError(
            f'"{rule.name}" belongs to a pack in `locked_packs`, '
            "so it stays on until the config that lists the pack there takes it out"
        )
    path = os.path.join(paths.rules_dir(None), f"hookify.{rule.name}.local.md")
    if os.path.lexists(path):
        raise HookdError(f"{path} is in the way; give it `name: {rule.name}` and `enabled: false`")
    text = rule_writing.render({"name": rule.name, "enabled": "false"}, _OVERRIDE_BODY)
    replace_file(path, text.encode())
    return path


def _remove_override(rule: Rule) -> str:
    if rule.body != _OVERRIDE_BODY:
        raise HookdError(f"{rule.source} has no usable pattern; mend it, or delete it")
    os.unlink(rule.source)
    return rule.source


def spelling(key: str, keys: Iterable[str]) -> str:
    """Return `key` as the file spells it, if the file has it."""
    return next((one for one in keys if fold_key(one) == fold_key(key)), key)


def _in_json(text: str, hook: Hook, on: bool) -> str:
    document = JsonText(text)
    hooks = spelling("hooks", document.value())
    table = document.value()[hooks][hook.name]
    if (key := spelling("disabled", table)) in table:
        document.replace([hooks, hook.name, key], not on)
    else:
        document.add_first([hooks, hook.name], not on, key)
    return document.text


def toml_parts(text: str) -> list[tomlkit.TOMLDocument]:
    """Parse a file in pieces, of which each but the first begins with an entry's heading."""
    text = text.removeprefix("\ufeff").replace(_newline(text), "\n")
    return [tomlkit.parse(part) for part in _BEFORE_ENTRY.split(text)]


def edit_list(path: str, name: str, change: Callable[[Array], None]) -> str:
    """Change a list at the top of a TOML file, making both if need be. Return `path`."""
    original = ""
    try:
        with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
            original = file.read().decode()
        top, *rest = toml_parts(original)
        key = spelling(name, top)
        if not isinstance(given := top.get(key, []), Array):
            top[key] = [given] if isinstance(given, str) else given
        if not isinstance(listed := top[key], Array):
            raise ValueError
        change(listed)
        text = "".join(part.as_string() for part in (top, *rest))
        tomlkit.parse(text)
    except ValueError:
        raise HookdError(f"cannot find the place to change in {path}; edit it by hand") from None
    replace_file(path, saved_like(original, text).encode())
    return path


def saved_like(original: str, text: str) -> str:
    """Give `text` the byte-order mark and the line ends of the file that it was made from."""
    mark = "\ufeff" if original.startswith("\ufeff") else ""
    return mark + text.replace("\n", _newline(original))


def _newline(text: str) -> str:
    return "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"


def _in_toml(original: str, hook: Hook, on: bool) -> str:
    parts = toml_parts(original)
    # A batched webhook has two tables.
    places = [place for part in parts for place in _places(part, hook)]
    for table, key in places:
        set_key(table, key, on)
    text = "".join(part.as_string() for part in parts)
    if not places:
        if not isinstance(hook, Builtin):
            raise LookupError
        text += ("\n" if text else "") + f"[builtins.{hook.name}]\nenabled = {str(on).lower()}\n"
    tomlkit.parse(text)  # An inline `builtins` table cannot be added to like that.
    return saved_like(original, text)


def _places(document: TomlTable, hook: Hook) -> Iterator[tuple[TomlTable, str]]:
    """Yield each table that has, or should have, the hook's switch, and the key for it."""
    for heading, tables in document.items():
        key = fold_key(heading)
        if isinstance(hook, Builtin) and key == "builtins" and isinstance(tables, dict):
            name = spelling(hook.name, tables)
            if isinstance(table := tables.get(name), dict):
                yield table, spelling("enabled", table)
            elif name in tables:
                yield tables, name
        elif key in ARRAYS and ARRAYS[key][0] == hook.noun:
            for table in tables:
                if isinstance(table, dict) and table.get(spelling("name", table)) == hook.name:
                    yield table, spelling("enabled", table)


def set_key(table: TomlTable, key: str, value: str | float | bool, below: str = "name") -> None:
    if key in table or not isinstance(table, Table) or table.is_super_table():
        table[key] = value
        return
    # tomlkit would add the key last, below any comment that is about the next table.
    above = table.get(spelling(below, table), table).trivia
    above.trail = f"\n{above.indent}{key} = {tomlkit.item(value).as_string()}{above.trail}"
