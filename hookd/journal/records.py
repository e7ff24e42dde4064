"""The records of the log."""

from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from hookd.agents.calls import make_call
from hookd.analysis import analyze
from hookd.model.attribution import PolicyInForce
from hookd.model.call import Call
from hookd.model.result import AllowanceUsed, Result
from hookd.rules.secret_files import without_quotations, without_secret_text
from hookd.secrets import masking
from hookd_protocol import Decision, Event, HookdError, framing
from hookd_protocol.events import canonical_event

LOG_VERSION = 1
MAX_TEXT_CHARS = 2000
MAX_MESSAGES = 10
TOOL_FAILURE = "tool_failure"  # The `error_type` of an error whose text is a tool's output.

Level = Literal["info", "warning", "error"]

_INPUT_FIELDS = ("prompt", "content", "response", "reason", "error", "error_message", "message")


class LoggedException(msgspec.Struct):
    source: str
    line: int | None
    reason: str


class LoggedHook(msgspec.Struct, omit_defaults=True):
    name: str
    outcome: str
    ms: float
    source: str
    kind: str = ""
    line: int | None = None
    error: str | None = None
    blocks: bool = False  # It failed, and blocks when it fails.
    would: str | None = None  # The outcome that a shadow, exception or allowance took away.
    allowance: AllowanceUsed | None = None
    exceptions: list[LoggedException] | None = None


class DecisionRecord(msgspec.Struct, omit_defaults=True, gc=False):
    ts: datetime
    level: str
    msg: str
    decision_id: str
    event: str
    agent: str | None
    session_id: str | None
    project: str
    tool: str | None
    input: Any
    permission: str | None
    hooks: list[LoggedHook]
    ms: float
    v: int
    user: str
    host: str
    repository: str | None
    branch: str | None
    policy: PolicyInForce | None
    labels: dict[str, str] | None = None
    cwd: str | None = None  # Left out if it is the project.
    cut: bool = False
    masked: bool = False
    as_text: bool = False
    not_followed: list[str] | None = None  # Each script that was not judged, with the reason.
    reason: str | None = None
    updated_input: Any = None
    messages: list[str] | None = None
    digest: str | None = None  # Of a call that `hookd allow` can let through.
    call_id: str | None = None  # The same in every record of one tool call.
    derived: bool = False  # hookd made this event from another one.
    failed: bool = False  # A `post_tool_use` that says `success: false`.
    agent_id: str | None = None  # Of the subagent that sent the event.


def decision_record(
    call: Call, decision: Decision, results: list[Result], seconds: float, max_input_bytes: int
) -> DecisionRecord:
    event, logged = call.event, without_secret_text(call)
    origin = call.attribution
    record = DecisionRecord(
        datetime.now(UTC),
        "info",
        "decision",
        decision.decision_id,
        call.name,
        event.agent,
        event.session_id,
        call.project,
        call.tool or None,
        logged.tool_input if call.tool else _texts_of(call),
        decision.permission,
        [],
        int(seconds * 1e5) / 100,
        LOG_VERSION,
        origin.user,
        origin.host,
        origin.repository,
        origin.branch,
        origin.policy,
        origin.labels or None,
        None if event.cwd == call.project else event.cwd,
    )
    record.masked, record.as_text = logged is not call, analyze(call).was_matched_as_text
    record.not_followed = list(map(bounded, analyze(call).not_followed[:MAX_MESSAGES])) or None
    record.derived = event.event != call.name and canonical_event(event.event) != call.name
    record.failed, record.agent_id = event.success is False, event.agent_id
    if call.size > max_input_bytes:
        record.input, record.cut = clip(record.input, max_input_bytes)
    if results or decision.system_messages or decision.reason:
        record.hooks = [logged_hook(result, call) for result in results]
        if decision.is_denied or any(result.failure for result in results):
            record.level = "warning"
        # A rule's text is fixed, but any other hook may quote what it was given.
        quoted = call if any(result.hook.family != "rule" for result in results) else None
        record.reason = decision.reason and bounded(decision.reason, quoted)
        messages = [*decision.blocking_errors, *decision.system_messages][:MAX_MESSAGES]
        record.messages = [bounded(text, quoted) for text in messages] or None
        if decision.updated_input is not None:
            rewritten = without_secret_text(call.with_input(decision.updated_input))
            record.updated_input = clip(rewritten.tool_input, max_input_bytes)[0]
    return record


