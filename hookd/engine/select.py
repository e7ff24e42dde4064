"""Which hooks a call is for."""

import os
from collections.abc import Iterable

from hookd.agents import ADAPTERS
from hookd.hooks.process.executables import anchored
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, MATCHED_FIELD
from hookd.model.specs import Hook, Included, Paths, ProcessHook, ToolFilter, Webhook
from hookd.rules.commands import line_of
from hookd.util.paths import relative_to

_MAX_FILTERED_CHARS = 20_000


def selected(hooks: Iterable[Hook], call: Call) -> list[Hook]:
    """Return the hooks that run, with a command that several settings files share only once."""
    chosen: dict[object, Hook] = {}
    for hook in hooks:
        if why_not(hook, call) is None:
            key = _identity(hook, call)
            if key not in chosen or hook.fail_closed > chosen[key].fail_closed:
                chosen[key] = hook
    return list(chosen.values())


def _identity(hook: Hook, call: Call) -> object:
    if hook.via and isinstance(hook, Webhook):
        return hook.url
    if not (hook.via and isinstance(hook, ProcessHook)):
        return hook
    place = hook.root or os.path.realpath(call.project)
    command = anchored(hook.command, hook.base_dir)
    return hook.via.plugin_root, hook.via.flat, command, hook.args, place


def why_not(hook: Hook, call: Call) -> str | None:
    """Return why `hook` passes over this call, or None if it runs."""
    if hook.matcher and call.tool and not any(map(hook.matcher.pattern.match, call.tool_names)):
        return f'its matcher "{hook.matcher.text}" does not match {call.tool}'
    if hook.paths and not _in_paths(hook.paths, hook.root, call):
        return f"the file is not in its paths ({', '.join(hook.paths.globs)})"
    return _why_not_included(hook, hook.via, call) if hook.via else None


def _why_not_included(hook: Hook, via: Included, call: Call) -> str | None:
    agent = call.event.agent
    if agent in via.skip_agents:
        return f"its include skips {agent}"
    adapter = ADAPTERS.get(agent or "")
    if adapter and adapter.runs_itself and adapter.runs_itself(hook, call):
        return f"{adapter.title} runs it itself"
    if hook.matcher and call.name in MATCHED_FIELD:
        subject = getattr(call.event, MATCHED_FIELD[call.name])
        subject = subject or ("startup" if call.name == "session_start" else subject)
        if subject is not None and not hook.matcher.pattern.match(subject):
            return f'its matcher "{hook.matcher.text}" does not match "{subject}"'
    if via.only_if and not _passes(via.only_if, hook.root, call):
        return f'its `if`, "{via.only_if.text}", does not hold'
    return None


def _passes(only_if: ToolFilter, root: str | None, call: Call) -> bool:
    if not call.tool or not only_if.tool.match(call.tool):
        return False
    if only_if.paths:
        spec = only_if.paths.spec
        return _in_paths(only_if.paths, root, call) or spec.match_file(call.file or "")
    line = call.args.get("command")
    if only_if.command is None or not isinstance(line, str):
        return True
    # What cannot be told from the text is left to the hook.
    if len(line) > _MAX_FILTERED_CHARS or "$(" in line or "`" in line:
        return True
    parsed = line_of(call)
    if parsed.quick is None:
        return True
    # As written is not enough, since a wrapper hides a command.
    run = (text for command in parsed.quick for text in command.texts("runs"))
    texts = (" ".join(text.split()) for text in (line, *parsed.written, *run))
    return any(map(only_if.command.fullmatch, texts))


def _in_paths(paths: Paths, root: str | None, call: Call) -> bool:
    file = call.file
    if file is None or (call.name in AFTER_TOOL and call.args.get("deleted")):
        return False
    base = root or os.path.normpath(call.project)
    # A layer's root is a real path, while the caller may have come through a symlink.
    relative = relative_to(file, base) or relative_to(os.path.realpath(file), base)
    return paths.spec.match_file(relative or file)
