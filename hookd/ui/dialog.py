"""The question that comes before every change."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, Static

from hookd.util.text import one_line


class _Dialog(ModalScreen[str | None]):
    """It gives None if the person declines."""

    AUTO_FOCUS = "VerticalScroll"
    DEFAULT_CSS = """
    _Dialog { align: center middle; }
    _Dialog VerticalScroll {
        width: 90%; max-width: 100; height: auto; max-height: 80%;
        border: round $warning; padding: 0 1; background: $surface;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "answer", "Cancel")]

    def __init__(self, question: str, lines: list[str]) -> None:
        super().__init__()
        rest = (f"\n{one_line(line)}" for line in lines)
        self.text = Text.assemble((one_line(question), "bold"), "\n", *rest)

    def compose(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self.text)
        yield Footer()

    def action_answer(self, answer: str | None = None) -> None:
        self.dismiss(answer)


class Confirm(_Dialog):
    """It gives `yes`, or `created` to have an undo remove new files too."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "answer('yes')", "Yes"),
        Binding("n", "answer", "No"),
        Binding("c", "created", "Remove new files too"),
    ]

    def __init__(self, question: str, lines: list[str], *, offers_created: bool = False) -> None:
        super().__init__(question, lines)
        self._offers_created = offers_created

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "created" or self._offers_created

    def action_created(self) -> None:
        self.dismiss("created")


class AskText(_Dialog):
    AUTO_FOCUS = "Input"

    def compose(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self.text)
            yield Input(compact=True)
        yield Footer()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.dismiss(event.value)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
