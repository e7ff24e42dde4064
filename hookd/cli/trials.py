"""How `hookd test` tries each family of hook."""

import shlex
import time
from collections.abc import Callable
from typing import Any

import anyio
import msgspec

from hookd.cli.local import what_it_does
from hookd.cli.output import json_line
from hookd.engine.select import why_not
from hookd.hooks.builtins.runner import BuiltinRunner
from hookd.hooks.process.runner import ProcessRunner, Trace
from hookd.hooks.process.supervisor import Supervisor
from hookd.model.call import Call
from hookd.model.result import BadAnswer, Result
from hookd.model.sessions import Sessions
from hookd.model.settings import Settings
from hookd.model.specs import Builtin, ProcessHook, Rule, Webhook
from hookd.rules import judge, samples
from hookd.rules.fields import category_of
from hookd.rules.search import Search
from hookd.util.masking import MASK, mask
from hookd.util.text import shorten
from hookd.webhooks import bodies, inline, requests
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
        self.fields |= {
            "answer": result.output,
            "failure": result.failure,
            "ms": round(result.ms, 2),
        }
        detail = result.failure or json_line(result.output).removeprefix("{}") or "no opinion"
        self.add("outcome", result.outcome, f"{result.outcome}: {detail}")
        return self


def _process(hook: ProcessHook, call: Call, settings: Settings, variables: Variables) -> Report:
    trace, report = Trace(), Report()

    async def run() -> Result:
        async with anyio.create_task_group() as tasks:
            return await ProcessRunner(tasks, lambda: settings).run(hook, call, trace)
        raise AssertionError("nothing cancels the group")

    result = anyio.run(run)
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
    trace, report = inline.Trace(), Report()

    async def queued() -> Result:
        event_id = bodies.new_id()
        queued = QueuedEvent(
            0, event_id, time.time(), bodies.queued_body(hook, call, event_id, Decision())
        )
        try:
            body, message_id = bodies.outgoing(hook, [queued])
            trace.request = requests.build(
                hook, variables, body, message_id, min(hook.batch_size, 1)
            )
        except BadAnswer as error:
            return Result(hook, failure=str(error))
        trace.exchange = await Http().send(
            trace.request, timeout_s=hook.timeout_s, max_bytes=settings.max_output_bytes
        )
        return Result(hook, failure=trace.exchange.error)

    async def awaited() -> Result:
        return await inline.InlineWebhooks(Http(), lambda: settings, lambda: variables).run(
            hook, call, trace
        )

    def hidden(data: bytes) -> str:
        text = requests.without_secrets(data.decode(errors="replace"), hook, variables)
        for value in filter(lambda value: len(value) > 8, hook.headers.values()):
            text = text.replace(value, MASK)
        return mask(text).strip()

    result = anyio.run(queued if hook.is_queued(call.name) else awaited)
    if request := trace.request:
        headers = {
            name: MASK if name in hook.headers else value for name, value in request.headers.items()
        }
        report.add("request", what_it_does(hook))
        report.add(
            "headers", headers, "\n".join(f"{name}: {value}" for name, value in headers.items())
        )
        report.add("body", hidden(request.body))
    if (exchange := trace.exchange) and exchange.status:
        report.add("status", exchange.status)
        report.add(
            "reply", hidden(exchange.body), shorten(hidden(exchange.body), 2000) or "(empty)"
        )
    return report.conclude(result)


def _builtin(hook: Builtin, call: Call, settings: Settings, variables: Variables) -> Report:
    if hook.name != "response-validation":
        raise HookdError(
            f"{hook.name} works on a live session; see it with `hookd fire` and `hookd log`"
        )

    async def run() -> Result:
        async with anyio.create_task_group() as tasks:
            return await BuiltinRunner(Sessions(lambda: settings), Supervisor(tasks)).run(
                hook, call
            )
        raise AssertionError("nothing cancels the group")

    return Report().conclude(anyio.run(run))


TRIALS: dict[str, Callable[[Any, Call, Settings, Variables], Report]] = {
    "process": _process,
    "rule": _rule,
    "webhook": _webhook,
    "builtin": _builtin,
}
