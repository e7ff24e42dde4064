"""`hookd why`."""

import itertools
import shlex
import textwrap
from typing import Annotated, Any

import typer

from hookd.allowing.stops import Stop
from hookd.cli import history, local
from hookd.cli.output import AsJson, json_line, say, say_json, say_table, short_path
from hookd.journal.reader import Record, granted, grounds, subject
from hookd.model.events import AFTER_TOOL
from hookd.model.ownership import Lock
from hookd.rules.packs import pack_of
from hookd.util.text import one_line, shorten
from hookd_protocol import HookdError, framing

MAX_RELATED = 50
_OF_A_CALL = ("call_id", "session_id", "agent")
_NOTABLE_OUTCOMES = ("deny", "ask", "warn", "modify", "failed", "timeout")


def why(
    decision_id: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="A decision's or a call's. Default: the last denial."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Explain a decision, and say how to change it."""
    record = _find(decision_id)
    runs = [run for run in record["hooks"] if run["outcome"] in _NOTABLE_OUTCOMES]
    locks = local.locks_of(record) if runs else {}
    owners = local.owners_of(record) if runs else {}
    steps = [_how_to_change(run, locks, owners) for run in runs]
    steps += _how_to_allow(record, locks)
    related = _related(record)
    if as_json:
        return say_json(record | {"how_to_change": steps, "related": related})
    say(
        f"{record['event']} {shorten(subject(record), 200)}",
        lead=record["permission"] or "no opinion",
    )
    note = " (cut)" if record.get("cut") else ""
    if record.get("masked"):
        note += " (secrets masked)"
    if record.get("as_text"):
        note += " (could not be parsed in full, so it was matched as text)"
    facts = {
        "decision": f"{record['decision_id']}, {history.local_time(record)}, {record['ms']} ms",
        "agent": " ".join(filter(None, [record["agent"], record["session_id"]])),
        "call": record.get("call_id"),
        "not followed": "; ".join(record.get("not_followed") or ()),
        "by": "@".join(filter(None, [record.get("user"), record.get("host")])),
        "project": record["project"],
        "cwd": record.get("cwd"),
        "input": record["input"] and shorten(json_line(record["input"]), 1000) + note,
        "became": record.get("updated_input") and shorten(json_line(record["updated_input"]), 1000),
    }
    say_table([(name, value) for name, value in facts.items() if value], indent=2)
    say()
    rows = [(run["name"], _outcome(run), f"{run['ms']} ms", _place(run)) for run in record["hooks"]]
    if rows:
        say_table(rows, heading=("HOOK OR RULE", "OUTCOME", "TIME", "FILE"))
    else:
        say("No hook ran and no rule matched. `hookd fire --explain` says why each did not.")
    lifted = [line for run in record["hooks"] for line in grounds(run)]
    for text in filter(None, [*lifted, record.get("reason"), *record.get("messages", ())]):
        say(f"\n{text}")
    if related:
        say("\nAlso in the log:")
    for other in related:
        say(f"  {history.local_time(other)} {one_line(_gist(other))}")
        for text in other.get("messages", ()):
            say(textwrap.indent(text, "    "))
    if steps:
        say("\n" + "\n".join(steps))
    return None


def _find(decision_id: str | None) -> Record:
    found, background = None, []
    with history.reading() as reader:
        for record in reader.records((decision_id or '"deny"').encode(errors="replace")):
            if decision_id not in (None, record.get("decision_id")):
                is_of_call = (
                    record.get("msg") == "decision" and record.get("call_id") == decision_id
                )
                found = found or (record if is_of_call else None)
                continue
            if record.get("msg") == "decision" and (decision_id or _denies(record)):
                found = record
            elif record.get("msg") == "background hook" and decision_id:
                background += record["hooks"]
    if found is None:
        what = f'no decision "{shorten(decision_id)}"' if decision_id else "no denial"
        raise HookdError(f"the log has {what}; `hookd log` lists decisions with their ids")
    return found | {"hooks": found["hooks"] + background}


def _related(record: Record) -> list[Record]:
    """Return the call's other events, its allowance, and the calls that this let through."""
    own_id, call_id = record["decision_id"], record.get("call_id")

    def is_related(other: Record) -> bool:
        if other.get("msg") == "allowance":
            return bool(other.get("id") == own_id)
        if other.get("msg") != "decision" or other.get("decision_id") == own_id:
            return False
        if any(run.get("allowance", {}).get("id") == own_id for run in other["hooks"]):
            return True
        return bool(call_id) and all(other.get(key) == record.get(key) for key in _OF_A_CALL)

    found: dict[str, Record] = {}
    for wanted in filter(None, [own_id, call_id]):
        with history.reading() as reader:
            records = reader.records(framing.encode(wanted).rstrip())
            for other in itertools.islice(filter(is_related, records), MAX_RELATED):
                found[other["ts"]] = other
    return [found[time] for time in sorted(found)]


def _gist(other: Record) -> str:
    if other["msg"] == "allowance":
        is_grant = other["change"] == "granted"
        return f"an allowance for it{granted(other)}" if is_grant else "its allowance was revoked"
    what = shorten(subject(other), 80)
    if any("allowance" in run for run in other["hooks"]):
        what += ", under the allowance"
    if other["event"] in AFTER_TOOL:
        what += ", which ran" if other["event"] == "post_tool_use" else ", which failed"
    return " ".join(
        filter(None, [other["event"], other["permission"], what, f"({other['decision_id']})"])
    )


def _denies(record: Record) -> bool:
    after_tool = record["event"].startswith("post_tool")
    blocked = after_tool and any(run["outcome"] == "deny" for run in record["hooks"])
    # With no hook behind it, a denial is the answer to the prompt `hookd allow`.
    return bool((record["permission"] == "deny" and record["hooks"]) or blocked)


def _outcome(run: dict[str, Any]) -> str:
    return f"{run['outcome']} (else {run['would']})" if run.get("would") else str(run["outcome"])


def _place(run: dict[str, Any]) -> str:
    if not run["source"]:
        return "built in"
    if pack := pack_of(run["source"]):
        return f"{run['source']} (the {pack} pack)"
    return f"{run['source']}:{run['line']}" if run.get("line") else str(run["source"])


def _how_to_allow(record: Record, locks: dict[tuple[str, str], Lock]) -> list[str]:
    held = [locks[guard] for guard in Stop(record).guards if guard in locks]
    can_allow = record.get("digest") and record["permission"] in ("deny", "ask")
    if not can_allow or not all(lock.can_break for lock in held):
        return []
    command = f"hookd allow {record['decision_id']}" + (" --reason TEXT" if held else "")
    return [f"To let this call through once, run `{command}`."]


def _how_to_change(
    run: dict[str, Any],
    locks: dict[tuple[str, str], Lock],
    owners: dict[tuple[str, str], str],
) -> str:
    guard = run["name"], run["source"]
    if lock := locks.get(guard):
        return f"{run['name']}: {lock.advice}"
    if owner := owners.get(guard):
        return f"{run['name']} belongs to {owner}; an entry of your own with that name replaces it."
    name = shlex.quote(run["name"])
    off = f"`hookd disable {name}` switches it off."
    if not run["source"] or pack_of(run["source"]):
        return f"{run['name']} comes with hookd; {off}"
    if run.get("kind") == "rule":
        return f"To change {run['name']}, run `hookd rules edit {name}`; {off}"
    return f"To change {run['name']}, edit {short_path(_place(run))}; {off}"
