"""Follows what each session changes, and has it formatted, linted and tested."""

import contextlib
import functools
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import anyio
import anyio.to_thread
import msgspec

from hookd.analysis import analyze
from hookd.config.trust import read_trust
from hookd.engine.evaluate import Evaluation
from hookd.engine.tool_runs import Ended, Submit, ToolRun, Unusable
from hookd.hooks.builtins.project_tools import FORMAT, LINT, TEST, Obstacle, changes
from hookd.hooks.builtins.project_tools.changes import ChangedFile, Listings
from hookd.hooks.builtins.project_tools.checkouts import Checkouts, why_untrusted
from hookd.hooks.builtins.project_tools.runs import Planner, Run
from hookd.hooks.process.launch import inherited_env
from hookd.hooks.process.supervisor import Supervisor
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, PROBE_TOOL
from hookd.model.result import NO_OPINION, Result, ms_since
from hookd.model.settings import MIB, CurrentSettings
from hookd.model.specs import Builtin
from hookd.util.files import open_regular
from hookd.util.recent import Recent
from hookd.util.text import counted, one_line, printable, shorten
from hookd_protocol import HookdError, HookOutput

T = TypeVar("T")

MAX_SESSIONS = 256
MAX_OPEN_CALLS = 8
MAX_TRIES = 2  # Of a tool that hangs. The first run may only have been a slow, cold build.
MAX_FILES = 200  # For a formatter or a linter. A call that writes more has generated them.
MAX_UNTESTED_FILES = 2000
MAX_OUTPUT_CHARS = 4000
MAX_NAMED_FILES = 10
MAX_COMPARED_BYTES = 8 * MIB


class _Progress(msgspec.Struct):
    """Of one session."""

    # The listings from before each shell call that has not ended.
    open_calls: Recent[str, Listings] = msgspec.field(
        default_factory=lambda: Recent(MAX_OPEN_CALLS)
    )
    untested: Recent[str, ChangedFile] = msgspec.field(
        default_factory=lambda: Recent(MAX_UNTESTED_FILES)
    )
    failed_tests: str = ""  # The command that last kept the agent working.
    cannot_list: bool = False  # It failed, and may be slow to fail again.
    # The turns in which a tool had to be ended. A change of config replaces the hook in its key.
    given_up: dict[tuple[Builtin, str, str], list[int]] = {}


class ProjectTools:
    def __init__(self, supervisor: Supervisor, settings: CurrentSettings) -> None:
        self._supervisor = supervisor
        self._settings = settings
        self._sessions: Recent[tuple[str | None, str], _Progress] = Recent(MAX_SESSIONS)

    def with_work(self, hooks: list[Builtin], call: Call) -> list[Builtin]:
        """Tests may start an agent, whose events must not start the tests again."""
        if not _concerns_changes(call):
            return []
        return [hook for hook in hooks if not (hook.shadow or hook.name in call.hook_chain)]

    async def run(
        self, hooks: list[Builtin], evaluation: Evaluation, submit: Submit, deadline: float
    ) -> list[Result]:
        call = evaluation.call
        key = call.event.agent, call.event.session_id or call.project
        progress = self._sessions[key] = self._sessions.get(key) or _Progress()
        max_bytes = self._settings().max_output_bytes
        work = _Work(hooks, evaluation, progress, submit, deadline, self._supervisor, max_bytes)
        if call.name == "pre_tool_use":
            await work.before_tool()
            return []
        return await (work.after_tool() if call.name in AFTER_TOOL else work.at_stop())


