"""`hookd why`."""

import shlex
from typing import Annotated, Any

import typer

from hookd.cli import history, local
from hookd.cli.output import AsJson, json_line, say, say_json, say_table, short_path
from hookd.journal.reader import Record
from hookd.model.ownership import Lock
from hookd.rules.packs import pack_of
from hookd.util.text import shorten
from hookd_protocol import HookdError

_NOTABLE_OUTCOMES = ("deny", "ask", "warn", "modify", "failed", "timeout")


def why(
    decision_id: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="From `hookd log`. Default: the last denial."),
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
    if as_json:
        return say_json(record | {"how_to_change": steps})
    say(
        f"{record['event']} {shorten(history.subject(record), 200)}",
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
    for text in filter(None, [record.get("reason"), *record.get("messages", ())]):
        say(f"\n{text}")
    if steps:
        say("\n" + "\n".join(steps))
    return None


def _find(decision_id: str | None) -> Record:
    found, background = None, []
    with history.reading() as reader:
        for record in reader.records((decision_id or '"deny"').encode(errors="replace")):
            if decision_id not in (None, record.get("decision_id")):
                continue
            if record.get("msg") == "decision" and (decision_id or _denies(record)):
                found = record
            elif record.get("msg") == "background hook" and decision_id:
                background += record["hooks"]
    if found is None:
        what = f'no decision "{shorten(decision_id)}"' if decision_id else "no denial"
        raise HookdError(f"the log has {what}; `hookd log` lists decisions with their ids")
    return found | {"hooks": found["hooks"] + background}


def _denies(record: Record) -> bool:
    after_tool = record["event"].startswith("post_tool")
    blocked = after_tool and any(run["outcome"] == "deny" for run in record["hooks"])
    return bool(record["permission"] == "deny" or blocked)


def _outcome(run: dict[str, Any]) -> str:
    return f"{run['outcome']} (else {run['would']})" if run.get("would") else str(run["outcome"])


def _place(run: dict[str, Any]) -> str:
    if not run["source"]:
        return "built in"
    if pack := pack_of(run["source"]):
        return f"{run['source']} (the {pack} pack)"
    return f"{run['source']}:{run['line']}" if run.get("line") else str(run["source"])


def _how_to_allow(record: Record, locks: dict[tuple[str, str], Lock]) -> list[str]:
    held = [locks[guard] for guard in history.guards_that_stopped(record) if guard in locks]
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
