"""The kinds of file through which hookd is entered in an agent."""

import re
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import msgspec

from hookd.agents.adapter import Entry, Json, Site
from hookd.util.json_text import JsonText
from hookd_protocol import HookdError

BOM = "\ufeff"


def read_text(path: str) -> str | None:
    """Return a file so that writing it back gives the same bytes, or None if it is missing."""
    try:
        with open(path, encoding="utf-8", newline="") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise HookdError(f"cannot read {path} ({error.strerror}); mend that first") from None
    except UnicodeDecodeError:
        raise HookdError(f"{path} is not UTF-8; save it as UTF-8 first") from None


class OwnFile(msgspec.Struct, frozen=True):
    """A plugin, an executable or another file that is all hookd's for as long as it has `mark`."""

    file: str
    content: Callable[[Site], str]  # It includes the mark.
    mark: str
    events: tuple[str, ...] = ()  # Those that it hands to hookd, by the agent's names.
    is_executable: bool = False

    def add(self, text: str, site: Site) -> str:
        if not text or self.mark in text:
            return self.content(site)
        if self.events:
            raise HookdError(f"{site.path(self.file)} is not hookd's; move it away first")
        return text

    def remove(self, text: str, site: Site) -> str | None:
        return None if self.mark in text else text

    def entries(self, text: str, site: Site) -> list[Entry]:
        if self.mark not in text:
            return []
        lines = [line.removeprefix("exec ") for line in text.splitlines() if self.is_executable]
        command = next((line for line in lines if site.calls_relay(line, None)), None)
        return [Entry(event, command) for event in self.events]


class TomlHooks(msgspec.Struct, frozen=True):
    """TOML settings with a `[[hooks]]` table for each hook."""

    is_executable: ClassVar[bool] = False

    file: str
    event_key: str = "event"
    fields: Callable[[str, Site], Json] = lambda event, site: {"timeout": 600}  # The other keys.

    def add(self, text: str, site: Site) -> str:
        document = self._open(text, site)
        wanted = [
            {self.event_key: event, "command": site.command(event), **self.fields(event, site)}
            for event in site.adapter.events
        ]
        if self._ours(document, site) == wanted:
            return text
        document = self._open(self.remove(text, site), site)
        if document.get("hooks"):
            document["hooks"].extend(wanted)
        else:
            document["hooks"] = wanted
        return _toml_text(document, text)

    def remove(self, text: str, site: Site) -> str:
        document = self._open(text, site)
        for table in self._ours(document, site):
            document["hooks"].remove(table)
        return _toml_text(document, text)

    def entries(self, text: str, site: Site) -> Iterator[Entry]:
        for table in self._ours(self._open(text, site), site):
            limit = next(
                (key for key in ("matcher", "match") if table.get(key, "*") not in ("", "*")), None
            )
            yield Entry(str(table.get(self.event_key)), str(table["command"]), limit)

    def _open(self, text: str, site: Site) -> Any:
        document = _parse_toml(text, path := site.path(self.file))
        if not isinstance(document.get("hooks", []), list):
            raise HookdError(f"`hooks` in {path} must be a list of tables")
        return document

    @staticmethod
    def _ours(document: Any, site: Site) -> list[Json]:
        tables = (table for table in document.get("hooks", []) if isinstance(table, dict))
        return [table for table in tables if site.calls_relay(table.get("command"), None)]


class TomlFlag(msgspec.Struct, frozen=True):
    """A key of a TOML file that must be true. One that is there already is left as it is."""

    is_executable: ClassVar[bool] = False
    mark: ClassVar[str] = "Written by `hookd install`."

    file: str
    table: str
    key: str

    def add(self, text: str, site: Site) -> str:
        document = _parse_toml(text, path := site.path(self.file))
        if not isinstance(document.setdefault(self.table, {}), dict):
            raise HookdError(f"`{self.table}` in {path} must be a table")
        if self.key not in (table := document[self.table]):
            table[self.key] = True
            if hasattr(table, "is_super_table"):  # An inline table can hold no comment.
                table.item(self.key).comment(self.mark)
        return _toml_text(document, text)

    def remove(self, text: str, site: Site) -> str:
        line = rf"[^\n]* # {re.escape(self.mark)}\r?\n"
        alone = rf"(?:\r?\n)?\[{self.table}\]\r?\n{line}(?=\s*(?:\[|\Z))"
        return re.sub(f"(?m){alone}|^{line}", "", text)

    def entries(self, text: str, site: Site) -> list[Entry]:
        return []


