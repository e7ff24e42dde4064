"""Reads refs in git's reftable format, as `Documentation/technical/reftable` lays it out."""

import io
import os
from collections.abc import Iterator
from typing import BinaryIO

from hookd.util.files import open_regular

MAX_TABLES = 100  # Git merges them, so that there are about as many as the log of the refs' number.
MAX_RECORDS = 200_000  # That come before the ref. HEAD is among the first, and branches follow.
_DELETED, _COMMIT, _PEELED_TAG, _SYMBOLIC = range(4)


def look_up(directory: str, ref: str) -> str | None:
    """Return what a file for `ref` would hold. Raises `OSError`, `ValueError` or `IndexError`."""
    try:
        return _in_newest_table(directory, os.fsencode(ref))
    except FileNotFoundError:  # Git merged the tables after their list was read.
        return _in_newest_table(directory, os.fsencode(ref))


def every_ref(directory: str) -> dict[str, str]:
    """Return the same for all refs, with the same errors."""
    found: dict[bytes, str | None] = {}
    for table in _tables(directory):
        with open_regular(f"{directory}/{table}") as file:
            found.update(_refs(file))
    return {os.fsdecode(name): value for name, value in found.items() if value}


def _tables(directory: str) -> list[str]:
    """The oldest comes first."""
    with open_regular(f"{directory}/tables.list") as file:
        return os.fsdecode(file.read(MAX_TABLES * 256)).split()


def _in_newest_table(directory: str, wanted: bytes) -> str | None:
    for table in reversed(_tables(directory)):
        with open_regular(f"{directory}/{table}") as file:
            for number, (name, value) in enumerate(_refs(file)):
                if name == wanted:
                    return value
                if name > wanted:  # The names are sorted.
                    break
                if number == MAX_RECORDS:
                    raise ValueError("too many refs")
    return None


def _refs(table: BinaryIO) -> Iterator[tuple[bytes, str | None]]:
    header = table.read(24)
    if header[:5] not in (b"REFT\x01", b"REFT\x02"):
        raise ValueError("not a reftable")
    block_size = int.from_bytes(header[5:8])
    id_size = 32 if header[4] == 2 and table.read(4) == b"s256" else 20
    start = 0  # The first block's length counts the file's header too.
    while table.read(1) == b"r":
        end = start + int.from_bytes(table.read(3))
        if end <= table.tell():
            raise ValueError("a block has no length")
        block = table.read(end - table.tell())
        # A block ends in a list of three-byte offsets, and their number.
        restarts = int.from_bytes(block[-2:])
        yield from _records(block[: -2 - 3 * restarts], id_size)
        is_padded = table.read(1) == b"\0"
        start = table.seek(max(end, start + block_size) if is_padded else end)


def _records(block: bytes, id_size: int) -> Iterator[tuple[bytes, str | None]]:
    data, name = io.BytesIO(block), b""
    while data.tell() < len(block):
        shared_with_last = _varint(data)
        rest_size, kind = divmod(_varint(data), 8)
        name = name[:shared_with_last] + data.read(rest_size)
        _varint(data)  # Which update wrote it.
        if kind == _DELETED:
            yield name, None
        elif kind == _SYMBOLIC:
            yield name, "ref: " + data.read(_varint(data)).decode(errors="replace")
        else:
            ids = data.read(2 * id_size if kind == _PEELED_TAG else id_size)
            yield name, ids[:id_size].hex()


def _varint(data: io.BytesIO) -> int:
    value = -1
    for _ in range(8):
        byte = data.read(1)[0]
        value = ((value + 1) << 7) | (byte & 0x7F)
        if byte < 0x80:
            return value
    raise ValueError("a number is too long")
