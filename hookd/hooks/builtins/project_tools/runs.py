"""Works out what a built-in runs for some changed files. All of this blocks."""

import fnmatch
import os
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from hookd.hooks.builtins import command_setting
from hookd.hooks.builtins.project_tools import TEST, options_of
from hookd.hooks.builtins.project_tools.changes import ChangedFile, is_skipped
from hookd.hooks.builtins.project_tools.checkouts import is_within
from hookd.hooks.builtins.project_tools.clues import clues_in
from hookd.hooks.builtins.project_tools.table import LOCK_FILES, TOOLS, VARIABLES, Tool
from hookd.model.specs import Builtin
from hookd.secrets.files import is_secret_file
from hookd.util.paths import ancestry
from hookd.util.repository import in_main_checkout

_OWN_PROGRAMS = ("node_modules/.bin", ".venv/bin", "venv/bin")
_FIRST_EDITION = "2015"


class Run(msgspec.Struct):
    tool: Tool
    command: str  # Without the files.
    directory: str
    env: dict[str, str]
    files: list[str] = []
    is_installed: bool = True

    @property
    def line(self) -> str:
        paths = self.files if self.tool.takes != "nothing" else []
        if self.tool.takes == "directories":
            paths = sorted(set(map(os.path.dirname, paths)))
        # With `./` in front, no name is taken for an option.
        arguments = [os.path.join(".", os.path.relpath(path, self.directory)) for path in paths]
        return command_setting.shell_line(self.command, arguments)


class Planner:
    """For one built-in and one moment, since it reads each directory only once."""

    def __init__(self, hook: Builtin, env: Mapping[str, str]) -> None:
        self._hook = hook
        self._env = env
        self._clues: dict[str, set[str]] = {}

    def runs(self, files: Iterable[ChangedFile]) -> list[Run]:
        runs: dict[tuple[str, str], Run] = {}
        by_kind: dict[tuple[str, str], Run | None] = {}
        for file in filter(self._is_wanted, files):
            kind = os.path.dirname(file.path), os.path.splitext(file.path)[1].lower()
            if kind not in by_kind:
                by_kind[kind] = self.run_for(*kind, file.root)
            if run := by_kind[kind]:
                runs.setdefault((run.command, run.directory), run).files.append(file.path)
        return list(runs.values())

    def run_for(self, directory: str, suffix: str, root: str) -> Run | None:
        """Return what is run for a file with that suffix in `directory`."""
        upwards = [one for one in reversed(ancestry(directory)) if is_within(one, root)]
        if any(map(is_skipped, upwards[:-1])):
            return None
        if command := options_of(self._hook).command:
            home = self._home(root)
            tool = Tool(command, "", "", "nothing" if self._hook.name == TEST else "files")
            own_upwards = [one for one in upwards if is_within(home, one)] or [home]
            return Run(tool, command.strip(), home, self._env_for(tool, own_upwards))
        tools = TOOLS[self._hook.name]
        own = [tool for tool in tools if suffix in tool.suffixes.split() or not tool.suffixes]
        if self._hook.name != TEST:
            return next(self._found(own, upwards), None)
        # A change to data or config can break the tests of any language.
        is_code = any(tool.suffixes for tool in own)
        found = list(self._found(own, upwards)) if is_code else []
        found = found or list(self._found(tools, upwards))
        return next((run for run in found if run.is_installed), found[0] if found else None)

    def _home(self, root: str) -> str:
        """Where a `command` runs and `paths` start: in its layer's directory, if that is here."""
        layer = self._hook.root
        return layer if layer and is_within(layer, root) else root

    def _is_wanted(self, file: ChangedFile) -> bool:
        if paths := self._hook.paths:
            if not paths.spec.match_file(os.path.relpath(file.path, self._home(file.root))):
                return False
        if self._hook.name == TEST:
            return True
        if is_secret_file(file.path, self._env):  # A tool's messages quote the file.
            return False
        return file.is_written and os.path.basename(file.path) not in LOCK_FILES

    def _found(self, tools: Iterable[Tool], upwards: list[str]) -> Iterator[Run]:
        """Yield the tools of the nearest directory that has any."""
        for directory in upwards:
            if used := [tool for tool in tools if self._uses(directory, tool, upwards)]:
                yield from (self._run(tool, directory, upwards) for tool in used)
                return

    def _run(self, tool: Tool, directory: str, upwards: list[str]) -> Run:
        with_ignores = (one for one in upwards if tool.ignore_file in self._clues_in(one, upwards))
        directory = next(with_ignores, directory) if tool.ignore_file else directory
        env = self._env_for(tool, upwards)
        program = shutil.which(tool.program, path=env["PATH"])
        _, *words = tool.command.split()
        if "{edition}" in words:
            words[words.index("{edition}")] = self._edition(upwards)
        is_own = program is not None and is_within(program, upwards[-1])
        name = os.path.relpath(program, directory) if program and is_own else tool.program
        return Run(tool, shlex.join([name, *words]), directory, env, is_installed=bool(program))

    def _clues_in(self, directory: str, upwards: list[str]) -> set[str]:
        if directory not in self._clues:
            self._clues[directory] = clues_in(directory, is_root=directory == upwards[-1])
        return self._clues[directory]

    def _uses(self, directory: str, tool: Tool, upwards: list[str]) -> bool:
        def has(pattern: str) -> bool:
            places = upwards[upwards.index(directory) :] if "**/" in pattern else [directory]
            glob = pattern.removeprefix("**/")
            return any(fnmatch.filter(self._clues_in(place, upwards), glob) for place in places)

        return any(all(map(has, wanted.split("&"))) for wanted in tool.clues.split())

    def _edition(self, upwards: list[str]) -> str:
        for directory in upwards:
            for clue in fnmatch.filter(self._clues_in(directory, upwards), "edition:????"):
                return clue.removeprefix("edition:")
        return _FIRST_EDITION

    def _env_for(self, tool: Tool, upwards: list[str]) -> dict[str, str]:
        """The project's own programs come first. A worktree may have none, but its checkout has."""
        homes = dict.fromkeys([*upwards, in_main_checkout(upwards[-1])])
        own = [os.path.join(home, folder) for home in homes for folder in _OWN_PROGRAMS]
        path = [*filter(os.path.isdir, own), self._env.get("PATH", os.defpath)]
        env = {**self._env, **VARIABLES, "PATH": os.pathsep.join(path)}
        for name, value in tool.variables.items():
            is_list = name.endswith("PATH") and env.get(name)
            env[name] = env[name] + os.pathsep + value if is_list else value
        return env
