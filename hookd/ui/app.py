"""The screen: stops and losses on top, sessions on the left, and the diff on the right."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.events import DescendantFocus
from textual.widgets import Footer, Input, OptionList, Static, Tree

from hookd.allowing.stops import Stop
from hookd.review import search, wording
from hookd.review.overview import Loss, Overview, overview
from hookd.review.recent import RecentLog, Scope
from hookd.ui import items
from hookd.ui.actions import Allowing, Config, Undoing
from hookd.ui.dialog import AskText, Confirm
from hookd.ui.items import Item
from hookd.ui.outline import Outline
from hookd.undo import Failure
from hookd.util.text import one_line
from hookd_protocol import HookdError

FIRST_READ_BYTES = 512 << 10
POLL_S = 0.3
REREAD_S = 5  # For what the log does not tell of, such as an undo in another terminal.


class Alerts(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
    ]


class Page(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
    ]


class ReviewApp(App[None]):
    TITLE = "hookd ui"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "#outline"
    CSS = """
    Alerts, Outline, Page {
        border: round $foreground 30%; background: $background; scrollbar-size-vertical: 1;
        border-title-color: $text;
        &:focus { border: round $accent; background-tint: transparent; }
    }
    Alerts { height: auto; max-height: 6; padding: 0; text-wrap: nowrap; text-overflow: ellipsis; }
    Outline { width: 40%; max-width: 64; overflow-x: hidden; }
    Page { width: 1fr; }
    Toast { padding: 0 1; margin: 0 1 1 0; width: auto; max-width: 90%; }
    #skipped { color: $text-muted; }
    #search, #skipped, Alerts { display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("u", "undo", "Undo"),
        Binding("a", "allow", "Allow stop"),
        Binding("slash", "search", "Search"),
        Binding("escape", "end_search", "End search"),
        Binding("tab", "focus_next", "Next pane", priority=True),
        Binding("q", "quit", "Quit"),
    ]

    def __init__(self, scope: Scope, since: float, config: Config) -> None:
        super().__init__()
        self._scope, self._since, self._config = scope, since, config
        # The screen is drawn from the very end of the log. The rest is read once it is there.
        self._log_end = RecentLog(scope, max_bytes=FIRST_READ_BYTES)
        self._is_partial = self._is_stale = bool(self._log_end.begins)
        self._found = overview(scope, self._log_end, since and max(since, self._log_end.begins))
        self._listed: list[Loss | Stop] = []
        self._is_on_alert = False  # The list on top had the focus more recently than the tree.
        self._paged: Item | None = None
        self.alerts, self.outline = Alerts(markup=False), Outline()
        self.page = Static(id="page", markup=False)
        self.search = Input(placeholder="A prompt, file or command", id="search", compact=True)

    def compose(self) -> ComposeResult:
        self.alerts.border_title, self.outline.border_title = "Losses and stops", "Sessions"
        yield self.alerts
        with Horizontal():
            yield self.outline
            yield Page(self.page)
        yield Static(id="skipped", markup=False)
        yield self.search
        yield Footer()

    def on_mount(self) -> None:
        self._show_alerts()
        self.outline.show(self._found.sessions)
        self.page.update(self._page_of(self.item))
        self._follow()

    def on_unmount(self) -> None:
        self._log_end.close()

    # Showing

    @work
    async def _follow(self) -> None:
        read_at = time.monotonic()
        while True:
            await asyncio.sleep(POLL_S)
            is_due, self._is_stale = self._is_stale or time.monotonic() > read_at + REREAD_S, False
            with self._reporting():
                if found := await asyncio.to_thread(self._read, is_due):
                    read_at = time.monotonic()
                    if found != self._found or not found.sessions:
                        self._found = found
                        self._show_alerts()
                        self._show_sessions()

    def _read(self, is_due: bool) -> Overview | None:
        if self._is_partial:
            self._log_end.close()
            self._log_end, self._is_partial = RecentLog(self._scope, self._since), False
        if self._log_end.catch_up() or is_due:
            return overview(self._scope, self._log_end, self._since)
        return None

    def _show_alerts(self) -> None:
        chosen = self._alert
        listed: list[Loss | Stop] = [*self._found.losses, *self._found.stops]
        if listed != self._listed:
            self._listed = listed
            self.alerts.set_options(map(items.label, listed))
            if listed:
                self.alerts.highlighted = listed.index(chosen) if chosen in listed else 0
            elif self._is_on_alert:
                self._is_on_alert = False
                self.outline.focus()
            self.alerts.display = bool(listed)
            self.refresh_bindings()
        skipped = wording.skipped(self._found, sum(one.is_pruned for one in self._found.sessions))
        if not self._is_partial:
            older = "For older work, give --since." if self._found.has_older else ""
            skipped = f"{skipped} {wording.unlisted_alerts(self._found) or older}".strip()
        notice = self.screen_stack[0].query_one("#skipped", Static)
        notice.update(Text(skipped))
        notice.display = bool(skipped)

    @on(Input.Changed, "#search")
    @work(exclusive=True, group="sessions")
    async def _show_sessions(self) -> None:
        sessions = self._found.sessions
        with self._reporting():
            if self.search.value:
                sessions = await asyncio.to_thread(search.matching, sessions, self.search.value)
        self.outline.show(sessions)
        self._show_page()

    @property
    def _alert(self) -> Loss | Stop | None:
        number = self.alerts.highlighted
        return self._listed[number] if number is not None and self._listed[number:] else None

    @property
    def item(self) -> Item | None:
        """What the cursor is on."""
        return self._alert if self._is_on_alert else self.outline.place

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        if event.widget in (self.alerts, self.outline):
            self._is_on_alert = event.widget is self.alerts
            self._show_page()

    @on(Tree.NodeHighlighted)
    @on(OptionList.OptionHighlighted)
    @work(exclusive=True, group="page")
    async def _show_page(self) -> None:
        item = self.item
        text = await asyncio.to_thread(self._page_of, item)
        if text != self.page.content:
            self.page.update(text)
        if _identity(item) != _identity(self._paged):
            self.screen_stack[0].query_one(Page).scroll_home(animate=False)
        self._paged = item

    def _page_of(self, item: Item | None) -> Text:
        if item:
            return items.page(item)
        if self.search.value:
            return Text("No turn matches.")
        return Text("Reading the log…" if self._is_partial else "No agent has worked here yet.")

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (Failure, HookdError, OSError) as error:
            message = error.message if isinstance(error, HookdError) else str(error)
            self.notify(one_line(message), severity="error", markup=False)

    # Keys

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "allow":
            return any(isinstance(one, Stop) for one in self._listed) or None
        if action == "focus_next":
            return len(self.screen_stack) == 1
        return action != "end_search" or self.search.display

    def action_search(self) -> None:
        self.search.display, self._is_on_alert = True, False
        self.search.focus()

    @on(Input.Submitted, "#search")
    def _leave_search(self) -> None:
        self.outline.focus()

    def action_end_search(self) -> None:
        self.search.value, self.search.display = "", False
        self.outline.focus()
        self.refresh_bindings()

    @work(exclusive=True, group="change")
    async def action_allow(self) -> None:
        """Take the stop that the cursor is on, or else the latest."""
        stop = next(one for one in (self.item, *self._listed) if isinstance(one, Stop))
        with self._reporting():
            allowing = await asyncio.to_thread(Allowing, stop, self._config)
            reason: str | None = ""
            if allowing.needs_reason:
                question = "Its guard is locked. Why allow it? The reason is recorded."
                reason = await self.push_screen_wait(AskText(question, [wording.stop_text(stop)]))
            if reason is None:
                return
            allowance = allowing.allowance(reason)
            if await self.push_screen_wait(Confirm("Allow this?", allowing.describe(allowance))):
                await asyncio.to_thread(allowing.grant, allowance)
                self._changed("Allowed. The agent can try again now.")

    @work(exclusive=True, group="change")
    async def action_undo(self) -> None:
        item = self.item
        if item is None or isinstance(item, Stop):
            self.notify("Choose a loss, a session, a turn or a file to undo.")
            return
        with self._reporting():
            undoing = await asyncio.to_thread(Undoing, item, self._config)
            while (answer := await self._ask(undoing)) == "created":
                undoing = await asyncio.to_thread(Undoing, item, self._config, created=True)
            if answer:
                self._changed(await asyncio.to_thread(undoing.run))

    async def _ask(self, undoing: Undoing) -> str | None:
        question, lines = f"Undo {undoing.what}?", undoing.describe()
        dialog = Confirm(question, lines, offers_created=undoing.keeps_new_files)
        return await self.push_screen_wait(dialog)

    def _changed(self, message: str) -> None:
        self.clear_notifications()
        self.notify(message, markup=False, timeout=10)
        self._is_stale = True


def _identity(item: Item | None) -> object:
    return item.key if isinstance(item, items.Place) else item
