"""`hookd allow`."""

import os
from typing import Annotated

import typer

from hookd.allowing import grants
from hookd.allowing.stops import Stop, all_stops, find_stop
from hookd.cli import history, local
from hookd.cli.output import AsJson, Yes, confirm, say, say_json, say_result, say_table, short_path
from hookd.config.allowances import Allowance, AllowanceStore
from hookd.util import paths
from hookd.util.text import counted, shorten
from hookd_protocol import HookdError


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
    always: Annotated[
        bool, typer.Option("--always", help="For good: write an exception for it in this project.")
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
    """Let a call that was stopped through: once, for a while or always."""
    store = AllowanceStore()
    if show:
        return _list([one.allowance for one in store.all() if one.is_in_force], as_json)
    if revoke:
        return _revoke(store, decision_id, as_json)
    terms = grants.Terms(duration=duration, any_call=any_call, always=always, reason=reason or "")
    stop = _stop(decision_id)
    if always:
        return _always(stop, terms.reason, yes=yes, as_json=as_json)
    if not store.stored_key():
        local.tell_daemon()  # One that is running has the key, and writes it again.
    locks = stop.locks(local.ownerships(*stop.location))
    allowance = grants.allowance_for(stop, terms, locks, store)
    if not as_json:
        _describe(stop, f"{grants.extent(allowance)}, until {grants.until(allowance)}")
    confirm("Allow this?", yes=yes, can_ask=not as_json)
    store.add(allowance)
    local.tell_daemon()
    say_result(allowance.summary(), "Allowed. The agent can try again now.", as_json)
    return None


def _always(stop: Stop, reason: str, *, yes: bool, as_json: bool) -> None:
    from hookd.allowing import exceptions

    project, directory = stop.location
    tables = exceptions.exceptions_for(stop, reason, local.load(directory, project))
    if not as_json:
        _describe(stop, f"good, by adding this to {short_path(paths.settings_file())}:")
        say(f"\n{exceptions.as_toml(tables)}")
    confirm("Allow this?", yes=yes, can_ask=not as_json)
    path = exceptions.write(tables)
    grants.close_stop(stop, AllowanceStore())
    local.tell_daemon()
    fields = {"id": stop.id, "source": path, "exceptions": tables}
    say_result(fields, "Written. The agent can try again now.", as_json)


def _stop(decision_id: str | None) -> Stop:
    """With no id, return this project's last stop of the day, or else the last of all."""
    with history.reading() as reader:
        if decision_id:
            return find_stop(reader, decision_id)
        here, last = os.getcwd() + "/", None
        for stop in all_stops(reader):
            last = last or stop
            if stop.has_expired:
                break
            if here.startswith(os.path.realpath(stop.record["project"]).rstrip("/") + "/"):
                return stop
    if last is None:
        raise HookdError("the log has no call that was stopped; `hookd log` lists decisions")
    return last


def _describe(stop: Stop, extent: str) -> None:
    record = stop.record
    facts = {
        "call": shorten(stop.subject, 1000) + (" (cut)" if record.get("cut") else ""),
        "from": " ".join(filter(None, [record["agent"], history.local_time(record)])),
        "in": short_path(stop.location[1]) or ".",
        "lifts": ", ".join(name for name, _ in stop.guards),
        "for": extent,
    }
    say_table(facts.items(), indent=2)


def _list(allowances: list[Allowance], as_json: bool) -> None:
    allowances.sort(key=lambda one: one.expires)
    if as_json:
        say_json([one.summary() for one in allowances])
    elif allowances:
        rows = [
            (
                one.id,
                grants.until(one),
                grants.extent(one),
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
    revoked = grants.revoke(store, decision_id)
    local.tell_daemon()
    say_result({"revoked": revoked}, f"Revoked {counted(len(revoked), 'allowance')}.", as_json)
