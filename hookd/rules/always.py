"""The rules that are in no file.

An agent must not allow its own calls, or write the marker of a mask over the text that it hides.
"""

from msgspec.structs import replace

from hookd.agents import ADAPTERS
from hookd.analysis import Command, analyze
from hookd.model.call import Call
from hookd.model.specs import Condition, Rule
from hookd.model.tools import FILE_TOOLS
from hookd.rules.fields import MAIN, TOOL_CATEGORIES, texts
from hookd.rules.index.commands import CommandIndex
from hookd.rules.masks import MARKER
from hookd.util.regexes import lazy_regex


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
        body="Only the person can allow a call, with `hookd allow` or in `hookd ui`. If their last "
        "prompt was `hookd allow`, try the stopped call again. Otherwise tell them what was "
        "stopped and why you need it.",
    )


_COMMAND = _rule(
    "allow-command",
    Condition("program", "equals", "hookd"),
    Condition("subcommand", "one_of", "allow, ui"),
)
_STORE = _rule(
    "allow-store",
    Condition(
        "writes",
        "path_match",
        "$HOOKD_STATE, $HOOKD_STATE/allowances, $HOOKD_STATE/allowances/**, hookd/allowances/**",
    ),
)
# These can put a prompt into a session, as `hookd fire` can.
_PROMPT_SENDERS = (
    *(name for adapter in ADAPTERS.values() for name in adapter.programs or (adapter.name,)),
    *("claude-code", "gemini-cli", "qwen-code", "hookd-relay", "tmux", "screen"),
)
_SENDERS = (
    [Condition("program", "one_of", ", ".join(_PROMPT_SENDERS))],
    [Condition("program", "equals", "hookd"), Condition("subcommand", "equals", "fire")],
)
_ALLOW_PROMPT = r"""(?i)^[\s`"']*hookd\s+allow(?:\s+[^\s-]\S*)?(?:\s+-|\W*$)"""
_IN_OPERAND = Condition("operand", "regex_match", _ALLOW_PROMPT)
# An option's value, a value in JSON, a line of a here-document, or what `echo` prints.
_IN_LINE = Condition("command", "regex_match", r"""(?i)(?:["'=\n]|\becho )[\s`]*hookd\s+allow\b""")
_SAYINGS = ([_IN_OPERAND], [_IN_LINE, replace(_IN_OPERAND, negated=True)])
RULES = (
    _COMMAND,
    _STORE,
    *(_rule("allow-prompt", *sender, *saying) for sender in _SENDERS for saying in _SAYINGS),
)
_INDEX = CommandIndex()
for _always_on in RULES:
    _INDEX.add(_always_on)

# The arguments in which tools take what a subagent, another session or a timer will be told.
_PROMPT_KEYS = frozenset(
    ["prompt", "message", "content", "text", "task", "instructions", "goal", "objective", "input"]
)
_IS_ALLOW_PROMPT = lazy_regex(_ALLOW_PROMPT)
_PROMPT_BY_TOOL = _rule("allow-prompt", Condition("tool_name", "regex_match", "."))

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
    """Return the rules about allowing that may match."""
    if call.name != "pre_tool_use":
        return []
    if call.tool in FILE_TOOLS:
        return [_STORE] if "allowances" in (call.file or "").lower() else []
    if call.tool != "Bash":
        is_note = "todo" in call.tool.lower()
        return [_PROMPT_BY_TOOL] if not is_note and _holds_allow_prompt(call.args) else []
    analysis = analyze(call)
    if analysis.is_quick:
        return _INDEX.for_commands(analysis.commands, call)
    # These rules deny a line that is too complex to judge. They are on for everyone, so they
    # get a long line only if it has one of their words.
    text = f"{call.command_line} {call.args.get('workdir')}".lower()
    for ignored in "\"'\\\n":
        text = text.replace(ignored, "")
    is_named = "allow" in text or "hookd" in text or "/hookd/allowances" in call.event.cwd
    if "hookd allow" in text or analysis.has_scripts:
        return list(RULES)
    return [_COMMAND, _STORE] if is_named else []


def _holds_allow_prompt(value: object, key: str = "") -> bool:
    if isinstance(value, dict):
        return any(_holds_allow_prompt(item, name) for name, item in value.items())
    if isinstance(value, list):
        return any(_holds_allow_prompt(item, key) for item in value)
    return key in _PROMPT_KEYS and isinstance(value, str) and bool(_IS_ALLOW_PROMPT.match(value))


def can_send_prompt(command: Command) -> bool:
    is_fire = command.name == "hookd" and "fire" in command.subcommands
    return is_fire or command.name in _PROMPT_SENDERS
