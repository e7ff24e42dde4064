"""Shows the notifications of `desktop-notify`. No agent waits for one."""

import anyio
from anyio.abc import TaskGroup

from hookd.engine.evaluate import Evaluation
from hookd.hooks.builtins import desktop_notify
from hookd.hooks.builtins.desktop_notify import Notification
from hookd.hooks.process.launch import Launch, inherited_env
from hookd.hooks.process.supervisor import Supervisor
from hookd.journal.writer import Journal
from hookd.model.events import PROBE_TOOL
from hookd.model.settings import MIB
from hookd.model.specs import Builtin
from hookd.util.paths import nearest_existing
from hookd_protocol import framing

MAX_AT_ONCE = 4
MAX_QUEUED = 64


class Notifier:
    def __init__(self, tasks: TaskGroup, supervisor: Supervisor, journal: Journal) -> None:
        self._tasks = tasks
        self._supervisor = supervisor
        self._journal = journal
        self._turns = anyio.Semaphore(MAX_AT_ONCE)
        self._queued = 0

    def observe(self, hook: Builtin, evaluation: Evaluation) -> None:
        call, session = evaluation.call, evaluation.session
        if hook.shadow or PROBE_TOOL in call.tool:
            return
        # An agent may tell of one question in three events, of which a notification is the last.
        is_repeat = session.is_known_to_wait and call.name != "pre_tool_use"
        session.is_known_to_wait = False
        for one in desktop_notify.notifications(call, evaluation.decision, evaluation.losses):
            if one.kind == "waiting":
                session.is_known_to_wait = call.name != "notification"
                if is_repeat:
                    continue
            if not desktop_notify.options_of(hook).wants(one.kind):
                continue
            if self._queued >= MAX_QUEUED:
                self._report(evaluation, f"Over {MAX_QUEUED} were waiting, so some are dropped.")
                continue
            self._queued += 1
            self._tasks.start_soon(self._show, hook, one, evaluation)

    async def _show(self, hook: Builtin, one: Notification, evaluation: Evaluation) -> None:
        try:
            async with self._turns:
                if problem := await self._run(hook, one, evaluation):
                    self._report(evaluation, problem)
        finally:
            self._queued -= 1

    async def _run(self, hook: Builtin, one: Notification, evaluation: Evaluation) -> str | None:
        """Return what went wrong."""
        call, options = evaluation.call, desktop_notify.options_of(hook)
        env = inherited_env(call)
        argv = desktop_notify.argv(options, one.title, one.message, env)
        if argv is None:
            return desktop_notify.NO_PROGRAM
        name = "Its `command`" if options.command else argv[0]
        # A global `command` must not find a program of the project by a relative path.
        directory = nearest_existing(hook.root or env.get("HOME") or "/")
        launch = Launch(argv, directory, env, framing.encode(one))
        try:
            exit = await self._supervisor.run(launch, timeout_s=options.timeout_secs, max_bytes=MIB)
        except (OSError, ValueError) as error:
            return f"{name} cannot start: {error}"
        if exit.timed_out:
            return f"{name} timed out after {options.timeout_secs:g} s."
        if exit.overflowed:
            return f"{name} printed over {MIB} bytes."
        return f"{name} ended with {exit.describe()}" if exit.code else None

    def _report(self, evaluation: Evaluation, problem: str) -> None:
        if evaluation.session.first_time(desktop_notify.NAME):
            message = f"[{desktop_notify.NAME}] A notification was not shown. {problem}"
            evaluation.session.postpone(messages=[message])
            self._journal.log("warning", desktop_notify.NAME, problem=problem)
