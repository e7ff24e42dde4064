"""Which hooks a call is for."""

import contextlib
import os
import re
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from hookd.agents import ADAPTERS
from hookd.analysis import analyze
from hookd.hooks.dialects import entries
from hookd.hooks.process.executables import anchored
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, MATCHED_FIELD
from hookd.model.specs import Hook, Included, Paths, ProcessHook, ToolFilter, Webhook
from hookd.util.paths import relative_to
from hookd.util.regexes import lazy_regex
from hookd_protocol import Decision

_MAX_FILTERED_CHARS = 20_000
_SUBJECT_KEYS = {"Agent": "subagent_type", "Skill": "skill", "WebFetch": "url"}
_ONLY_A_PROGRAM = lazy_regex(r"\w+\([^\s*]+[ :]?\*\)")


def selected(hooks: Iterable[Hook], call: Call) -> list[Hook]:
    """Return the hooks that run, with a command that several settings files share only once."""
    chosen: dict[object, Hook] = {}
    for hook in hooks:
        if why_not(hook, call) is None:
            key = _identity(hook, call)
            if key not in chosen or hook.fail_closed > chosen[key].fail_closed:
                chosen[key] = hook
    return list(chosen.values())


def is_wanted(hook: Hook, decision: Decision, losses: Sequence[str]) -> bool:
    """Whether the final decision is among the hook's `only`."""
    if not hook.only:
        return True
    outcomes = {"failed" if run.outcome == "timeout" else run.outcome for run in decision.hooks}
    outcomes -= {"allow", "ask"}  # These count only as the final permission.
    if losses:
        outcomes.add("loss")
    return bool(hook.only & {decision.permission or "none", *outcomes})


def _identity(hook: Hook, call: Call) -> object:
    if hook.via and isinstance(hook, Webhook):
        return hook.url, hook.shadow, entries.identity(hook.via.entry)
    if not (hook.via and isinstance(hook, ProcessHook)):
        return hook
    place = hook.root or os.path.realpath(call.project), hook.cwd, entries.identity(hook.via.entry)
    command = anchored(hook.command, hook.base_dir)
    return hook.via.plugin_root, hook.via.flat, command, hook.args, hook.shell, hook.shadow, place


def why_not(hook: Hook, call: Call) -> str | None:
    """Return why `hook` passes over this call, or None if it runs."""
    if hook.matcher and call.tool and not any(map(hook.matcher.pattern.match, _names(hook, call))):
        return f'its matcher "{hook.matcher.text}" does not match {call.tool}'
    if hook.paths and not _in_paths(hook.paths, hook.root, call):
        return f"the file is not in its paths ({', '.join(hook.paths.globs)})"
    if (hook.via or isinstance(hook, ProcessHook)) and not call.made_by:
        adapter = ADAPTERS.get(call.event.agent or "")
        if adapter and adapter.runs_itself and adapter.runs_itself(hook, call):
            return f"{adapter.title} runs it itself"
    return _why_not_included(hook, hook.via, call) if hook.via else None


def _names(hook: Hook, call: Call) -> Iterable[str]:
    """An included matcher sees Claude Code's name for the tool, and any other that it spells out.

    If it saw them all, `^(?!Bash$)` would match a shell command by one of its other names.
    """
    if not (hook.via and hook.matcher):
        return call.tool_names
    spelled = set(re.findall(r"[\w-]+", hook.matcher.text)).intersection(call.tool_names)
    return [call.tool, *(name for name in spelled if name.lower() != call.tool.lower())]


def _why_not_included(hook: Hook, via: Included, call: Call) -> str | None:
    if (agent := call.event.agent) in via.skip_agents:
        return f"its include skips {agent}"
    if via.entry:
        return entries.why_not(via.entry, call)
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
        bases = {"project": root or call.project, "cwd": call.event.cwd}
        return _in_filter(only_if.paths, bases.get(only_if.base, only_if.base), call)
    subject = call.args.get(_SUBJECT_KEYS.get(call.tool, "command"))
    # What cannot be told from the text is left to the hook.
    if only_if.subject is None or not isinstance(subject, str):
        return True
    if len(subject) > _MAX_FILTERED_CHARS:
        return True
    if call.tool == "WebFetch":
        with contextlib.suppress(ValueError):
            subject = f"domain:{urlsplit(subject).hostname}"
    if call.tool != "Bash":
        return bool(only_if.subject.match(subject))
    analysis = analyze(call)
    if not analysis.is_quick:
        return True
    if analysis.has_substitution and not _ONLY_A_PROGRAM.fullmatch(only_if.text):
        return True
    # As written is not enough, since a wrapper hides a command.
    run = (command.text for command in analysis.commands if command.text)
    texts = (" ".join(text.split()) for text in (*analysis.written_commands, *run))
    return any(map(only_if.subject.match, texts))


def _in_filter(paths: Paths, base: str, call: Call) -> bool:
    if (file := _file_of(call)) is None:
        return False
    relative = relative_to(file, base) or relative_to(
        os.path.realpath(file), os.path.realpath(base)
    )
    # Outside its base, only a pattern that names no directory can match.
    return paths.spec.match_file((relative or f"outside{file}").lower())


def _file_of(call: Call) -> str | None:
    return None if call.name in AFTER_TOOL and call.args.get("deleted") else call.file


def _in_paths(paths: Paths, root: str | None, call: Call) -> bool:
    if (file := _file_of(call)) is None:
        return False
    base = root or os.path.normpath(call.project)
    # A layer's root is a real path, while the caller may have come through a symlink.
    relative = relative_to(file, base) or relative_to(os.path.realpath(file), base)
    return paths.spec.match_file(relative or file)
