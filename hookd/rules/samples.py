"""Tries a rule on a sample, and says how each condition fared."""

from typing import Any

import msgspec

from hookd.agents.calls import make_call
from hookd.analysis import Command, TooComplex, UnreadableFact, analyze
from hookd.model.call import Call
from hookd.model.specs import Condition, Example, Rule
from hookd.model.tools import FILE_TOOLS, canonical_tool
from hookd.rules import facts, fields, masks
from hookd.rules.command_fields import FILE_FIELDS
from hookd.rules.conditions import (
    all_hold,
    applies_to_tool,
    holds,
    holds_on_command,
    is_on_command,
    values_of_call,
    values_of_command,
)
from hookd.rules.index.index import Prefilter
from hookd.rules.search import Search
from hookd.secrets.names import is_secret_name
from hookd_protocol import Event

SAMPLE_HOME = "/home/you"
SAMPLE_PROJECT = f"{SAMPLE_HOME}/project"
SAMPLE_BRANCH = "main"
SAMPLE_TOKEN = "sample-token-1234"
_SHELL_AND_FILE_TOOLS = FILE_TOOLS | {"Bash"}
_CATEGORIES_BY_PREFERENCE = ("bash", "file", "read", "prompt", "stop", "after", "tool")
_TOOL_OF_CATEGORY = {
    "bash": "Bash",
    "file": "Write",
    "read": "Read",
    "after": "Bash",
    "tool": "Bash",
}
# The arguments of other tools that a plain example may stand for.
_TOOL_OF_FIELD = {
    "url": "WebFetch",
    "query": "WebSearch",
    "pattern": "Grep",
    "subagent_type": "Agent",
}


class ConditionResult(msgspec.Struct):
    condition: Condition
    held: bool | None  # None if the event lacks the field.
    texts: fields.Texts


def sample_call(rule: Rule, text: str, cwd: str = SAMPLE_PROJECT) -> Call:
    """Return the call that `text` stands for: what the rule looks at, or a whole tool input."""
    named = {fields.ALIASES.get(condition.field, condition.field) for condition in rule.conditions}
    # A single word is the value of a tool's own `branch` or `target`, as it is for any other key.
    is_argument = " " not in text and named <= facts.ON_DISK and "tool" in rule.categories
    named = {field for field in named if not field.startswith(facts.ENV)}
    category = "tool" if is_argument else _category_with(named, rule)
    event = Event(fields.EVENT_OF_CATEGORY[category], cwd)
    if cwd == SAMPLE_PROJECT:  # An example must mean the same on every machine.
        event.env = {"HOME": SAMPLE_HOME, "API_TOKEN": SAMPLE_TOKEN}
    if category in ("prompt", "stop"):
        event.prompt = event.response = text
        return make_call(event, 0)
    if category == "after" and masks.OUTPUT in named:
        event.tool_output = text
    # The fields that can only be arguments of some other tool.
    arguments = named - set().union(*fields.FIELDS_OF_CATEGORY.values()) - {fields.MAIN}
    arguments |= named & {"sql", *facts.ON_DISK}
    tool, given = _tool_for(rule, category, arguments), _as_object(text)
    tool_input = given or _tool_input(category, named, text)
    # No real shell or file call has such an argument, so there a rule on it must fail its example.
    if not given and canonical_tool(tool) not in _SHELL_AND_FILE_TOOLS:
        tool_input |= dict.fromkeys(arguments, text)
    elif facts.BRANCH in named and cwd == SAMPLE_PROJECT and tool in _SHELL_AND_FILE_TOOLS:
        if "switch" not in text and "checkout" not in text:
            tool_input.setdefault(facts.BRANCH, SAMPLE_BRANCH)
    if "file_path" in tool_input and tool == "Bash":
        tool = "Read" if "reads" in named and "content" not in tool_input else "Write"
    event.tool_name, event.tool_input = tool, tool_input
    return make_call(event, 0)


def _category_with(named: set[str], rule: Rule) -> str:
    """Return the first of the rule's categories that has all the fields that it names."""
    categories = [category for category in _CATEGORIES_BY_PREFERENCE if category in rule.categories]
    for category in categories:
        known = fields.FIELDS_OF_CATEGORY.get(category)
        if known is None or named - {fields.MAIN} <= known:
            return category
    return categories[0]


