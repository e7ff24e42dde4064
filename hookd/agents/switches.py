"""The settings and variables that turn an agent's hooks off, as rows for `Adapter.checks`."""

import glob
import os
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from hookd.agents.adapter import Finding, Site
from hookd.agents.installers import BOM, JsonHooks, read_text
from hookd.util.json_text import JsonText
from hookd_protocol import HookdError


def setting(path: str, *keys: str) -> Any:
    """Return a value of a settings file, or None if it is missing or the file is broken."""
    import yaml  # Slow to import, and the daemon may never need it.

    try:
        text = read_text(path) or ""
        if path.endswith(".toml"):
            value = msgspec.toml.decode(text.removeprefix(BOM))
        elif path.endswith(".yaml"):
            value = yaml.safe_load(text)
        else:
            value = JsonText(text, allow_json5=True).value()
    except (HookdError, msgspec.DecodeError, yaml.YAMLError, ValueError, RecursionError):
        return None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def is_false(value: object) -> bool:
    return value is False


def is_set(value: object) -> bool:
    return bool(value) and str(value).lower() not in ("0", "false", "no", "off")


def replaced_by_project(hooks: JsonHooks, name: str, site: Site) -> Iterator[Finding]:
    """For agents in which a project's file or folder `name` is used in place of the user's."""
    has_ours = any(hooks.ours(hooks.settings(site), site))
    if site.project and site.is_connected and os.path.exists(site.path(name)) and not has_ours:
        problem = f"{site.path(name)} takes the place of your own hooks, and does not call hookd"
        yield Finding(site.adapter.name, "error", problem, f"run `hookd install {site.arguments}`")


def starts_with_bom(site: Site) -> Iterator[Finding]:
    """For agents that cannot parse a file with a byte-order mark. Some go on without its hooks."""
    for installer in site.installers if site.is_connected else ():
        is_read = isinstance(installer, JsonHooks) and installer.is_read(site)
        if is_read and (read_text(path := site.path(installer.file)) or "").startswith(BOM):
            problem = f"{site.adapter.title} cannot read {path}, since it has a byte-order mark"
            yield Finding(site.adapter.name, "error", problem, "save it as UTF-8 without one")


class Switch(msgspec.Struct, frozen=True):
    key: str  # With dots between its levels.
    # Each is a path in the agent's folder, an absolute glob, or `$` for the environment.
    places: tuple[str, ...]
    is_off: Callable[[Any], object] = is_set
    effect: str = "switches all hooks off"
    spares_managed: bool = False  # An entry in the managed settings runs all the same.

    def __call__(self, site: Site) -> Iterator[Finding]:
        if self.spares_managed and site.has_managed:
            return
        for place in self.places:
            for where, value in self._values(place, site):
                if value is not None and self.is_off(value):
                    problem = f"`{self.key}` in {where} {self.effect}"
                    yield Finding(site.adapter.name, "error", problem, f"remove `{self.key}`")

    def _values(self, place: str, site: Site) -> list[tuple[str, object]]:
        if site.root:
            below = glob.escape(site.root.rstrip("/"))
            files = sorted(glob.glob(below + place)) if place.startswith("/") else []
        elif not place.startswith(("/", "$")):
            files = [os.path.normpath(site.path(place))]
        elif site.project or not site.is_connected:
            return []  # These hold for the whole machine, where the agent may not be in use.
        elif place == "$":
            return [("the environment", os.getenv(self.key))]
        else:
            files = [] if site.has_managed else sorted(glob.glob(place))  # That site checks them.
        return [(file, setting(file, *self.key.split("."))) for file in files]
