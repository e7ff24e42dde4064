"""Checks on a hook's command that every format makes."""

import re

from hookd.config.formats.entries import BadEntry, Entry
from hookd.hooks.process.executables import anchored

_RELATIVE_PATH = re.compile(
    r"""(?:^|[\s;&|(])["']?(\.\.?/[^\s"';&|)]+|[\w.][\w./-]*\.(?:py|sh|bash|[cm]?js|ts|rb|pl))"""
    r"""(?=["']?(?:[\s;&|)]|$))"""
)


def check_command(entry: Entry, command: str, base_dir: str | None) -> None:
    if not command.strip():
        raise BadEntry("`command` is empty", "command")
    if "\0" in command:
        raise BadEntry("`command` holds a NUL character", "command")
    if entry.origin.root is None and (found := _RELATIVE_PATH.search(anchored(command, base_dir))):
        entry.warn(
            f"{found[1]} is relative to wherever the agent works, so any project could supply "
            "it; give an absolute path",
            "command",
        )
