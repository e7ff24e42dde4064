"""How `hookd test` tries each family of hook."""

import shlex
from collections.abc import Callable
from typing import Any

import anyio
import msgspec

from hookd.cli.output import json_line
from hookd.engine.select import why_not
from hookd.hooks.process import ProcessRunner, Trace
from hookd.model.call import Call
from hookd.model.result import Result
from hookd.model.settings import Settings
from hookd.model.specs import ProcessHook, Rule
from hookd.model.wording import shorten
from hookd.rules import judge, samples
from hookd.rules.conditions import Search
from hookd.rules.fields import scene_of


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


def _process(hook: ProcessHook, call: Call, settings: Settings) -> Report:
    trace, report = Trace(), Report()

    async def run() -> Result:
        async with anyio.create_task_group() as tasks:
            return await ProcessRunner(tasks, lambda: settings).run(hook, call, trace)
        raise AssertionError("nothing cancels the group")

    result = anyio.run(run)
    if reason := why_not(hook, call):
        report.add("note", f"the daemon would not run it on this sample: {reason}")
    if launch := trace.launch:
        report.add("runs", launch.argv, shlex.join(launch.argv))
        report.add("cwd", launch.cwd)
        report.add("stdin", launch.stdin.decode().rstrip())
    if exit := trace.exit:
        report.add("stdout", exit.out, exit.out or "(empty)")
        report.add("stderr", exit.err, exit.err or "(empty)")
        report.add("exit", exit.code, f"{exit.code}, after {result.ms:.1f} ms")
    return report.conclude(result)


def _rule(rule: Rule, call: Call, settings: Settings) -> Report:
    report, search = Report(), Search(settings.regex_timeout_ms / 1000)
    sample = call.tool_input if call.tool else call.event.prompt or call.event.response
    report.add("sample", sample, f"{call.name} {call.tool} {json_line(sample)}".replace("  ", " "))
    result = judge.judge(rule, call, scene_of(call) or "", search)
    if result and result.failure:
        return report.conclude(result)
    findings = samples.findings(rule, call, search)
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


TRIALS: dict[str, Callable[[Any, Call, Settings], Report]] = {"process": _process, "rule": _rule}