def _parse_toml(text: str, path: str) -> Any:
    import tomlkit  # Slow to import, and only `install` and `doctor` need it.

    try:
        return tomlkit.parse(text.removeprefix(BOM))
    except tomlkit.exceptions.TOMLKitError as error:
        raise HookdError(f"{path} is not valid TOML ({error}); mend it first") from None


def _toml_text(document: Any, original: str) -> str:
    return f"{BOM if original.startswith(BOM) else ''}{document.as_string()}"


def open_json(
    text: str, path: str, *, allow_comments: bool = False, allow_json5: bool = False
) -> JsonText:
    """Return a document that parses. An empty file counts as an empty object."""
    text = text if text.strip() else "{}\n"
    document = JsonText(text, allow_comments=allow_comments, allow_json5=allow_json5)
    try:
        document.value()
    except ValueError as error:
        syntax = "JSON5" if allow_json5 else "JSON"
        raise HookdError(f"{path} is not valid {syntax} ({error}); mend it first") from None
    return document


class Handler(msgspec.Struct):
    """One hook in a `JsonHooks` file, and where it is."""

    event: str
    group: int
    index: int | None  # None if it is in no group.
    fields: Json
    matcher: object

    @property
    def path(self) -> list[str | int]:
        path: list[str | int] = [self.event, self.group]
        return path if self.index is None else [*path, "hooks", self.index]


