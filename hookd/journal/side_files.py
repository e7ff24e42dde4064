"""Plain-text lines for files that the config names."""

import os

from hookd.util import masking
from hookd.util.text import printable


def append_lines(path: str, lines: list[str]) -> None:
    """Raises `OSError`. It never waits, even if `path` is a FIFO."""
    text = "".join(printable(masking.mask(line)).replace("\n", "\\n") + "\n" for line in lines)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600)
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
