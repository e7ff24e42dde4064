"""Reads `include`."""

import msgspec

from hookd.config.formats.entries import BadEntry, Entry
from hookd.config.formats.parsed import Include


class _Key(msgspec.Struct):
    include: object = None


class _Table(msgspec.Struct):
    path: str
    skip_agents: list[str] = []


def read_includes(entry: Entry) -> None:
    given = entry.read(_Key).include
    line = entry.line
    for item in given if isinstance(given, list) else [given]:
        fields = {"path": item} if isinstance(item, str) else item
        one = Entry(entry.parsed, "`include`", fields, lambda _: line)
        with one.alone():
            table = one.read(_Table)
            if not table.path.strip() or "\0" in table.path:
                raise BadEntry("this is not a path")
            agents = frozenset(agent.lower() for agent in table.skip_agents)
            entry.parsed.includes.append(Include(table.path, agents, line))
