"""Keeps the fork servers, and falls back on a cold start where one cannot serve."""

import os
import time

from hookd.concurrency.timeouts import time_limit
from hookd.hooks.process.launch import Launch
from hookd.hooks.process.spawn import OnExit, Stdio, spawn
from hookd.hooks.process.warm import recipes
from hookd.hooks.process.warm.forkserver import ForkServer, ServerKey
from hookd.model.settings import CurrentSettings
from hookd.model.specs import ProcessHook
from hookd.util.recent import Recent
from hookd.util.regexes import lazy_regex

RETRY_AFTER_S = 30
MAX_PROBLEMS = 256
_NO_ROOM = "every warm interpreter is busy (max_warm_interpreters)"
_NO_FORK = "its interpreter could not start it"
# What an interpreter, or the shim in front of it, reads as it starts.
_STARTUP = lazy_regex(r"PYTHON|PYENV|CONDA|LC_|LD_|DYLD_|(?:PATH|HOME|LANG|TZ|VIRTUAL_ENV)$")
_PER_EVENT_VARIABLES = ("HOOKD_FILE", "ATOMCODE_TOOL_NAME", "ATOMCODE_HOOK_TYPE")


class WarmPool:
    def __init__(self, settings: CurrentSettings) -> None:
        self._settings = settings
        self._servers: dict[ServerKey, ForkServer] = {}  # The least recently used first.
        self._problems: Recent[ServerKey, tuple[float, str]] = Recent(MAX_PROBLEMS)

    async def spawn(
        self, hook: ProcessHook, notes: list[str], launch: Launch, stdio: Stdio, on_exit: OnExit
    ) -> int:
        """If it has to start the hook cold, it adds why to `notes`."""
        problem = recipes.NOT_PYTHON
        if words := recipes.split(launch.argv, launch.env):
            interpreter, argv = words
            script = os.path.join(launch.cwd, argv[0])
            startup = tuple(sorted(pair for pair in launch.env.items() if _STARTUP.match(pair[0])))
            key = ServerKey(
                tuple(interpreter), script, hook.preload, launch.cwd, startup, launch.umask
            )
            problem = _NO_FORK
            for _ in range(2):  # The first server may turn out to be dead or out of date.
                server = await self._ready(key, launch, hook.timeout_s)
                if isinstance(server, str):
                    problem = server
                    break
                if pid := await server.fork(argv, launch.cwd, launch.env, stdio, on_exit):
                    return pid
        notes.append(f"it ran cold, since {problem}")
        return await spawn(launch, stdio, on_exit)

    async def _ready(self, key: ServerKey, launch: Launch, timeout_s: float) -> ForkServer | str:
        """Return a server to fork from, or why there is none."""
        if key in self._problems and time.monotonic() < self._problems[key][0]:
            return self._problems[key][1]
        self._problems.pop(key, None)
        server = self._servers.pop(key, None)
        if server is None or not server.is_usable:
            if not self._make_room():
                return _NO_ROOM
            env = {
                name: value
                for name, value in launch.env.items()
                if name not in _PER_EVENT_VARIABLES
            }
            server = ForkServer(key, env, self._settings().warm_idle_secs)
        self._servers[key] = server
        if not server.answered.is_set():
            with time_limit(timeout_s):
                await server.answered.wait()
        if server.answered.is_set() and not server.problem:
            return server
        server.close()
        problem = server.problem or _NO_FORK
        self._problems[key] = time.monotonic() + RETRY_AFTER_S, problem
        return problem

    def _make_room(self) -> bool:
        self._servers = {key: server for key, server in self._servers.items() if server.is_usable}
        if len(self._servers) < self._settings().max_warm_interpreters:
            return True
        idle = next((key for key, server in self._servers.items() if not server.is_busy), None)
        if idle:
            self._servers.pop(idle).close()
        return bool(idle)
