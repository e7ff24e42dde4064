"""Everything that commands print goes through here, so that no text can drive the terminal."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

import msgspec
import typer

from hookd.util.paths import relative_to
from hookd.util.text import one_line, printable, printable_json
from hookd_protocol import Diagnostic, HookdError, framing

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]

_COLOURS = {
    **dict.fromkeys(("deny", "block", "error", "failed", "timeout", "FAIL"), "red"),
    **dict.fromkeys(("ask", "warn", "warning", "untrusted", "WARN"), "yellow"),
    **dict.fromkeys(("allow", "on", "ok"), "green"),
    "modify": "cyan",
}


class Finish(Exception):
    """Ends a command with an exit status."""

    def __init__(self, code: int) -> None:
        self.code = code


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def coloured(word: str) -> str:
    colour = _COLOURS.get(word.strip())
    return typer.style(word, fg=colour) if colour and wants_colour() else printable(word)


def say(text: str = "", *, lead: str = "") -> None:
    """Print `text`, after a word such as `deny` that is coloured at a terminal."""
    print(" ".join(filter(None, [coloured(lead), printable(text)])))


def say_styled(text: str, style: str = "") -> None:
    """`style` is a colour, `bold` or `dim`."""
    text = printable(text)
    if style and wants_colour():
        colour = None if style in ("bold", "dim") else style
        text = typer.style(
            text, fg=colour, bold=style == "bold" or None, dim=style == "dim" or None
        )
    print(text)


def complain(text: str) -> None:
    print(f"hookd: {printable(text)}", file=sys.stderr)


def confirm(question: str, *, yes: bool, can_ask: bool = True) -> None:
    """Return only if the person agrees, now or with `--yes`."""
    if yes:
        return
    if not (can_ask and sys.stdin.isatty()):
        raise HookdError("nothing was changed; add --yes to go on without being asked")
    if not typer.confirm(question):
        raise HookdError("nothing was changed")


def json_line(value: object) -> str:
    return printable_json(framing.encode(value).rstrip().decode())


def say_json(value: object) -> None:
    print(printable_json(msgspec.json.format(framing.encode(value)).decode()))


def say_result(fields: Mapping[str, object], text: str, as_json: bool) -> None:
    if as_json:
        say_json(fields)
    else:
        say(text)


def say_table(
    rows: Iterable[Sequence[str]], *, heading: Sequence[str] = (), indent: int = 0
) -> None:
    from rich.cells import cell_len

    cells = [list(map(one_line, row)) for row in [*([heading] if heading else []), *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (coloured(c) + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True))
        print((" " * indent + "  ".join(padded)).rstrip())


def say_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        say(str(diagnostic), lead=f"{diagnostic.level:<7}")


def path_text(path: bytes) -> str:
    """Return a path for JSON, which has no way to hold other bytes than UTF-8."""
    return path.decode(errors="backslashreplace")


def short_path(path: str) -> str:
    """Return `path` as a person would type it from here."""
    below_home = relative_to(path, os.path.expanduser("~"))
    here = os.getcwd()
    return (here != "/" and relative_to(path, here)) or (f"~/{below_home}" if below_home else path)
