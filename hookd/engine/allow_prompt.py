"""Answers the prompt `hookd allow`. No guard judges it, since one may be what it lifts."""

import itertools

import anyio.to_thread
from msgspec.structs import replace

from hookd.allowing import grants, prompts
from hookd.allowing.stops import Stop, find_stop, open_stops, session_of
from hookd.config.allowances import AllowanceStore, Prompted
from hookd.config.live import LiveConfig
from hookd.config.snapshot import Snapshot
from hookd.engine.evaluate import Evaluation
from hookd.engine.waivers import Allowances
from hookd.journal.reader import LogReader
from hookd.journal.writer import Journal
from hookd.model.call import Call
from hookd.util import paths
from hookd.util.text import one_line, shorten
from hookd_protocol import HookdError

MAX_LISTED = 10


async def answer(
    evaluation: Evaluation,
    arguments: list[str],
    *,
    config: LiveConfig,
    journal: Journal,
    allowances: Allowances,
) -> None:
    """A prompt that allows nothing is blocked, so that the person reads why and the model rests."""
    call, decision = evaluation.call, evaluation.decision
    try:
        request = prompts.request_of(arguments)
        stop = await anyio.to_thread.run_sync(_stop_meant, call, request.decision_id, journal)
        snapshot = await config.load(stop.location)
        allowances.store.keep_key()
        done = await anyio.to_thread.run_sync(_allow, stop, request.terms, call, snapshot)
    except (HookdError, OSError) as error:
        cause = error.message if isinstance(error, HookdError) else str(error)
        decision.permission, decision.reason = "deny", f"hookd allowed nothing: {cause}"
        return
    if request.terms.always:
        await config.refresh()
    allowances.in_force()  # This reports the grant.
    what = _described(stop)
    if stop.record["tool"]:
        advice = f"The person has allowed the call that was stopped: {what}. Try it again now, "
        advice += "exactly as before, and go on with your work. Do not run `hookd allow` yourself."
    else:
        done += " Send that prompt again."
        advice = "The person has allowed a prompt that was blocked. Ask them to send it again."
    decision.system_messages.append(f"hookd: allowed {what}. {done}")
    decision.additional_context.append(f"hookd: {advice}")


def _stop_meant(call: Call, decision_id: str | None, journal: Journal) -> Stop:
    journal.wait_until_written()
    session = prompts.session_of_call(call)
    with LogReader(paths.log_file()) as reader:
        if sender := prompts.other_sender(call, reader):
            raise HookdError(
                f"only a person's own prompt counts, and {sender}. "
                "The person can run `hookd allow` in a terminal."
            )
        if decision_id:
            stop = find_stop(reader, decision_id)
            if session_of(stop.record) != session:
                way = f"send the prompt there, or run `hookd allow {stop.id}` in a terminal"
                raise HookdError(f"{stop.id} was stopped in another session; {way}")
            return stop
        found = open_stops(reader, AllowanceStore(), lambda record: session_of(record) == session)
        stops = list(itertools.islice(found, MAX_LISTED + 1))
    if not stops:
        raise HookdError("no stop is open in this session; `hookd allow --list` shows allowances")
    if len(stops) > 1:
        lines = [f"  hookd allow {stop.id}  {_described(stop)}" for stop in stops[:MAX_LISTED]]
        if len(stops) > MAX_LISTED:
            lines.append("  `hookd log` has the older ones.")
        raise HookdError("\n".join(["several stops are open. Name one, latest first:", *lines]))
    return stops[0]


def _allow(stop: Stop, terms: grants.Terms, call: Call, snapshot: Snapshot) -> str:
    """Return a sentence on what now holds."""
    store = AllowanceStore()
    if terms.always:
        from hookd.allowing import exceptions  # Its TOML writer would slow the daemon's start.

        tables = exceptions.exceptions_for(stop, terms.reason, snapshot)
        path = exceptions.write(tables)
        grants.close_stop(stop, store)
        return f"{path} now has:\n{exceptions.as_toml(tables)}"
    allowance = grants.allowance_for(stop, terms, stop.locks(snapshot.ownerships()), store)
    store.add(replace(allowance, prompt=Prompted(call.event.agent, call.event.session_id)))
    return f"That is for {grants.extent(allowance)}, until {grants.until(allowance)}."


def _described(stop: Stop) -> str:
    guards = ", ".join(name for name, _ in stop.guards)
    return one_line(f"{shorten(stop.subject, 200)} [{guards}]")
