"""Reads `hookd.toml`, and AtomCode's `hooks.toml`, which is a subset of it."""

import re
from collections.abc import Callable
from typing import Annotated

import msgspec
from msgspec.structs import replace

from hookd.config.formats.entries import TOP_LEVEL, BadEntry, Entry, fold_key, unknown_key
from hookd.config.formats.matchers import path_matcher
from hookd.config.formats.parsed import BadFile, Include, Origin, Parsed, Remark
from hookd.config.formats.policies import broken_policy, read_policy
from hookd.config.formats.syntax import Lines, as_list, load_toml
from hookd.config.formats.toml_hooks import read_hook
from hookd.config.formats.toml_waivers import read_exception, read_pack_actions
from hookd.config.formats.webhooks import pair_batches, read_batched, read_webhook
from hookd.hooks.builtins import BUILTINS, default_hook
from hookd.model.settings import Settings, listen_address
from hookd.model.specs import Hook
from hookd.rules.packs import ALL, LEAVE_OUT, PACKS
from hookd.util import paths
from hookd.util.text import shorten, suggestion

# Arrays of tables: what one entry is called, and its reader.
ARRAYS: dict[str, tuple[str, Callable[[Entry], Hook | None]]] = {
    "hooks": ("hook", read_hook),
    "webhooks": ("webhook", read_webhook),
    "async_webhooks": ("webhook", read_batched),
    "policies": ("policy", read_policy),
    "exceptions": ("exception", read_exception),
}


class _PackKeys(msgspec.Struct):
    packs: list[str] | str = []
    locked_packs: list[str] | str = []


class _BreakGlass(msgspec.Struct):
    break_glass: bool


class _BreakGlassLimit(msgspec.Struct):
    break_glass_max_minutes: Annotated[float, msgspec.Meta(gt=0, le=1_000_000)]


class _IncludeTable(msgspec.Struct):
    path: str
    skip_agents: list[str] = []


def parse(text: str, origin: Origin) -> Parsed:
    parsed, lines = Parsed(origin), Lines(text)
    for spelling, value in load_toml(text).items():
        key = fold_key(spelling)
        if key in _READERS:
            _READERS[key](parsed, lines, spelling, value)
        else:
            _read_unknown(parsed, lines, spelling, value)
    pair_batches(parsed)
    parsed.hooks.sort(key=lambda hook: hook.line or 0)
    return parsed


def _read_unknown(parsed: Parsed, lines: Lines, spelling: str, value: object) -> None:
    key, line = fold_key(spelling), lines.of_key(spelling)
    if parsed.origin.policy and not _is_slip(key, value):
        message = f"{unknown_key(spelling, ())}; it is ignored, and may need a newer hookd"
        parsed.report("warning", message, line, Remark)
        return
    message = unknown_key(spelling, _READERS)
    # Entries under a misspelled heading, or packs under a misspelled key, do not run.
    tables = [one for one in as_list(value) if isinstance(one, dict)]
    has_entries = isinstance(value, list) and bool(tables)
    has_entries |= bool(suggestion(key, ("packs", "locked_packs", "include")))
    parsed.report("error" if has_entries else "warning", message, line)
    if suggestion(key, ["policies"], cutoff=0.7) and not parsed.origin.policy:
        parsed.policies += (broken_policy(parsed.origin, one, line, message) for one in tables)


def _is_slip(key: str, value: object) -> bool:
    """Whether an unknown key is a mistake for one of this release's, and not a later release's."""
    own = _READERS.keys() - Settings.__struct_fields__
    if key == "locked" or suggestion(key, own, cutoff=0.8):
        return True
    items = as_list(value)
    if any(isinstance(one, dict) and {"trigger", *TOP_LEVEL} & one.keys() for one in items):
        return True
    return bool(items) and "pack" in key and all(one in (*PACKS, ALL) for one in items)


def _read_setting(parsed: Parsed, lines: Lines, spelling: str, value: object) -> None:
    key, line = fold_key(spelling), lines.of_key(spelling)
    if parsed.origin.has_settings:
        entry = Entry(parsed, "", {key: value}, lambda _: line)
        with entry.isolated():
            given = getattr(entry.read(Settings), key)
            if key == "metrics_listen" and given:
                _check_address(given)
            parsed.settings[key] = given
    else:
        message = f"`{key}` is a daemon setting; it counts only in {paths.settings_file()}"
        parsed.report("warning", message, line)


def _check_address(given: str | int) -> None:
    try:
        listen_address(given)
    except ValueError:
        example = 'an IP address and a port, such as "127.0.0.1:9464"'
        raise BadEntry(f'`metrics_listen` is "{shorten(str(given))}"; give {example}') from None


