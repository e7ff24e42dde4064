"""`hookd undo`."""

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from hookd.cli import history, local
from hookd.cli.output import (
    AsJson,
    Finish,
    Yes,
    complain,
    confirm,
    path_text,
    say,
    say_json,
    say_table,
)
from hookd.undo import Failure, Options
from hookd.util.paths import nearest_existing
from hookd.util.text import counted, shorten
from hookd_protocol import HookdError

if TYPE_CHECKING:
    from hookd.undo.history import RefStep
    from hookd.undo.planning import Plan, Step
    from hookd.undo.records import SavedCall
    from hookd.undo.store import Store

MAX_ROWS = 40  # Of each action, except in a dry run.
IS_OFF = "undo is off here, so an agent's latest work may not be among what is saved"


def undo(
    decision_id: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]", help="Default: the last call here that deleted or overwrote something."
        ),
    ] = None,
    turn: Annotated[
        bool,
        typer.Option("--turn", help="Take back the last turn that changed something, or ID's."),
    ] = False,
    session: Annotated[
        bool,
        typer.Option("--session", help="Take back every call of the last session, or of ID's."),
    ] = False,
    since: history.Since = None,
    files: Annotated[
        list[str] | None,
        typer.Option("--file", metavar="PATH", help="Only this file or directory. Repeatable."),
    ] = None,
    as_list: Annotated[bool, typer.Option("--list", help="List the recent turns.")] = False,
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
    """Bring back what a call, a turn or a session changed or deleted."""
    from hookd.cli.undo_list import list_turns
    from hookd.undo import selection
    from hookd.undo.planning import Choices
    from hookd.undo.restore import restore

    place = os.path.realpath(_absolute(directory or "."))
    options, is_on = undo_options(place)
    if turn and session:
        raise HookdError("give either --turn or --session")
    unit: selection.Unit = "turn" if turn else "session" if session else "call"
    start = history.timestamp(since)
    wants_path = _is_among(files, place) if files else None
    choices = Choices(created=created, force=force, wants_path=wants_path)
    try:
        store, decision_id = find_store(place, decision_id, is_turn=turn)
        wanted = selection.Selection(id=decision_id, unit=unit, since=start)
        if store is None:
            if as_list and not decision_id and (as_json or is_on):
                return say_json([]) if as_json else say(why_not(None, place, is_on))
            raise HookdError(why_not(decision_id, place, is_on))
        if not (is_on or decision_id or as_json):
            complain(IS_OFF)
        saves = selection.Saves(store, os.fsencode(place), options)
        if as_list:
            return list_turns(saves, wanted, wants_path, as_json)
        with saves.locked():
            plan = saves.plan(wanted, choices)
            notes = saves.notes(plan, wanted)
        diffs = _diffs(plan, store) if diff else {}
        if not as_json:
            _show(plan, notes, store.root, is_whole=dry_run)
            for text in diffs.values():
                say(text)
        record, acts = None, not (dry_run or diff)
        if acts:
            if planned := [step for step in plan.all_steps if step.acts]:
                confirm("Go on?", yes=yes, can_ask=not as_json)
            with saves.locked():
                record = restore(plan, saves.recording)
            if not as_json:
                _conclude(planned, record, store.root)
    except Failure as error:
        raise HookdError(str(error)) from None
    if as_json:
        facts = _facts(plan, store.root, diffs if diff else None)
        say_json(facts | {"notes": notes, "dry_run": not acts, "undo_id": record and record.id})
    if acts and any(step.action in ("missing", "failed") for step in plan.all_steps):
        raise Finish(1)
    return None


def _absolute(directory: str) -> str:
    try:
        return os.path.abspath(directory)
    except FileNotFoundError:  # The current directory may be what was deleted.
        return os.path.join(os.environ.get("PWD", "/"), directory)


def find_store(
    place: str, given: str | None, *, is_turn: bool
) -> tuple["Store | None", str | None]:
    """Return the id too: a turn may be named by a call that only the log has."""
    from hookd.review.logged import prompt_before
    from hookd.undo.selection import find

    store = find(os.fsencode(place), given)
    if store is None and given and is_turn:
        with history.reading() as reader:
            given = prompt_before(reader, given) or given
        store = find(os.fsencode(place), given)
    return store, given


def _is_among(names: list[str], place: str) -> Callable[[bytes], bool]:
    """A name that is a link stands for the link, and for what it leads to."""
    from hookd.undo.records import is_within

    paths = set()
    for name in names:
        directory, last = os.path.split(os.path.normpath(os.path.join(place, name)))
        path = os.path.join(os.path.realpath(directory), last)
        paths |= {os.fsencode(path), os.fsencode(os.path.realpath(path))}
    return lambda path: is_within(path, paths)


