"""Compiles `matcher` and `paths`."""

import fnmatch
import re

from hookd.config.formats.entries import BadEntry, Entry
from hookd.model import tools
from hookd.model.events import TOOL_EVENTS
from hookd.model.specs import Matcher, Paths
from hookd.util.text import suggestion


def glob_matcher(text: str | None) -> Matcher | None:
    """Return a case-insensitive glob with `|` alternatives, or None if it matches all."""
    globs = [glob.strip() for glob in (text or "").split("|") if glob.strip()]
    if not text or not globs or "*" in globs:
        return None
    return Matcher(text, re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE))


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

    globs = [globs] if isinstance(globs, str) else globs
    try:
        lines = [re.sub(r"^(!?)\./", r"\1/", glob) for glob in globs]
        return Paths(tuple(globs), GitIgnoreSpec.from_lines(lines))
    except (ValueError, re.error) as error:
        raise BadEntry(f"`paths`: {error}", "paths") from None
