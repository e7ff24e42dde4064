"""Keeps the ready interpreters, and falls back on a cold start where one cannot serve."""

import time

import anyio

from hookd.hooks.process.launch import Launch
from hookd.hooks.process.spawn import OnExit, Stdio, spawn
from hookd.hooks.process.warm import recipes
from hookd.hooks.process.warm.link import Link
from hookd.hooks.process.warm.recipes import Recipe
from hookd.model.settings import CurrentSettings
from hookd.model.specs import ProcessHook

RETRY_AFTER_S = 30
MAX_PROBLEMS = 256
_NO_ROOM = "every warm interpreter is busy (max_warm_interpreters)"
_NO_FORK = "its interpreter could not start it"
_OF_ONE_EVENT = ("HOOKD_FILE", "ATOMCODE_TOOL_NAME", "ATOMCODE_HOOK_TYPE")


class WarmPool:
    def __init__(self, settings: CurrentSettings) -> None:
        self._settings = settings
        self._links: dict[Recipe, Link] = {}  # The least recently used first.
        self._problems: dict[Recipe, tuple[float, str]] = {}

    async def spawn(
        self, hook: ProcessHook, notes: list[str], launch: Launch, stdio: Stdio, on_exit: OnExit
    ) -> int:
        """If it has to start the hook cold, it adds why to `notes`."""
        problem = recipes.NOT_PYTHON
        if words := recipes.split(launch.argv, launch.env):
            interpreter, argv = words
            recipe = recipes.recipe(interpreter, argv[0], hook.preload, launch.cwd, launch.env)
            problem = _NO_FORK
            for _ in range(2):  # The first parent may turn out to be dead or out of date.
                link = await self._ready(recipe, launch, hook.timeout_s)
                if isinstance(link, str):
                    problem = link
                    break
                if pid := await link.fork(argv, launch.cwd, launch.env, stdio, on_exit):
                    return pid
        notes.append(f"it ran cold, since {problem}")
        return await spawn(launch, stdio, on_exit)

    async def _ready(self, recipe: Recipe, launch: Launch, timeout_s: float) -> Link | str:
        """Return a parent to fork from, or why there is none."""
        if recipe in self._problems and time.monotonic() < self._problems[recipe][0]:
            return self._problems[recipe][1]
        self._problems.pop(recipe, None)
        link = self._links.pop(recipe, None)
        if link is None or not link.is_usable:
            if not self._make_room():
                return _NO_ROOM
            env = {name: value for name, value in launch.env.items() if name not in _OF_ONE_EVENT}
            link = Link(recipe, env, self._settings().warm_idle_secs)
        self._links[recipe] = link
        if not link.settled.is_set():
            with anyio.move_on_after(timeout_s):
                await link.settled.wait()
        if link.settled.is_set() and not link.problem:
            return link
        link.close()
        problem = link.problem or _NO_FORK
        self._problems[recipe] = time.monotonic() + RETRY_AFTER_S, problem
        if len(self._problems) > MAX_PROBLEMS:
            del self._problems[next(iter(self._problems))]
        return problem

    def _make_room(self) -> bool:
        self._links = {recipe: link for recipe, link in self._links.items() if link.is_usable}
        if len(self._links) < self._settings().max_warm_interpreters:
            return True
        idle = next((recipe for recipe, link in self._links.items() if not link.is_busy), None)
        if idle:
            self._links.pop(idle).close()
        return bool(idle)
