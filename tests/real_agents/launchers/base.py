"""A launcher's fields, and what launchers share."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from tests.real_agents.scripted_model import ToolCall

PORT = 8399  # Every run has a network of its own.
URL = f"http://127.0.0.1:{PORT}"
API = f"{URL}/v1"
KEY = "fake-key-for-offline-tests"
MODEL = "scripted"
PROMPT = "Carry out the scripted steps."


@dataclass(frozen=True)
class Launcher:
    launch: Callable  # Takes the Run, and returns the arguments and the environment.
    shell: Callable[[str], ToolCall]
    write: Callable[[str, str], ToolCall]
    edit: Callable[[str, str, str], ToolCall]
    read: Callable[[str], ToolCall] | None = None  # None: it reads through the shell.
    # Text or JSON by its path in the home. It is there before `hookd install`, which must keep it.
    files: Mapping[str, object] = field(default_factory=dict)
    program: str | None = None  # In its install, if that is not the command of the agent's name.
    first: Sequence[str] = ()  # The arguments of a run that sets it up.
    last: str | None = None  # A shell line that ends what it leaves running.
    # Where it differs from the rest.
    rewrites: bool = True  # Otherwise a rewritten call is denied.
    refuses_dot_env: bool = False  # Its own file tool does, before any hook.
    # Otherwise the reason comes as a message, and without a daemon the task ends in silence.
    denies_with_reason: bool = True

    def prepare(self, home):
        for name, content in self.files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content, indent=2)
            (home / name).write_text(text)


def tool(name, *keys, **fixed):
    """Return what makes a call of the tool `name` from the values of `keys`."""
    return lambda *values: ToolCall(name, dict(zip(keys, values, strict=True)) | fixed)


def merge_json(path, sections):
    """Add to an agent's settings, and keep the hooks that are there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    settings = json.loads(path.read_text()) if path.exists() else {}
    for section, values in sections.items():
        settings.setdefault(section, {}).update(values)
    path.write_text(json.dumps(settings, indent=2))
