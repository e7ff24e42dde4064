"""Follows the daemon's events, and has each project's timeline written as they come."""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Callable

import msgspec

from hookd.analysis import analyze
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, BEFORE_TOOL, PROBE_TOOL, STOPS
from hookd.model.result import Result, ms_since
from hookd.model.sessions import Session
from hookd.model.specs import Builtin
from hookd.rules.secret_files import without_secret_text
from hookd.secrets import masking
from hookd.undo import Deadline, Failure, OutOfTime, options_of, roots
from hookd.undo.footprint import destroys_work, footprint_of
from hookd.undo.projects import Projects, Work
from hookd.undo.recording import Caller, Recording, Report
from hookd.undo.records import SavedCall
from hookd.undo.stakes import Stakes, assess, unknown
from hookd.undo.store import Store
from hookd.util.paths import PATH_KEYS, relative_to
from hookd.util.recent import Recent
from hookd.util.text import one_line
from hookd_protocol import Decision, HookOutput, framing

MAX_CALLERS = 4096
MAX_AWAITED = 64
MAX_SUMMARY_CHARS = 200
_FALLBACK_S = 0.05  # To see what a call names, when nothing could be saved.
_BACKGROUND_KEY = re.compile("background|fireandforget|detach", re.IGNORECASE)


class _Awaited(msgspec.Struct):
    """What one agent's later events have yet to settle."""

    # The projects of each call that has had no after-event, by key. A patch may span several.
    calls: dict[str, set[bytes]] = {}
    projects: set[bytes] = set()  # Where it has made calls in this turn.
    edited: set[bytes] = set()  # Where a formatter may be running for it.


class _Turn(msgspec.Struct):
    id: str
    has_prompt: bool


class Outcome(msgspec.Struct):
    stop: Result | None = None  # A question or a denial, for what cannot be saved.
    alerts: list[str] = []  # For the person.
    context: list[str] = []  # For the model.
    losses: list[str] = []  # The notices of lost work, which are in both.


class Recorder:
    def __init__(self, start_soon: Callable[..., object]) -> None:
        self._projects = Projects(start_soon)
        self._awaited: Recent[Caller, _Awaited] = Recent(MAX_CALLERS)
        self._turns: Recent[tuple[str, str], _Turn] = Recent(MAX_CALLERS)

    def has_work(self, call: Call, decision: Decision) -> bool:
        """This is all that a call which only reads pays."""
        awaited = self._awaited.get(_caller(call))
        if call.name in BEFORE_TOOL:
            return bool(awaited and awaited.edited) or _to_save(call, decision) is not None
        if awaited and call.name in AFTER_TOOL:
            return bool(awaited.calls) and _key(call) in awaited.calls
        return True  # An earlier daemon may have saved something, too.

    async def run(
        self,
        hook: Builtin,
        call: Call,
        decision: Decision,
        session: Session,
        *,
        until: float,
        waive: Callable[[Result], Result],
    ) -> Outcome:
        """`until` is when the agent stops waiting, by `time.perf_counter`."""
        started, report, caller = time.perf_counter(), Report(), _caller(call)
        seconds = min(options_of(hook).timeout_secs, (until - started) * 0.8)
        awaited = self._awaited.get(caller)
        if awaited is None:  # It may have calls from before this daemon started.
            awaited = _Awaited(projects={roots.project_root(_directory(call))})
        self._awaited[caller] = awaited
        outcome = Outcome()

        async def settle(projects: set[bytes], work: Work) -> None:
            for root in projects:
                if Store.of_project(root).exists:
                    # If this fails, the next look sees the changes instead.
                    with contextlib.suppress(Failure):
                        await self._projects.run(root, hook, seconds, work, report)

        if call.name in BEFORE_TOOL:
            final = _to_save(call, decision)
            root = roots.project_root(_directory(call)) if final else b""
            edited, awaited.edited = awaited.edited - {root}, set()
            await settle(edited, lambda recording: recording.next_event(caller))
            if final:
                saved = self._new_call(final, call, decision)
                awaited.calls = dict(list(awaited.calls.items())[-MAX_AWAITED:])
                for key in saved.keys:
                    awaited.calls.setdefault(key, set()).add(root)
                awaited.projects.add(root)
                await self._begin(root, hook, seconds, final, saved, report)
                if stop := _stop(hook, final, report, started):
                    outcome.stop = waive(stop)
                if outcome.stop and outcome.stop.denies and report.is_saved:
                    await settle({root}, lambda recording: recording.cancel(saved))
        elif call.name in AFTER_TOOL:
            key = _key(call)
            projects = set(awaited.calls.get(key) or [roots.project_root(_directory(call))])
            if call.event.call_id:  # Without one, two calls can look the same.
                awaited.calls.pop(key, None)
            await settle(projects, lambda recording: recording.after_event(caller, key))
            if report.may_be_formatted:
                awaited.edited |= projects
        elif call.name == "session_start":
            self._walk_soon(call, hook)
        else:
            is_active = call.name in STOPS or call.name == "turn_complete"
            projects, awaited.projects, awaited.edited = awaited.projects, set(), set()
            self._note_turn(call, decision)
            await settle(projects, lambda r: r.turn_ended(caller, is_agent_active=is_active))
        return _told(outcome, report, hook, session)

    async def stakes(self, hook: Builtin, call: Call, left_s: float) -> Stakes:
        """Say what the call would lose. Half of the time is left for saving it."""
        seconds, found = min(options_of(hook).timeout_secs, left_s * 0.4), []
        root = roots.project_root(_directory(call))
        try:
            await self._projects.run(
                root, hook, seconds, lambda r: found.append(assess(call, r)), Report()
            )
        except OutOfTime:
            return unknown("the time to check it ran out (timeout_secs)")
        except Failure as error:
            return unknown(str(error))
        return found[0]

    def _walk_soon(self, call: Call, hook: Builtin) -> None:
        if roots.can_be_project(root := roots.project_root(_directory(call))):
            self._projects.walk_soon(root, hook)

    def _note_turn(self, call: Call, decision: Decision) -> None:
        if call.event.agent_id:  # What a subagent is told is part of the turn that started it.
            return
        session = _caller(call)[:2]
        turn = self._turns.get(session)
        if call.name == "user_prompt_submit":
            self._turns[session] = _Turn(decision.decision_id, has_prompt=True)
        elif turn and call.name in ("stop", "turn_complete") and not turn.has_prompt:
            del self._turns[session]

    def _new_call(self, final: Call, asked: Call, decision: Decision) -> SavedCall:
        saved = SavedCall(id=decision.decision_id, started=time.time())
        saved.agent, saved.session, saved.subagent = _caller(final)
        session = saved.agent, saved.session
        turn = self._turns[session] = self._turns.get(session) or _Turn(saved.id, has_prompt=False)
        saved.turn = turn.id
        # In the background, a command has only begun when its after-event comes.
        if not _is_in_background(final):
            saved.keys = list({_key(final), _key(asked)})
        return saved

    async def _begin(
        self,
        root: bytes,
        hook: Builtin,
        seconds: float,
        call: Call,
        saved: SavedCall,
        report: Report,
    ) -> None:
        def work(recording: Recording) -> None:
            saved.summary, saved.worktree = _summary(call), roots.worktree_root(_directory(call))
            saved.footprint = footprint_of(call, recording.project, recording.deadline)
            recording.begin(saved)

        try:
            await self._projects.run(root, hook, seconds, work, report)
        except Failure as error:
            if not report.is_saved:
                is_doomed = destroys_work(call, root, options_of(hook), Deadline(_FALLBACK_S))
                (report.doomed if is_doomed else report.uncovered).append(str(error))


