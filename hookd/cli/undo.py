"""`hookd undo`."""

import os
import time
from typing import TYPE_CHECKING, Annotated

import typer

from hookd.cli import history, local
from hookd.cli.output import (
    AsJson,
    Finish,
    Yes,
    complain,
    confirm,
    say,
    say_json,
    say_table,
)
from hookd.undo import Failure, Options
from hookd.util.paths import nearest_existing
from hookd.util.text import counted, shorten
from hookd_protocol import HookdError

if TYPE_CHECKING:
    from hookd.undo.records import SavedCall
    from hookd.undo.restore import Step, Undo
    from hookd.undo.selection import Saves

MAX_CALLS_LISTED = 20
MAX_ROWS = 40  # Of each action, except in a dry run.


def undo(
    decision_id: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]", help="Default: the last call here that deleted or overwrote something."
        ),
    ] = None,
    session: Annotated[
        bool,
        typer.Option(
            "--session", help="Go back to the start of the last session, or of the one with ID."
        ),
    ] = False,
    as_list: Annotated[bool, typer.Option("--list", help="List the recent calls.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Only show how files would change.")] = False,
    created: Annotated[bool, typer.Option("--created", help="Remove new files too.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Also put back files that have changed since.")
    ] = False,
    yes: Yes = False,
    directory: local.InDirectory = None,
    as_json: AsJson = False,
) -> None:
    """Bring back the files that a call changed or deleted."""
    from hookd.undo import selection

    place = os.path.realpath(_absolute(directory or "."))
    options, is_on = _options(nearest_existing(place))
    try:
        saves = selection.find(place, decision_id, options, or_session=session)
        if saves is None:
            if as_list and not decision_id and (as_json or is_on):
                return say_json([]) if as_json else say(_why_not(None, place, is_on))
            raise HookdError(_why_not(decision_id, place, is_on))
        with saves:
            if as_list:
                return _list(saves, saves.listed(decision_id, session), as_json)
            calls = saves.session(decision_id) if session else [saves.call(decision_id)]
            plan = saves.plan(calls, created=created, force=force)
            notes = saves.notes(calls, is_session=session)
            diffs = saves.diffs(plan) if diff else {}
        if not as_json:
            _show(calls, plan, notes, saves.root, is_whole=dry_run)
            for text in diffs.values():
                say(text)
        record, acts = None, not (dry_run or diff)
        if acts:
            if any(step.acts for step in plan.steps):
                confirm("Go on?", yes=yes, can_ask=not as_json)
            planned = [step for step in plan.steps if step.acts]
            with saves:
                record = plan.run()
            if not as_json:
                _conclude(planned, record, saves.root)
    except Failure as error:
        raise HookdError(str(error)) from None
    if as_json:
        files = [
            _fields(step) | ({"diff": diffs.get(step.path)} if diff else {}) for step in plan.steps
        ]
        facts = {"calls": [call.id for call in calls], "project": _text(saves.root), "files": files}
        say_json(facts | {"notes": notes, "dry_run": not acts, "undo_id": record and record.id})
    if acts and any(step.action in ("missing", "failed") for step in plan.steps):
        raise Finish(1)
    return None


def _absolute(directory: str) -> str:
    try:
        return os.path.abspath(directory)
    except FileNotFoundError:  # The current directory may be what was deleted.
        return os.path.join(os.environ.get("PWD", "/"), directory)


def _options(directory: str) -> tuple[Options, bool]:
    for hook, state in local.load(directory).entries():
        if hook.key == ("builtin", "undo") and state.name == "on":
            return getattr(hook, "options", Options()), True
    return Options(), False


def _why_not(decision_id: str | None, place: str, is_on: bool) -> str:
    hint = "see `hookd undo --list`" if is_on else "undo is off here; run `hookd enable undo`"
    if not decision_id:
        from hookd.undo.selection import stores_around

        if outer := stores_around(place):
            return f"nothing is saved for {place}; try `--dir {os.fsdecode(outer[0].root)}`"
        return f"nothing is saved for {place}" + (" yet" if is_on else f": {hint}")
    record = history.find_decision(decision_id)
    if record is None:
        return f'no saved call has the id "{shorten(decision_id)}"; {hint}'
    if record["permission"] == "deny":
        return f"{decision_id} was denied, so it changed nothing"
    if record["event"] != "pre_tool_use":
        return f"{decision_id} is a {record['event']} event; give the id of the call's pre_tool_use"
    return f"nothing is saved for {decision_id}: it only read, or its save is gone; {hint}"


