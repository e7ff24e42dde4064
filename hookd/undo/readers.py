"""The calls that are known to change no file."""

import os
import re
from collections.abc import Iterator

from hookd.agents import ADAPTERS
from hookd.analysis.calls import line_of
from hookd.analysis.walk.command import Command
from hookd.model import tools
from hookd.model.call import Call

MAX_PLAIN_CHARS = 2000

# A subagent's own calls each have their events.
_READING_TOOLS = {
    "read",
    "glob",
    "grep",
    "ls",
    "webfetch",
    "websearch",
    "agent",
    *tools.OTHER_BUILT_IN,
}
# One agent's harmless `exec` may be another's shell.
_HARMLESS = {name: adapter.harmless.split() for name, adapter in ADAPTERS.items()}

_PRINTS = r"(?:(?:\d+|\$|/[\w .^()-]+/)(?:,(?:\+?\d+|\$))?p;?)+"
_SED_PRINTS = rf"""(?:-[nEr]+ )+(?:'{_PRINTS}'|"{_PRINTS}"|{_PRINTS})"""
_GIT_READS = (
    "status|log|diff|show|blame|grep|shortlog|describe|ls-files|ls-tree|ls-remote|rev-parse|"
    "rev-list|cat-file|merge-base|check-ignore|for-each-ref|show-ref|stash (?:list|show)|"
    "worktree list|remote|branch|tag"
)
# How a command starts, and the text that makes it write or run something after all.
_READERS = {
    r"cat|head|tail|nl|tac|rev|wc|cut|tr|paste|column|fold|comm|cmp|diff|od|hexdump|strings": "",
    r"ls|stat|du|df|pwd|basename|dirname|realpath|readlink|which|type|whoami|id|uname|date": "",
    r"echo|printf|true|false|test|\[|\[\[|:|cd|pushd|popd|export|set|unset|read|sleep|seq": "",
    r"e?grep|fgrep|jq|ps|pgrep|lsof|printenv|nproc|hostname|md5sum|sha\d*sum|cksum|file": "",
    r"rg": r"--pre|--hostname-bin",
    r"tree|sort": r"\s-\w*o|--o|--co",
    r"uniq": r"\s[^-\s]",
    r"find": r"-(?:delete|exec|ok|fprint|fls)",
    r"fd|fdfind": r"\s-\w*[xX]|--exec",
    rf"sed {_SED_PRINTS}": r"\s-(?![nEr]+\s)|;\s|\s;|\n",
    rf"git (?:--no-pager |-C [^\s;&|]+ )*+(?:{_GIT_READS})": r"--o(?!neline)|\s-O|--ext",
}
_STARTS = re.compile("(?:" + "|".join(f"({start})" for start in _READERS) + r")(?:\s|\Z)")
_UNLESS = [re.compile(unless or "(?!)") for unless in _READERS.values()]

_SPECIAL = r"""\0-\x1f;&|<>()$`\\'"#{"""
_INERT = r"""'[^']*+'|"[^"$`\\]*+"|>(?:/dev/null|&[12])(?![^\s;&|])"""
_QUOTED_OPTION = r"""\s(?:["']++-|-[\w-]*+["'])"""
_QUOTES = re.compile("['\"]")
_OWN_SCRIPT = re.compile(r'(?:[ "]|sudo |env |time )*+(?!/(?:usr/)?bin/)\S*/([\w.-]+)')
_DISCARDS = frozenset({"clean", "--hard"})
_DEVICE = re.compile(r"/dev/(?!shm/)|/proc/|/sys/")


def _plain_commands() -> Iterator[str]:
    """Yield patterns for the readers, as they are written with no expansion and no redirection."""
    ends, word, words = r"(?![^ \t\n;&|])", f"[^ {_SPECIAL}]*+", f"[^{_SPECIAL}]*+"
    for start, unless in _READERS.items():
        if unless:
            names, space, rest = start.partition(" ")
            gap = rf"(?!\s?(?:{unless})|{_QUOTED_OPTION})[ \t]"
            yield f"(?:{names})(?={space}{rest}{ends})(?>(?:{gap}|{_INERT}){word})*+"
    always = "|".join(start for start, unless in _READERS.items() if not unless)
    yield rf"(?:{always}){ends}{words}(?>(?:\t|{_INERT}){words})*+"


# A shortcut, and one pattern since every call pays for it. What does not match is parsed.
PLAIN_LINE = re.compile(rf"(?>[ \t]*+(?:{'|'.join(_plain_commands())})(?:&&|\|\|?|[;\n]|\Z))*+")


def _starts_a_reader(text: str) -> bool:
    found = _STARTS.match(text)
    return bool(found and not _UNLESS[(found.lastindex or 1) - 1].search(_QUOTES.sub("", text)))


def is_reader(command: Command, written: list[str]) -> bool:
    """Whether it changes no file here, but through a redirection."""
    if command.place.is_elsewhere:
        return True
    if not command.program:  # Redirections alone, or text that could not be read.
        return not command.texts("runs")
    # `./test` is not `test`.
    return all(map(_starts_a_reader, command.texts("runs"))) and not any(
        found and found[1] == command.program for found in map(_OWN_SCRIPT.match, written)
    )


def written_by(command: Command) -> list[str]:
    if command.place.is_elsewhere:
        return []
    return [path for path in command.texts("writes") if not _DEVICE.match(path)]


def only_reads(call: Call) -> bool:
    # Every call comes here, so `is_split` and `args` are spelled out.
    if call.spec and call.spec.split:
        return all(map(only_reads, call.parts()))
    if call.tool != "Bash":
        harmless = _HARMLESS.get(call.event.agent or "claude", ())
        return call.tool.lower() in _READING_TOOLS or call.tool in harmless
    text = isinstance(call.tool_input, dict) and call.tool_input.get("command")
    if isinstance(text, str) and len(text) <= MAX_PLAIN_CHARS and PLAIN_LINE.fullmatch(text):
        return True
    line = line_of(call)
    return line.quick is not None and all(
        is_reader(command, line.written) and not written_by(command) for command in line.quick
    )


def destroys(call: Call) -> bool:
    """Whether the call's text alone says that it deletes or overwrites something."""
    if call.is_split:
        return any(map(destroys, call.parts()))
    if call.tool != "Bash":
        return call.tool in tools.WRITERS and os.path.lexists(call.file or "")
    return any(
        command.texts("deletes")
        or any(os.path.lexists(path) for path in set(written_by(command)) - set(command.appended))
        or (command.program == "git" and not _DISCARDS.isdisjoint(command.args))
        for command in line_of(call).quick or ()
        if not command.place.is_elsewhere
    )
