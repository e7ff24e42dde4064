"""Reads a Markdown rule: `hookify.<name>.local.md`."""

import os
import re
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from hookd import analysis
from hookd.config.formats import front_matter, rule_advice
from hookd.config.formats.entries import BadEntry, Word, unknown_key
from hookd.config.formats.front_matter import Value, scalar
from hookd.config.formats.matchers import glob_matcher
from hookd.config.formats.parsed import ACTIONS, Action, BadFile, Origin, Parsed
from hookd.model.events import AFTER_TOOL, ALLOWABLE
from hookd.model.specs import PACK, Condition, Example, Matcher, Rule
from hookd.rules import facts, fields, masks, operators, patterns
from hookd.rules.index.widen import regex_pieces
from hookd.util.text import shorten, suggestion

MAX_NAME_CHARS = 200
MAX_CONDITIONS_CHARS = 50_000
KEYS = (
    *("name", "enabled", "event", "action", "pattern", "conditions", "tool_matcher"),
    *("locked", "on_failure", "warn_once", "description", "must_match", "must_not_match"),
    "unless_recoverable",
)
_ACTIONS: tuple[Action | Literal["mask"], ...] = (*ACTIONS, "mask")
_LENIENT_FIRST = ("log", "warn", "ask", "block", "mask")
_PATTERN_KEYS = ("pattern", "conditions")
_CONDITION_KEYS = ("field", "operator", "pattern")
OPERATORS = {
    **{name: (name, False) for name in ("regex_match", *operators.LITERAL, *operators.ON_LISTS)},
    **{f"not_{name}": (name, True) for name in ("regex_match", "contains", *operators.ON_LISTS)},
    "regex_not_match": ("regex_match", True),
}
_EVENTS = {event.lower(): event for event in fields.CATEGORIES_OF_EVENT}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# Their case is ignored. The others may be a tool's own keys, such as `Target`.
_KNOWN_FIELDS = set().union(fields.ALIASES, *fields.FIELDS_OF_CATEGORY.values()) - {
    "sql",
    *facts.ON_DISK,
}


def name_of_file(path: str) -> str:
    return re.sub(r"(?i)^hookify\.|(\.local)?\.md$", "", os.path.basename(path))


def parse(text: str, origin: Origin) -> Parsed:
    parsed = Parsed(origin)
    parsed.hooks.append(_RuleReader(front_matter.read(text), parsed).read())
    return parsed


