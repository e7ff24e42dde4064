"""The answer to a guard, and how it is put to the model."""

import collections
import os
from collections.abc import Callable, Collection

import msgspec

from hookd.analysis import Command, steps
from hookd.secrets import dotenv
from hookd.util.text import counted, one_line

MAX_NAMED = 6  # Of files, and of commits and stashes.

Describe = Callable[[], str]  # Counting a file's lines is worth it only if the file is named.


class Stakes(msgspec.Struct, frozen=True):
    text: str = ""  # What would be lost, or why that is not known. Empty if nothing would.
    listed: list[Command] = []  # The commands that this is known of, and the others.
    unlisted: list[Command] = []


def unknown(why: str) -> Stakes:
    return Stakes(one_line(f"hookd cannot tell what this would destroy: {why}."))


def at_stake(files: list[Describe], history: list[Describe]) -> str:
    named = []
    for things, noun in ((files, "more file"), (history, "more commit")):
        named += [describe() for describe in things[:MAX_NAMED]]
        if rest := things[MAX_NAMED:]:
            named.append(counted(len(rest), noun))
    return one_line(f"At stake: {'; '.join(named)}.") if named else ""


def advice(paths: Collection[bytes], assumed: set[bytes], discards: steps.Discards) -> str:
    """Return what the rule's own text cannot know."""
    sentences = []
    if assumed.intersection(paths):
        sentences.append(
            "git is told not to look for some of these edits (assume-unchanged or skip-worktree), "
            "so no stash or commit would keep them: ask the person."
        )
    elif saver := discards.saver:
        sentences.append(f"If `{saver}` is meant to keep that, run it in a call of its own.")
    if not discards.steps and any(dotenv.is_dotenv(os.fsdecode(path)) for path in paths):
        sentences.append("You may add lines to a `.env`, or edit it and keep its secret values.")
    return "".join(f" {one_line(sentence)}" for sentence in sentences)


def size_of(content: bytes | None, committed: bytes | None, size: int) -> str:
    """Count a file's lines, or those that are not as `committed`."""
    if content is None or b"\0" in content:
        return counted(size, "byte")
    lines = collections.Counter(content.splitlines())
    if committed is None:
        return counted(lines.total(), "line")
    old = collections.Counter(committed.splitlines())
    changed = max((lines - old).total(), (old - lines).total())
    return counted(changed or lines.total(), "line") + (" changed" if changed else "")