class _Work(msgspec.Struct):
    """The handling of one event."""

    hooks: list[Builtin]
    evaluation: Evaluation
    progress: _Progress
    submit: Submit
    deadline: float
    supervisor: Supervisor
    max_bytes: int

    async def before_tool(self) -> None:
        call = self.evaluation.call
        if self.progress.cannot_list:
            return
        try:
            listings = await self._look(functools.partial(changes.list_before, call))
        except Obstacle as obstacle:
            self.progress.cannot_list = True
            rest = "In this session, only the files that a call names are seen to change."
            self._tell(self.hooks, f"{obstacle} {rest}")
        else:
            self.progress.open_calls[_key(call)] = listings

    async def after_tool(self) -> list[Result]:
        call, files = self.evaluation.call, []
        before = self.progress.open_calls.pop(_key(call), None)
        with self._telling(*self.hooks):
            files = await self._look(functools.partial(changes.changed_by, call, before))
        if self._named(TEST):
            self.progress.untested.update((file.path, file) for file in files)
        hooks = [*self._named(FORMAT), *self._named(LINT)] if files else []
        return [result for hook in hooks for result in await self._results(hook, files)]

    async def at_stop(self) -> list[Result]:
        progress, hooks = self.progress, self._named(TEST)
        untested, files = list(progress.untested.values()), []
        progress.untested.clear()
        if untested:
            with self._telling(*hooks):
                files = await self._look(functools.partial(changes.still_trusted, untested))
        while progress.open_calls:  # Some agents say nothing after a command that failed.
            before = progress.open_calls.popitem()[1]
            with self._telling(*hooks):
                files += await self._look(functools.partial(changes.changed_since, before))
        failed, progress.failed_tests = progress.failed_tests, ""
        if failed and not files:
            # To block again would only repeat the same words.
            message = f"{failed} failed, and the agent has stopped without changing a file since."
            self.evaluation.add_alerts([f"[{TEST}] {message}"])
        return [result for hook in hooks if files for result in await self._results(hook, files)]

    def _named(self, name: str) -> list[Builtin]:
        return [hook for hook in self.hooks if hook.name == name]

    async def _look(self, work: Callable[[Checkouts], T]) -> T:
        def in_thread() -> tuple[T, list[str]]:
            try:
                checkouts = Checkouts(self.evaluation.call.project, read_trust())
            except HookdError as error:
                raise Obstacle(f"No project counts as trusted: {error}.") from None
            return work(checkouts), checkouts.untrusted

        found, untrusted = await self._in_thread(in_thread)
        for root in untrusted:
            self._tell(self.hooks, why_untrusted(root))
        return found

    async def _in_thread(self, work: Callable[[], T]) -> T:
        with anyio.move_on_after(self.deadline - time.perf_counter()):
            return await anyio.to_thread.run_sync(work, abandon_on_cancel=True)
        raise Obstacle("The event's deadline passed while the project's files were read.")

    @contextlib.contextmanager
    def _telling(self, *hooks: Builtin) -> Iterator[None]:
        try:
            yield
        except Obstacle as obstacle:
            more = f" `hookd why {obstacle.decision_id}` says more." if obstacle.decision_id else ""
            self._tell(list(hooks), str(obstacle), more)

    def _tell(self, hooks: list[Builtin], message: str, detail: str = "") -> None:
        """The person hears each `message` once in a session."""
        if self.evaluation.session.first_time((FORMAT, message)):
            names = ", ".join(sorted({hook.name for hook in hooks}))
            self.evaluation.add_alerts([printable(f"[{names}] {message}{detail}")])

    async def _results(self, hook: Builtin, files: list[ChangedFile]) -> list[Result]:
        results, runs = [], []
        planner = Planner(hook, inherited_env(self.evaluation.call))
        with self._telling(hook):
            runs = await self._in_thread(lambda: planner.runs(files))
        for run in runs:
            turns = self.progress.given_up.get((hook, run.command, run.directory), [])
            if len(turns) < MAX_TRIES and self.evaluation.session.activity.turns not in turns:
                started = time.perf_counter()
                with self._telling(hook):
                    results.append(Result(hook, await self._answer(hook, run), ms_since(started)))
        return results

    async def _answer(self, hook: Builtin, run: Run) -> HookOutput:
        tool_run = ToolRun(hook, run, self.evaluation, self.submit, self.deadline)
        name = tool_run.name
        if hook.name != TEST and len(run.files) > MAX_FILES:
            raise Obstacle(f"Skipped {name}, since one call wrote over {MAX_FILES} files.")
        before = await self._in_thread(lambda: _digests(run)) if hook.name == FORMAT else {}
        try:
            ended = await tool_run.run(self.supervisor, self.max_bytes)
        except Unusable as error:
            turns = self.progress.given_up.setdefault((hook, run.command, run.directory), [])
            turns.append(self.evaluation.session.activity.turns)
            rest = "It gets one more try in this session, after your next prompt."
            raise Obstacle(f"{error} {rest}") from None
        has_passed, findings = ended.code in run.tool.passes, run.tool.findings
        if not has_passed and (hook.name == FORMAT or (findings and ended.code not in findings)):
            self._tell([hook], f"{name} failed", f" with {_gist(ended)}")
            has_passed = True
        if hook.name == FORMAT:
            after = await self._in_thread(lambda: _digests(run))
            return _formatted([path for path in before if after.get(path) != before[path]], run)
        if has_passed:
            return NO_OPINION
        if hook.name == LINT:
            return _findings(name, run, ended)
        self.progress.failed_tests = name
        return _failed_tests(name, run, ended)


