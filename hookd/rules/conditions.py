"""Says whether a rule's conditions hold."""

import contextlib
from collections.abc import Sequence

from hookd.analysis import Command, PathContext, TooComplex, UnreadableFact, analyze
from hookd.concurrency.turns import offer_turn
from hookd.model.call import Call
from hookd.model.specs import Condition, Rule
from hookd.model.tools import FILE_TOOLS
from hookd.rules import facts, fields, transcript
from hookd.rules.command_fields import COMMAND_FIELDS, DISK_FIELDS, SQL_FIELDS, Values
from hookd.rules.index.pieces import set_of
from hookd.rules.index.starts import starts_in
from hookd.rules.masks import is_masked
from hookd.rules.operators import CONTAINS_SECRET, ON_PATHS, any_matches, named
from hookd.rules.search import (
    MAX_QUICK_CHARS,
    MAX_QUICK_PATTERN,
    MAX_QUICK_TEXTS,
    MAX_TRIED_CHARS,
    Search,
)


def applies_to_tool(rule: Rule, call: Call) -> bool:
    if rule.matcher is None:
        # A bare `pattern` is about commands and files, unless the rule names other tools.
        is_other_tool = call.tool and call.tool != "Bash" and call.tool not in FILE_TOOLS
        return not (is_other_tool and rule.conditions[0].field == fields.MAIN)
    return bool(call.tool) and any(map(rule.matcher.pattern.match, call.tool_names))


def all_hold(rule: Rule, call: Call, category: str, search: Search) -> bool:
    """One command must meet all the conditions on commands. `masks.find` judges those that mask."""
    if (
        not rule.trusted
        and sum(len(condition.pattern) for condition in rule.conditions) > MAX_QUICK_PATTERN
    ):
        search.may_block()
    if rule.action == "mask":
        # A patch or a list of files has one output for all its parts.
        when = [condition for condition in rule.conditions if not is_masked(rule, condition)]
        parts = [call, *call.parts()] if call.is_split and (when or rule.matcher) else [call]
        return any(
            applies_to_tool(rule, part) and _hold(when, part, category, search) for part in parts
        )
    return _hold(rule.conditions, call, category, search)


def _hold(conditions: Sequence[Condition], call: Call, category: str, search: Search) -> bool:
    on_command, on_transcript, others = [], [], []
    for condition in conditions:
        if is_on_command(condition, call):
            on_command.append(condition)
        elif condition.field == fields.TRANSCRIPT:
            on_transcript.append(condition)
        else:
            others.append(condition)
    others.sort(key=lambda other: (facts.is_fact(other.field), other.field in DISK_FIELDS))
    # From the cheapest to the costliest.
    return (
        all(holds(condition, call, category, search) for condition in others)
        and (not on_command or bool(_first_that_meets(on_command, call, search)))
        and all(holds(condition, call, category, search) for condition in on_transcript)
    )


def targets(rule: Rule, call: Call, search: Search) -> list[str]:
    """Return what the commands with the rule's effect act on, as far as that can be told."""
    effects = named(rule.conditions, "effect")
    if call.tool != "Bash":
        return []
    if any(condition.field == "production" for condition in rule.conditions):
        using = (command for command in analyze(call).commands if command.database_uses)
        return list(dict.fromkeys(name for command in using for name in command.production))
    if not effects:
        return []
    found: list[str] = []
    for command in analyze(call).commands:
        offer_turn()
        if not effects.isdisjoint(command.effects):
            with contextlib.suppress(UnreadableFact):
                found += command.target(search.may_block)
    return [text for text in dict.fromkeys(found) if "$" not in text]


def is_on_command(condition: Condition, call: Call) -> bool:
    field = condition.field
    if field == "sql" or facts.is_fact(field):  # A tool's own key of that name comes first.
        return call.tool == "Bash" and field not in call.args
    return call.tool == "Bash" and field in COMMAND_FIELDS


def matching_command(rule: Rule, call: Call, search: Search) -> Command | None:
    """Return the first command that meets the rule's conditions on commands, if it has any."""
    on_command = [condition for condition in rule.conditions if is_on_command(condition, call)]
    return _first_that_meets(on_command, call, search) if on_command else None


