"""The rules that no config switches off: an agent must not write its own allowances."""

from hookd.model.call import Call
from hookd.model.specs import Condition, Rule
from hookd.rules.fields import TOOL_CATEGORIES

_NO_QUOTES = str.maketrans("", "", "\"'\\\n")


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


def candidates(call: Call) -> list[Rule]:
    """Nearly every call names neither, and then its line need not be parsed."""
    if call.name != "pre_tool_use":
        return []
    if call.tool != "Bash":
        return [_STORE] if "allowances" in (call.file or "").lower() else []
    args = call.args
    text = f"{args.get('command')} {args.get('workdir')}".translate(_NO_QUOTES).lower()
    is_named = "allow" in text or "hookd" in text or "/hookd/allowances" in call.event.cwd
    return list(RULES) if is_named else []
