"""Reads the tables that soften guards: `[[exceptions]]` and `[pack_actions]`."""

import glob
import os
from datetime import date, datetime
from typing import Any

import msgspec

from hookd.config.formats.entries import TOP_LEVEL, BadEntry, Entry, one_of
from hookd.config.formats.markdown import name_of_file
from hookd.config.formats.parsed import ACTIONS, PackAction, Parsed
from hookd.config.formats.syntax import Lines, as_list
from hookd.model.specs import RuleException
from hookd.rules.packs import PACKS, pack_files
from hookd.util.text import shorten, suggestion


class _Table(msgspec.Struct, kw_only=True):
    rule: str
    reason: str
    runs: str | list[str] = []
    paths: str | list[str] = []
    until: Any = None
    project: str | None = None


def read_exception(entry: Entry) -> None:
    # A misspelled `until` or `runs` would excuse more than was meant.
    table = entry.read(_Table, refuse_unknown=True)
    runs = tuple(one.strip() for one in as_list(table.runs) if one.strip())
    paths = [one.strip() for text in as_list(table.paths) for one in text.split(",") if one.strip()]
    if not table.reason.strip():
        raise BadEntry("`reason` is empty; say why this is allowed", "reason")
    if not runs and not paths:
        raise BadEntry(
            'give `runs` or `paths`, to say what is excused; `runs = "*"` is any command'
        )
    globs = ", ".join(one for path in paths for one in _anchored(path, entry.origin.root))
    until, reason = _date(table.until), table.reason.strip()
    project = None if table.project is None else os.path.expanduser(table.project)
    if project is not None and (not os.path.isabs(project) or "\0" in project):
        raise BadEntry("`project` must be an absolute path, or start with ~", "project")
    exception = RuleException(
        table.rule.strip(), runs, globs, until, entry.origin.path, entry.line, reason, project
    )
    entry.parsed.exceptions.append(exception)


def _date(given: object) -> date | None:
    if isinstance(given, datetime):
        return given.date()
    if given is None or isinstance(given, date):
        return given
    try:
        return date.fromisoformat(str(given).strip())
    except ValueError:
        raise BadEntry(f'`until` is "{shorten(str(given))}"; write 2027-03-31', "until") from None


def _anchored(pattern: str, root: str | None) -> tuple[str, ...]:
    """As in `.gitignore`, a bare name counts at any depth, and a directory with all in it."""
    sign = "!" if pattern.startswith("!") else ""
    path = pattern.removeprefix("!").removesuffix("**").rstrip("/") or "**"
    if not pattern.removeprefix("!").startswith(("/", "~", "$")):
        base = glob.escape(root).replace(",", "?") if root else "$PROJECT"
        is_bare = "/" not in pattern.rstrip("/")
        path = os.path.normpath(f"{base}/**/{path}" if is_bare else f"{base}/{path}")
    return f"{sign}{path}", f"{sign}{path}/**"


def read_pack_actions(parsed: Parsed, lines: Lines, key: str, table: object) -> None:
    if not isinstance(table, dict):
        parsed.report("error", "head this table with [pack_actions]", lines.of_key(key))
        return
    pack_of = {name: name for name in PACKS}
    pack_of |= {name_of_file(path): pack for pack in PACKS for path in pack_files(pack)}
    line_of, found = lines.within(max(lines.text.find(key), 0)), []
    for spelling, action in table.items():
        entry, name = Entry(parsed, "[pack_actions]", table, line_of), spelling.strip().lower()
        with entry.isolated():
            if name in TOP_LEVEL:
                entry.report_misplaced(spelling)
                continue
            if name not in pack_of:
                hint = suggestion(name, pack_of) or "; `hookd packs` lists them"
                raise BadEntry(f'no pack or pack rule is named "{shorten(name)}"{hint}', spelling)
            word = one_of(str(action), ACTIONS, spelling)
            rule = "*" if name in PACKS else name
            found.append(PackAction(pack_of[name], rule, word, line_of(spelling)))
    # The last that fits counts, so a rule's own comes after its pack's.
    parsed.pack_actions += sorted(found, key=lambda one: one.rule != "*")
