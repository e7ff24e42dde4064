"""Runs the built-ins that take part in a decision."""

import time

from hookd.hooks.builtins import BUILTINS
from hookd.hooks.process.supervisor import Supervisor
from hookd.model.call import Call
from hookd.model.result import BadAnswer, Result, ms_since
from hookd.model.sessions import Sessions
from hookd.model.specs import Builtin


class BuiltinRunner:
    def __init__(self, sessions: Sessions, supervisor: Supervisor) -> None:
        self._sessions = sessions
        self._supervisor = supervisor

    async def run(self, hook: Builtin, call: Call) -> Result:
        run, started = BUILTINS[hook.name].run, time.perf_counter()
        assert run, "an observer is never awaited"
        try:
            output = await run(
                hook.options, call, self._sessions.of(call).activity, self._supervisor
            )
        except BadAnswer as error:
            return Result(hook, ms=ms_since(started), failure=str(error))
        return Result(hook, output, ms_since(started))
