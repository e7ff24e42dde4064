"""The usual slips in rules that load but will not do what was meant."""

import re
from collections.abc import Iterator

from hookd.config.formats.matchers import matcher_advice
from hookd.model.specs import Condition, Rule
from hookd.model.wording import shorten, suggestion
from hookd.rules import fields

_REGEX_SYNTAX = re.compile(r"\\[sdwb.(]|\.[*+]|^\^|[\w)]\$$|\[\w-\w|\(\?")
_ABOUT_A_PATH = re.compile(r"\\\.\(?[\w|?:]+\)?\$(?:$|\|)")
_ALL_FIELDS = set().union(*fields.FIELDS_OF_SCENE.values())


def slips(rule: Rule, matcher_line: int | None) -> Iterator[tuple[str, int | None]]:
    if rule.matcher and not rule.scenes - {"prompt", "stop"}:
        yield (
            f"a {rule.event} event has no tool, so with `tool_matcher` it never fires",
            matcher_line,
        )
    elif rule.matcher and (advice := matcher_advice(rule.matcher.text)):
        yield f"`tool_matcher` {advice}", matcher_line
    for condition in rule.conditions:
        for message in filter(None, (_field_slip(rule, condition), _pattern_slip(rule, condition))):
            yield message, condition.line


def _field_slip(rule: Rule, condition: Condition) -> str | None:
    field = fields.ALIASES.get(condition.field, condition.field)
    if field == fields.MAIN:
        return None
    if not rule.scenes <= fields.FIELDS_OF_SCENE.keys():
        hint = "" if field in _ALL_FIELDS else suggestion(field, _ALL_FIELDS)
        return f'unknown field "{shorten(field)}"{hint}' if hint and not rule.matcher else None
    present = set().union(*(fields.FIELDS_OF_SCENE[scene] for scene in rule.scenes))
    if field in present:
        return None
    if field in _ALL_FIELDS:
        events = [scene for scene, known in fields.FIELDS_OF_SCENE.items() if field in known]
        return (
            f'a {rule.event} event has no field "{condition.field}", so this can never fire; '
            f"use `event: {events[0]}`, or another field"
        )
    hint = suggestion(field, present) or f"; a {rule.event} event has {', '.join(sorted(present))}"
    return f'unknown field "{shorten(field)}"{hint}'


def _pattern_slip(rule: Rule, condition: Condition) -> str | None:
    pattern = condition.pattern
    if condition.operator == "regex_match":
        if (
            condition.field == fields.MAIN
            and rule.event == "file"
            and _ABOUT_A_PATH.search(pattern)
        ):
            return "`pattern` is tried on the new text; for the path, use the field `file_path`"
        if re.search(r"\\\\[sdwb][+*]", pattern):
            return "a doubled backslash outside double quotes matches a backslash; write one"
        return None
    regex = "not_regex_match" if condition.negated else "regex_match"
    if _REGEX_SYNTAX.search(pattern):
        return f"`{condition.operator}` is literal, but this looks like a regex; use `{regex}`"
    if re.search(r"[^\s|]\|[^\s|]", pattern) and condition.field != fields.TRANSCRIPT:
        return f'`{condition.operator}` takes "|" literally, not as "or"; use `{regex}`'
    return None