def _first_that_meets(conditions: list[Condition], call: Call, search: Search) -> Command | None:
    analysis = analyze(call)
    reads_sql = any(condition.field in SQL_FIELDS for condition in conditions)
    if not analysis.is_quick or (reads_sql and analysis.has_slow_sql):
        search.may_block()
    search = search.sharing_one_limit()
    programs = named(conditions, "program")
    on_line, on_disk, on_facts = [], [], []
    for condition in conditions:
        if facts.is_fact(condition.field):
            on_facts.append(condition)
        elif condition.field in DISK_FIELDS:
            on_disk.append(condition)
        else:
            on_line.append(condition)
    unreadable = None
    for command in analysis.commands:
        offer_turn()
        if programs and programs.isdisjoint(command.name_spellings):
            continue
        # In `cd other && make`, a rule on the branch alone is about `make`, and not about `cd`.
        if command.changes_the_shell and not (on_line or on_disk):
            continue
        if not all(holds_on_command(condition, command, search) for condition in on_line):
            continue
        if on_disk:
            search.may_block()
        try:
            if all(
                holds_on_command(condition, command, search) for condition in on_disk + on_facts
            ):
                return command
        except UnreadableFact as error:  # A later command may still settle it.
            unreadable = error
    if analysis.coverage == "partial":
        raise TooComplex
    if unreadable:
        raise unreadable
    return None


def values_of_command(command: Command, field: str, search: Search) -> Values:
    if facts.is_fact(field):
        return facts.of_command(command, field, search.may_block)
    return COMMAND_FIELDS[field](command)


def values_of_call(call: Call, field: str, search: Search) -> Values:
    if facts.is_fact(field) and field not in call.args:
        return facts.of_call(call, field, search.may_block)
    return fields.values(call, field)


def holds_on_command(condition: Condition, command: Command, search: Search) -> bool:
    values = values_of_command(command, condition.field, search)
    is_fact = facts.is_fact(condition.field)
    # A negated condition holds on an empty field, as for a command with no flags. But a missing
    # fact meets no condition, and nor do redirections that belong to no program.
    if not values and (is_fact or not command.name):
        return False
    held = _any_matches(condition, values, command.context, search) != condition.negated
    if is_fact and not held and not command.origin:  # In a script, the unknown stops nothing.
        facts.check_known(condition.field, tuple(map(str, values)))
    return held


def holds(condition: Condition, call: Call, category: str, search: Search) -> bool | None:
    """Return None if the event lacks the field."""
    if condition.field == fields.TRANSCRIPT:
        if not call.event.transcript_path:
            return None
        search.may_block()
        path = call.absolute(call.event.transcript_path)
        return transcript.matches(path, condition, search) != condition.negated
    field = fields.resolve(condition.field, category)
    if field == fields.RAN_SINCE_EDIT or field in DISK_FIELDS:
        search.may_block()
    values = values_of_call(call, field, search)
    if not values:
        return None
    if field in ("file_path", "edited_files") and condition.operator in ON_PATHS:
        # These hold each path twice, and globs are for the absolute spelling.
        values = tuple(path for path in values if str(path).startswith("/")) or values
    if len(values) > MAX_QUICK_TEXTS:
        search.may_block()
    shared = search.sharing_one_limit() if len(values) > 2 else search
    return _any_matches(condition, values, analyze(call).context, shared) != condition.negated


def _any_matches(
    condition: Condition, values: Values, context: PathContext, search: Search
) -> bool:
    if (
        condition.operator == CONTAINS_SECRET
        and sum(len(str(value)) for value in values) > MAX_TRIED_CHARS
    ):
        search.may_block()
    if condition.operator != "regex_match":
        return any_matches(condition, values, context)
    for text in map(str, values):
        start = _first_start(condition, text, search) if len(text) > MAX_QUICK_CHARS else 0
        if start is not None and search(condition.pattern, text, start):
            return True
    return False


def _first_start(condition: Condition, text: str, search: Search) -> int | None:
    """Return where in a long text a match may first start, or None if there can be none."""
    if len(text) > MAX_TRIED_CHARS:
        search.may_block()
    # Not every text has been through the prefilter, and a long one could use up the time limit.
    if not (search.is_quick or set_of(condition).may_all_occur(text)):
        return None
    starts = starts_in(text, condition.pattern)
    return starts.first_from(0) if starts else 0
