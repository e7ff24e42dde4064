"""`hookd replay`."""

from collections import Counter
from typing import TYPE_CHECKING

from hookd.cli import history, local
from hookd.cli.output import AsJson, coloured, json_line, one_line, say, say_diagnostics
from hookd.journal.reader import Record
from hookd.util.text import counted, shorten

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
    """Judge a project's logged events by today's rules, and show what would change."""
    from hookd.engine.replay import Replayer

    root = local.existing_directory(directory)
    wanted = history.Filter(
        since=since, until=until, project=directory or ".", session=session, agent=agent
    )
    replayer, counts = Replayer(), Counter[str]()
    uncertain: list[tuple[Record, Replayed]] = []
    # Changes are printed as they are found, since there may be millions.
    print('{"changed": [' * as_json, end="")
    with history.reading() as reader:
        for record in filter(wanted.admits, reader.records(history.DECISIONS)):
            if record.get("msg") != "decision" or not (heard := replayer.replay(record)):
                continue
            counts["events" if heard.is_exact else "inexact"] += 1
            if heard.before != heard.after and heard.is_exact:
                separator = "," if counts["changed"] else ""
                counts["changed"] += 1
                print(
                    separator + json_line(_fields(record, heard))
                    if as_json
                    else _line(record, heard)
                )
            elif heard.before != heard.after and len(uncertain) < MAX_UNCERTAIN_SHOWN:
                uncertain.append((record, heard))
    if as_json:
        rest = {"events": counts["events"], "inexact": counts["inexact"]}
        print("], " + json_line(rest | {"uncertain": [_fields(*one) for one in uncertain]})[1:])
        return
    for one in uncertain:
        print(_line(*one), "(perhaps)")
    say_diagnostics(
        one for one in replayer.snapshot(root, root).diagnostics if one.level == "error"
    )
    say(f"Judged {counted(counts['events'], 'event')} in {root}; {counts['changed']} would change.")
    if counts["inexact"]:
        say(
            f"{counts['inexact']} more cannot be judged exactly: the input was cut or masked, "
            "or a rule needs what the log does not keep."
        )


def _fields(record: Record, heard: "Replayed") -> dict[str, object]:
    kept = {
        key: record.get(key) for key in ("decision_id", "ts", "event", "project", "tool", "input")
    }
    return kept | {"before": heard.before, "after": heard.after, "rules": heard.rules}


def _line(record: Record, heard: "Replayed") -> str:
    what = (
        f"{shorten(history.subject(record))} [{', '.join(heard.rules)}] ({record['decision_id']})"
    )
    change = " -> ".join(coloured(word.ljust(4)) for word in (heard.before, heard.after))
    return f"{history.local_time(record)} {change} {one_line(what)}"
