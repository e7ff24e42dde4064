"""How `hookd test` tries each family of hook."""

import shlex
import time
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
import msgspec
from anyio.abc import TaskGroup

from hookd.analysis import analyze
from hookd.cli.local import what_it_does
from hookd.cli.output import json_line
from hookd.engine.select import why_not
from hookd.hooks.builtins import BuiltinRunner
from hookd.hooks.process.runner import ProcessRunner, Trace
from hookd.hooks.process.supervisor import Supervisor
from hookd.journal.records import decision_record
from hookd.model.call import Call
from hookd.model.events import REPORTS
from hookd.model.result import BadAnswer, Result
from hookd.model.sessions import Sessions
from hookd.model.settings import Settings
from hookd.model.specs import Builtin, ProcessHook, Rule, Webhook
from hookd.rules import judge, samples
from hookd.rules.fields import category_of
from hookd.rules.search import Search
from hookd.secrets.masking import MASK, mask
from hookd.util.text import shorten
from hookd.webhooks import bodies, inline, replies, requests
from hookd.webhooks.http import Http
from hookd.webhooks.records import QueuedEvent
from hookd.webhooks.requests import Variables
from hookd_protocol import Decision, HookdError


class Report(msgspec.Struct):
    fields: dict[str, Any] = {}
    lines: list[tuple[str, str]] = []

    def add(self, label: str, value: object, shown: str | None = None) -> None:
        self.fields[label] = value
        self.lines.append((label, str(value) if shown is None else shown))

    def conclude(self, result: Result) -> "Report":
        self.fields.update(answer=result.output, failure=result.failure, ms=round(result.ms, 2))
        detail = result.failure or json_line(result.output).removeprefix("{}") or "no opinion"
        self.add("outcome", result.outcome, f"{result.outcome}: {detail}")
        return self


def _run(work: Callable[[TaskGroup], Awaitable[Result]]) -> Result:
    async def main() -> Result:
        async with anyio.create_task_group() as tasks:
            return await work(tasks)
        raise AssertionError("nothing cancels the group")

    return anyio.run(main)


def _process(hook: ProcessHook, call: Call, settings: Settings, variables: Variables) -> Report:
    trace, report = Trace(), Report()
    result = _run(lambda tasks: ProcessRunner(tasks, lambda: settings).run(hook, call, trace))
    if reason := why_not(hook, call):
        report.add("note", f"the daemon would not run it on this sample: {reason}")
    if result.note:
        report.add("warm", result.note)
    if launch := trace.launch:
        report.add("runs", launch.argv, shlex.join(launch.argv))
        report.add("cwd", launch.cwd)
        report.add("stdin", launch.stdin.decode().rstrip())
    if exit := trace.exit:
        report.add("stdout", exit.out, exit.out or "(empty)")
        report.add("stderr", exit.err, exit.err or "(empty)")
        report.add("exit", exit.code, f"{exit.code}, after {result.ms:.1f} ms")
    return report.conclude(result)


def _rule(rule: Rule, call: Call, settings: Settings, variables: Variables) -> Report:
    report, search = Report(), Search(settings.regex_timeout_ms / 1000)
    sample = call.tool_input if call.tool else call.event.prompt or call.event.response
    report.add("sample", sample, f"{call.name} {call.tool} {json_line(sample)}".replace("  ", " "))
    analyze(call).follow_scripts()
    result = judge.judge(rule, call, category_of(call) or "", search)
    if result and result.failure:
        return report.conclude(result)
    findings = samples.condition_results(rule, call, search)
    report.fields["conditions"] = [
        {"condition": str(found.condition), "held": bool(found.held), "texts": found.texts}
        for found in findings
    ]
    for found in findings:
        seen = " or ".join(json_line(shorten(text, 200)) for text in found.texts)
        detail = "the event lacks this field" if found.held is None else seen and f"on {seen}"
        shown = "\n".join(filter(None, [str(found.condition), detail]))
        report.lines.append(("held" if found.held else "missed", shown))
    missed = samples.why_missed(rule, call, search)
    report.fields["matched"] = not missed
    if missed or not result:
        report.add("outcome", "no match", f"no match: {missed}")
        return report
    return report.conclude(result)


def _webhook(hook: Webhook, call: Call, settings: Settings, variables: Variables) -> Report:
    trace, report = inline.HttpTrace(), Report()
    sent: list[bytes] = []

    async def queued() -> Result:
        event_id = bodies.new_id()
        record = decision_record(call, Decision(), [], 0, settings.max_logged_input_bytes)
        body = bodies.queued_body(hook, call, event_id, bodies.Decided(Decision(), record, []))
        if hook.events <= REPORTS:
            fields = call.attribution.fields() | {"is_sample": True}
            body = bodies.report_body(hook, event_id, min(hook.events), fields)
        sent.append(body)
        event = QueuedEvent(0, event_id, time.time(), body)
        try:
            trace.request = bodies.queued_request(hook, [event], variables)
        except BadAnswer as error:
            return Result(hook, failure=str(error))
        trace.exchange = await Http().send(
            trace.request, timeout_s=hook.timeout_s, max_bytes=settings.max_output_bytes
        )
        reply = replies.read(hook, trace.exchange, variables)
        is_whole = reply.was_accepted and not reply.rejected_spans
        return Result(hook, failure=None if is_whole else reply.error)

    async def awaited() -> Result:
        webhooks = inline.InlineWebhooks(Http(), lambda: settings, lambda: variables)
        return await webhooks.run(hook, call, trace)

    def masked(data: bytes) -> str:
        text = requests.without_secrets(data.decode(errors="replace"), hook, variables)
        for value in filter(lambda value: len(value) > 8, hook.headers.values()):
            text = text.replace(value, MASK)
        return mask(text).strip()

    result = anyio.run(queued if hook.is_queued(call.name) else awaited)
    if request := trace.request:
        headers = request.headers | dict.fromkeys(hook.headers, MASK)
        report.add("request", what_it_does(hook))
        report.add("headers", headers, "\n".join(map(": ".join, headers.items())))
        # A trace is binary, so the record that it is made from is shown.
        report.add("body", masked(sent[0] if hook.format == "otlp" else request.body))
    if (exchange := trace.exchange) and exchange.status:
        report.add("status", exchange.status)
        reply = masked(exchange.body)
        report.add("reply", reply, shorten(reply, 2000) or "(empty)")
    return report.conclude(result)


def _builtin(hook: Builtin, call: Call, settings: Settings, variables: Variables) -> Report:
    if hook.name not in ("response-validation", "stay-in-project", "approve-reads"):
        raise HookdError(
            f"{hook.name} works on a live session; see it with `hookd fire` and `hookd log`"
        )
    sessions = Sessions(lambda: settings)
    result = _run(lambda tasks: BuiltinRunner(sessions, Supervisor(tasks)).run(hook, call))
    return Report().conclude(result)


TESTERS: dict[str, Callable[[Any, Call, Settings, Variables], Report]] = {
    "process": _process,
    "rule": _rule,
    "webhook": _webhook,
    "builtin": _builtin,
}
