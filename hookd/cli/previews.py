"""The part of `hookd check` that shows what the built-ins would run."""

import contextlib
import os

from hookd.cli.output import say
from hookd.config.snapshot import Snapshot
from hookd.config.trust import read_trust
from hookd.hooks.builtins import desktop_notify, project_tools
from hookd.hooks.builtins.command_setting import Preview
from hookd.hooks.builtins.project_tools.preview import previews
from hookd.model.specs import Builtin
from hookd.util.text import shorten
from hookd_protocol import HookdError


def previews_of(snapshot: Snapshot, project: str) -> list[Preview]:
    found, trusted = [], frozenset[str]()
    with contextlib.suppress(HookdError):  # Loading has reported it.
        trusted = read_trust()
    for hook, state in snapshot.entries():
        if not isinstance(hook, Builtin) or state.name != "on" or hook.shadow:
            continue
        if hook.name in project_tools.NOUNS:
            found += previews(hook, project, trusted)
        elif hook.name == desktop_notify.NAME:
            found.append(desktop_notify.preview(hook))
    return found


def say_previews(found: list[Preview], project: str) -> None:
    for preview in found:
        text = f"{preview.name}:"
        if preview.command:
            text += f" would run `{preview.command}`"
            if preview.directory not in (None, project):
                text += f" in {os.path.relpath(preview.directory or '', project)}"
            text += f" ({shorten(' '.join(preview.files), 40)})." if preview.files else "."
        say(f"{text} {preview.problem}" if preview.problem else text)
