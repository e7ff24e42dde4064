"""`hookd test`."""

import os
import shlex
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from hookd.agents.calls import make_call
from hookd.cli import event_options as options
from hookd.cli import local
from hookd.cli.output import AsJson, Finish, say, say_json
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, TOOL_EVENTS
from hookd.model.specs import Hook, Rule
from hookd.model.tools import FILE_TOOLS, KNOWN_NAMES
from hookd_protocol import EVENTS, Event, HookdError
from hookd_protocol.events import canonical_event

if TYPE_CHECKING:
    from hookd.config.snapshot import Snapshot


def test(
    name: Annotated[
        str,
        typer.Argument(
            help="The hook or rule, as `hookd list` names it.", autocompletion=local.names_here
        ),
    ],
    text: Annotated[
        str | None, typer.Argument(help="A sample: the command, the new text, or the prompt.")
    ] = None,
    event: Annotated[str | None, typer.Option(help="Default: the hook's own.")] = None,
    tool: options.Tool = None,
    input: options.Input = None,
    output: options.Output = None,
    prompt: options.Prompt = None,
    cwd: options.Cwd = None,
    fields: options.Fields = None,
    file: local.File = None,
    as_json: AsJson = False,
) -> None:
    """Try one hook or rule on a sample, with no daemon.

    In a policy's directory, its own files come first. Exits 1 if the hook failed.
    """
    from hookd.cli.testers import TESTERS
    from hookd.config.attribution import attribution_of

    snapshot, settings = local.load_with_settings(cwd)
    source = _working_copy_with(name, cwd, file, snapshot) or snapshot
    hook = local.find(source, name, file)
    state = source.state_of(hook)
    if state.name == "untrusted":
        from hookd.engine.explain import why_inactive

        raise HookdError(f'"{name}" is {why_inactive(hook, state)}')
    if not hook.events:
        raise HookdError(f'"{name}" in {hook.place} only switches off an earlier entry')
    tool_input = None if input is None else options.read_json(input)
    parts = {"tool_name": tool, "tool_input": tool_input, "tool_output": output, "prompt": prompt}
    given = options.make_event(event or "", cwd, fields, **parts)
    call = _sample(hook, given, text)
    call.attribution = attribution_of(snapshot, call.event.cwd)
    report = TESTERS[hook.family](hook, call, settings, snapshot.variables)
    if as_json:
        say_json({"name": hook.name, "kind": hook.kind, "source": hook.source, **report.fields})
    else:
        note = "" if state.name == "on" else f", {state.name}"
        say(f"{hook.name} ({hook.kind}{note}) {hook.place}")
        for label, value in report.lines:
            say(f"  {label + ':':<9} " + value.replace("\n", "\n" + " " * 12))
    if report.fields.get("failure"):
        raise Finish(1)


def _working_copy_with(
    name: str, cwd: str | None, file: str | None, in_force: "Snapshot"
) -> "Snapshot | None":
    """A policy's author means the entry as it is now, and not the revision that was fetched."""
    from hookd.config.policies.soundness import snapshot_of
    from hookd.config.policies.working_copy import working_copy
    from hookd.config.trust import read_trust

    if not (policy := working_copy(local.existing_directory(cwd))):
        return None
    if any(os.path.realpath(one.key.name) == policy for one in in_force.layers if one.key.policy):
        return None  # It is followed in place.
    snapshot = snapshot_of(policy)
    named = [hook for hook, _ in snapshot.entries() if hook.name == name and hook.policy]
    if file:
        named = [hook for hook in named if os.path.realpath(hook.source) == os.path.realpath(file)]
    if policy not in read_trust() and any(not isinstance(hook, Rule) for hook in named):
        trust = f"hookd trust {shlex.quote(policy)}"
        raise HookdError(f'"{name}" is untrusted; to try it from this directory, run `{trust}`')
    return snapshot if named else None


def _sample(hook: Hook, given: Event, text: str | None) -> Call:
    """Fill in whatever the flags left out."""
    if isinstance(hook, Rule) and not (given.event or given.tool_name or given.prompt):
        from hookd.rules.samples import sample_call

        first = next((example.text for example in hook.examples), "sample")
        whole = given.tool_input and msgspec.json.encode(given.tool_input).decode()
        made = sample_call(hook, whole or text or first, given.cwd).event
        given.event, given.tool_name, given.tool_input = made.event, made.tool_name, made.tool_input
        given.prompt, given.response = made.prompt, given.response or made.response
        return make_call(given, 0)
    own = [name for name in EVENTS if name in hook.events] or ["notification"]
    fitting = (n for n in own if (n in TOOL_EVENTS) == bool(given.tool_name or not given.prompt))
    given.event = given.event or next(fitting, own[0])
    name = canonical_event(given.event)
    if name in TOOL_EVENTS:
        given.tool_name = given.tool_name or _matching_tool(hook)
        if given.tool_input is None:
            given.tool_input = _sample_input(hook, given.tool_name, text)
        if name in AFTER_TOOL and given.tool_output is None:
            given.tool_output = "sample output"
    elif name in ("user_prompt_submit", "message_received"):
        given.prompt = given.prompt or text or "A sample prompt."
    elif name in ("stop", "model_response"):
        given.response = given.response or text or "A sample response."
    given.session_id = given.session_id or "test"
    return make_call(given, 0)


def _matching_tool(hook: Hook) -> str:
    if hook.matcher is None:
        return "Write" if hook.paths else "Bash"
    return next(filter(hook.matcher.pattern.match, KNOWN_NAMES), hook.matcher.text.split("|")[0])


def _sample_input(hook: Hook, tool: str, text: str | None) -> dict[str, Any]:
    if tool not in FILE_TOOLS:
        return {"command": text or "echo hello"}
    glob = hook.paths.globs[0] if hook.paths else "*.txt"
    path = glob.replace("**/", "").replace("**", "*").replace("*", "sample").lstrip("/")
    return {"file_path": path, "content": text or "sample\n"}