def undo_options(place: str) -> tuple[Options, bool]:
    """Return them, and whether undo is on. The place may have been deleted."""
    for hook, state in local.load(nearest_existing(place)).entries():
        if hook.key == ("builtin", "undo") and state.name == "on":
            return getattr(hook, "options", Options()), True
    return Options(), False


def why_not(decision_id: str | None, place: str, is_on: bool) -> str:
    hint = "see `hookd undo --list`" if is_on else "undo is off here; run `hookd enable undo`"
    if not decision_id:
        from hookd.undo.selection import stores_around

        if outer := stores_around(os.fsencode(place)):
            return f"nothing is saved for {place}; try `--dir {os.fsdecode(outer[0].root)}`"
        return f"nothing is saved for {place}" + (" yet" if is_on else f": {hint}")
    record = history.find_decision(decision_id)
    if record is None:
        return f'no saved call has the id "{shorten(decision_id)}"; {hint}'
    if record["permission"] == "deny":
        return f"{decision_id} was denied, so it changed nothing"
    if record["event"] == "user_prompt_submit":
        return f"the turn {decision_id} only read, or its saves are gone; {hint}"
    if record["event"] != "pre_tool_use":
        return f"{decision_id} is a {record['event']} event; give the id of the call's pre_tool_use"
    return f"nothing is saved for {decision_id}: it only read, or its save is gone; {hint}"


def _when(call: "SavedCall") -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(call.started))


def _facts(plan: "Plan", root: bytes, diffs: dict[bytes, str] | None) -> dict[str, object]:
    from hookd.review.wording import kind_of

    files = [
        {"path": path_text(step.path), "kind": kind_of(step)}
        | {"action": step.action, "reason": step.reason or None}
        | ({} if diffs is None else {"diff": diffs.get(step.path)})
        for step in plan.steps
    ]
    refs = [
        {"name": step.name, "action": step.action, "reason": step.reason or None}
        for step in plan.ref_steps
    ]
    ids = [call.id for call in plan.calls]
    return {"calls": ids, "project": path_text(root), "files": files, "refs": refs}


def _diffs(plan: "Plan", store: "Store") -> dict[bytes, str]:
    from hookd.review.patches import styled
    from hookd.review.saved import reading

    with reading(store.directory) as reader:
        diffs = reader.diffs_of_undo(plan.steps)
    return {diff.path: "\n".join(text for text, _ in styled(diff.lines())) for diff in diffs}


def _show(plan: "Plan", notes: list[str], root: bytes, *, is_whole: bool) -> None:
    calls, first, steps = plan.calls, plan.calls[-1], plan.all_steps
    count = counted(len(calls), "call")
    what = {
        "call": first.id,
        "turn": f"{count} of turn {first.turn}, from",
        "session": f"{count} of session {first.session}, from",
        "sessions": f"{count} of several sessions, from",
    }[plan.extent]
    say(f"Undo {what} ({', '.join(filter(None, [_when(first), first.agent]))}): {first.summary}")
    say(f"In {os.fsdecode(root)}:" if steps else "There is nothing to put back.")
    if plan.is_narrowed and not steps:
        say("That path is as it was before, or was changed by another call.")
    elif not (steps or notes or first.footprint.is_exact or first.is_undone):
        say("A file that is outside the project or in `skip` is saved only if the call names it.")
    _say_steps(steps, root, None if is_whole else MAX_ROWS)
    for note in notes:
        say(note)


def _say_steps(steps: list["Step | RefStep"], root: bytes, limit: int | None) -> None:
    from hookd.review.wording import step_name
    from hookd.undo.planning import CAME_WITH_HEAD

    rows = []
    for action in ("restore", "remove", "keep", "leave", "missing", "failed"):
        chosen = [step for step in steps if step.action == action]
        # Every file that does not come back is named, unless git has it.
        is_routine = action in ("restore", "remove", "keep")
        routine = [step for step in chosen if is_routine or step.reason == CAME_WITH_HEAD]
        named = [step for step in chosen if not (is_routine or step.reason == CAME_WITH_HEAD)]
        named += routine[:limit]
        rows += [(action, step_name(step, root), step.reason) for step in named]
        if more := len(chosen) - len(named):
            rows.append((action, f"… and {more} more", "--dry-run names them all"))
    say_table(rows, indent=2)


def _conclude(planned: list["Step | RefStep"], record: "SavedCall | None", root: bytes) -> None:
    from hookd.review.wording import put_back

    if stopped := [step for step in planned if not step.acts]:
        complain(f"{len(stopped)} of them could not be put back:")
        _say_steps(stopped, root, None)
    if record:
        say(put_back(planned, record))
