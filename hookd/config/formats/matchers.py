"""Compiles `matcher`, `paths` and Claude Code's `if`."""

import difflib
import fnmatch
import os
import re

from hookd.config.formats.entries import BadEntry, Entry
from hookd.config.formats.syntax import as_list
from hookd.model import tools
from hookd.model.events import MATCHED_FIELD, TOOL_EVENTS
from hookd.model.specs import Matcher, Paths, ToolFilter
from hookd.util.text import shorten, suggestion

MAX_GLOB_CHARS = 255
MAX_LIST_CHARS = 10_000
_LIKELY_TYPO = 0.85  # Claude Code has many tools that hookd does not know.


def glob_matcher(text: str | None) -> Matcher | None:
    """Return a case-insensitive glob with `|` alternatives, or None if it matches all."""
    globs = [glob.strip() for glob in (text or "").split("|") if glob.strip()]
    if not text or not globs or "*" in globs:
        return None
    _check_size(globs, "matcher")
    return Matcher(text, re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE))


def _check_size(globs: list[str], key: str) -> None:
    if max(map(len, globs)) > MAX_GLOB_CHARS or sum(map(len, globs)) > MAX_LIST_CHARS:
        limits = f"{MAX_GLOB_CHARS} characters in a glob, and {MAX_LIST_CHARS} in all"
        raise BadEntry(f"`{key}` is too long: the limits are {limits}", key)


def tool_matcher(entry: Entry, text: str | None, events: frozenset[str]) -> Matcher | None:
    matcher = glob_matcher(text)
    if matcher is None:
        return None
    if not events & TOOL_EVENTS:
        entry.warn("`matcher` has no effect, since this is not a tool event", "matcher")
        return None
    if advice := matcher_advice(matcher.text):
        entry.warn(f"`matcher` {advice}", "matcher")
    return matcher


def matcher_advice(text: str) -> str | None:
    if re.search(r"\.[*+]|[\^$()\\,]", text):
        return 'is a glob, such as "Write|Edit" or "mcp__*", and not a regex or a list'
    known = {name.lower() for name in tools.KNOWN_NAMES} | tools.OTHER_BUILT_IN
    for name in map(str.strip, text.split("|")):
        if not re.fullmatch(r"[\w*?\[\]!:/.-]*(?<!\.)", name, re.ASCII):
            return f'names "{name}", which no tool is called{suggestion(name, tools.KNOWN_NAMES)}'
        if name.isalpha() and name.lower() not in known:
            if hint := suggestion(name, tools.KNOWN_NAMES):
                return f'names the tool "{name}"{hint}'
    return None


def path_matcher(globs: str | list[str] | None) -> Paths | None:
    if not globs:
        return None
    from pathspec import GitIgnoreSpec

    _check_size(as_list(globs), "paths")
    try:
        lines = [re.sub(r"^(!?)\./", r"\1/", glob) for glob in as_list(globs)]
        return Paths(tuple(as_list(globs)), GitIgnoreSpec.from_lines(lines))
    except (ValueError, re.error) as error:
        raise BadEntry(f"`paths`: {error}", "paths") from None


def claude_matcher(entry: Entry, text: object, event: str) -> Matcher | None:
    """Plain names match exactly; anything else is a regex that may match anywhere."""
    if not isinstance(text, str | None):
        raise BadEntry("`matcher` must be text", "matcher")
    if not text or text.strip() in ("", "*") or event not in {*TOOL_EVENTS, *MATCHED_FIELD}:
        return None
    if event in TOOL_EVENTS and (advice := _claude_advice(text)):
        entry.warn(f"`matcher` {advice}", "matcher")
    if re.fullmatch(r"[\w\s|,-]+", text):
        names = "|".join(re.escape(name.strip()) for name in re.split("[|,]", text))
        return Matcher(text, re.compile(rf"(?:{names})\Z"))
    return javascript_matcher(text, ".*?(?:{})")


def javascript_matcher(text: str, template: str) -> Matcher:
    """`template` is a regex that says how much of the subject must match."""
    try:
        # JavaScript's spellings of a named group and of any character.
        pattern = re.sub(r"\(\?<(?=\w)", "(?P<", text).replace("[^]", r"[\s\S]")
        return Matcher(text, re.compile(template.format(pattern)))
    except (re.error, OverflowError) as error:
        raise BadEntry(f'`matcher` "{shorten(text)}" is not a regex: {error}', "matcher") from None


def _claude_advice(text: str) -> str | None:
    """Name a mistake that leaves the hook loaded, but never run."""
    if re.match(r"\s*(?:Bash|Write|Edit|Read)\((?!\?)[^)]*\)(?![?*])", text):
        return "sees only the tool's name; put a filter such as Bash(git *) in `if`"
    for name in map(str.strip, re.split("[|,]", text)):
        if (tool := tools.canonical_tool(name)) != name and tool.lower() == name.lower():
            return f'names the tool "{name}", and case counts; did you mean "{tool}"?'
        if not name.isalpha() or name in tools.KNOWN_NAMES or name.lower() in tools.OTHER_BUILT_IN:
            continue
        if difflib.get_close_matches(name.title(), tools.KNOWN_NAMES, cutoff=_LIKELY_TYPO):
            return f'names the tool "{name}"{suggestion(name, tools.KNOWN_NAMES)}'
    return None


def read_if(entry: Entry, text: str | None, event: str) -> ToolFilter | None:
    if not text:
        return None
    if event not in TOOL_EVENTS:
        entry.warn("`if` holds only on tool events, so this never runs", "if")
    parts = re.fullmatch(r"(mcp__[\w*-]+|[\w-]+)(?:\((.*)\))?", text, re.DOTALL)
    if not parts or re.search(r"\)\s*(?:\|\|?|,|or)\s*\w+\(", text):
        problem = "is not like Bash(git *), so Claude Code never runs this hook either"
        raise BadEntry(f'`if` "{shorten(text)}" {problem}', "if")
    tool, inside = tools.canonical_tool(parts[1]), parts[2]
    if tool != parts[1] and tool.lower() == parts[1].lower():
        raise BadEntry(f'`if` names "{parts[1]}", and case counts; did you mean "{tool}"?', "if")
    # A server's name stands for all its tools.
    names = [tool, f"{tool}__*"] if tool.startswith("mcp__") else [tool]
    pattern = re.compile("|".join(map(fnmatch.translate, names)))
    if inside in (None, "", "*"):
        return ToolFilter(text, pattern)
    if tool in tools.FILE_TOOLS:
        prefix = next((one for one in ("//", "~/", "/") if inside.startswith(one)), "")
        bases = {"//": "/", "~/": os.path.expanduser("~"), "/": "project", "": "cwd"}
        glob = f"/{inside.removeprefix(prefix)}" if prefix else inside
        return ToolFilter(text, pattern, paths=path_matcher(glob.lower()), base=bases[prefix])
    # `git *` and the older `git:*` also match a bare `git`.
    stem, open_ended = re.subn(r"[ :]\*$", "", inside) if tool == "Bash" else (inside, 0)
    # fnmatch's pattern takes linear time, however many stars it has.
    glob = re.sub(r"[?\[]", r"[\g<0>]", stem)
    globs = [glob, f"{glob} *"] if open_ended else [glob]
    return ToolFilter(text, pattern, re.compile("|".join(map(fnmatch.translate, globs))))
