"""The installer for JSON settings in which each hook has a name: `{"hooks": {NAME: HOOK}}`."""

from collections.abc import Iterator
from typing import ClassVar

import msgspec

from hookd.agents.adapter import Entry, Json, Site
from hookd.agents.installers import open_json
from hookd.util.json_text import JsonText
from hookd_protocol import HookdError


class NamedHooks(msgspec.Struct, frozen=True):
    is_executable: ClassVar[bool] = False

    file: str

    def add(self, text: str, site: Site) -> str:
        limit = {"timeout_ms": site.adapter.timeout_s * 1000}
        wanted = {
            f"hookd-{event}": {"event": event, "command": site.command(event), **limit}
            for event in site.adapter.events
        }
        if self._ours(self._open(text, site), site) == wanted:
            return text
        document = self._open(self.remove(text, site), site)
        if "hooks" not in document.value():
            document.add([], {}, "hooks")
        for name, hook in wanted.items():
            if name in document.value()["hooks"]:
                raise HookdError(f"`{name}` in {site.path(self.file)} is not hookd's; rename it")
            document.add(["hooks"], hook, name)
        return document.text

    def remove(self, text: str, site: Site) -> str:
        document = self._open(text, site)
        for name in self._ours(document, site):
            document.remove(["hooks", name] if len(document.value()["hooks"]) > 1 else ["hooks"])
        return document.text if text.strip() else text

    def entries(self, text: str, site: Site) -> Iterator[Entry]:
        for hook in self._ours(self._open(text, site), site).values():
            limits = (key for key in ("disabled", "matcher") if (hook.get(key) or "*") != "*")
            yield Entry(str(hook.get("event")), str(hook["command"]), next(limits, None))

    def _open(self, text: str, site: Site) -> JsonText:
        path = site.path(self.file)
        document = open_json(text, path, allow_comments=True)
        settings = document.value()
        if not (isinstance(settings, dict) and isinstance(settings.get("hooks", {}), dict)):
            raise HookdError(f"{path} must be an object whose `hooks` is an object of named hooks")
        return document

    @staticmethod
    def _ours(document: JsonText, site: Site) -> dict[str, Json]:
        return {
            name: hook
            for name, hook in document.value().get("hooks", {}).items()
            if isinstance(hook, dict) and site.calls_relay(hook.get("command"), None)
        }