class _RuleReader:
    def __init__(self, document: front_matter.Document, parsed: Parsed) -> None:
        self._document = document
        self._keys = document.keys
        self._parsed = parsed
        # The tests check the packs, so that each start need not.
        self._is_checked = parsed.origin.scope is not PACK
        self._name = shorten(self._text("name") or name_of_file(parsed.origin.path), MAX_NAME_CHARS)

    def read(self) -> Rule:
        origin = self._parsed.origin
        enabled = self._flag("enabled", default=True)
        event: str = "all"
        conditions: tuple[Condition, ...] = ()
        is_mask = self._text("action").lower() == "mask"
        try:
            event = self._event("PostToolUse" if is_mask else "all")
            conditions = self._conditions(masks.OUTPUT if is_mask else fields.MAIN)
            if is_mask:
                self._check_mask(event, conditions)
        except BadFile as error:
            # A disabled rule needs only a name, to switch off an earlier layer's.
            if enabled:
                raise BadFile(f'rule "{self._name}" can never fire: {error}', error.line) from None
        categories = fields.CATEGORIES_OF_EVENT[event]
        action = self._action()
        locked = origin.locked or (self._flag("locked") and origin.trusted)
        is_enforced = action not in ("warn", "log")
        origin = replace(origin, shadow=True) if action == "log" else origin
        events = frozenset(fields.EVENT_OF_CATEGORY[category] for category in categories)
        if is_mask and action != "warn":  # After a tool, nothing is left to ask about or block.
            action, events = "mask", AFTER_TOOL
        is_locked_guard = locked and is_enforced and (is_mask or bool(events & ALLOWABLE))
        usual_first = ("block", "warn") if is_locked_guard else ("warn", "block")
        rule = Rule(
            **origin.hook_fields(),
            name=self._name,
            events=events,
            description=self._text("description"),
            enabled=enabled,
            locked=locked,
            fail_closed=self._choice("on_failure", usual_first) == "block",
            fails_closed_by_lock=is_locked_guard and not is_mask and not self._text("on_failure"),
            matcher=self._matcher(),
            event=event,
            categories=categories,
            action="block" if action == "log" else action,
            conditions=conditions,
            body=self._document.body,
            warn_once=self._flag("warn_once"),
            unless_recoverable=self._flag("unless_recoverable"),
            trusted=origin.trusted,
            examples=tuple(self._examples()),
        )
        self._warn_of_keys()
        if self._is_checked:
            for message, line in rule_advice.mistakes(rule, self._line("tool_matcher")):
                self._warn(message, line)
        return rule

    def _action(self) -> Action | Literal["mask"]:
        wanted = [self._choice("action", _ACTIONS)]
        by_layer = [
            [*wanted, *(word for name, word in actions if name in ("*", self._name))][-1]
            for actions in self._parsed.origin.actions
        ]
        return max(by_layer or wanted, key=_LENIENT_FIRST.index)

    def _warn(self, message: str, line: int | None) -> None:
        self._parsed.report("warning", f'rule "{self._name}": {message}', line)

    def _matcher(self) -> Matcher | None:
        try:
            return glob_matcher(self._text("tool_matcher"))
        except BadEntry as error:
            raise BadFile(f'rule "{self._name}": {error}', self._line("tool_matcher")) from None

    def _examples(self) -> Iterator[Example]:
        for key in ("must_match", "must_not_match"):
            if value := self._keys.get(key):
                lines = [(value.line, value.text), *(item[0] for item in value.items)]
                for line, raw in lines:
                    if raw:
                        yield Example(scalar(raw, keeps_comment=True), key == "must_match", line)

    def _warn_of_keys(self) -> None:
        for key, value in self._keys.items():
            if key not in KEYS:
                self._warn(unknown_key(key, KEYS), value.line)
        for key, line in self._document.repeated:
            self._warn(f"`{shorten(key)}` is given twice; the last one counts", line)

    def _line(self, key: str) -> int | None:
        return self._keys[key].line if key in self._keys else None

    def _text(self, key: str) -> str:
        value = self._keys.get(key)
        if value is None:
            return ""
        if value.items or value.stray or front_matter.is_block_scalar(value.text):
            if key == "description":
                return ""
            shape = "a list" if value.items else "a block scalar or spans lines"
            raise BadFile(f"`{key}` is {shape}; write one value on one line", value.line)
        return scalar(value.text, keeps_comment=key == "pattern")

    def _flag(self, key: str, *, default: bool = False) -> bool:
        word = self._text(key).lower()
        if word and word not in _BOOLEANS:
            taken = str(default).lower()
            self._warn(f'`{key}` is "{shorten(word)}", which counts as {taken}', self._line(key))
        return _BOOLEANS.get(word, default)

    def _choice(self, key: str, choices: tuple[Word, ...]) -> Word:
        word = self._text(key).lower() or choices[0]
        if word in choices:
            return choices[choices.index(word)]
        message = f'`{key}` is "{shorten(word)}", which counts as {choices[0]}'
        self._warn(f"{message}; use {' or '.join(choices)}", self._line(key))
        return choices[0]

    def _check_mask(self, event: str, conditions: tuple[Condition, ...]) -> None:
        if event != "PostToolUse":
            raise BadFile(
                "`mask` is for a tool's output; use `event: PostToolUse`", self._line("event")
            )
        on_output = [one for one in conditions if one.field == masks.OUTPUT]
        if all(one.negated for one in on_output):
            message = f"nothing says what to mask; add a condition on `{masks.OUTPUT}`"
            raise BadFile(message, self._line("conditions"))
        for one in on_output:
            if one.operator not in masks.MASK_OPERATORS:
                usable = " or ".join(masks.MASK_OPERATORS)
                raise BadFile(f"`{one.operator}` finds no text to mask; use {usable}", one.line)

    def _event(self, default: str) -> str:
        word = self._text("event") or default
        if event := _EVENTS.get(word.lower().replace("_", "")):
            return event
        hint = suggestion(word, _EVENTS.values()) or f"; use one of {', '.join(_EVENTS.values())}"
        raise BadFile(f'unknown event "{shorten(word)}"{hint}', self._line("event"))

    def _conditions(self, main_field: str) -> tuple[Condition, ...]:
        listed = self._keys.get("conditions")
        if listed and (listed.stray or scalar(listed.text) not in ("", "[]")):
            raise BadFile("`conditions` must be a list; begin each with `- field:`", listed.line)
        if listed and listed.items:
            if "pattern" in self._keys:
                self._warn("`pattern` is ignored beside `conditions`", self._line("pattern"))
            if sum(len(text) for item in listed.items for _, text in item) > MAX_CONDITIONS_CHARS:
                message = f"its conditions are longer than {MAX_CONDITIONS_CHARS} characters"
                raise BadFile(message, listed.line)
            return tuple(map(self._condition, listed.items))
        if not (pattern := self._text("pattern")):
            near = next((key for key in self._keys if suggestion(key, _PATTERN_KEYS)), None)
            hint = f' (there is "{shorten(near)}")' if near and near not in KEYS else ""
            line = self._line(near or "pattern") or self._document.closing_line
            raise BadFile(f"it has no `pattern` and no `conditions`{hint}", line)
        condition = Condition(main_field, "regex_match", pattern, line=self._line("pattern"))
        return (_checked(condition),)

    def _condition(self, item: front_matter.Item) -> Condition:
        pairs, line = front_matter.mapping(item), item[0][0]
        for key, value in pairs.items():
            if key not in _CONDITION_KEYS:
                self._warn(unknown_key(key, _CONDITION_KEYS), value.line)
        for key in ("field", "pattern"):
            if key not in pairs or not pairs[key].text:
                raise BadFile(f"this condition has no `{key}`", line)
        given = pairs.get("operator", Value("regex_match", line))
        word = scalar(given.text).lower()
        if word not in OPERATORS:
            hint = suggestion(word, OPERATORS) or f"; use one of {', '.join(OPERATORS)}"
            raise BadFile(f'unknown operator "{shorten(word)}"{hint}', given.line)
        field = scalar(pairs["field"].text).removeprefix("tool_input.")
        field = field.lower() if field.lower() in _KNOWN_FIELDS else field
        pattern = scalar(pairs["pattern"].text, keeps_comment=True)
        operator, negated = OPERATORS[word]
        condition = Condition(field, operator, pattern, negated, pairs["pattern"].line)
        return _checked(condition) if self._is_checked else condition


