"""Webhooks whose answer is awaited."""

import os
import time
from collections.abc import Callable
from typing import Any

import anyio
import msgspec
from msgspec.structs import replace

from hookd.hooks import answers
from hookd.hooks.dialects import claude, copilot
from hookd.model.call import Call
from hookd.model.result import NO_OPINION, BadAnswer, Result, ms_since
from hookd.model.settings import CurrentSettings
from hookd.model.specs import Webhook
from hookd.util.recent import Recent
from hookd.util.text import decoded
from hookd.webhooks import bodies, requests
from hookd.webhooks.http import Exchange, Http, Request
from hookd_protocol import HookOutput, framing
from hookd_protocol.messages import FailingWebhook

FIRST_RETRY_S = 0.1
FIRST_PAUSE_S = 5.0
MAX_PAUSE_S = 30.0
MAX_OUTAGES = 1024
RECENT_S = 300


class _Outage(msgspec.Struct):
    error: str
    pause_s: float = 0
    until: float = 0


class HttpTrace(msgspec.Struct):
    request: Request | None = None
    exchange: Exchange | None = None


class InlineWebhooks:
    def __init__(
        self, http: Http, settings: CurrentSettings, variables: Callable[[], requests.Variables]
    ) -> None:
        self._http = http
        self._settings = settings
        self._variables = variables
        self._outages: Recent[Webhook, _Outage] = Recent(MAX_OUTAGES)

    def failing(self) -> list[FailingWebhook]:
        """Return those that failed just now. An older failure may be of one that is gone."""
        return [
            FailingWebhook(name=hook.name, source=hook.source, error=outage.error)
            for hook, outage in self._outages.items()
            if time.monotonic() - outage.until < RECENT_S
        ]

    def end_pauses(self) -> None:
        self._outages.clear()

    async def run(self, hook: Webhook, call: Call, trace: HttpTrace | None = None) -> Result:
        trace, started = trace or HttpTrace(), time.perf_counter()
        of_caller = os.environ if call.env is None else call.env
        variables = of_caller if hook.via else self._variables()
        try:
            output = _masked(await self._request(hook, call, variables, trace), hook, variables)
        except BadAnswer as error:
            timed_out = bool(trace.exchange and trace.exchange.timed_out)
            failure = requests.without_secrets(str(error), hook, variables)
            return Result(hook, NO_OPINION, ms_since(started), failure, timed_out)
        return Result(hook, output, ms_since(started))

    async def _request(
        self, hook: Webhook, call: Call, variables: requests.Variables, trace: HttpTrace
    ) -> HookOutput:
        event_id = bodies.new_id()
        body = framing.encode(_payload(hook, call, event_id))
        outage = self._outages.get(hook)
        if outage and (left_s := outage.until - time.monotonic()) > 0:
            raise BadAnswer(f"it is down ({outage.error}); the next try is in {left_s:.0f} s")
        if outage:  # Only this call probes the endpoint; the others keep failing fast.
            outage.until = time.monotonic() + outage.pause_s
        await self._http.warm_up()
        deadline, timeout_s = time.monotonic() + hook.timeout_s, hook.timeout_s
        retries, max_bytes = 0 if outage else hook.retries, self._settings().max_output_bytes
        for attempt in range(retries + 1):
            trace.request = requests.build(hook, variables, body, event_id)
            trace.exchange = exchange = await self._http.send(
                trace.request, timeout_s=timeout_s, max_bytes=max_bytes
            )
            wait_s = exchange.retry_after_s or FIRST_RETRY_S * 2**attempt
            is_last = attempt == retries or time.monotonic() + wait_s >= deadline
            if is_last or not exchange.is_worth_retrying:
                break
            await anyio.sleep(wait_s)
            timeout_s = deadline - time.monotonic()
        self._note_outage(hook, exchange, outage)
        if exchange.error:
            raise BadAnswer(exchange.error)
        return _read(hook, call, decoded(exchange.body))

    def _note_outage(self, hook: Webhook, exchange: Exchange, before: _Outage | None) -> None:
        """After a failure, later calls try only once. After a timeout, they also pause.

        `before` is what this call found at its start, so calls that fail together count once.
        """
        self._outages.pop(hook, None)
        if not exchange.is_worth_retrying:
            return
        doubled_s = 2 * before.pause_s if before else 0
        pause_s = min(doubled_s or FIRST_PAUSE_S, MAX_PAUSE_S) if exchange.timed_out else 0
        self._outages[hook] = _Outage(exchange.error or "", pause_s, time.monotonic() + pause_s)


def _payload(hook: Webhook, call: Call, event_id: str) -> dict[str, Any]:
    if not hook.via:
        return bodies.event_body(hook, call, event_id)
    # Of the agents with a dialect of their own, only Copilot has HTTP handlers.
    return copilot.payload(hook.via.entry, call) if hook.via.entry else claude.payload(call)


def _read(hook: Webhook, call: Call, text: str) -> HookOutput:
    if hook.via and hook.via.entry:
        return copilot.read_text(call, text)
    if hook.via:
        return claude.read_text(call, text)
    if text.lower() in ("", "ok"):
        return NO_OPINION
    try:
        answer = answers.parse_object(text)
    except ValueError as error:
        raise BadAnswer(f"its reply is malformed, not a JSON object ({error})") from None
    if "result" in answer:
        return answers.from_result_object(hook.name, call, answer)
    return claude.read_text(call, text)


def _masked(output: HookOutput, hook: Webhook, variables: requests.Variables) -> HookOutput:
    def mask(text: str) -> str:
        return requests.without_secrets(text, hook, variables)

    fields = ("reason", "system_message", "stop_reason")
    texts = {name: mask(text) for name in fields if (text := getattr(output, name))}
    return replace(output, additional_context=list(map(mask, output.additional_context)), **texts)
