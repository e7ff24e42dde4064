"""`hookd diff`."""

import functools
import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from hookd.cli import local
from hookd.cli.output import complain, say, say_styled, say_table
from hookd.util.text import counted
from hookd_protocol import HookdError

if TYPE_CHECKING:
    from hookd.review.details import Details


def diff(
    given: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]", help="Of a call, a turn or a session. Default: the last session."
        ),
    ] = None,
    turn: Annotated[
        bool, typer.Option("--turn", help="Only the last turn that changed something, or ID's.")
    ] = False,
    stat: Annotated[bool, typer.Option("--stat", help="Only count each file's lines.")] = False,
    directory: local.InDirectory = None,
) -> None:
    """Print what a call, a turn or a session changed, as a patch."""
    from hookd.review import wording

    work = _details(given, turn, local.existing_directory(directory))
    if work.problem:
        raise HookdError(work.problem)
    if not work.files:
        complain("it changed no file")
    elif stat:
        _say_stat(work)
    else:
        _say_patch(work)
    sys.stdout.flush()
    if work.left_out:
        complain(f"left out: {wording.built_files(work)}")


def _details(given: str | None, is_turn: bool, place: str) -> "Details":
    from hookd.cli.undo import IS_OFF, find_store, undo_options, why_not
    from hookd.review import details
    from hookd.review.overview import Turn
    from hookd.undo import Failure, roots, selection

    unit: selection.Unit = "turn" if is_turn else "call" if given else "session"
    try:
        store, given = find_store(place, given, is_turn=is_turn)
        if store is None:
            raise HookdError(why_not(given, place, undo_options(place)[1]))
        with store.reading():
            wanted = selection.Selection(id=given, unit=unit)
            worktree = roots.worktree_root(os.fsencode(place))
            calls = selection.chosen_calls(store.timeline, wanted, worktree)
            is_shortened = calls[0].session in store.timeline.shortened_sessions()
    except Failure as error:
        raise HookdError(str(error)) from None
    if not given and not undo_options(place)[1]:
        complain(IS_OFF)
    if is_shortened and not is_turn and given not in (calls[0].id, calls[0].turn):
        complain("the session's first calls are no longer saved")
    chosen = Turn(calls[0].turn, calls[-1].started, store=store.directory, saved=calls)
    return details.of_saved(chosen, is_by_id=unit == "call" and given == calls[0].id)


def _say_stat(work: "Details") -> None:
    from hookd.review.wording import LETTERS

    say_table((LETTERS[file.verb], file.name, file.size) for file in work.files)
    counts = [file.counts for file in work.files if file.counts]
    added, removed = sum(pair[0] for pair in counts), sum(pair[1] for pair in counts)
    say(f"{counted(len(work.files), 'file')}, +{added} -{removed}")


def _say_patch(work: "Details") -> None:
    from hookd.review.patches import FileDiff, styled

    diffs = [functools.reduce(FileDiff.followed_by, file.diffs) for file in work.files]
    for one in diffs:
        if sys.stdout.isatty():
            for text, style in styled(one.lines()):
                say_styled(text, style)
        else:
            sys.stdout.buffer.writelines(line + b"\n" for line in one.inert_lines())
    sys.stdout.flush()
    if lacking := sum(bool(one.withheld or one.out_of_reach) for one in diffs):
        pruned = f" ({counted(work.pruned, 'pruned save')})" if work.pruned else ""
        complain(f"the patch lacks {counted(lacking, 'file')}{pruned}; see its # lines")
    for one in diffs:
        if one.has_others_edits:
            complain(f"{one.name} also has the edits of others, on which the calls built")
