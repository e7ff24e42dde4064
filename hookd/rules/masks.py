"""Finds what a `mask` rule matches in a tool's output, and puts the marker in its place."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from hookd.analysis import analyze
from hookd.model.call import Call
from hookd.model.result import Span, Spans
from hookd.model.specs import Condition, Rule
from hookd.rules.index.pieces import set_of
from hookd.rules.index.starts import starts_in
from hookd.rules.operators import (
    CONTAINS_SECRET,
    SECRET_FILES,
    VALUE_OF,
    choices,
    secrets_in,
    values_of,
)
from hookd.rules.search import MAX_QUICK_CHARS, Search
from hookd.secrets.masking import MARKER as MARKER
from hookd.util.regexes import lazy_regex

OUTPUT = "tool_output"
MASK_OPERATORS = ("regex_match", "contains", VALUE_OF, CONTAINS_SECRET)
MAX_TRIES = 100_000  # Of one regex on one text.
_MEDIA_KEYS = ("mimeType", "mime_type", "media_type")
_MEDIA_TYPE = lazy_regex(r"(?:image|audio|video)/|application/(?:pdf|octet-stream)")
# A key or a `type` that is part of the output's shape. No token is this short or this plain.
_SHAPE_WORD = lazy_regex(r".{,19}|[a-z][A-Za-z_./+-]{,35}")


def is_masked(rule: Rule, condition: Condition) -> bool:
    """Whether this says what to replace. A mask rule's other conditions say when."""
    return rule.action == "mask" and condition.field == OUTPUT


def output_of(call: Call) -> Any:
    """A call that failed may have only its error."""
    return call.error if call.event.tool_output is None else call.event.tool_output


def texts_of(call: Call) -> list[str]:
    """Return the texts of a call's output, in the order that `Spans` numbers them."""
    texts: list[str] = []

    def keep(text: str) -> str:
        texts.append(text)
        return text

    _rewritten(output_of(call), keep)
    return texts


def _rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    """Field names, types and media stay, since an agent rejects an output whose shape is broken."""
    if isinstance(value, str):
        return value and rewrite(value)
    if isinstance(value, list):
        return [_rewritten(item, rewrite) for item in value]
    if not isinstance(value, dict):
        return value
    is_media = any(_MEDIA_TYPE.match(str(value[key])) for key in _MEDIA_KEYS if key in value)

    def is_kept(key: str, item: Any) -> bool:
        if not isinstance(item, str):
            return False
        if key == "type" or key in _MEDIA_KEYS:
            return bool(_SHAPE_WORD.fullmatch(item))
        return key == "base64" or (is_media and key in ("data", "blob"))

    return {
        (key if _SHAPE_WORD.fullmatch(key) else rewrite(key)): (
            item if is_kept(key, item) else _rewritten(item, rewrite)
        )
        for key, item in value.items()
    }


def find(rule: Rule, call: Call, search: Search) -> Spans:
    """Return what is to be replaced: nothing, unless each condition on the output holds."""
    texts = texts_of(call)
    spans: list[tuple[int, Span]] = []
    if not rule.trusted or sum(map(len, texts)) > MAX_QUICK_CHARS:
        search.may_block()
    search = search.sharing_one_limit()
    for condition in rule.conditions:
        if is_masked(rule, condition):
            found = find_in(texts, condition, call, search)
            if bool(found) == condition.negated:
                return ()
            spans += found
    return tuple(spans)


def find_in(texts: list[str], condition: Condition, call: Call, search: Search) -> Spans:
    # An agent may send one text under several keys. Hashing a long one costs as much as a search.
    seen: dict[int, list[Span]] = {}
    for text in texts:
        if id(text) not in seen:
            seen[id(text)] = list(_spans(text, condition, call, search))
    return tuple((number, span) for number, text in enumerate(texts) for span in seen[id(text)])


def _spans(text: str, condition: Condition, call: Call, search: Search) -> Iterator[Span]:
    if condition.operator == "regex_match":
        return _matches(condition, text, search)
    if condition.operator == CONTAINS_SECRET:
        return secrets_in(text, condition.pattern)
    if condition.operator == VALUE_OF:
        spans = _occurrences(values_of(condition.pattern, call.env), text)
        if SECRET_FILES in choices(condition.pattern):
            analysis = analyze(call)
            unchanged = analysis.unchanged_secrets
            if not (unchanged and unchanged.are_quick_to_find(text)):
                search.may_block()
            return itertools.chain(spans, analysis.secrets_in_output(text))
        return spans
    return _occurrences([condition.pattern], text)


def _occurrences(literals: Iterable[str], text: str) -> Iterator[Span]:
    for literal in filter(None, literals):
        end = 0
        while (start := text.find(literal, end)) >= 0:
            yield start, (end := start + len(literal))


def _matches(condition: Condition, text: str, search: Search) -> Iterator[Span]:
    starts = starts_in(text, condition.pattern)
    if not (starts or set_of(condition).may_all_occur(text)):
        return
    # The empty choice ends a search where it starts. With `\G`, `regex` would read on to the end.
    pattern = f"(?:{condition.pattern})|" if starts else condition.pattern
    position = 0
    for _ in range(MAX_TRIES):
        start = starts.first_from(position) if starts else position
        if start >= len(text):
            return
        search.may_block()
        span = search(pattern, text, start)
        if not span:
            return
        if span[0] < span[1]:
            yield span
        position = max(span[1], start + 1)
    raise TimeoutError


def masked(call: Call, spans: Iterable[tuple[int, Span]]) -> Any:
    """Return the call's output with the marker over each span. Those that touch are joined."""
    by_text: dict[int, list[Span]] = {}
    for number, span in sorted(spans):
        by_text.setdefault(number, []).append(span)
    remaining = (by_text.get(number, ()) for number in itertools.count())

    def rewrite(text: str) -> str:
        parts: list[str] = []
        done = 0
        for start, end in next(remaining):
            if start > done or not parts:
                parts += text[done:start], MARKER
            done = max(done, end)
        return "".join([*parts, text[done:]])

    return _rewritten(output_of(call), rewrite)