def logged_call(record: dict[str, Any]) -> Call | None:
    """Return the call of a decision's record, as far as the log has it."""
    given: Any = record.get("input")
    try:
        event = Event(record["event"], record.get("cwd") or record["project"], record["project"])
        if record.get("tool"):
            event.tool_name, event.tool_input = record["tool"], given
            event.agent = record.get("agent")
        else:
            event.prompt, event.response, event.reason = map(
                given.get, ("prompt", "response", "reason")
            )
        return make_call(event, 0)
    except (HookdError, LookupError, AttributeError):
        return None


def logged_hook(result: Result, call: Call) -> LoggedHook:
    hook, own = result.hook, result.withheld or result
    error = own.failure and bounded(own.failure, call)
    blocks = bool(result.failure and result.denies)
    would = ("deny" if own.denies else own.outcome) if result.withheld else None
    excuses = result.exceptions[:MAX_MESSAGES]
    return LoggedHook(
        hook.name,
        result.outcome,
        round(result.ms, 2),
        hook.source,
        hook.kind,
        hook.line,
        error,
        blocks,
        would,
        result.allowance,
        [LoggedException(one.source, one.line, bounded(one.reason)) for one in excuses] or None,
    )


def bounded(text: str, about: Call | None = None) -> str:
    """Cut a long text, masking it first: the writer would not recognise half a secret."""
    if len(text) > MAX_TEXT_CHARS:
        text = masking.mask(text, MAX_TEXT_CHARS) + "…"
    return without_quotations(text, about) if about else text


def _texts_of(call: Call) -> dict[str, str]:
    if call.event.error_type == TOOL_FAILURE:
        return {}
    return {name: text for name in _INPUT_FIELDS if (text := getattr(call.event, name)) is not None}


def clip(value: Any, budget: int) -> tuple[Any, bool]:
    """Return `value` within about `budget` characters, masked where cut, and whether it was."""
    if not isinstance(value, dict):
        clipped, cut = clip({"": value}, budget)
        return clipped[""], cut
    secret = masking.names_secret_file(value)
    sizes = {key: _size(item) + len(key) + 4 for key, item in value.items()}
    if sum(sizes.values()) <= budget:
        return value, False
    kept = {}
    # Smallest first, so that a path survives the content beside it.
    for key in sorted(value, key=sizes.__getitem__):
        item = value[key]
        if budget <= len(key):
            break
        if masking.must_withhold(key, item, of_secret_file=secret):
            item = masking.MASK
        elif sizes[key] > budget:
            head = item[: budget + masking.CUT_MARGIN] if isinstance(item, str) else item
            item = _head(head, budget) + "…"
        kept[key] = item
        budget -= sizes[key]
    return kept, True


def _size(item: Any) -> int:
    return len(item if isinstance(item, str) else framing.encode(item))


def _head(item: Any, limit: int) -> str:
    if isinstance(item, str):
        return masking.mask(item, limit)
    # Strings are masked one by one: inside JSON, escapes would hide where a secret begins.
    pieces, stack = [], [item]
    while stack and limit > 0:
        item = stack.pop()
        if isinstance(item, list):
            stack += reversed(masking.mask_arguments(item[:limit]))
        elif isinstance(item, dict):
            secret = masking.names_secret_file(item)
            for key in reversed(list(item)[:limit]):
                withheld = masking.must_withhold(key, item[key], of_secret_file=secret)
                stack += [masking.MASK if withheld else item[key], f"{key}:"]
        else:
            pieces.append(masking.mask(str(item), limit))
            limit -= len(pieces[-1]) + 1
    return " ".join(pieces)
