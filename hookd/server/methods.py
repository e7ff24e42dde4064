"""Answers one line of the wire."""

import os
import time
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import anyio.to_thread
import msgspec

from hookd import __version__
from hookd.agents.adapter import Reply
from hookd.agents.calls import make_call, make_call_in_thread, needs_search
from hookd.engine.engine import HookEngine, finished
from hookd.engine.evaluate import Evaluation
from hookd.journal.writer import Journal
from hookd.model.ownership import Ownership, OwnersRequest
from hookd.server.home import DaemonHome
from hookd.server.limits import ConnectionLimits
from hookd.server.relay.environ import KeptEnvirons
from hookd.server.relay.method import Relay, RelayRequest
from hookd.server.telemetry import metrics
from hookd.server.telemetry.reports import Reports
from hookd.server.telemetry.scrapes import ScrapeServer
from hookd.util.text import shorten, suggestion
from hookd_protocol import PROTOCOL_VERSION, Decision, HookdError, Status, errors, framing, messages
from hookd_protocol.messages import (
    Diagnostic,
    FireRequest,
    FlushRequest,
    MetricsRequest,
    PingRequest,
    ReloadRequest,
    RequestId,
    StatusRequest,
)

AnyRequest = (
    FireRequest
    | StatusRequest
    | ReloadRequest
    | RelayRequest
    | PingRequest
    | FlushRequest
    | MetricsRequest
    | OwnersRequest
)
Pending = Coroutine[Any, Any, bytes]
_METHODS = ("fire", "status", "reload", "ping", "flush", "metrics", "relay", "owners")

_decoder: msgspec.json.Decoder[AnyRequest] = msgspec.json.Decoder(AnyRequest)
_envelope_decoder = msgspec.json.Decoder(dict[str, msgspec.Raw])
_id_decoder: msgspec.json.Decoder[RequestId] = msgspec.json.Decoder(RequestId)


def refusal(request_id: RequestId, error: HookdError) -> bytes:
    cause = messages.Error(error.code or errors.INTERNAL_ERROR, error.message)
    return framing.encode(messages.Failure("2.0", request_id, cause))


def _success(request: AnyRequest, result: object) -> bytes:
    if request.id is msgspec.UNSET:
        return b""
    return framing.encode(messages.Success("2.0", request.id, result))


async def _decision_of(pending: Awaitable[Evaluation]) -> Decision:
    return (await pending).decision


