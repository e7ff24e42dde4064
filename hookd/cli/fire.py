"""`hookd fire`."""

from typing import Annotated

import msgspec
import typer

from hookd.cli import event_options as options
from hookd.cli.explanation import Explanation
from hookd.cli.output import AsJson, Finish, json_line, say, say_json, say_table
from hookd.setup.programs import start_daemon
from hookd_protocol import EVENTS, Client, DaemonUnreachable, Decision, Event

EXIT_DENIED = 2
EXIT_ASK = 3


def fire(
    event: Annotated[
        str,
        typer.Argument(help="Such as pre_tool_use or stop.", autocompletion=lambda: list(EVENTS)),
    ],
    tool: options.Tool = None,
    input: options.Input = None,
    output: options.Output = None,
    prompt: options.Prompt = None,
    cwd: options.Cwd = None,
    project: Annotated[str | None, typer.Option(metavar="DIR", help="Default: --cwd.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="The session.")] = None,
    fields: options.Fields = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show what matched, and why the rest did not.")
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
    explanation = _explain(request, decision) if explain else None
    if as_json:
        say_json(msgspec.to_builtins(decision) | (explanation.fields() if explanation else {}))
    elif explanation:
        _show(decision)
        explanation.show(decision)
    else:
        _show(decision)
        say_table([(run.name, run.outcome, f"{run.ms:.1f} ms") for run in decision.hooks], indent=2)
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


def _explain(request: Event, decision: Decision) -> Explanation:
    from hookd.agents.calls import make_call
    from hookd.cli.local import load_with_settings
    from hookd.engine.explain import not_run
    from hookd.util.paths import nearest_existing

    snapshot, settings = load_with_settings(nearest_existing(request.cwd), request.project_dir)
    in_force = {hook.name: hook for hook, state in snapshot.entries() if state.name == "on"}
    others = not_run(snapshot, make_call(request, 0), decision, settings)
    return Explanation(in_force, list(others))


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
