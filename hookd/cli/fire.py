"""`hookd fire`."""

from typing import Annotated

import msgspec
import typer

from hookd.cli import event_options as options
from hookd.cli.output import AsJson, Finish, json_line, say, say_json, say_table
from hookd.setup.programs import start_daemon
from hookd_protocol import Client, DaemonUnreachable, Decision, Event

EXIT_DENIED = 2
EXIT_ASK = 3


def fire(
    event: Annotated[str, typer.Argument(help="Such as pre_tool_use or stop.")],
    tool: options.Tool = None,
    input: options.Input = None,
    output: options.Output = None,
    prompt: options.Prompt = None,
    cwd: options.Cwd = None,
    project: Annotated[str | None, typer.Option(metavar="DIR", help="Default: --cwd.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="The session.")] = None,
    fields: options.Fields = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say why other hooks did not run.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Send an event to the daemon and show the decision.

    Exits 0 if the action may go on, 2 if it is denied, 3 if it needs approval, 1 on an error.
    """
    request = options.make_event(
        event,
        cwd,
        fields,
        tool_name=tool,
        tool_input=None if input is None else options.read_json(input),
        tool_output=output,
        prompt=prompt,
        project_dir=project,
        session_id=session,
    )
    decision = _send(request)
    others = _not_run(request, decision) if explain else None
    if as_json:
        say_json(msgspec.to_builtins(decision) | ({} if others is None else {"not_run": others}))
    else:
        _show(decision)
        if others:
            say("did not run:")
            say_table([(one["name"], one["why"]) for one in others], indent=2)
    if decision.is_denied or decision.has_blocking_errors:
        raise Finish(EXIT_DENIED)
    if decision.permission == "ask":
        raise Finish(EXIT_ASK)


def _send(request: Event) -> Decision:
    with Client() as client:
        try:
            return client.fire(request)
        except DaemonUnreachable:
            start_daemon()
            return client.fire(request)


def _not_run(request: Event, decision: Decision) -> list[dict[str, str]]:
    from hookd.agents.calls import make_call
    from hookd.cli.local import load_with_settings
    from hookd.engine.explain import not_run
    from hookd.util.paths import nearest_existing

    snapshot, settings = load_with_settings(nearest_existing(request.cwd), request.project_dir)
    return [
        {"name": hook.name, "source": hook.source, "why": why}
        for hook, why in not_run(snapshot, make_call(request, 0), decision, settings)
    ]


def _show(decision: Decision) -> None:
    say(decision.reason or "", lead=decision.permission or "no opinion")
    for label, value in (("input", decision.updated_input), ("output", decision.updated_output)):
        if value is not None:
            say(f"{label} becomes: {json_line(value)}")
    for label, texts in (
        ("blocking error", decision.blocking_errors),
        ("for the model", decision.additional_context),
        ("for you", decision.system_messages),
    ):
        for text in texts:
            say(f"{label}: {text}")
    if decision.prevent_continuation:
        say(f"the agent stops: {decision.stop_reason or 'yes'}")
    say_table([(run.name, run.outcome, f"{run.ms:.1f} ms") for run in decision.hooks], indent=2)
