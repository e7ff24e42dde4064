"""Finds the turns that have some text in a prompt, a file's name, a command or a commit."""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from hookd.review.overview import Session, Turn
from hookd.review.saved import reading


def matching(sessions: list[Session], text: str) -> list[Session]:
    """Letter case is ignored. A session whose agent or branch matches keeps all its turns."""
    wanted, found = text.casefold(), []
    for session in sessions:
        if wanted in f"{session.agent}\n{session.branch or ''}".casefold():
            found.append(session)
            continue
        turns = [
            turn for turn in session.turns if any(wanted in own.casefold() for own in _texts(turn))
        ]
        if turns:
            found.append(replace(session, turns=turns))
    return found


def _texts(turn: Turn) -> Iterator[str]:
    yield from (turn.id, turn.prompt or "", *turn.edited, *turn.commit_commands)
    yield from (failure.call for failure in turn.failures)
    yield from (call.summary for call in turn.saved)
    if turn.saved:
        with reading(turn.store) as reader:
            work = reader.work(turn.saved)
        yield from (os.fsdecode(change.path.removeprefix(work.root)) for change in work.files)
        yield from (commit.subject for commit in work.commits)
