"""Runs one of a project's tools as a call of the agent's: judged, logged, saved and masked."""

import os
import re
import time
from collections.abc import Awaitable, Callable

import anyio
import msgspec
from msgspec.structs import replace

from hookd.engine.evaluate import Evaluation
from hookd.hooks.builtins.project_tools import Obstacle, options_of
from hookd.hooks.builtins.project_tools.runs import Run
from hookd.hooks.process.launch import Exit, Launch, chain_id, chain_name
from hookd.hooks.process.supervisor import Supervisor
from hookd.model.call import Call
from hookd.model.specs import Builtin
from hookd.util.text import one_line, shorten
from hookd_protocol import Event

_MARGIN_S = 5  # Of the event's time, for undo to see what the tool changed.
_CANNOT_RUN = (126, 127)
# How make and Python end when the program that they were to run is missing.
_MISSING = re.compile(r"\*\*\* .* Error 12[67]$|^\S*python[\d.]*: No module named \w+$")

Submit = Callable[[Call], Awaitable[Evaluation]]


class Unusable(Obstacle):
    """The tool would hold up every later call as well."""


class Ended(msgspec.Struct):
    code: int
    output: str


class ToolRun:
    def __init__(
        self, hook: Builtin, run: Run, cause: Evaluation, submit: Submit, deadline: float
    ) -> None:
        """`cause` is the agent's event, and `deadline` is by `time.perf_counter`."""
        self._hook = hook
        self._run = run
        self._cause = cause
        self._submit = submit
        self._deadline = deadline
        self._id = f"{hook.name}-{os.urandom(6).hex()}"
        self.name = f"`{shorten(one_line(run.command), 100)}`"

    async def run(self, supervisor: Supervisor, max_bytes: int) -> Ended:
        """Raises `Obstacle` unless the tool ran to its end."""
        if not self._run.is_installed:
            raise Obstacle(
                f"The project uses {self._run.tool.program}, which is not installed in it or on "
                "the agent's PATH. Install it, or set `command`."
            )
        line = await self._judged(self._run.line)
        left_s = self._deadline - time.perf_counter()
        timeout_s = min(options_of(self._hook).timeout_secs, max(left_s - _MARGIN_S, left_s / 2))
        exit = None
        try:
            exit = await supervisor.run(
                self._launch(line), timeout_s=timeout_s, max_bytes=max_bytes
            )
        except OSError as error:
            raise Obstacle(f"{self.name} cannot start: {error.strerror}.") from None
        finally:
            # A call that undo never sees end would get the person's later changes.
            with anyio.CancelScope(shield=True):
                output = await self._ended(line, exit)
        if exit.overflowed:
            raise Unusable(f"{self.name} printed over {max_bytes} bytes (max_output_bytes).")
        if exit.timed_out:
            raise Unusable(f"{self.name} timed out after {timeout_s:.3g} s (timeout_secs).")
        last_line = output.rpartition("\n")[2]
        if exit.code in _CANNOT_RUN or (exit.code and _MISSING.search(last_line[-500:])):
            raise Obstacle(f"{self.name} cannot run: {shorten(last_line, 200)}")
        return Ended(exit.code, output)

    async def _judged(self, line: str) -> str:
        """Return the line as the hooks have left it. Nobody can be asked about it."""
        evaluation = await self._fire("pre_tool_use", line)
        decision = evaluation.decision
        if decision.permission in ("deny", "ask"):
            if decision.permission == "ask":
                await self._ended(line, None)  # Undo has begun to follow it.
            raise Obstacle(
                f"Skipped {self.name}, since a guard would stop it: {decision.reason}",
                decision.decision_id,
            )
        if decision.updated_input is None:
            return line
        return evaluation.call.with_input(decision.updated_input).command_line

    async def _ended(self, line: str, exit: Exit | None) -> str:
        """Return the output as the model may see it."""
        output = exit.out if exit and not exit.overflowed else ""
        success = bool(exit and exit.code == 0)
        evaluation = await self._fire("post_tool_use", line, tool_output=output, success=success)
        rewritten = evaluation.decision.updated_output
        return output if rewritten is None else str(rewritten)

    async def _fire(self, name: str, line: str, **fields: object) -> Evaluation:
        cause, given = self._cause.call, {"command": line}
        event = Event(
            event=name,
            cwd=self._run.directory,
            project_dir=cause.project,
            agent=cause.event.agent,
            session_id=cause.event.session_id,
            # As a subagent, it does not make undo give up the agent's other open calls.
            agent_id=self._hook.name,
            turn_number=cause.event.turn_number,
            transcript_path=cause.event.transcript_path,
            hook_chain=cause.event.hook_chain,
            hook_ids=cause.event.hook_ids,
            call_id=self._id,
            tool_name="Bash",
            tool_input=given,
            deadline_ms=max(self._deadline - time.perf_counter(), 1) * 1000,
        )
        size = len(line) + len(str(fields))
        call = Call(replace(event, **fields), name, cause.project, "Bash", given, cause.env, size)
        call.umask, call.made_by = cause.umask, self._hook.name
        evaluation = await self._submit(call)
        self._cause.add_alerts([one for one in evaluation.alerts if one not in self._cause.alerts])
        return evaluation

    def _launch(self, line: str) -> Launch:
        cause, hook, directory = self._cause.call, self._hook, self._run.directory
        env = self._run.env | {
            "PWD": directory,
            "HOOKD_HOOK": ",".join([*cause.hook_chain, chain_name(hook)]),
            "HOOKD_HOOK_IDS": ",".join([*cause.hook_ids, chain_id(hook)]),
        }
        return Launch(["/bin/sh", "-c", f"exec 2>&1\n{line}"], directory, env, b"", cause.umask)