def _tool_for(rule: Rule, category: str, arguments: set[str]) -> str:
    tool = _TOOL_OF_CATEGORY[category]
    if rule.matcher:
        first_listed = rule.matcher.text.split("|")[0].strip().replace("*", "")
        return tool if rule.matcher.pattern.match(tool) else first_listed
    if category == "tool" and (known := arguments & _TOOL_OF_FIELD.keys()):
        return _TOOL_OF_FIELD[min(known)]
    return tool


def _as_object(text: str) -> dict[str, Any] | None:
    try:
        return msgspec.json.decode(text.encode(errors="replace"), type=dict[str, Any])
    except msgspec.DecodeError:
        return None


def _tool_input(category: str, named: set[str], text: str) -> dict[str, Any]:
    if category == "read":
        return {"file_path": text}
    if category == "file":
        path = text if named & {"file_path", *FILE_FIELDS} else "sample.txt"
        return {
            "file_path": path,
            "content": text,
            **({"old_string": text} if "old_text" in named else {}),
        }
    return {"command": text}


def matches(rule: Rule, call: Call, search: Search) -> bool:
    """Take a real call's steps: split it, pass it through the prefilter, and judge each part."""
    if rule.action == "mask":  # An example is an output, and says nothing of the call.
        return bool(masks.find(rule, call, search))
    return any(
        Prefilter(category, [rule]).candidates(part)
        and applies_to_tool(rule, part)
        and all_hold(rule, part, category, search)
        for part in call.parts()
        if (category := fields.category_of(part)) and category in rule.categories
    )


def condition_results(rule: Rule, call: Call, search: Search) -> list[ConditionResult]:
    """Judge each condition. In a shell line, take the command that meets the most of them."""
    on_command = [condition for condition in rule.conditions if is_on_command(condition, call)]

    def closeness(command: Command) -> tuple[int, int, int]:
        results = [_result(rule, condition, call, command, search) for condition in on_command]
        held = [result.condition for result in results if result.held]
        held_positively = [condition for condition in held if not condition.negated]
        with_texts = [result for result in results if result.texts]
        return len(held_positively), len(held), len(with_texts)

    commands = analyze(call).commands if on_command else []
    command = max(commands, key=closeness, default=None)
    return [_result(rule, condition, call, command, search) for condition in rule.conditions]


def _result(
    rule: Rule, condition: Condition, call: Call, command: Command | None, search: Search
) -> ConditionResult:
    category = fields.category_of(call) or ""
    field = fields.resolve(condition.field, category)
    held: bool | None
    try:
        if masks.is_masked(rule, condition):
            texts = tuple(masks.texts_of(call))
            held = bool(masks.find_in(list(texts), condition, call, search)) != condition.negated
        elif command and is_on_command(condition, call):
            held = holds_on_command(condition, command, search)
            texts = tuple(map(str, values_of_command(command, field, search)))
        else:
            held = holds(condition, call, category, search)
            texts = tuple(map(str, values_of_call(call, field, search)))
    except UnreadableFact:  # `judge` reports it, if the other conditions hold.
        held, texts = False, ()
    if texts and field.startswith(facts.ENV) and is_secret_name(field.removeprefix(facts.ENV)):
        texts = (masks.MARKER,)
    resolved = msgspec.structs.replace(condition, field=field)
    return ConditionResult(resolved, held, texts)


def why_missed(rule: Rule, call: Call, search: Search) -> str | None:
    """Return why `rule` does not match `call`, or None if it does."""
    if call.name not in rule.events or fields.category_of(call) not in (*rule.categories, None):
        return f"it is for {rule.event} events"
    if not applies_to_tool(rule, call):
        return f"it is not for the tool {call.tool}"
    for result in condition_results(rule, call, search):
        if result.held is None:
            return f"the event has no {result.condition.field}"
        if not result.held:
            return f"this does not hold: {result.condition}"
    return None


def failed_examples(rule: Rule, search: Search) -> list[Example]:
    def is_right(example: Example) -> bool:
        try:
            return matches(rule, sample_call(rule, example.text), search) == example.must_match
        except (TimeoutError, TooComplex, UnreadableFact):
            return False

    return [example for example in rule.examples if not is_right(example)]
