"""The words that the commands and the screen share. All that is returned is printable."""

import collections
import time

from hookd.allowing.stops import Stop
from hookd.review.details import Details
from hookd.review.overview import Overview, Turn
from hookd.review.saved import Commit
from hookd.undo.history import RefStep
from hookd.undo.planning import Step
from hookd.undo.records import SavedCall, shown
from hookd.util.text import counted, one_line, shorten

MAX_GIST_CHARS = 300

LETTERS = {"created": "A", "changed": "M", "deleted": "D"}
STATE_STYLES = {"working": "green", "waiting": "yellow", "done": "dim"}


def gist(text: str) -> str:
    """Return the start of a prompt or a command, on one line."""
    return shorten(one_line(" ".join(text[: 4 * MAX_GIST_CHARS].split())), MAX_GIST_CHARS)


def when(moment: float) -> str:
    """Return the time of day, with the date unless it is today."""
    local = time.localtime(moment)
    return time.strftime("%H:%M" if local[:3] == time.localtime()[:3] else "%b %d %H:%M", local)


def title(turn: Turn) -> str:
    text = gist(turn.prompt) if turn.prompt else "(no prompt in the log)"
    return f"(undone) {text}" if turn.is_undone else text


def stop_text(stop: Stop) -> str:
    guards = ", ".join(name for name, _ in stop.guards)
    return gist(f"{stop.subject.removeprefix('Bash ')[:200]} [{guards}]")


def commit_text(commit: Commit) -> str:
    return f"commit {commit.id[:7]} {gist(commit.subject)}" if commit.id else gist(commit.subject)


def failures(turn: Turn) -> list[str]:
    """A command that failed again and again is one line."""
    counts = collections.Counter(gist(failure.call) for failure in turn.failures)
    return [
        f"failed {count} times: {call}" if count > 1 else f"failed: {call}"
        for call, count in counts.items()
    ]


def built_files(details: Details) -> str:
    return f"{counted(details.left_out, 'file')} from a build, a pull or another branch"


def unlisted(details: Details) -> str:
    parts = [f"and {counted(details.more_files, 'more file')}"] if details.more_files else []
    if details.left_out:
        parts.append(f"not shown: {built_files(details)}")
    return one_line(details.problem) or "; ".join(parts)


def skipped(found: Overview, pruned: int) -> str:
    parts = [counted(found.damaged_lines, "damaged log line")] if found.damaged_lines else []
    if pruned:
        parts.append(counted(pruned, "pruned save"))
    parts += map(one_line, found.problems)
    return f"Skipped: {'; '.join(parts)}." if parts else ""


def unlisted_alerts(found: Overview) -> str:
    parts = []
    if found.older_alerts:
        parts.append(f"Losses and open stops from before --since: {found.older_alerts}.")
    if found.stops_begin:
        parts.append(f"For open stops from before {when(found.stops_begin)}, give `--since 1d`.")
    return " ".join(parts)


def kind_of(step: Step) -> str:
    return step.now.kind if step.wanted.kind == "absent" else step.wanted.kind


def step_name(step: Step | RefStep, root: bytes) -> str:
    if not isinstance(step, Step):
        return one_line(step.name)
    return shown(step.path, root) + ("/" if kind_of(step) == "directory" else "")


def put_back(steps: list[Step | RefStep], record: SavedCall) -> str:
    """Say what an undo did, and how to reverse it."""
    done = [step for step in steps if step.acts]
    paths = [step for step in done if isinstance(step, Step)]
    counts = [counted(len(paths), "path")] if paths else []
    if refs := len(done) - len(paths):
        counts.append(f"{counted(refs, 'change')} to git")
    if not counts:
        return "Nothing was put back."
    is_new = any(step.now.kind == "absent" for step in paths)
    again = f"hookd undo {record.id}" + (" --created" if is_new else "")
    return f"Put back {' and '.join(counts)}. To reverse this, run `{again}`."