def _text(path: bytes) -> str:
    return path.decode(errors="backslashreplace")


def _when(call: "SavedCall", form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(form, time.localtime(call.started))


def _fields(step: "Step") -> dict[str, object]:
    kind = step.now.kind if step.wanted.kind == "absent" else step.wanted.kind
    return {
        "path": _text(step.path),
        "kind": kind,
        "action": step.action,
        "reason": step.reason or None,
    }


def _list(saves: "Saves", calls: list["SavedCall"], as_json: bool) -> None:
    from hookd.undo.records import listed

    entries, rows = [], []
    for call in calls[:MAX_CALLS_LISTED]:
        changes = saves.changes(call)
        entries.append(
            {"decision_id": call.id, "time": _when(call, "%Y-%m-%dT%H:%M:%S%z")}
            | {"agent": call.agent or None, "session_id": call.session or None}
            | {"call": call.summary, "undone": call.is_undone, "notes": call.notes}
            | {"files": [{"path": _text(one.path), "change": one.verb} for one in changes]}
        )
        gists = []
        for verb in ("deleted", "changed", "created"):
            paths = {one.path for one in changes if one.verb == verb}
            if tops := [path for path in paths if os.path.dirname(path) not in paths]:
                gists.append(f"{verb} {listed(tops, saves.root)}")
        gist = "(undone) " * call.is_undone + ("; ".join(gists) or "nothing")
        rows.append((call.id, _when(call), call.agent, shorten(call.summary, 40), gist))
    if as_json:
        say_json(entries)
    elif rows:
        say_table(rows, heading=("ID", "TIME", "AGENT", "CALL", "FILES"))
    else:
        say("No saved call here has changed a file.")


def _show(
    calls: list["SavedCall"], plan: "Undo", notes: list[str], root: bytes, *, is_whole: bool
) -> None:
    first = calls[-1]
    what = (
        f"{counted(len(calls), 'call')} of session {first.session}, from" if calls[1:] else first.id
    )
    say(f"Undo {what} ({', '.join(filter(None, [_when(first), first.agent]))}): {first.summary}")
    say(f"In {os.fsdecode(root)}:" if plan.steps else "There is nothing to put back.")
    if not (plan.steps or notes or first.is_exact or first.is_undone):
        say("A file that is ignored or in no repository is saved only if the call names it.")
    _say_steps(plan.steps, root, None if is_whole else MAX_ROWS)
    for note in notes:
        say(note)


def _say_steps(steps: list["Step"], root: bytes, limit: int | None) -> None:
    from hookd.undo.records import shown

    rows = []
    for action in ("restore", "remove", "keep", "leave", "missing", "failed"):
        chosen = [step for step in steps if step.action == action]
        # Every file that does not come back is named.
        named = chosen[:limit] if action in ("restore", "remove", "keep") else chosen
        for step in named:
            slash = "/" if _fields(step)["kind"] == "directory" else ""
            rows.append((action, shown(step.path, root) + slash, step.reason))
        if more := len(chosen) - len(named):
            rows.append((action, f"… and {more} more", "--dry-run names them all"))
    say_table(rows, indent=2)


def _conclude(planned: list["Step"], record: "SavedCall | None", root: bytes) -> None:
    if stopped := [step for step in planned if not step.acts]:
        complain(f"{counted(len(stopped), 'path')} could not be put back:")
        _say_steps(stopped, root, None)
    if record:
        is_new = any(step.now.kind == "absent" for step in planned)
        again = f"hookd undo {record.id}" + (" --created" if is_new else "")
        done = counted(len(planned) - len(stopped), "path")
        say(f"Put back {done}. To reverse this, run `{again}`.")
