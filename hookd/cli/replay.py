"""`hookd replay`."""

from collections import Counter
from typing import TYPE_CHECKING

from hookd.cli import history, local
from hookd.cli.output import AsJson, coloured, json_line, say, say_diagnostics
from hookd.journal.reader import Record, subject
from hookd.util.text import counted, one_line, shorten

if TYPE_CHECKING:
    from hookd.engine.replay import Replayed

MAX_UNCERTAIN_SHOWN = 100


def replay(
    directory: local.Directory = None,
    since: history.Since = None,
    until: history.Until = None,
    session: history.Session = None,
    agent: history.Agent = None,
    as_json: AsJson = False,
) -> None:
    """Show what today's rules would make of logged events."""
    from hookd.engine.replay import Replayer

    root = local.existing_directory(directory)
    wanted = history.Filter(
        since=since, until=until, project=directory or ".", session=session, agent=agent
    )
    replayer, counts = Replayer(), Counter[str]()
    uncertain: list[tuple[Record, Replayed]] = []
    # Changes are printed as they are found, since there may be millions.
    if as_json:
        print('{"changed": [', end="")
    with history.reading() as reader:
        for record in filter(wanted.matches, reader.records(history.DECISIONS)):
            if record.get("msg") != "decision" or not (replayed := replayer.replay(record)):
                continue
            counts["events" if replayed.is_exact else "inexact"] += 1
            if replayed.before == replayed.after:
                continue
            if replayed.is_exact:
                comma = "," if counts["changed"] else ""
                counts["changed"] += 1
                change = record, replayed
                print(comma + json_line(_fields(*change)) if as_json else _line(*change))
            elif len(uncertain) < MAX_UNCERTAIN_SHOWN:
                uncertain.append((record, replayed))
    if as_json:
        rest = {"events": counts["events"], "inexact": counts["inexact"]}
        print("], " + json_line(rest | {"uncertain": [_fields(*one) for one in uncertain]})[1:])
        return
    for one in uncertain:
        print(_line(*one), "(perhaps)")
    diagnostics = replayer.snapshot(root, root).diagnostics
    say_diagnostics(one for one in diagnostics if one.level == "error")
    say(f"Judged {counted(counts['events'], 'event')} in {root}; {counts['changed']} would change.")
    if counts["inexact"]:
        say(
            f"{counts['inexact']} more cannot be judged exactly: the input was cut or masked, "
            "or a rule needs what the log does not keep."
        )


def _fields(record: Record, replayed: "Replayed") -> dict[str, object]:
    keys = ("decision_id", "ts", "event", "project", "tool", "input")
    kept = {key: record.get(key) for key in keys}
    return kept | {"before": replayed.before, "after": replayed.after, "rules": replayed.rules}


def _line(record: Record, replayed: "Replayed") -> str:
    rules = ", ".join(replayed.rules)
    what = f"{shorten(subject(record))} [{rules}] ({record['decision_id']})"
    change = " -> ".join(coloured(word.ljust(4)) for word in (replayed.before, replayed.after))
    return f"{history.local_time(record)} {change} {one_line(what)}"
