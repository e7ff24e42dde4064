"""One vocabulary for tools and their arguments, which is Claude Code's."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

Args = dict[str, Any]
Part = tuple[str, Args]  # A tool in hookd's vocabulary, and its input.

# The other spellings that matchers and `fire` accept. Adding one changes what users' matchers
# match, so a new agent's names go in its adapter instead.
_OTHER_NAMES = {
    "Bash": ("bash", "run_shell_command", "shell", "exec_command"),
    "Write": ("write_file", "create_file"),
    "Edit": ("edit_file", "replace"),
    "MultiEdit": (),
    "NotebookEdit": (),
    "Read": ("read_file",),
    "Glob": ("glob",),
    "Grep": ("grep", "grep_search", "search_file_content"),
    "WebFetch": ("web_fetch",),
    "WebSearch": ("web_search", "google_web_search"),
    "Agent": ("Task", "spawn_agent"),
}
CANONICAL = {
    name.lower(): tool for tool, others in _OTHER_NAMES.items() for name in (tool, *others)
}
_ATOMCODE = {
    "Bash": "bash",
    "Write": "write_file",
    "Edit": "edit_file",
    "MultiEdit": "edit_file",
    "Read": "read_file",
    "Glob": "glob",
    "Grep": "grep",
    "WebFetch": "web_fetch",
    "WebSearch": "web_search",
}

WRITERS = frozenset({"Write", "Edit", "MultiEdit", "NotebookEdit"})
FILE_TOOLS = WRITERS | {"Read"}
KNOWN_NAMES = (*_OTHER_NAMES, *(n for names in _OTHER_NAMES.values() for n in names), "apply_patch")
# Real tools whose names are close enough to the above to be taken for typos.
OTHER_BUILT_IN = frozenset({"todowrite", "todoread", "notebookread", "bashoutput", "killshell"})


class Tool(msgspec.Struct, frozen=True):
    """How one of an agent's tools is read."""

    name: str  # In hookd's vocabulary, unless the tool is split.
    keys: dict[str, str] = {}  # The agent's name for an argument, and hookd's.
    # For a call that does several things, such as a patch or a list of commands.
    split: Callable[[object], list[Part]] | None = None
    # For a tool whose arguments say what it does. None keeps this reading.
    pick: Callable[[object], "Tool | None"] | None = None
    # Given the input and the directory, each input that the agent may make of it. For an agent
    # that corrects a path, or finds its URLs in a text.
    expand: Callable[[Args, str], Iterable[Args]] | None = None
    searches: bool = False  # Its `expand` walks directories, so the daemon runs it in a thread.
    # What a call amounts to besides. Only the packs judge these.
    implies: Callable[[object], list[Part]] | None = None
    is_guess: bool = False  # The caller's adapter does not list it, so it may not use `keys`.
    # If the agent obeys a rewrite of only some arguments: its names for those.
    rewritable: tuple[str, ...] | None = None
    is_also_edit: bool = False  # A Write that the agent also sends for an edit, as the whole file.
    text_before: str | None = None  # For one such call, what the file holds now.

    def with_our_keys(self, given: Args) -> Args:
        """Add hookd's name for each argument. The agent's stays, for hooks that use it."""
        added = {ours: given[own] for own, ours in self.keys.items() if own in given}
        return added | given if self.is_guess else given | added

    def in_own_keys(self, rewrite: Args, before: Args) -> Args:
        """Return a rewrite of `before` as the agent takes it. A hook may change either name."""
        result, seen = dict(rewrite), self.with_our_keys(before)
        # Of two keys with one meaning, the one that the agent sent gets the value.
        for own, ours in sorted(self.keys.items(), key=lambda pair: pair[0] not in before):
            was_sent_as_ours = ours in before and (self.is_guess or own not in before)
            is_unused_guess = self.is_guess and own not in before
            if ours in result and not (was_sent_as_ours or is_unused_guess):
                value = result.pop(ours)
                if own not in result or value != seen.get(ours):
                    result[own] = value
        return result


def changed_lines(before: str, after: str) -> tuple[str, str]:
    """Return the lines that an edit removes and those that it adds, in linear time."""
    old, new = before.splitlines(), after.splitlines()
    start = _count_shared(old, new)
    old, new = old[start:], new[start:]
    end = _count_shared(old[::-1], new[::-1])
    old, new = old[: len(old) - end], new[: len(new) - end]
    return _without(old, new), _without(new, old)


def _count_shared(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((number for number, (a, b) in pairs if a != b), min(len(old), len(new)))


def _without(lines: list[str], others: list[str]) -> str:
    unmatched, kept = Counter(others), []
    for line in lines:
        if unmatched[line]:
            unmatched[line] -= 1
        else:
            kept.append(line)
    return "\n".join(kept)


def canonical_tool(name: str) -> str:
    return CANONICAL.get(name.lower(), name)


def atomcode_tool(tool: str) -> str:
    return _ATOMCODE.get(tool, tool)


def every_name(tool: str) -> tuple[str, ...]:
    return (tool, atomcode_tool(tool), *_OTHER_NAMES.get(tool, ()))