def _formatted(paths: list[str], run: Run) -> HookOutput:
    if not paths:
        return NO_OPINION
    names = [one_line(os.path.relpath(path, run.directory)) for path in paths[:MAX_NAMED_FILES]]
    if more := len(paths[MAX_NAMED_FILES:]):
        names.append(f"and {counted(more, 'other')}")
    text = f"[{FORMAT}] Reformatted {', '.join(names)}. Go by the new text in later edits."
    return HookOutput(additional_context=[text])


def _findings(name: str, run: Run, ended: Ended) -> HookOutput:
    output = shorten(ended.output, MAX_OUTPUT_CHARS) or f"(exit status {ended.code})"
    text = f"[{LINT}] {name}, run in {run.directory}, reports:\n{output}"
    return HookOutput(additional_context=[printable(text)])


def _failed_tests(name: str, run: Run, ended: Ended) -> HookOutput:
    reason = (
        f"The tests fail: {name}, run in {run.directory}, ended with exit status {ended.code}. "
        "Mend what your changes broke. If something else is the cause, say so and stop.\n"
        f"The end of its output:\n{ended.output[-MAX_OUTPUT_CHARS:]}"
    )
    return HookOutput(permission="deny", reason=printable(reason))


def _gist(ended: Ended) -> str:
    return f"exit status {ended.code}: {shorten(ended.output, 500) or '(no output)'}"


def _digests(run: Run) -> dict[str, bytes]:
    """Some formatters write a file again that they leave as it was."""
    found = {}
    for path in run.files:
        with contextlib.suppress(OSError), open_regular(path) as file:
            found[path] = hashlib.sha256(file.read(MAX_COMPARED_BYTES)).digest()
    return found


def _concerns_changes(call: Call) -> bool:
    if call.made_by or PROBE_TOOL in call.tool:
        return False
    if call.name == "stop":
        return not call.event.agent_id
    if analyze(call).only_reads:
        return False
    # A file tool matters only once it has succeeded.
    return _runs_shell(call) or not (call.name == "pre_tool_use" or _has_failed(call))


def _has_failed(call: Call) -> bool:
    return call.name == "post_tool_failure" or call.event.success is False


def _runs_shell(call: Call) -> bool:
    analysis = analyze(call)
    parts = [call, *analysis.parts, *(analysis.implied if analysis.is_implied_quick else ())]
    return any(part.tool == "Bash" for part in parts)


def _key(call: Call) -> str:
    return call.event.call_id or str(hash((call.tool, call.command_line)))
