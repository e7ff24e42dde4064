"""Follows the daemon's events, and has a thread save or compare when one calls for it."""

import contextlib
import hashlib
import os
import re
import time
from collections import OrderedDict
from collections.abc import Callable

import anyio
import anyio.to_thread
import msgspec

from hookd.analysis import analyze
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, BEFORE_TOOL
from hookd.model.result import Result, ms_since
from hookd.model.sessions import Session
from hookd.model.specs import Builtin
from hookd.rules.secret_files import without_secret_text
from hookd.secrets import masking
from hookd.undo import Deadline, Failure, Options, options_of, retention, saving
from hookd.undo.git import checkout_around
from hookd.undo.records import SavedCall
from hookd.undo.saving import SaveReport
from hookd.undo.scan import Project, Scanner
from hookd.undo.store import Store
from hookd.util.paths import PATH_KEYS, relative_to
from hookd.util.text import one_line
from hookd_protocol import Decision, HookOutput, framing

MAX_PROJECTS = 16
MAX_OWNERS = 4096
MAX_AWAITED = 64
MAX_SUMMARY_CHARS = 200
PRUNE_EVERY_S = 3600
PRUNE_EVERY_SHARE = 1 / 20  # Of `max_total_bytes`, in bytes written.
_GRACE_S = 2  # For a thread to commit what it has, once its time is up.
_BACKGROUND_KEY = re.compile("background|fireandforget|detach", re.IGNORECASE)

Owner = tuple[str, str, str]
Work = Callable[[SavedCall, Scanner, SaveReport], None]


class _Awaited(msgspec.Struct):
    """One agent's calls that have had no after-event, each with its project."""

    projects: dict[str, bytes] = {}
    is_unsettled: bool = False


