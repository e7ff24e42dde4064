"""What the cursor can be on, with its line in a list and its page on the right.

Everything is a Rich `Text` made of printable pieces, so no markup or escape sequence acts.
"""

import itertools
from collections.abc import Iterator

import msgspec
from rich.text import Text

from hookd.allowing.stops import Stop
from hookd.review import details, wording
from hookd.review.details import ChangedFile, Details
from hookd.review.overview import Loss, Session, Turn
from hookd.review.patches import styled
from hookd.util.text import counted, one_line, printable, shorten

MAX_FILES = 200  # Of one turn.
MAX_PAGE_LINES = 1000
MAX_LINE_CHARS = 500
MAX_PROMPT_CHARS = 2000

_LETTER_STYLES = {"created": "green", "changed": "yellow", "deleted": "red"}

_Line = tuple[str, str]  # Its text and its style.


class Place(msgspec.Struct):
    """A session, one of its turns, or one of that turn's files."""

    session: Session
    turn: Turn | None = None
    file: ChangedFile | None = None

    @property
    def key(self) -> tuple[object, ...]:
        """It stays the same while the session goes on."""
        return self.session.key, self.turn and self.turn.id, self.file and self.file.path


Item = Place | Loss | Stop


def label(item: Item) -> Text:
    if isinstance(item, Loss):
        when = wording.when(item.call.started)
        return Text.assemble(("lost ", "bold red"), (f"{when} ", "dim"), wording.gist(item.text))
    if isinstance(item, Stop):
        when = wording.when(item.at.timestamp())
        return Text.assemble(("stop ", "bold yellow"), (f"{when} ", "dim"), wording.stop_text(item))
    session, turn, file = item.session, item.turn, item.file
    if file:
        letter = wording.LETTERS[file.verb], _LETTER_STYLES[file.verb]
        return Text.assemble(letter, f" {file.name} ", (file.size, "dim"))
    if turn:
        failed = ("! ", "red") if turn.failures else ""
        return Text.assemble((f"{wording.when(turn.started)} ", "dim"), failed, wording.title(turn))
    return Text.assemble(
        (wording.gist(session.agent) or "agent", "bold"),
        (f" {session.state} ", wording.STATE_STYLES[session.state]),
        wording.gist(session.branch or session.project.rpartition("/")[2]),
    )


def files_of(place: Place) -> list[ChangedFile]:
    assert place.turn
    return details.of_turn(place.turn, place.session, MAX_FILES).files


def page(item: Item) -> Text:
    """This reads the store, and blocks."""
    lines = list(itertools.islice(_lines(item), MAX_PAGE_LINES + 1))
    if len(lines) > MAX_PAGE_LINES:
        lines[-1] = "It goes on. Choose one file, or run `hookd diff`.", "yellow"
    texts = (Text(shorten(printable(text), MAX_LINE_CHARS), style) for text, style in lines)
    joined = Text("\n").join(texts)
    joined.expand_tabs(4)
    return joined


def _lines(item: Item) -> Iterator[_Line]:
    if isinstance(item, Stop):
        yield from _paragraph(item.subject, "bold")
        yield from _paragraph(str(item.record.get("reason") or ""), "")
        yield f"In {one_line(item.location[1])}", "dim"
        yield f"hookd allow {item.id}", "dim"
    elif isinstance(item, Loss):
        yield from _paragraph(item.text, "bold")
        yield item.command, "dim"
        call = Turn(item.call.turn, item.call.started, store=item.store, saved=[item.call])
        yield from _work(details.of_saved(call, MAX_FILES, is_by_id=True))
    elif item.file:
        yield from _patch(item.file)
    elif item.turn:
        yield from _paragraph(item.turn.prompt or wording.title(item.turn), "bold")
        yield f"turn {item.turn.id}" + (", undone" if item.turn.is_undone else ""), "dim"
        yield from ((text, "red") for text in wording.failures(item.turn))
        yield from _work(details.of_turn(item.turn, item.session, MAX_FILES))
    else:
        session = item.session
        yield one_line(session.project), "bold"
        yield f"session {one_line(session.id or '')}", "dim"
        when = wording.when(session.last_event)
        yield f"{counted(len(session.turns), 'turn')}; last event {when}", "dim"
        if session.is_pruned:
            yield "Its first calls are no longer saved.", "yellow"
        if whole := session.as_one_turn():
            yield from _work(details.of_saved(whole, MAX_FILES))


def _paragraph(text: str, style: str) -> Iterator[_Line]:
    for line in shorten(text, MAX_PROMPT_CHARS).splitlines():
        for start in range(0, len(line) or 1, MAX_LINE_CHARS):
            yield line[start : start + MAX_LINE_CHARS], style


def _work(work: Details) -> Iterator[_Line]:
    yield from ((wording.commit_text(commit), "cyan") for commit in work.commits)
    if unlisted := wording.unlisted(work):
        yield unlisted, "dim"
    if not work.files:
        yield "No file was changed.", "dim"
    for file in work.files:
        yield "", ""
        yield from _patch(file)


def _patch(file: ChangedFile) -> Iterator[_Line]:
    yield f"{wording.LETTERS[file.verb]} {file.name}  {file.size}", "bold underline"
    if not file.diffs:
        yield "Undo has not saved this change.", "dim"
    for diff in file.diffs:
        if not diff.withheld:
            for text, style in styled(diff.lines()):
                # The heading has said what these lines of a patch's header say.
                if style != "bold" or text.startswith(("old mode", "new mode")):
                    yield text, style
