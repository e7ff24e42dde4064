"""Reads a prompt that is just `hookd allow`, and finds out whether a person sent it."""

import argparse
import shlex
from datetime import UTC, datetime, timedelta
from typing import NoReturn

import msgspec

from hookd.allowing.grants import Terms
from hookd.allowing.stops import session_of
from hookd.analysis import TooComplex, analyze
from hookd.journal.reader import LogReader, Record
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd.rules.always import can_send_prompt
from hookd.util.regexes import lazy_regex
from hookd.util.text import shorten
from hookd_protocol import HookdError, framing

# No guard judges such a prompt, so it has no room for much else than a reason.
MAX_PROMPT_CHARS = 500
# A call that the person interrupts never reports its end.
MAX_CALL_AGE = timedelta(minutes=10)
# Claude Code's words for its own prompt box, and for `claude -p` or an editor.
_SOURCES_OF_PEOPLE = (None, "user", "sdk")
# People paste it with the backticks of the message, and `opencode run` puts it in quotes.
_PROMPT = lazy_regex(r"""(?i)([`"']?)hookd[^\S\n]+allow((?:[^\S\n].*?)?)\1[.!]?""")
_CLINE_TAGS = lazy_regex(r"</?user_input\b[^>]*>")  # It wraps what the person has typed.


class Request(msgspec.Struct, frozen=True):
    decision_id: str | None
    terms: Terms


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise HookdError(
            f"{shorten(message)}; as a prompt, `hookd allow` takes an id, "
            "--for TIME, --rule, --always and --reason TEXT"
        )


def arguments_in(prompt: str) -> list[str] | None:
    """Return what follows `hookd allow`, or None for a prompt that is meant for the model."""
    if len(prompt) > MAX_PROMPT_CHARS:
        return None
    if not (found := _PROMPT.fullmatch(_CLINE_TAGS.sub("", prompt).lstrip("\ufeff").strip())):
        return None
    try:
        words = shlex.split(found[2])
    except ValueError:  # An apostrophe in a reason that has no quotes.
        words = found[2].split()
    is_a_sentence = len(words) > 1 and not any(word.startswith("-") for word in words[:2])
    return None if is_a_sentence else words


def request_of(arguments: list[str]) -> Request:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("id", nargs="?", type=str.lower)
    parser.add_argument("--for", dest="duration")
    parser.add_argument("--reason", nargs="+", default=[])
    parser.add_argument("--rule", action="store_true")
    parser.add_argument("--always", action="store_true")
    parser.add_argument("--yes", "-y", action="store_true")
    given = parser.parse_args(arguments)
    reason = " ".join(given.reason)
    terms = Terms(duration=given.duration, any_call=given.rule, always=given.always, reason=reason)
    return Request(given.id, terms)


def session_of_call(call: Call) -> tuple[str | None, str]:
    return call.event.agent, call.event.session_id or call.project


def other_sender(prompt: Call, reader: LogReader) -> str | None:
    """Return what, other than the person, has sent a prompt to the main agent, or may have."""
    if prompt.hook_chain:
        return "a hook sent it"
    if prompt.event.source not in _SOURCES_OF_PEOPLE:
        return f'its source is "{shorten(prompt.event.source or "")}"'
    for command in _running_commands(prompt, reader):
        if _may_send_prompt(prompt, command):
            return f"the agent's command `{shorten(command)}` is running, and may have sent it"
    return None


def _running_commands(prompt: Call, reader: LogReader) -> list[str]:
    """Return the shell lines that the session began in this turn, and that have not ended."""
    session = session_of_call(prompt)
    ended, running = set(), []
    for record in reader.newest_first(framing.encode(session[1]).rstrip()):
        if record.get("msg") != "decision" or session_of(record) != session:
            continue
        if record["event"] == "stop" or _age(record) > MAX_CALL_AGE:
            break
        if record["event"] in AFTER_TOOL:
            ended.add(record.get("call_id"))
        elif record["event"] == "pre_tool_use" and record["tool"] == "Bash":
            if record["permission"] not in ("deny", "ask") and record.get("call_id") not in ended:
                running.append(prompt.as_tool("Bash", record["input"]).command_line)
    return running


def _age(record: Record) -> timedelta:
    return datetime.now(UTC) - datetime.fromisoformat(record["ts"])


def _may_send_prompt(prompt: Call, line: str) -> bool:
    try:
        commands = analyze(prompt.as_tool("Bash", {"command": line})).commands
    except TooComplex:
        return True
    return any(map(can_send_prompt, commands))
