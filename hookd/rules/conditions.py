"""Says whether a rule's conditions hold."""

import operator
import time
from collections.abc import Callable

from hookd.model.call import Call
from hookd.model.specs import Condition, Rule
from hookd.model.tools import FILE_TOOLS
from hookd.rules import fields, transcript
from hookd.rules.patterns import compiled

LITERAL_OPERATORS: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "equals": operator.eq,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
}
# A text this long takes too long on the event loop even when the pattern is harmless.
_MAX_QUICK_CHARS = 32 * 1024


class NotQuick(Exception):
    """This needs a worker thread."""


class Search:
    """Runs regexes, each within `limit_s`. Raises `TimeoutError`."""

    def __init__(self, limit_s: float) -> None:
        self.limit_s = limit_s

    def __call__(self, pattern: str, text: str, start: int = 0) -> tuple[int, int] | None:
        began = time.thread_time()
        try:
            found = compiled(pattern).search(text, start, timeout=self.limit_s, concurrent=True)
        except TimeoutError:
            # `regex` counts the CPU time of every thread, so others may have used up the limit.
            share = (time.thread_time() - began) / self.limit_s
            if share > 0.8:
                raise
            timeout = self.limit_s / max(share, 0.25)
            found = compiled(pattern).search(text, start, timeout=timeout, concurrent=True)
        return found.span() if found else None

    def may_block(self) -> None:
        """Called before reading a file."""


class QuickSearch(Search):
    """Runs regexes on the event loop. Raises `NotQuick`."""

    def __call__(self, pattern: str, text: str, start: int = 0) -> tuple[int, int] | None:
        if len(text) > _MAX_QUICK_CHARS:
            raise NotQuick
        try:
            found = compiled(pattern).search(text, timeout=self.limit_s, concurrent=False)
        except TimeoutError:
            raise NotQuick from None
        return found.span() if found else None

    def may_block(self) -> None:
        raise NotQuick


def applies_to_tool(rule: Rule, call: Call) -> bool:
    if rule.matcher is None:
        # A bare `pattern` is about commands and files, unless the rule names other tools.
        unnamed = call.tool and call.tool != "Bash" and call.tool not in FILE_TOOLS
        return not (unnamed and rule.conditions[0].field == fields.MAIN)
    return bool(call.tool) and any(map(rule.matcher.pattern.match, call.tool_names))


def all_hold(rule: Rule, call: Call, scene: str, search: Search) -> bool:
    # The transcript is last, since it costs the most.
    ordered = sorted(rule.conditions, key=lambda condition: condition.field == fields.TRANSCRIPT)
    return all(holds(condition, call, scene, search) for condition in ordered)


def holds(condition: Condition, call: Call, scene: str, search: Search) -> bool | None:
    """Return None if the event lacks the field."""
    if condition.field == fields.TRANSCRIPT:
        if not call.event.transcript_path:
            return None
        search.may_block()
        path = call.absolute(call.event.transcript_path)
        return transcript.matches(path, condition, search) != condition.negated
    texts = fields.texts(call, fields.resolve(condition.field, scene))
    if not texts:
        return None
    return any(matches(condition, text, search) for text in texts) != condition.negated


def matches(condition: Condition, text: str, search: Search) -> bool:
    if condition.operator == "regex_match":
        return search(condition.pattern, text) is not None
    return LITERAL_OPERATORS[condition.operator](text, condition.pattern)
