"""`hookd allow`."""

import os
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from hookd.cli import history, local
from hookd.cli.output import AsJson, Yes, confirm, say, say_json, say_result, say_table, short_path
from hookd.config.allowances import MAX_STOP_AGE, Allowance, AllowanceStore, Stored
from hookd.journal.reader import Record
from hookd.model.attribution import user_and_host
from hookd.util.text import counted, shorten
from hookd_protocol import HookdError

ONCE_WITHIN = timedelta(minutes=15)
MAX_DURATION = timedelta(days=30)
_RETRY = "have the agent try again, and allow the id that it gets then"


def allow(
    decision_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="From the denial. Default: the last stop.")
    ] = None,
    duration: Annotated[
        str | None,
        typer.Option("--for", metavar="TIME", help="Any number of times, for 30m, 1h or so."),
    ] = None,
    any_call: Annotated[
        bool, typer.Option("--rule", help="Lift the rules that fired, for any call in the project.")
    ] = False,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why. A locked guard needs this.")
    ] = None,
    show: Annotated[bool, typer.Option("--list", help="List the allowances in force.")] = False,
    revoke: Annotated[
        bool, typer.Option("--revoke", help="End that one, or with no id all.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Let a call that was stopped through, once."""
    store = AllowanceStore()
    if show:
        return _list([one.allowance for one in store.all() if one.is_in_force], as_json)
    if revoke:
        return _revoke(store, decision_id, as_json)
    length = _length(duration)
    record = _stop(decision_id)
    _check_is_open(record, store)
    length = _within_limits(length, record, is_asked_for=duration is not None)
    now = datetime.now(UTC)
    allowance = Allowance(
        id=record["decision_id"],
        project=record["project"],
        subject=shorten(history.subject(record), 1000),
        guards=_guards(record, (reason or "").strip()),
        call=None if any_call else record["digest"],
        once=not (duration or any_call),
        expires=now + length,
        reason=(reason or "").strip() or None,
        granted_by=user_and_host()[0],
        granted_at=now,
    )
    if not as_json:
        _describe(allowance, record)
    confirm("Allow this?", yes=yes, can_ask=not as_json)
    store.add(allowance)
    local.tell_daemon()
    say_result(allowance.summary(), "Allowed. The agent can try again now.", as_json)
    return None


def _length(duration: str | None) -> timedelta:
    length = ONCE_WITHIN if duration is None else history.duration(duration)
    if not length or length > MAX_DURATION:
        raise HookdError(
            f'--for takes a time such as 30m or 2h, up to 30d, not "{shorten(duration or "")}"; '
            "for longer, add an exception to hookd.toml"
        )
    return length


def _within_limits(length: timedelta, record: Record, *, is_asked_for: bool) -> timedelta:
    locks = local.locks_of(record)
    for guard in history.guards_that_stopped(record):
        minutes = locks[guard].max_minutes if guard in locks else None
        if minutes and length > timedelta(minutes=minutes):
            if is_asked_for:
                raise HookdError(
                    f"{guard[0]} is locked, and may be lifted for at most {minutes:g} minutes "
                    "(break_glass_max_minutes); give a shorter --for"
                )
            length = timedelta(minutes=minutes)
    return length


def _stop(decision_id: str | None) -> Record:
    if decision_id:
        if record := history.find_decision(decision_id):
            return record
        name = shorten(decision_id)
        raise HookdError(f'the log has no decision "{name}"; `hookd log` lists them with their ids')
    here, stops = os.getcwd() + "/", {}
    with history.reading() as reader:
        for record in reader.records(b'"digest"'):
            if record.get("msg") == "decision" and record.get("permission") in ("deny", "ask"):
                if record.get("digest") and not _is_only_self_allowing(record):
                    project = os.path.realpath(record["project"]).rstrip("/") + "/"
                    stops[here.startswith(project) and not _is_old(record)] = record
    if not stops:
        raise HookdError("the log has no call that was stopped; `hookd log` lists decisions")
    return stops[max(stops)]  # This project's last, if it has one.


def _is_only_self_allowing(record: Record) -> bool:
    """An agent may answer a denial by trying `hookd allow`; the person means the call before."""
    return any(run["kind"] == "rule" and not run["source"] for run in record["hooks"])


def _is_old(record: Record) -> bool:
    return datetime.fromisoformat(record["ts"]) + MAX_STOP_AGE < datetime.now(UTC)


def _check_is_open(record: Record, store: AllowanceStore) -> None:
    name = record["decision_id"]
    if not record.get("digest"):
        raise HookdError(f"{name} stopped no tool or prompt; `hookd why {name}` says what it did")
    if _is_old(record):
        raise HookdError(f"{name} has expired, since it is over a day old; {_RETRY}")
    if not store.stored_key():
        local.tell_daemon()  # One that is running has it, and writes it again.
    if not store.stored_key():
        raise HookdError(f"the key by which {name} would be known again was deleted; {_RETRY}")
    for stored in store.all():
        if stored.allowance.id == name and stored.state != "revoked" and not stored.is_in_force:
            raise HookdError(f"the allowance for {name} {_end_of(stored)}; {_RETRY}")


def _end_of(stored: Stored) -> str:
    return "was already used" if stored.state == "used" else "has expired"


def _guards(record: Record, reason: str) -> tuple[tuple[str, str], ...]:
    guards, locks = history.guards_that_stopped(record), local.locks_of(record)
    for guard in guards:
        if (lock := locks.get(guard)) and not lock.can_break:
            raise HookdError(f"{guard[0]} cannot be lifted. {lock.advice}")
        if lock and not reason:
            raise HookdError(f"{guard[0]} is locked; say why with --reason, which is recorded")
    return guards


def _describe(allowance: Allowance, record: Record) -> None:
    facts = {
        "call": allowance.subject + (" (cut)" if record.get("cut") else ""),
        "from": " ".join(filter(None, [record["agent"], history.local_time(record)])),
        "in": short_path(record.get("cwd") or allowance.project) or ".",
        "lifts": ", ".join(name for name, _ in allowance.guards),
        "for": f"{_extent(allowance)}, until {_until(allowance)}",
    }
    say_table(facts.items(), indent=2)


def _extent(allowance: Allowance) -> str:
    if allowance.call is None:
        return "any call in the project"
    return "this call, once" if allowance.once else "this call"


def _until(allowance: Allowance) -> str:
    return allowance.expires.astimezone().strftime("%Y-%m-%d %H:%M")


def _list(allowances: list[Allowance], as_json: bool) -> None:
    allowances.sort(key=lambda one: one.expires)
    if as_json:
        say_json([one.summary() for one in allowances])
    elif allowances:
        rows = [
            (
                one.id,
                _until(one),
                _extent(one),
                ", ".join(name for name, _ in one.guards),
                short_path(one.project),
                shorten(one.subject, 60),
                shorten(one.reason or "-", 60),
            )
            for one in allowances
        ]
        say_table(rows, heading=("ID", "UNTIL", "FOR", "LIFTS", "PROJECT", "CALL", "REASON"))
    else:
        say("No allowance is in force.")


def _revoke(store: AllowanceStore, decision_id: str | None, as_json: bool) -> None:
    named = [one for one in store.all() if decision_id in (None, one.allowance.id)]
    revoked = [
        one.allowance.id
        for one in named
        if one.is_in_force
        if store.move(one.stem, "new", "revoked") or store.move(one.stem, "open", "revoked")
    ]
    if decision_id and not revoked:
        cause = _end_of(named[0]) if named and named[0].state != "revoked" else "does not exist"
        raise HookdError(
            f"an allowance for {shorten(decision_id)} {cause}; `hookd allow --list` has the rest"
        )
    local.tell_daemon()
    say_result({"revoked": revoked}, f"Revoked {counted(len(revoked), 'allowance')}.", as_json)