class JsonHooks(msgspec.Struct, frozen=True):
    """JSON settings with a list of groups for each event: `{"hooks": {EVENT: [GROUP]}}`.

    A group is `{"hooks": [HANDLER]}`, or in some agents the handler itself.
    """

    is_executable: ClassVar[bool] = False

    file: str
    timeout: int = 600  # In the agent's unit.
    matchers: dict[str, str] = {}  # For the events that need one.
    allows_comments: bool = False
    is_grouped: bool = True
    command_key: str = "command"
    is_plain: bool = False  # A handler has a command, but no type and no timeout.
    head: Json = {}  # What the file must have besides, such as a version.
    # Given the file, whether its events are at the top level and not under `hooks`.
    is_bare: Callable[[Json], bool] = lambda settings: False
    # Given the keys that are there, the one under which an event's hooks go.
    key_of: Callable[[str, Json], str] = lambda event, keys: event
    is_read: Callable[[Site], bool] = lambda site: True  # Whether this is the file to use.
    options: dict[str, Json] = {}  # More keys for the handlers of some events.
    # If the agent reads the file in its own way: what it gets, or `ValueError` with cause and fix.
    as_loaded: Callable[[str], Json] | None = None

    def add(self, text: str, site: Site) -> str:
        if not self.is_read(site):
            return self.remove(text, site)
        document = self._open(text, site)
        self._remove_where(document, site, self._is_narrowed)
        present = {found.event: found for found in self.ours(document.value(), site)}
        top = self._top(document.value())
        needed: Json = self.head | {key: {} for key in top if key not in self.head}
        _add_missing(document, [], document.value(), needed)
        for event, name in site.adapter.events.items():
            handler: Json = {"type": "command", self.command_key: site.command(event)}
            if name != "session_end":  # Nobody should wait long to quit; its hooks finish anyway.
                handler["timeout"] = self.timeout
            handler |= self.options.get(event, {})
            if self.is_plain:
                handler = {"command": site.command(event)}
            matcher = {"matcher": self.matchers[event]} if event in self.matchers else {}
            group = matcher | {"hooks": [handler]} if self.is_grouped else handler
            key = self.key_of(event, hooks := self._hooks(document.value()))
            if old := present.get(key):
                if old.fields != handler:  # In place, since an approval may go by position.
                    document.replace([*top, *old.path], handler)
            elif key in hooks:
                document.add([*top, key], group)
            else:
                document.add(top, [group], key)
        self._check_loaded(document, site)
        return document.text

    def remove(self, text: str, site: Site) -> str:
        document = self._open(text, site)
        self._remove_where(document, site, lambda handler: True)
        return document.text if text.strip() else text

    def entries(self, text: str, site: Site) -> Iterator[Entry]:
        document = self._open(text, site)
        self._check_loaded(document, site)
        settings = document.value()
        events = {self.key_of(one, self._hooks(settings)): one for one in site.adapter.events}
        for found in self.ours(settings, site):
            limits = [key for key in ("async", "asyncRewake", "if") if found.fields.get(key)]
            if self._is_narrowed(found):
                limits.append("matcher")
            event, command = (
                events.get(found.event, found.event),
                found.fields.get(self.command_key),
            )
            yield Entry(event, str(command), next(iter(limits), None))

    def settings(self, site: Site) -> Json:
        """Return this file for a check. A missing or broken one is empty."""
        try:
            text = read_text(site.path(self.file)) or ""
            return dict(self._open(text, site).value())
        except HookdError:
            return {}

    def handlers(self, settings: Json) -> Iterator[Handler]:
        for event, groups in self._hooks(settings).items():
            for number, group in enumerate(_as_list(groups)):
                if not isinstance(group, dict):
                    continue
                if not self.is_grouped and "hooks" not in group:
                    yield Handler(event, number, None, group, group.get("matcher"))
                for index, fields in enumerate(_as_list(group.get("hooks"))):
                    if isinstance(fields, dict):
                        yield Handler(event, number, index, fields, group.get("matcher"))

    def ours(self, settings: Json, site: Site) -> Iterator[Handler]:
        for found in self.handlers(settings):
            if site.calls_relay(found.fields.get(self.command_key), found.fields.get("args")):
                yield found

    def _top(self, settings: Json) -> list[str]:
        return [] if self.is_bare(settings) else ["hooks"]

    def _hooks(self, settings: Json) -> Any:
        return settings if self.is_bare(settings) else settings.get("hooks", {})

    def _open(self, text: str, site: Site) -> JsonText:
        path = site.path(self.file)
        document = open_json(text, path, allow_comments=self.allows_comments)
        settings = document.value()
        hooks = self._hooks(settings) if isinstance(settings, dict) else None
        if not isinstance(hooks, dict) or not all(
            isinstance(hooks.get(self.key_of(event, hooks), []), list)
            for event in site.adapter.events
        ):
            holder = "that" if hooks is settings else "whose `hooks`"
            raise HookdError(f"{path} must be an object {holder} has a list for each event")
        return document

    def _check_loaded(self, document: JsonText, site: Site) -> None:
        """Raise unless the agent gets hookd's entries as they are written."""
        if not (self.as_loaded and (written := list(self.ours(document.value(), site)))):
            return
        path, title = site.path(self.file), site.adapter.title
        try:
            loaded = self.as_loaded(document.text)
        except ValueError as error:
            raise HookdError(f"{title} ignores all of {path}: {error}") from None
        got = [(found.event, found.fields) for found in self.ours(loaded, site)]
        if got != [(found.event, found.fields) for found in written]:
            problem = f"{title} takes hookd's entries in {path} for part of a comment"
            raise HookdError(rf"{problem}; write each `/*` in a string as `\u002f*`")

    def _is_narrowed(self, handler: Handler) -> bool:
        """Whether its group's matcher keeps some calls from the relay."""
        return handler.matcher not in (None, "", "*", ".*", self.matchers.get(handler.event))

    def _remove_where(
        self, document: JsonText, site: Site, test: Callable[[Handler], bool]
    ) -> None:
        while found := next(filter(test, self.ours(document.value(), site)), None):
            settings = document.value()
            top, hooks = self._top(settings), self._hooks(settings)
            path: list[str | int] = [*top, *found.path]
            groups = hooks[found.event]
            in_group = [found] if found.index is None else groups[found.group]["hooks"]
            # Take along each container that holds nothing else.
            for container, depth in ((in_group, 2), (groups, 1), (hooks, 0)):
                if len(container) > 1:
                    break
                del path[max(len(top) + depth, 1) :]
            document.remove(path)


def _add_missing(document: JsonText, path: list[str], found: Json, needed: Json) -> None:
    for key, value in needed.items():
        if key not in found:
            document.add(path, value, key)
        elif isinstance(value, dict) and isinstance(found[key], dict):
            _add_missing(document, [*path, key], found[key], value)


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
