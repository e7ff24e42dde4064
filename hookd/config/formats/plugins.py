"""The variables that a plugin's hooks are given, as Claude Code gives them."""

import os
import re
from typing import Any

from hookd.config.formats.entries import BadEntry, Entry
from hookd.config.formats.parsed import BadFile
from hookd.config.formats.syntax import load_json
from hookd.config.stamps import FileStamps
from hookd.hooks.process.executables import PLUGIN_DATA, PLUGIN_ROOTS, option_variable
from hookd.model.settings import MIB
from hookd.util import paths
from hookd.util.files import open_regular
from hookd.util.regexes import lazy_regex

MANIFEST = ".claude-plugin/plugin.json"

_INSTALLED = lazy_regex(r"/plugins/cache/([^/]+)/([^/]+)/[^/]+\Z")
_OPTION = lazy_regex(r"\$\{user_config\.([\w-]+)\}")
# A variable that only an agent sets, used with no default beside it.
_AGENTS_VARIABLE = lazy_regex(
    r"\$(\{)?([A-Z_]{0,20}PLUGIN_(?:ROOT|DATA|OPTION_\w+)|CLAUDE_ENV_FILE|extensionPath)\b(?(1)\})"
)


def variables(root: str, stamps: FileStamps) -> dict[str, str]:
    """A plugin shares its data and its saved options with its copy in Claude Code."""
    manifest = _document(os.path.join(root, MANIFEST), stamps)
    installed = _INSTALLED.search(root)
    name = str(manifest.get("name") or (installed[2] if installed else os.path.basename(root)))
    plugin_id = f"{name}@{installed[1] if installed else 'inline'}"
    data = os.path.join(paths.claude_dir(), "plugins/data", re.sub(r"[^\w-]", "-", plugin_id))
    found = dict.fromkeys(PLUGIN_ROOTS, root) | dict.fromkeys(PLUGIN_DATA, data)
    if not (declared := _table(manifest.get("userConfig"))):
        return found
    options = {key: _table(option).get("default") for key, option in declared.items()}
    settings = _document(os.path.join(paths.claude_dir(), "settings.json"), stamps)
    saved = _table(settings.get("pluginConfigs"))
    for key in [*(key for key in saved if key.partition("@")[0] == name), plugin_id]:
        options |= _table(_table(saved.get(key)).get("options"))
    return found | {option_variable(k): _text(v) for k, v in options.items() if v is not None}


def check_variables(entry: Entry, command: str, args: list[str] | None) -> None:
    """Name each variable that the hook uses and that hookd cannot give it."""
    given = dict(entry.origin.via.variables) if entry.origin.via else {}
    text = " ".join([command, *(args or ())])
    if args is None and (option := _OPTION.search(command)):
        variable = option_variable(option[1])
        raise BadEntry(
            f"{option[0]} needs `args`, as in Claude Code; or use ${variable}", "command"
        )
    used = [*map(option_variable, _OPTION.findall(text))]
    used += [name for _, name in _AGENTS_VARIABLE.findall(text) if f"{name}=" not in text]
    for name in dict.fromkeys(name for name in used if name not in given):
        why = "only its own agent sets it"
        if "_OPTION_" in name:
            why = "it has no default, and no value under `pluginConfigs` in Claude Code's settings"
        elif name in (*PLUGIN_ROOTS, *PLUGIN_DATA):
            why = "this file is not a plugin's; include the plugin's directory"
        entry.remark(f"${name} is not set: {why}", "command")


def _document(path: str, stamps: FileStamps) -> dict[str, Any]:
    if not stamps.exists(path):
        return {}
    try:
        with open_regular(path) as file:
            return load_json(file.read(MIB).decode("utf-8-sig"))
    except (OSError, ValueError, RecursionError, BadFile):
        return {}  # Each option that is missing for it is named.


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
