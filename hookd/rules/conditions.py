"""Says whether a rule's conditions hold."""

import contextlib
from collections.abc import Sequence

from hookd.analysis.calls import COMMAND_FIELDS, line_of, place_of
from hookd.analysis.disk.stored import UnreadableFact
from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.marks import shown
from hookd.analysis.walk.command import LATE_FIELDS, SQL_FIELDS, Command
from hookd.analysis.walk.state import BUILTINS
from hookd.concurrency.turns import offer_turn
from hookd.model.call import Call
from hookd.model.specs import Condition, Rule
from hookd.model.tools import FILE_TOOLS
from hookd.rules import facts, fields, transcript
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
        unnamed = call.tool and call.tool != "Bash" and call.tool not in FILE_TOOLS
        return not (unnamed and rule.conditions[0].field == fields.MAIN)
    return bool(call.tool) and any(map(rule.matcher.pattern.match, call.tool_names))


def all_hold(rule: Rule, call: Call, category: str, search: Search) -> bool:
    """One command must meet all the conditions on commands. `masks.find` judges those that mask."""
    if not rule.trusted and sum(len(one.pattern) for one in rule.conditions) > MAX_QUICK_PATTERN:
        search.may_block()
    if rule.action == "mask":
        # A patch or a list of files has one output for all its parts.
        when = [one for one in rule.conditions if not is_masked(rule, one)]
        parts = [call, *call.parts()] if call.is_split and (when or rule.matcher) else [call]
        return any(
            applies_to_tool(rule, part) and _hold(when, part, category, search) for part in parts
        )
    return _hold(rule.conditions, call, category, search)


def _hold(conditions: Sequence[Condition], call: Call, category: str, search: Search) -> bool:
    on_command = [one for one in conditions if is_on_command(one, call)]
    on_transcript = [one for one in conditions if one.field == fields.TRANSCRIPT]
    others = [one for one in conditions if one not in on_command and one not in on_transcript]
    others.sort(key=lambda one: (facts.is_fact(one.field), one.field in LATE_FIELDS))
    # From the cheapest to the costliest.
    return (
        all(holds(condition, call, category, search) for condition in others)
        and (not on_command or _one_command_meets(on_command, call, search))
        and all(holds(condition, call, category, search) for condition in on_transcript)
    )


def targets(rule: Rule, call: Call, search: Search) -> list[str]:
    """Return what the commands with the rule's effect act on, as far as that can be told."""
    effects = named(rule.conditions, "effect")
    if not effects or call.tool != "Bash":
        return []
    found: list[str] = []
    for command in line_of(call).commands():
        offer_turn()
        if not effects.isdisjoint(command.texts("effect")):
            with contextlib.suppress(UnreadableFact):
                found += texts_of_command(command, facts.TARGET, search)
    return [text for text in dict.fromkeys(map(shown, found)) if "$" not in text]


def is_on_command(condition: Condition, call: Call) -> bool:
    field = condition.field
    if field == "sql" or facts.is_fact(field):  # A tool's own key of that name comes first.
        return call.tool == "Bash" and field not in call.args
    return call.tool == "Bash" and field in COMMAND_FIELDS


def _one_command_meets(conditions: list[Condition], call: Call, search: Search) -> bool:
    line = line_of(call)
    reads_sql = any(one.field in SQL_FIELDS for one in conditions)
    if line.quick is None or (reads_sql and line.has_slow_sql()):
        search.may_block()
    on_each = search.sharing_one_limit()
    programs = named(conditions, "program")
    on_facts = [one for one in conditions if facts.is_fact(one.field)]
    early = [one for one in conditions if one.field not in LATE_FIELDS and one not in on_facts]
    late = [one for one in conditions if one.field in LATE_FIELDS]
    unreadable = None
    for command in line.commands():
        offer_turn()
        if programs and command.program not in programs:
            continue
        # The facts of `cd` and `export` are those that they leave behind.
        if not (early or late) and command.program in BUILTINS:
            continue
        if all(holds_on_command(one, command, on_each) for one in early):
            if late:
                search.may_block()
            try:
                if all(holds_on_command(one, command, on_each) for one in late + on_facts):
                    return True
            except UnreadableFact as error:  # A later command may still settle it.
                unreadable = error
    line.check_whole()
    if unreadable:
        raise unreadable
    return False


def texts_of_command(command: Command, field: str, search: Search) -> fields.Texts:
    if facts.is_fact(field):
        return facts.of_command(command, field, search.may_block)
    return command.texts(field)


def texts_of_call(call: Call, field: str, search: Search) -> fields.Texts:
    if facts.is_fact(field) and field not in call.args:
        return facts.of_call(call, field, search.may_block)
    return fields.texts(call, field)


def holds_on_command(condition: Condition, command: Command, search: Search) -> bool:
    texts = texts_of_command(command, condition.field, search)
    # A command with no flags has none of those listed; redirections alone are no program at all.
    if not texts and (not command.program or facts.is_fact(condition.field)):
        return False
    held = _any_matches(condition, texts, command.place, search) != condition.negated
    if not held and facts.is_fact(condition.field):
        facts.check_known(condition.field, texts)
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
    if field == fields.RAN_SINCE_EDIT or field in LATE_FIELDS:
        search.may_block()
    texts = texts_of_call(call, field, search)
    if not texts:
        return None
    if field in ("file_path", "edited_files") and condition.operator in ON_PATHS:
        texts = tuple(text for text in texts if text.startswith("/")) or texts
    if len(texts) > MAX_QUICK_TEXTS:
        search.may_block()
    on_each = search.sharing_one_limit() if len(texts) > 2 else search
    return _any_matches(condition, texts, place_of(call), on_each) != condition.negated


def _any_matches(
    condition: Condition, texts: fields.Texts, place: PathContext, search: Search
) -> bool:
    if condition.operator == CONTAINS_SECRET and sum(map(len, texts)) > MAX_TRIED_CHARS:
        search.may_block()
    if condition.operator != "regex_match":
        return any_matches(condition, texts, place)
    for text in map(shown, texts):
        start = _first_start(condition, text, search) if len(text) > MAX_QUICK_CHARS else 0
        if start is not None and search(condition.pattern, text, start):
            return True
    return False


def _first_start(condition: Condition, text: str, search: Search) -> int | None:
    """Return how much of a long text holds no match, or None if all of it."""
    if len(text) > MAX_TRIED_CHARS:
        search.may_block()
    # Not every text has been through the prefilter, and a long one could use up the time limit.
    if not (search.is_quick or set_of(condition).may_all_occur(text)):
        return None
    starts = starts_in(text, condition.pattern)
    return starts.first_from(0) if starts else 0