def _read_array(parsed: Parsed, lines: Lines, key: str, tables: object) -> None:
    noun, read = ARRAYS[fold_key(key)]
    if not isinstance(tables, list):
        message = f"`{key}` must be a list of tables; head each one with [[{key}]]"
        raise BadFile(message, lines.of_key(key))
    heading = re.compile(rf"^[ \t]*\[\[[ \t]*{re.escape(key)}[ \t]*\]\]", re.MULTILINE)
    starts: list[int | None] = [found.start() for found in heading.finditer(lines.text)]
    if len(starts) != len(tables):
        starts = [None] * len(tables)
    for index, table in enumerate(tables):
        name = table.get("name") if isinstance(table, dict) else None
        label = f'{noun} "{shorten(str(name))}"' if name else f"{noun} number {index + 1}"
        end = starts[index + 1] if index + 1 < len(starts) else len(lines.text)
        entry = Entry(parsed, label, table, lines.within(starts[index], end))
        with entry.isolated():
            if hook := read(entry):
                parsed.hooks.append(hook)


def _read_includes(parsed: Parsed, lines: Lines, key: str, given: object) -> None:
    line = lines.of_key(key)
    for item in as_list(given):
        fields = {"path": item} if isinstance(item, str) else item
        entry = Entry(parsed, "`include`", fields, lambda _: line)
        with entry.isolated():
            table = entry.read(_IncludeTable)
            if not table.path.strip() or "\0" in table.path:
                raise BadEntry("this is not a path")
            agents = frozenset(agent.lower() for agent in table.skip_agents)
            parsed.includes.append(Include(table.path, agents, line))


def _read_packs(parsed: Parsed, lines: Lines, key: str, given: object) -> None:
    entry = Entry(parsed, "", {key: given}, lambda _: lines.of_key(key))
    with entry.isolated():
        keys = entry.read(_PackKeys)
        names, locked = keys.locked_packs or keys.packs, bool(keys.locked_packs)
        listed = {spelling: spelling.strip().lower() for spelling in as_list(names)}
        of_all = [pack for pack in PACKS if LEAVE_OUT + pack not in listed.values()]
        for spelling, name in listed.items():
            if name.startswith(LEAVE_OUT) and name.removeprefix(LEAVE_OUT) in PACKS:
                continue
            if name in PACKS or name == ALL:
                for one in of_all if name == ALL else [name]:
                    parsed.packs[one] = parsed.packs.get(one) or (locked and parsed.origin.trusted)
            else:
                hint = suggestion(name, [*PACKS, ALL]) or f"; the packs are {', '.join(PACKS)}"
                parsed.report("error", f'unknown pack "{shorten(spelling)}"{hint}', entry.line)


def _read_break_glass(parsed: Parsed, lines: Lines, key: str, given: object) -> None:
    entry = Entry(parsed, "", {key: given}, lambda _: lines.of_key(key))
    with entry.isolated():
        parsed.break_glass = entry.read(_BreakGlass).break_glass


def _read_break_glass_limit(parsed: Parsed, lines: Lines, key: str, given: object) -> None:
    entry = Entry(parsed, "", {key: given}, lambda _: lines.of_key(key))
    parsed.break_glass_max_minutes = 0  # A limit that cannot be read must not mean no limit.
    with entry.isolated():
        parsed.break_glass_max_minutes = entry.read(_BreakGlassLimit).break_glass_max_minutes


def _read_builtins(parsed: Parsed, lines: Lines, key: str, tables: object) -> None:
    if not isinstance(tables, dict):
        message = "head each built-in's table with [builtins.<name>]"
        parsed.report("error", message, lines.of_key(key))
        return
    for spelling, table in tables.items():
        start = max(lines.text.find(f"builtins.{spelling}"), 0)
        keys = {"enabled": table} if isinstance(table, bool) else table
        entry = Entry(parsed, f'built-in "{shorten(spelling)}"', keys, lines.within(start))
        with entry.isolated():
            parsed.hooks.append(_read_builtin(entry, spelling.lower().replace("_", "-")))


def _read_builtin(entry: Entry, name: str) -> Hook:
    if name not in BUILTINS:
        hint = suggestion(name, BUILTINS) or f"; the built-ins are {', '.join(BUILTINS)}"
        raise BadEntry(f"there is no such built-in{hint}")
    options, default = entry.read(BUILTINS[name].options), default_hook(name)
    if options.enabled is None and not default.enabled:
        entry.warn("it is off until you add `enabled = true`")
    if file := getattr(options, "file", None):
        options = replace(options, file=entry.origin.resolve(file))
    enabled = default.enabled if options.enabled is None else options.enabled
    fields = entry.origin.hook_fields(entry.line)
    if enabled and BUILTINS[name].is_personal and not fields["scope"].has_settings:
        raise BadEntry("only your own config or the system's can switch it on, so this is ignored")
    fields["paths"] = path_matcher(getattr(options, "paths", None))
    return replace(default, **fields, enabled=enabled, locked=options.locked, options=options)


# Every top-level key, and its reader.
_READERS: dict[str, Callable[[Parsed, Lines, str, object], None]] = {
    **dict.fromkeys(ARRAYS, _read_array),
    **dict.fromkeys(Settings.__struct_fields__, _read_setting),
    "include": _read_includes,
    "packs": _read_packs,
    "locked_packs": _read_packs,
    "pack_actions": read_pack_actions,
    "break_glass": _read_break_glass,
    "break_glass_max_minutes": _read_break_glass_limit,
    "builtins": _read_builtins,
}
