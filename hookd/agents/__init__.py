"""The table of agents, and what is derived from it. `adapter.py` describes a row."""

import functools
import os
import re
from collections.abc import Iterator, Mapping
from glob import escape

from hookd.agents import (
    atomcode,
    claude,
    cline,
    codex,
    copilot,
    cursor,
    devin,
    droid,
    gemini,
    goose,
    hermes,
    kilo,
    kimi,
    openclaw,
    opencode,
    openhands,
    pi,
    qwen,
    vibe,
    vscode,
    windsurf,
)
from hookd.agents.adapter import Adapter

ADAPTERS: dict[str, Adapter] = {
    module.ADAPTER.name: module.ADAPTER
    for module in (
        claude,
        codex,
        gemini,
        copilot,
        qwen,
        droid,
        kimi,
        goose,
        cline,
        openhands,
        vibe,
        opencode,
        kilo,
        pi,
        hermes,
        openclaw,
        cursor,
        vscode,
        devin,
        windsurf,
        atomcode,
    )
}
PROJECT_VARIABLES = frozenset(filter(None, (one.project_variable for one in ADAPTERS.values())))
FOLDER_NAMES = frozenset(filter(None, (one.home.project for one in ADAPTERS.values())))
# For each agent, the others that run its entries.
ALSO_RUN_BY = {
    name: [one for one in ADAPTERS.values() if name in one.runs_entries_of] for name in ADAPTERS
}
_HOME_VARIABLES = {one.home.variable for one in ADAPTERS.values() if one.home.variable}
# Agents read one another's files of instructions, so each name counts in every agent's folder.
_INSTRUCTIONS = [
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "GEMINI.md",
    "QWEN.md",
    "SYSTEM.md",
    "APPEND_SYSTEM.md",
    "SOUL.md",
    "instructions.md",
    "copilot-instructions.md",
    "rules",
    "rules/**",
    "instructions/**",
    "microagents/**",
    "memories/global_rules.md",
    "workspace/AGENTS.md",
    "workspace/SOUL.md",
]
_OTHER_INSTRUCTIONS = [
    "~/AGENTS.md",
    "~/CLAUDE.md",
    "~/.agents/AGENTS.md",
    "~/.config/AGENTS.md",
    "~/.config/goose/.goosehints",
    "~/.config/goose/AGENTS.md",
    "~/Documents/Cline/Rules/**",
]

MovedHomes = tuple[tuple[str, str], ...]  # An agent's name, and where its folder now is.


def calls_relay(command: object, args: object) -> bool:
    """Whether a hook runs the relay. One that only mentions it is the person's own."""
    line = " ".join(map(str, [command, *(args if isinstance(args, list) else ())]))
    first_word = "|".join(["--fail-closed", *ADAPTERS])
    return bool(re.search(rf"""(?:^|[\s/"'])hookd-relay["']?\s+["']?(?:{first_word})\b""", line))


def moved_homes(env: Mapping[str, str] | None, project: str) -> MovedHomes:
    return _moved_homes(tuple(map(env.get, _HOME_VARIABLES)) if env else (), project)


@functools.lru_cache(maxsize=256)
def _moved_homes(values: tuple[str | None, ...], project: str) -> MovedHomes:
    # Of the daemon's own variables, only those that say where the user's files are.
    variables = {name: value for name, value in os.environ.items() if name.startswith("XDG_")}
    variables |= {
        name: value for name, value in zip(_HOME_VARIABLES, values, strict=False) if value
    }
    return tuple(
        (adapter.name, os.path.normpath(os.path.join(project, folder)))
        for adapter in ADAPTERS.values()
        if (folder := adapter.home.moved(variables.get))
    )


def settings_globs(moved: MovedHomes) -> Iterator[str]:
    """Yield globs for the files that connect agents to hookd, and for the folders they are in."""
    for adapter, folder in _folders(moved):
        yield folder
        yield from (_inside(folder, glob) for glob in adapter.settings)
    for managed in filter(None, (adapter.managed for adapter in ADAPTERS.values())):
        for folder in dict.fromkeys([managed.linux, managed.macos]):
            yield from (folder, f"{folder}/**")


def instruction_globs(moved: MovedHomes) -> Iterator[str]:
    """Yield globs for the instructions that an agent reads in every project."""
    folders = [f"~/{adapter.home.user}" for adapter in ADAPTERS.values()]
    for folder in dict.fromkeys([*folders, *(escape(folder) for _, folder in moved)]):
        yield from (f"{folder}/{glob}" for glob in _INSTRUCTIONS)
    yield from _OTHER_INSTRUCTIONS


def login_globs(moved: MovedHomes) -> Iterator[str]:
    for adapter, folder in _folders(moved):
        yield from (_inside(folder, glob) for glob in adapter.logins)


def _folders(moved: MovedHomes) -> list[tuple[Adapter, str]]:
    usual = [
        (adapter, folder)
        for adapter in ADAPTERS.values()
        for folder in dict.fromkeys([adapter.home.user, adapter.home.project])
        if folder
    ]
    return usual + [(ADAPTERS[name], escape(folder)) for name, folder in moved]


def _inside(folder: str, glob: str) -> str:
    return glob if glob.startswith("~/") else os.path.normpath(f"{folder}/{glob}")
