"""The kinds of file through which hookd is entered in an agent."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import msgspec

from hookd.agents.adapter import Entry, Json, Site
from hookd.util.json_text import JsonText
from hookd_protocol import HookdError


def read_text(path: str) -> str | None:
    """Return a file so that writing it back gives the same bytes, or None if it is missing."""
    try:
        with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise HookdError(f"cannot read {path} ({error.strerror}); mend that first") from None


class OwnFile(msgspec.Struct, frozen=True):
    """A plugin, an executable or another file that is all hookd's for as long as it has `mark`."""

    file: str
    content: Callable[[Site], str]  # It includes the mark.
    mark: str
    events: tuple[str, ...] = ()  # Those that it hands to hookd, by the agent's names.
    is_executable: bool = False

    def add(self, text: str, site: Site) -> str:
        return text if text and self.mark not in text else self.content(site)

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
        return str(document.as_string())

    def remove(self, text: str, site: Site) -> str:
        document = self._open(text, site)
        for table in self._ours(document, site):
            document["hooks"].remove(table)
        return str(document.as_string())

    def entries(self, text: str, site: Site) -> Iterator[Entry]:
        for table in self._ours(self._open(text, site), site):
            limit = "matcher" if table.get("matcher") else None
            yield Entry(str(table.get(self.event_key)), str(table["command"]), limit)

    def _open(self, text: str, site: Site) -> Any:
        import tomlkit  # Slow to import, and only `install` and `doctor` need it.

        path = site.path(self.file)
        try:
            document = tomlkit.parse(text)
        except tomlkit.exceptions.TOMLKitError as error:
            raise HookdError(f"{path} is not valid TOML ({error}); mend it first") from None
        if not isinstance(document.get("hooks", []), list):
            raise HookdError(f"`hooks` in {path} must be a list of tables")
        return document

    @staticmethod
    def _ours(document: Any, site: Site) -> list[Json]:
        tables = (table for table in document.get("hooks", []) if isinstance(table, dict))
        return [table for table in tables if site.calls_relay(table.get("command"), None)]


class Handler(msgspec.Struct):
    """One hook in a `JsonHooks` file, and where it is."""

    event: str
    group: int
    index: int
    fields: Json
    matcher: object


class JsonHooks(msgspec.Struct, frozen=True):
    """JSON settings with groups of hooks: `{"hooks": {EVENT: [{"hooks": [HANDLER]}]}}`."""

    is_executable: ClassVar[bool] = False

    file: str
    timeout: int = 600  # In the agent's unit.
    matchers: dict[str, str] = {}  # For the events that need one.
    allows_comments: bool = False

    def add(self, text: str, site: Site) -> str:
        document = self._open(text, site)
        self._remove_where(document, site, self._is_narrowed)
        present = {found.event: found for found in relay_handlers(document.value(), site)}
        if "hooks" not in document.value():
            document.add([], {}, "hooks")
        for event, name in site.adapter.events.items():
            handler: Json = {"type": "command", "command": site.command(event)}
            if name != "session_end":  # Nobody should wait long to quit; its hooks finish anyway.
                handler["timeout"] = self.timeout
            matcher = {"matcher": self.matchers[event]} if event in self.matchers else {}
            if old := present.get(event):
                if old.fields != handler:  # In place, since an approval may go by position.
                    document.replace(["hooks", event, old.group, "hooks", old.index], handler)
            elif event in document.value()["hooks"]:
                document.add(["hooks", event], matcher | {"hooks": [handler]})
            else:
                document.add(["hooks"], [matcher | {"hooks": [handler]}], event)
        return document.text

    def remove(self, text: str, site: Site) -> str:
        document = self._open(text, site)
        self._remove_where(document, site, lambda handler: True)
        return document.text if text.strip() else text

    def entries(self, text: str, site: Site) -> Iterator[Entry]:
        for found in relay_handlers(self._open(text, site).value(), site):
            limits = [key for key in ("async", "asyncRewake", "if") if found.fields.get(key)]
            if self._is_narrowed(found):
                limits.append("matcher")
            yield Entry(found.event, str(found.fields.get("command")), next(iter(limits), None))

    def settings(self, site: Site) -> Json:
        """Return this file for a check. A missing or broken one is empty."""
        try:
            text = read_text(site.path(self.file)) or ""
            return dict(self._open(text, site).value())
        except HookdError:
            return {}

    def _open(self, text: str, site: Site) -> JsonText:
        path = site.path(self.file)
        document = JsonText(text if text.strip() else "{}\n", allow_comments=self.allows_comments)
        try:
            settings = document.value()
        except (ValueError, RecursionError) as error:
            raise HookdError(f"{path} is not valid JSON ({error}); mend it first") from None
        hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
        if not isinstance(hooks, dict) or not all(
            isinstance(hooks.get(event, []), list) for event in site.adapter.events
        ):
            raise HookdError(f"{path} must be an object whose `hooks` has a list for each event")
        return document

    def _is_narrowed(self, handler: Handler) -> bool:
        """Whether its group's matcher keeps some calls from the relay."""
        return handler.matcher not in (None, "", "*", ".*", self.matchers.get(handler.event))

    @staticmethod
    def _remove_where(document: JsonText, site: Site, test: Callable[[Handler], bool]) -> None:
        while found := next(filter(test, relay_handlers(document.value(), site)), None):
            hooks = document.value()["hooks"]
            groups = hooks[found.event]
            path: list[str | int] = ["hooks", found.event, found.group, "hooks", found.index]
            # Take along each container that holds nothing else.
            for container, depth in ((groups[found.group]["hooks"], 3), (groups, 2), (hooks, 1)):
                if len(container) > 1:
                    break
                del path[depth:]
            document.remove(path)


def handlers(settings: Json) -> Iterator[Handler]:
    for event, groups in settings.get("hooks", {}).items():
        for number, group in enumerate(_as_list(groups)):
            found = group.get("hooks") if isinstance(group, dict) else None
            for index, fields in enumerate(_as_list(found)):
                if isinstance(fields, dict):
                    yield Handler(event, number, index, fields, group.get("matcher"))


def relay_handlers(settings: Json, site: Site) -> Iterator[Handler]:
    for found in handlers(settings):
        if site.calls_relay(found.fields.get("command"), found.fields.get("args")):
            yield found


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
