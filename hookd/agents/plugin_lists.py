"""Installers for the settings in which an agent must be told to load hookd's plugin."""

from collections.abc import Iterator
from typing import Any, ClassVar

import msgspec

from hookd.agents.adapter import Entry, Finding, Json, Site
from hookd.agents.installers import open_json, read_text
from hookd.agents.plugin_style import MARK, Plugin, at
from hookd.util.json_text import JsonText
from hookd_protocol import HookdError

NAME = "hookd"


class _PluginSettings(msgspec.Struct, frozen=True):
    is_executable: ClassVar[bool] = False

    file: str
    plugin: Plugin

    def entries(self, text: str, site: Site) -> list[Entry]:
        is_installed = MARK in (read_text(site.path(self.plugin.file)) or "")
        if is_installed and self.add(text, site) != text:
            raise HookdError(f"{site.path(self.file)} does not enable the plugin")
        return []

    def check(self, site: Site) -> Iterator[Finding]:
        if not site.is_connected:
            return
        path, name = site.path(self.file), site.adapter.name
        plugins = at(self.settings(read_text(path) or "", site), "plugins")
        if at(plugins, "enabled") is False:
            yield Finding(name, "error", f"{path} switches plugins off", "remove `plugins.enabled`")
        for key in ("deny", "disabled"):
            if NAME in _as_list(at(plugins, key)):
                problem = f"{path} switches the plugin off"
                yield Finding(name, "error", problem, f"take {NAME} out of `plugins.{key}`")

    def add(self, text: str, site: Site) -> str:
        raise NotImplementedError

    def settings(self, text: str, site: Site) -> Any:
        raise NotImplementedError


class YamlPluginList(_PluginSettings, frozen=True):
    """YAML settings with a list of names under `plugins.enabled`."""

    def settings(self, text: str, site: Site) -> Any:
        import yaml  # Only `install` and `doctor` need it.

        try:
            return yaml.safe_load(text)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            problem = " ".join(str(error).split())
            path = site.path(self.file)
            raise HookdError(f"{path} is not valid YAML ({problem}); mend it first") from None

    def add(self, text: str, site: Site) -> str:
        from hookd.util import yaml_text

        if NAME in (names := self._enabled(text, site)):
            return text
        return self._checked(
            yaml_text.add(text, ["plugins", "enabled"], NAME), [NAME, *names], site
        )

    def remove(self, text: str, site: Site) -> str:
        from hookd.util import yaml_text

        if NAME not in (names := self._enabled(text, site)):
            return text
        names.remove(NAME)
        return self._checked(yaml_text.remove(text, ["plugins", "enabled"], NAME), names, site)

    def _enabled(self, text: str, site: Site) -> list[Any]:
        return _as_list(at(self.settings(text, site), "plugins", "enabled"))

    def _checked(self, text: str | None, names: list[Any], site: Site) -> str:
        if text is None or self._enabled(text, site) != names:
            raise HookdError(f"`plugins.enabled` in {site.path(self.file)} must be a plain list")
        return text


class _Json5Settings(_PluginSettings, frozen=True):
    def settings(self, text: str, site: Site) -> Any:
        return self._open(text, site).value()

    def _open(self, text: str, site: Site) -> JsonText:
        return open_json(text, site.path(self.file), allow_json5=True)


class Json5PluginEntry(_Json5Settings, frozen=True):
    """JSON5 settings with `plugins.entries.NAME`, and perhaps a list `plugins.allow`."""

    entry: Json

    def add(self, text: str, site: Site) -> str:
        document = self._open(text, site)
        settings = document.value()
        self._merge(document, [], settings, {"plugins": {"entries": {NAME: self.entry}}}, site)
        # An empty list allows every plugin.
        if (allowed := _as_list(at(settings, "plugins", "allow"))) and NAME not in allowed:
            document.add(["plugins", "allow"], NAME)
        return document.text

    def remove(self, text: str, site: Site) -> str:
        document = self._open(text, site)
        plugins = at(document.value(), "plugins")
        if at(plugins, "entries", NAME) is not None:
            document.remove(["plugins", "entries", NAME])
        if NAME in (allowed := _as_list(at(plugins, "allow"))) and len(allowed) > 1:
            document.remove(["plugins", "allow", allowed.index(NAME)])
        return document.text if text.strip() else text

    def _merge(
        self, document: JsonText, path: list[str], found: object, wanted: Json, site: Site
    ) -> None:
        if not isinstance(found, dict):
            what = f"`{'.'.join(path)}` in " if path else ""
            raise HookdError(f"{what}{site.path(self.file)} must be an object")
        for key, value in wanted.items():
            if key not in found:
                document.add(path, value, key)
            elif isinstance(value, dict):
                self._merge(document, [*path, key], found[key], value, site)
            elif found[key] != value:
                document.replace([*path, key], value)


class Json5PluginPath(_Json5Settings, frozen=True):
    """JSON5 settings with a list of paths under `plugin`."""

    def add(self, text: str, site: Site) -> str:
        document, path = self._open(text, site), f"./{self.plugin.file}"
        settings = document.value()
        if not (isinstance(settings, dict) and isinstance(settings.get("plugin", []), list)):
            raise HookdError(f"{site.path(self.file)} must be an object whose `plugin` is a list")
        if "plugin" not in settings:
            document.add([], [path], "plugin")
        elif path not in settings["plugin"]:
            document.add(["plugin"], path)
        return document.text

    def remove(self, text: str, site: Site) -> str:
        document = self._open(text, site)
        paths = _as_list(at(document.value(), "plugin"))
        if (path := f"./{self.plugin.file}") in paths:
            document.remove(["plugin", paths.index(path)] if len(paths) > 1 else ["plugin"])
        return document.text if text.strip() else text


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
