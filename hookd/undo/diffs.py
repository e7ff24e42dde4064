"""Shows how an undo would change a file."""

import difflib
import os

from hookd.secrets.files import is_secret_file
from hookd.undo import files
from hookd.undo.planning import Step
from hookd.undo.records import PathState, shown
from hookd.undo.store import Store

MAX_DIFFED_BYTES = 1 << 20


def diff_of(step: Step, store: Store) -> str:
    name = shown(step.path, store.root)
    if is_secret_file(os.fsdecode(step.path)):
        return f"{name} holds secrets, so it is not shown."
    now = wanted = None
    if max(step.now.size, step.wanted.size) <= MAX_DIFFED_BYTES:
        now = files.read_small(step.path, MAX_DIFFED_BYTES) if step.now.oid else b""
        wanted = store.contents.get(step.wanted.oid) or b""
    if step.now.oid == step.wanted.oid:
        return f"{name}: {_described(step.now)} becomes {_described(step.wanted)}."
    if now is None or wanted is None or b"\0" in now + wanted or len(wanted) > MAX_DIFFED_BYTES:
        size = len(wanted) if wanted else step.wanted.size
        return f"{name} is binary or large: {step.now.size} bytes become {size}."
    old, new = (side.decode(errors="backslashreplace").splitlines(True) for side in (now, wanted))
    lines = difflib.unified_diff(old, new, f"{name} (now)", f"{name} (saved)")
    return "\n".join(line.removesuffix("\n") for line in lines)


def _described(state: PathState) -> str:
    return f"mode {state.mode:o}" if state.kind == "file" else state.kind