def _to_save(call: Call, decision: Decision) -> Call | None:
    """Return the call as it will run, if it will, and may change something."""
    if decision.updated_input is not None:
        call = call.with_input(decision.updated_input)
    elif call.name != "pre_tool_use":
        return None  # It was saved a moment ago.
    if decision.permission == "deny" or analyze(call).only_reads or PROBE_TOOL in call.tool:
        return None
    return call


def _stop(hook: Builtin, call: Call, report: Report, started: float) -> Result | None:
    on_failure = options_of(hook).on_failure
    if not report.doomed or on_failure == "warn":
        return None
    if on_failure == "block":
        advice = "Ask the person to do it, or to change `[builtins.undo]`."
        output = HookOutput(permission="deny", reason=f"{_doom(report)} {advice}")
    elif all(part.tool in ("Edit", "NotebookEdit") for part in call.parts()) and not any(
        analyze(part).tool.files.deletes for part in call.parts()
    ):
        return None  # An edit keeps the file, and its own text says what it replaced.
    else:
        output = HookOutput(permission="ask", reason=_doom(report))
    return Result(hook, output, ms_since(started))


def _doom(report: Report) -> str:
    return f"This call would destroy what cannot be saved: {'; '.join(report.doomed)}."


def _told(outcome: Outcome, report: Report, hook: Builtin, session: Session) -> Outcome:
    messages = report.losses + [
        f"Not saved, so beyond `hookd undo`: {text}."
        for text in report.uncovered
        if session.first_time((hook.name, text))
    ]
    if report.doomed and not (outcome.stop and outcome.stop.denies):
        messages.append(_doom(report))
    outcome.losses = report.losses
    outcome.alerts = [f"[{hook.name}] {message}" for message in messages]
    advice = "If the person did not ask for this, tell them."
    outcome.context = [f"[{hook.name}] {loss} {advice}" for loss in report.losses]
    return outcome


def _directory(call: Call) -> bytes:
    return os.fsencode(call.project)


def _caller(call: Call) -> Caller:
    event = call.event
    return event.agent or "", event.session_id or call.project, event.agent_id or ""


def _is_in_background(call: Call) -> bool:
    args = call.args
    return (
        any(value is True and _BACKGROUND_KEY.search(key) for key, value in args.items())
        or args.get("mode") == "async"
        or (call.tool == "Bash" and call.command_line.rstrip().endswith("&"))
    )


def _key(call: Call) -> str:
    if call.event.call_id:
        return one_line(call.event.call_id)
    gist = call.args.get("command") or call.file or call.tool_input
    return hashlib.sha256(framing.encode([call.tool, gist])).hexdigest()[:16]


def _summary(call: Call) -> str:
    texts = []
    for part in map(without_secret_text, call.parts()[:3]):
        path = next(filter(None, map(part.args.get, PATH_KEYS)), "")
        path = relative_to(str(path), call.project) or path
        command = part.args.get("command") if part.tool == "Bash" else None
        texts.append(str(command or f"{part.tool} {path}".strip()))
    return one_line(masking.mask("; ".join(texts), MAX_SUMMARY_CHARS))
