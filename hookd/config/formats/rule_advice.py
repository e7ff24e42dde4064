"""The usual mistakes in rules that load but will not do what was meant."""

import re
from collections.abc import Iterator

from hookd.analysis import globs, is_wrapper
from hookd.config.formats.matchers import matcher_advice
from hookd.model.specs import Condition, Rule
from hookd.rules import facts, fields
from hookd.rules.command_fields import PATH_FIELDS
from hookd.rules.operators import ON_PATHS
from hookd.util.regexes import lazy_regex
from hookd.util.text import shorten, suggestion

_REGEX_SYNTAX = lazy_regex(r"\\[sdwb.(]|\.[*+]|^\^|[\w)]\$$|\[\w-\w|\(\?")
_ABOUT_A_PATH = lazy_regex(r"\\\.\(?[\w|?:]+\)?\$(?:$|\|)")
_ALL_FIELDS = set().union(*fields.FIELDS_OF_CATEGORY.values())


def mistakes(rule: Rule, matcher_line: int | None) -> Iterator[tuple[str, int | None]]:
    if rule.matcher and not rule.categories - {"prompt", "stop"}:
        never = f"a {rule.event} event has no tool, so with `tool_matcher` it never fires"
        yield never, matcher_line
    elif rule.matcher and (advice := matcher_advice(rule.matcher.text)):
        yield f"`tool_matcher` {advice}", matcher_line
    if rule.unless_recoverable and "pre_tool_use" not in rule.events:
        yield "`unless_recoverable` counts only before a tool runs", None
    for condition in rule.conditions:
        for check in (_field_mistake, _pattern_mistake, _shell_mistake, _negation_mistake):
            if message := check(rule, condition):
                yield message, condition.line


def _field_mistake(rule: Rule, condition: Condition) -> str | None:
    field = fields.ALIASES.get(condition.field, condition.field)
    if field == fields.MAIN or field.startswith(facts.ENV):
        return None
    if not rule.categories <= fields.FIELDS_OF_CATEGORY.keys():
        hint = "" if field in _ALL_FIELDS else suggestion(field, _ALL_FIELDS)
        return f'unknown field "{shorten(field)}"{hint}' if hint and not rule.matcher else None
    present = set().union(*(fields.FIELDS_OF_CATEGORY[category] for category in rule.categories))
    if field in present:
        return None
    if field in _ALL_FIELDS:
        event = next(name for name, known in fields.FIELDS_OF_CATEGORY.items() if field in known)
        return (
            f'a {rule.event} event has no field "{condition.field}", so this can never fire; '
            f"use `event: {event}`, or another field"
        )
    hint = suggestion(field, present) or f"; a {rule.event} event has {', '.join(sorted(present))}"
    return f'unknown field "{shorten(field)}"{hint}'


def _pattern_mistake(rule: Rule, condition: Condition) -> str | None:
    pattern = condition.pattern
    if condition.operator == "regex_match":
        is_on_new_text = condition.field == fields.MAIN and rule.event == "file"
        if is_on_new_text and _ABOUT_A_PATH.search(pattern):
            return "`pattern` is tried on the new text; for the path, use the field `file_path`"
        if re.search(r"\\\\[sdwb][+*]", pattern):
            return "a doubled backslash outside double quotes matches a backslash; write one"
        return None
    regex = "not_regex_match" if condition.negated else "regex_match"
    if condition.operator in (*ON_PATHS, "one_of") and re.search(r"\||\{[^{},]*,", pattern):
        return f"`{condition.operator}` takes a list with commas, such as `a, b`"
    if condition.operator in ON_PATHS:
        return _glob_mistake(pattern, regex)
    if _REGEX_SYNTAX.search(pattern):
        return f"`{condition.operator}` is literal, but this looks like a regex; use `{regex}`"
    if re.search(r"[^\s|]\|[^\s|]", pattern) and condition.field != fields.TRANSCRIPT:
        return f'`{condition.operator}` takes "|" literally, not as "or"; use `{regex}`'
    return None


def _glob_mistake(pattern: str, regex: str) -> str | None:
    for entry in globs.entries(pattern):
        first = entry.removeprefix("!").partition("/")[0]
        if first.startswith("$") and first not in globs.PLACES:
            return f'unknown place "{shorten(first)}"; use one of {", ".join(globs.PLACES)}'
    if re.search(r"\\[sdwb.]|^\^|[\w)]\$$", pattern):
        return f"this takes globs, but it looks like a regex; use `{regex}`"
    return None


def _negation_mistake(rule: Rule, condition: Condition) -> str | None:
    """A negated condition says that no path fits, where people mean that some path does not."""
    if not (condition.negated and condition.field in PATH_FIELDS and "bash" in rule.categories):
        return None
    places = {entry.removesuffix("**").rstrip("/") for entry in globs.entries(condition.pattern)}
    if "$PROJECT" not in places:
        return None
    return (
        f"this holds for a command with no `{condition.field}`, such as `ls`, and fails if just "
        "one path is in the project, as in `rm inside outside`; use `path_match` with `$OUTSIDE`"
    )


def _shell_mistake(rule: Rule, condition: Condition) -> str | None:
    field, operator = condition.field, condition.operator
    if condition.negated or rule.matcher or "bash" not in rule.categories:
        return None
    if first := field == "runs" and re.match(r"\^?(?:\\b)?(\w+)(?: |\\[sb]|$)", condition.pattern):
        is_at_start = operator in ("equals", "starts_with") or first[0].startswith("^")
        return program_mistake(first[1]) if is_at_start else None
    if operator not in ("equals", "one_of", "starts_with"):
        return None
    # A rule that spells out the whole command may mean a wrapper that runs nothing.
    is_whole = any(one.field == "runs" and one.pattern[-1:] == "$" for one in rule.conditions)
    for text in globs.entries(condition.pattern) if operator == "one_of" else [condition.pattern]:
        if field == "flag" and not text.startswith("-"):
            return f'a flag has its dashes, so "{shorten(text)}" never matches'
        if field == "program" and ("/" in text or " " in text):
            return "`program` is one name, with no directory; see `subcommand` and `flag`"
        if field == "program" and not is_whole and (mistake := program_mistake(text)):
            return mistake
        if field in PATH_FIELDS and field != "path" and not text.startswith("/"):
            return f"`{field}` holds absolute paths; use `path_match`"
    return None


def program_mistake(program: str) -> str | None:
    if not is_wrapper(program):
        return None
    return f"`{program}` is left out when it runs another command; use the field `wrapper`"
