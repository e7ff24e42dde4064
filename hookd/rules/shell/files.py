"""What a command does to the files that it names."""

import msgspec


class Files(msgspec.Struct):
    reads: list[str] = []
    writes: list[str] = []
    deletes: list[str] = []  # Or moves away.
