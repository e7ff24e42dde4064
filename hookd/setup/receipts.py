"""Remembers what taking hookd's entries out of a settings file could not bring back.

That is little: whether the file existed, and any empty section that it had.
"""

import hashlib
import json
import os

from hookd.agents.installers import read_text
from hookd.setup.change import Change
from hookd.util import paths

RECEIPT_VERSION = 1


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def receipt_path(settings: str) -> str:
    name = _digest(os.path.realpath(settings))[:16]
    return os.path.join(paths.state_dir(), "installs", f"{name}.json")


def write(settings: str, original: str | None, bare: str) -> Change:
    """`bare` is what uninstalling would leave."""
    receipt: dict[str, object] = {"version": RECEIPT_VERSION, "bare": _digest(bare)}
    if original is not None:
        head = _shared(original, bare)
        tail = _shared(original[head:][::-1], bare[head:][::-1])
        receipt["patch"] = [head, len(bare) - tail, original[head : len(original) - tail]]
    return Change.to(receipt_path(settings), json.dumps(receipt) + "\n")


def restored(settings: str, bare: str) -> str | None:
    """Return the file as it was before `install`, if nothing else has changed it since."""
    try:
        receipt = json.loads(read_text(receipt_path(settings)) or "")
    except ValueError:
        return bare
    if receipt.get("bare") != _digest(bare):
        return bare
    if "patch" not in receipt:
        return bare if os.path.islink(settings) else None
    start, end, text = receipt["patch"]
    return f"{bare[:start]}{text}{bare[end:]}"


def _shared(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071
