"""The rules that are in no file.

An agent must not write its own allowances, or the marker of a mask over the text that it hides.
"""

from msgspec.structs import replace

from hookd.analysis import analyze
from hookd.model.call import Call
from hookd.model.specs import Condition, Rule
from hookd.rules.fields import MAIN, TOOL_CATEGORIES, texts
from hookd.rules.index.commands import CommandIndex
from hookd.rules.masks import MARKER


def _rule(name: str, *conditions: Condition) -> Rule:
    return Rule(
        name=name,
        events=frozenset({"pre_tool_use"}),
        source="",
        locked=True,
        fail_closed=True,
        event="PreToolUse",
        categories=TOOL_CATEGORIES,
        action="block",
        conditions=conditions,
        body="Only the person can allow a call, from their own terminal. Tell them what was "
        "stopped and why you need it.",
    )


_COMMAND = _rule(
    "allow-command",
    Condition("program", "equals", "hookd"),
    Condition("subcommand", "equals", "allow"),
)
_STORE = _rule(
    "allow-store",
    Condition(
        "writes",
        "path_match",
        "$HOOKD_STATE, $HOOKD_STATE/allowances, $HOOKD_STATE/allowances/**, hookd/allowances/**",
    ),
)
RULES = (_COMMAND, _STORE)
_INDEX = CommandIndex()
_INDEX.add(_COMMAND)
_INDEX.add(_STORE)

_MARK = MARKER.strip("[]")  # In a sed script, the brackets are escaped.
# Unless it writes a file, one of these can only be searching for the marker.
_SEARCH_PROGRAMS = (
    "grep, egrep, fgrep, rg, ag, ack, cd, ls, cat, head, tail, wc, sort, uniq, cut, echo, true"
)


def _on_marker(name: str, *conditions: Condition, field: str = "content") -> Rule:
    body = (
        f"{MARKER} stands for text that was hidden from you, and this would put it in place of "
        "the real text. Change only the lines around it, or refer to the value by its variable."
    )
    rule = _rule(name, Condition(field, "contains", _MARK), *conditions)
    return replace(rule, locked=False, body=body)


_WRITES = Condition("writes", "path_match", "*, !/dev/**")
_MARKER_WRITE = _on_marker("masked-write", _WRITES)
_MARKER_ARGUMENT = _on_marker(
    "masked-argument",
    Condition("program", "one_of", _SEARCH_PROGRAMS, negated=True),
    replace(_WRITES, negated=True),
)
_MARKER_FOR_A_SERVER = _on_marker("masked-argument", field=MAIN)  # Any argument may be stored.


def on_marker(call: Call) -> list[Rule]:
    """Return the rules about the marker that may match. They apply where a mask rule does."""
    if call.name != "pre_tool_use":
        return []
    is_mcp = call.tool.startswith("mcp__")
    if not any(_MARK in text for text in texts(call, MAIN if is_mcp else "content")):
        return []
    return [_MARKER_FOR_A_SERVER] if is_mcp else [_MARKER_WRITE, _MARKER_ARGUMENT]


def candidates(call: Call) -> list[Rule]:
    """Return those of `RULES` that may match."""
    if call.name != "pre_tool_use":
        return []
    if call.tool != "Bash":
        return [_STORE] if "allowances" in (call.file or "").lower() else []
    analysis = analyze(call)
    if analysis.is_quick:
        return _INDEX.for_commands(analysis.commands, call)
    # These rules deny a line that is too complex to judge. They are on for everyone, so they
    # get a long line only if it has one of their words.
    text = f"{call.command_line} {call.args.get('workdir')}".lower()
    for ignored in "\"'\\\n":
        text = text.replace(ignored, "")
    is_named = "allow" in text or "hookd" in text or "/hookd/allowances" in call.event.cwd
    return list(RULES) if is_named else []