def _check_list(condition: Condition) -> None:
    operator, listed = condition.operator, analysis.globs.entries(condition.pattern)
    if condition.field == fields.TRANSCRIPT:
        raise BadFile(f"`{operator}` is not for a transcript; use `contains`", condition.line)
    if len(condition.pattern) > patterns.MAX_PATTERN_CHARS:
        limit = patterns.MAX_PATTERN_CHARS
        raise BadFile(f"its list is longer than {limit} characters", condition.line)
    if not any(operator == "one_of" or not entry.startswith("!") for entry in listed):
        raise BadFile(f"`{operator}` lists nothing to match", condition.line)
    if operator == operators.CONTAINS_SECRET and not set(listed) <= set(operators.SECRET_KINDS):
        kinds = ", ".join(operators.SECRET_KINDS)
        raise BadFile(f"`{operator}` takes a list of these: {kinds}", condition.line)


def _checked(condition: Condition) -> Condition:
    if condition.operator in operators.ON_LISTS:
        _check_list(condition)
    if condition.operator != "regex_match":
        return condition
    try:
        patterns.check_size(condition.pattern)
        # What `re` can parse, `regex` can compile; that waits until the rule may match.
        if regex_pieces(condition.pattern) is None:
            patterns.compiled(condition.pattern)
    except patterns.BadPattern as error:
        hint = "; in a regex, any text is `.*`" if condition.pattern.startswith("*") else ""
        raise BadFile(f"bad regex: {error}{hint}", condition.line) from None
    return condition