class Recorder:
    def __init__(self, start_soon: Callable[..., object]) -> None:
        self._start_soon = start_soon
        self._awaited: OrderedDict[Owner, _Awaited] = OrderedDict()
        self._projects: OrderedDict[bytes, tuple[Project, anyio.CapacityLimiter]] = OrderedDict()
        self._pruned_at: dict[str | None, float] = {}
        self._unpruned_bytes = 0
        self._pruning = anyio.CapacityLimiter(1)

    def has_work(self, call: Call, decision: Decision) -> bool:
        """This is all that a call which only reads pays."""
        if call.name in BEFORE_TOOL:
            if decision.updated_input is not None:
                call = call.with_input(decision.updated_input)
            elif call.name != "pre_tool_use":
                return False  # It was saved a moment ago.
            return decision.permission != "deny" and not analyze(call).only_reads
        awaited = self._awaited.get(_owner(call))
        if awaited is None:  # An earlier daemon may have saved something.
            return True
        if call.name in AFTER_TOOL:
            return bool(awaited.projects) and _key(call) in awaited.projects
        return awaited.is_unsettled

    async def run(
        self, hook: Builtin, call: Call, decision: Decision, session: Session, until: float
    ) -> tuple[Result | None, list[str]]:
        """Return a denial, if there is one, and what to tell the person.

        `until` is when the agent stops waiting, by `time.perf_counter`.
        """
        options = options_of(hook)
        started, report = time.perf_counter(), SaveReport()
        agent, session_id, subagent = owner = _owner(call)
        event = SavedCall(id=decision.decision_id, started=time.time(), summary="")
        event.agent, event.session, event.subagent = agent, session_id, subagent
        awaited = self._awaited[owner] = self._awaited.pop(owner, _Awaited())
        if len(self._awaited) > MAX_OWNERS:
            self._awaited.popitem(last=False)
        seconds = min(options.timeout_secs, (until - started) * 0.8)
        if call.name in BEFORE_TOOL:
            asked = call
            if decision.updated_input is not None:
                call = call.with_input(decision.updated_input)
            # In the background, a command has only begun when its after-event comes.
            if not _is_in_background(call):
                event.keys = [_key(call), _key(asked)]
            event.keep_days = options.keep_days if hook.root else 0
            root = project_root(call.project)
            awaited.projects = dict(list(awaited.projects.items())[-MAX_AWAITED:])
            awaited.projects |= dict.fromkeys(event.keys, root)
            awaited.is_unsettled = True
            await self._save(root, call, event, hook, seconds, report)
        else:
            if call.name in AFTER_TOOL:
                event.keys = [_key(call)]
                work, roots = saving.after_event, {awaited.projects.get(event.keys[0])}
                if call.event.call_id:  # Without one, two calls can look the same.
                    awaited.projects.pop(event.keys[0], None)
            else:
                work, roots = saving.turn_ended, {*awaited.projects.values(), None}
                awaited.is_unsettled = False
            for root in {one or project_root(call.project) for one in roots}:
                if Store.of_project(root).exists:
                    # If this fails, the next call or `hookd undo` compares instead.
                    with contextlib.suppress(Failure):
                        await self._in_thread(root, work, event, hook, seconds, report)
        messages = report.losses + [
            f"Not saved, so beyond `hookd undo`: {text}."
            for text in report.uncovered
            if session.first_time((hook.name, text))
        ]
        denial = None
        if report.doomed:
            text = f"This call would destroy what cannot be saved: {'; '.join(report.doomed)}."
            messages.append(text)
            if options.on_failure == "block":
                reason = f"{text} Ask the person to do it, or to change `[builtins.undo]`."
                denial = Result(
                    hook, HookOutput(permission="deny", reason=reason), ms_since(started)
                )
                messages.pop()
        return denial, [f"[{hook.name}] {message}" for message in messages]

    async def _save(
        self,
        root: bytes,
        call: Call,
        event: SavedCall,
        hook: Builtin,
        seconds: float,
        report: SaveReport,
    ) -> None:
        def work(event: SavedCall, scanner: Scanner, report: SaveReport) -> None:
            event.summary = _summary(call)
            saving.save(call, event, scanner, report)
            with contextlib.suppress(Failure):
                saving.moved_on(event, scanner, report)

        try:
            await self._in_thread(root, work, event, hook, seconds, report)
        except Failure as error:
            if not report.is_saved:
                (report.doomed if analyze(call).destroys() else report.uncovered).append(str(error))

    async def _in_thread(
        self,
        root: bytes,
        work: Work,
        event: SavedCall,
        hook: Builtin,
        seconds: float,
        report: SaveReport,
    ) -> None:
        known = self._projects.pop(root, None)
        project, turn = known or (Project(Store.of_project(root)), anyio.CapacityLimiter(1))
        self._projects[root] = project, turn
        if len(self._projects) > MAX_PROJECTS:
            self._projects.popitem(last=False)
        deadline = Deadline(seconds)

        def locked() -> None:
            with project.store.locked(deadline):
                work(event, Scanner(project, options_of(hook), deadline), report)

        try:
            with anyio.fail_after(seconds + _GRACE_S):
                await anyio.to_thread.run_sync(locked, abandon_on_cancel=True, limiter=turn)
        except TimeoutError:
            raise Failure("the disk did not answer in time (timeout_secs)") from None
        except Failure:
            raise
        except Exception as error:  # A bug here must not cost the call its decision.
            raise Failure(f"internal error in hookd: {error!r}") from None
        finally:
            self._prune_if_due(hook, project.store)

    def _prune_if_due(self, hook: Builtin, store: Store) -> None:
        options = options_of(hook)
        self._unpruned_bytes += store.bytes_added
        store.bytes_added, now = 0, time.time()
        every_s = min(PRUNE_EVERY_S, options.keep_days * 86400)
        is_late = now > self._pruned_at.get(hook.root, 0) + every_s
        if is_late or self._unpruned_bytes > options.max_total_bytes * PRUNE_EVERY_SHARE:
            self._pruned_at[hook.root], self._unpruned_bytes = now, 0
            # One project's settings must not cost another its saves.
            self._start_soon(self._prune, options, store.root if hook.root else None)

    async def _prune(self, options: Options, only: bytes | None) -> None:
        with contextlib.suppress(OSError):
            await anyio.to_thread.run_sync(
                retention.prune, options, only, abandon_on_cancel=True, limiter=self._pruning
            )


def project_root(directory: str) -> bytes:
    real = os.path.realpath(directory.encode(errors="surrogateescape"))
    checkout = checkout_around(real)
    return checkout.root if checkout else real


def _owner(call: Call) -> Owner:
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