class Methods:
    def __init__(
        self,
        engine: HookEngine,
        journal: Journal,
        limits: ConnectionLimits,
        socket: str,
        make_way: Callable[[], None] | None = None,
    ) -> None:
        """`make_way` stops the daemon, and is given if a caller started it."""
        self.problems: list[Diagnostic] = []
        self._home = DaemonHome()
        self._relay = Relay(engine)
        self._environs = KeptEnvirons()
        self._make_way = make_way
        self._engine = engine
        self._journal = journal
        self._limits = limits
        self._socket = socket
        self._started = time.monotonic()
        self.reports = Reports(engine, journal, self._own_status)
        self.scrapes = ScrapeServer(engine.config.settings, journal, self._metrics)

    def answer(self, line: bytes | bytearray) -> bytes | Pending:
        """Return the reply, which is empty if none is wanted, or else what will produce it."""
        try:
            framing.check_value_count(line)
            request = framing.decode(line, _decoder)
        except framing.TooDeep as error:
            return self._refuse(None, error)
        except HookdError as error:
            return self._refuse(_id_of(line), error)
        except ValueError as error:
            return self._refuse(*_diagnose(line, str(error)))
        engine = self._engine
        try:
            if type(request) is FireRequest:
                if other := self._home.mismatch(request.home or request.params.env, is_agent=False):
                    raise other
                if needs_search(request.params):
                    return self._later(request, self._fire_after_search(request, len(line)))
                submitted = engine.submit(make_call(request.params, len(line)))
                if not isinstance(submitted, Evaluation):
                    return self._later(request, _decision_of(submitted))
                result: Decision | Reply | None = submitted.decision
            elif type(request) is RelayRequest:
                env = self._environs.of(request.params.env, request.params.env_key)
                if other := self._home.mismatch(env, is_agent=True):
                    if not (self._make_way and self._home.yields_to(env)):
                        raise other
                    self._make_way()  # The relay tries again when its connection closes.
                    return b""
                if not isinstance(reply := self._relay.answer(request.params, env), Reply):
                    return self._later(request, reply)
                result = reply
            elif type(request) is MetricsRequest:
                return self._later(request, self._metrics())
            elif type(request) is OwnersRequest:
                return self._later(request, self._owners(request))
            elif type(request) is PingRequest:
                result = None
            else:
                return self._later(request, self._status(request))
            return _success(request, result)
        except Exception as error:
            return self._fail(request, error)

    async def _fire_after_search(self, request: FireRequest, size: int) -> Decision:
        call = await make_call_in_thread(request.params, size)
        return (await finished(self._engine.submit(call))).decision

    async def _later(self, request: AnyRequest, work: Coroutine[Any, Any, object]) -> bytes:
        try:
            return _success(request, await work)
        except Exception as error:
            return self._fail(request, error)

    def _fail(self, request: AnyRequest, error: Exception) -> bytes:
        if not isinstance(error, HookdError):
            self._journal.log("error", "internal error", trace=traceback.format_exc())
            error = HookdError(f"internal error in hookd: {error!r}")
        return self._refuse(request.id, error)

    def note_refusal(self, error: HookdError) -> None:
        self._journal.log("warning", "bad request", code=error.code, message=error.message)

    def _refuse(self, request_id: RequestId | msgspec.UnsetType, error: HookdError) -> bytes:
        self.note_refusal(error)
        return b"" if request_id is msgspec.UNSET else refusal(request_id, error)

    async def _metrics(self) -> str:
        return await metrics.render(self._engine, self._journal, await self._own_status())

    async def _owners(self, request: OwnersRequest) -> list[Ownership]:
        if other := self._home.mismatch(request.home, is_agent=True):
            raise other
        snapshot = await self._engine.config.load(request.params)
        return await anyio.to_thread.run_sync(snapshot.ownerships)

    async def _own_status(self) -> Status:
        return await self._status(StatusRequest(jsonrpc="2.0"))

    async def _status(self, request: AnyRequest) -> Status:
        engine, config = self._engine, self._engine.config
        if type(request) is ReloadRequest:
            await engine.reload()
            await self.reports.catch_up()
        elif type(request) is FlushRequest:
            await engine.outbox.delivery.resume(hurry=True)
        problems = list(self.problems)
        if other := self._home.mismatch(request.home, is_agent=True):
            problems.append(Diagnostic(file=self._socket, level="error", message=other.message))
        return Status(
            pid=os.getpid(),
            version=__version__,
            protocol=PROTOCOL_VERSION,
            uptime_s=round(time.monotonic() - self._started, 1),
            socket=self._socket,
            projects=config.projects,
            diagnostics=problems + await config.diagnostics(),
            in_flight=messages.InFlight(
                requests=self._limits.requests - 1,
                hooks=engine.runners.processes.running,
                queued_hooks=engine.runners.processes.queued,
                background_hooks=engine.background.running,
            ),
            connections=len(self._limits.connections),
            sessions=len(engine.sessions),
            events=engine.events,
            watching=config.watcher.how,
            variables=sorted(name for name, value in os.environ.items() if value),
            log_records_lost=self._journal.lost,
            log_problem=self._journal.problem,
            outbox_events_lost=engine.outbox.lost,
            outbox_problem=engine.outbox.store.problem,
            metrics_problem=self.scrapes.problem,
            failing_webhooks=await engine.failing_webhooks(),
        )


def _diagnose(
    line: bytes | bytearray, cause: str
) -> tuple[RequestId | msgspec.UnsetType, HookdError]:
    """Say what is wrong with a line that is not a valid request, and find its id."""
    try:
        envelope = framing.decode(line, _envelope_decoder)
    except HookdError as error:
        return None, error
    except ValueError as error:
        if not _is_json(line):
            problem = "it is not UTF-8" if isinstance(error, UnicodeError) else str(error)
            problem = "it is not JSON" if problem.startswith("Expected") else problem
            return None, HookdError(f"cannot read the request: {problem}", errors.PARSE_ERROR)
        batch = line.lstrip().startswith(b"[")
        problem = "batches are not supported" if batch else "a request must be a JSON object"
        return None, HookdError(problem, errors.INVALID_REQUEST)
    try:
        request_id = framing.decode(bytes(envelope.get("id", b"null")), _id_decoder)
    except ValueError:
        return None, HookdError("`id` must be a string or a number", errors.INVALID_REQUEST)
    method = _text(envelope.get("method"))
    if _text(envelope.get("jsonrpc")) != "2.0" or method is None:
        problem = 'a request needs "jsonrpc": "2.0" and a "method"'
        return request_id, HookdError(problem, errors.INVALID_REQUEST)
    caller = request_id if "id" in envelope else msgspec.UNSET
    if method not in _METHODS:
        hint = suggestion(method, _METHODS) or f"; the methods are {', '.join(_METHODS)}"
        return caller, HookdError(
            f'unknown method "{shorten(method)}"{hint}', errors.METHOD_NOT_FOUND
        )
    if "utf-8" in cause.lower():
        return caller, HookdError("cannot read the request: it is not UTF-8", errors.PARSE_ERROR)
    return caller, HookdError(f"bad params: {shorten(cause, 300)}", errors.INVALID_PARAMS)


class _Identified(msgspec.Struct):
    id: RequestId = None


def _id_of(line: bytes | bytearray) -> RequestId:
    try:
        return msgspec.json.decode(line, type=_Identified).id
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None


def _is_json(line: bytes | bytearray) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return False
    return True


def _text(raw: Any) -> str | None:
    try:
        return msgspec.json.decode(raw or b"", type=str)
    except (msgspec.DecodeError, ValueError):
        return None
