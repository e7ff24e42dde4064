"""Reads a layer again without losing a guard to an editor or to git."""

import time

from hookd.config.discovery import read_layer
from hookd.config.git_state import sign_of_work
from hookd.config.last_good import Versions
from hookd.config.layer import Layer, LayerKey
from hookd.config.losses import differences
from hookd.config.sources import SourceReader
from hookd.config.stamps import UNSURE

# An editor may empty or remove a file for a moment while saving it.
SETTLE_S = 0.025
SETTLE_WAITS = 5


def read_settled(
    key: LayerKey, trust: frozenset[str], max_bytes: int, old: Layer | None, before: Versions
) -> Layer:
    """A layer that may have been read in the middle of a save waits, and is read again."""

    def read(previous: Layer | None) -> Layer:
        reader = SourceReader(max_bytes, previous.sources if previous else (), before)
        layer = read_layer(key, trust, reader)
        held = _files_that_lost_guards(before, layer)
        if sign := sign_of_work([*held, *(before[path].real_path for path in held)]):
            reader = SourceReader(
                max_bytes, [*(old.sources if old else ()), *layer.sources], before, held
            )
            reader.report("warning", sign, "git is at work, so the guards that it removed stay on")
            # Its removal is watched for, and each sweep sees whether it has grown too old.
            reader.stamps.stat(sign)
            reader.stamps.by_path[sign] = UNSURE
            return read_layer(key, trust, reader)
        return layer

    layer, waited = read(old), 0  # The waits that it has gone through with no change to its files.
    for _ in range(SETTLE_WAITS):
        if waited >= _waits_needed(layer, before):
            return layer
        time.sleep(SETTLE_S)
        layer, waited = (read(layer), 0) if layer.stamps.is_stale() else (layer, waited + 1)
    # In the end it counts, unless a file went only just now: that is another save, and its end
    # starts another read.
    return old if old and not waited and _waits_needed(layer, before) == SETTLE_WAITS else layer


def _files_that_lost_guards(before: Versions, layer: Layer) -> set[str]:
    found = differences(before, layer.versions)
    return {path for path, _, is_gone in found if is_gone and before[path].trusted == layer.trusted}


def _waits_needed(layer: Layer, before: Versions) -> int:
    """Return for how many waits a layer's files must stay as they are before it counts."""
    if layer.retry:
        return 0
    if lost := _files_that_lost_guards(before, layer):
        # On a busy machine, an editor can leave a file missing or empty for longer than one wait.
        with_text = {path for path, version in layer.versions.items() if version.text}
        return SETTLE_WAITS if lost - with_text else 1
    if any(source.problem for source in layer.sources) and layer.stamps.is_stale():
        return 1  # The trouble may have begun part way through the read, which then saw half of it.
    fresh = [source for source in layer.sources if source.stamp == UNSURE]
    return int(any(source.problem or not (source.good and source.good.text) for source in fresh))
