"""Finding the answer in what a hook printed, and AtomCode's `result` vocabulary."""

import json
from typing import Any

import msgspec

from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, BEFORE_TOOL, CONTEXT_EVENTS
from hookd.model.result import NO_OPINION, BadAnswer
from hookd.util.regexes import lazy_regex
from hookd.util.text import shorten
from hookd_protocol import HookdError, HookOutput, framing

MAX_BROKEN_OBJECTS = 50

_KEYS = (
    *("hookSpecificOutput", "permissionDecision", "decision", "action", "result"),
    *("continue", "systemMessage", "additionalContext"),
    *("permission", "followup_message", "updated_input", "additional_context"),  # Cursor's
    *("behavior", "modifiedArgs", "modifiedResult"),  # Copilot's
)
# Keys that other JSON has too, so that in mid-line their value must be a known word.
_VAGUE_KEYS = ("action", "result", "permission", "behavior")
_KNOWN_WORDS = ("deny", "block", "ask", "modify", "warn", "warning")
_MEANT_AS_ANSWER = lazy_regex(rf"""\{{\s*["']?(?:{"|".join(_KEYS)})["']?\s*:""")
_OPENING = lazy_regex(rf'\A\{{|\{{\s*"|{_MEANT_AS_ANSWER.pattern}')
_ANSWER_KEY = lazy_regex(rf'"(?:{"|".join(_KEYS)})"\s*:')
_PERMISSION = lazy_regex(
    rf"""(["'])(?:permissionDecision|decision|{"|".join(_VAGUE_KEYS)})\1"""
    r"""\s*:\s*["'](?:deny|block|ask)["']"""
)
_decoder = msgspec.json.Decoder()
_prefix_decoder = json.JSONDecoder()


class FoundAnswers(msgspec.Struct):
    objects: list[dict[str, Any]]
    alone: bool = False  # The output was one object and nothing else.
    problem: str | None = None


def parse_object(text: str) -> dict[str, Any]:
    """Raises a `ValueError` that names what is wrong."""
    try:
        value = framing.decode(text.encode(errors="replace"), _decoder)
        framing.check_depth(value)
    except HookdError as error:
        raise ValueError(error.message) from None
    if not isinstance(value, dict):
        raise ValueError("it is not an object")
    return value


def find_objects(text: str) -> FoundAnswers:
    """Return the JSON answers in `text`, which may have other output around them."""
    found = FoundAnswers([])
    if text.startswith("{"):
        try:
            return FoundAnswers([parse_object(text)], alone=True)
        except ValueError:
            pass
    # Every object is taken whole, so that nothing inside an echoed event passes for an answer.
    position, failures, other_text = 0, 0, []
    while opening := _OPENING.search(text, position):
        start = opening.start()
        other_text.append(text[position:start])
        try:
            value, position = _prefix_decoder.raw_decode(text, start)
            if _is_answer(value, begins_line=not start or text[start - 1] == "\n"):
                found.objects.append(parse_object(text[start:position]))
        except (ValueError, RecursionError) as error:
            position, failures = start + 1, failures + 1
            gives_up = failures > MAX_BROKEN_OBJECTS
            meant = _ANSWER_KEY.search if gives_up else _MEANT_AS_ANSWER.match
            if start == 0 or meant(text, start):
                found.problem = found.problem or f"its answer is malformed JSON ({error})"
            if gives_up:
                break
    if lost := _PERMISSION.search("\n".join([*other_text, text[position:]])):
        found.problem = found.problem or f"its answer is malformed JSON (around {lost[0]})"
    return found


def _is_answer(value: dict[str, Any], *, begins_line: bool) -> bool:
    return any(
        begins_line or key not in _VAGUE_KEYS or str(value[key]).lower() in _KNOWN_WORDS
        for key in value.keys() & _KEYS
    )


def text_of(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    return framing.encode(value).decode().rstrip()


def as_input(value: object) -> dict[str, Any]:
    """Return a rewritten tool input, given as an object or as JSON text."""
    if isinstance(value, dict):
        return value
    try:
        return parse_object(value if isinstance(value, str) else "null")
    except ValueError:
        shown = shorten(text_of(value) or "nothing")
        raise BadAnswer(f"its rewrite of the input is not a JSON object: {shown}") from None


def from_result_object(name: str, call: Call, answer: dict[str, Any]) -> HookOutput:
    result = str(answer["result"]).lower()
    value = answer.get("message") or answer.get("reason")
    if result in ("ok", "modify"):
        value = answer.get("modified_content") or value
    return from_result(name, call, result, value)


def from_result(name: str, call: Call, result: str, value: object) -> HookOutput:
    """Read `ok`, `warning`, `deny` or `modify`, as scripts and webhooks say them."""
    text, result = text_of(value), result.lower()
    if result in ("deny", "block"):
        return HookOutput(permission="deny", reason=text)
    if result in ("warn", "warning"):
        return HookOutput(system_message=f"[{name}] {text or 'Warning.'}")
    if result == "modify" and call.name in BEFORE_TOOL:
        return HookOutput(updated_input=as_input(value))
    if result == "modify" and call.name in AFTER_TOOL:
        return HookOutput(updated_output=value)
    if result not in ("ok", "modify"):
        raise BadAnswer(f'its `result` is "{shorten(result)}", not ok, warning, deny or modify')
    events = CONTEXT_EVENTS if result == "modify" else ("system_prompt",)
    return HookOutput(additional_context=[text]) if text and call.name in events else NO_OPINION
