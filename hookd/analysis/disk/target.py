"""The field `target`: the host, context, profile, project or workspace that a command acts on."""

import functools
import os
import re
from collections.abc import Callable

from hookd.analysis.disk import stored
from hookd.analysis.disk.tools import TARGETS, TARGETS_BY_PACK, Setting, Target
from hookd.analysis.paths import marks
from hookd.analysis.programs import destruction
from hookd.analysis.programs.patterns import ToolCall
from hookd.analysis.walk.command import ExpandedCommand, Texts
from hookd.util.paths import ancestry
from hookd.util.regexes import lazy_regex

# A password may hold any character, and a path may hold `@`.
_AUTHORITY = lazy_regex(
    r"://(?:[^/:@]*:(?!\d+[/,?])[^@]*@)?(?:[^/?]*@)?(?:/[^?]*\?(?:.*&)?host=)?([^/?#;&]*)"
)
_NOT_THE_HOST = lazy_regex(r"^tcp:|:\d+$")
_PATH = lazy_regex(r"(--[\w-]+|\$\w+)?(.*)")


@functools.cache
def _rows() -> dict[str, Target]:
    by_pack = {
        name: row
        for pack, row in reversed(TARGETS_BY_PACK.items())
        for rows in destruction.TABLES[pack].values()
        for names in rows
        for name in names.split()
    }
    return by_pack | {name: row for names, row in TARGETS.items() for name in names.split()}


def target_of(command: ExpandedCommand, may_block: Callable[[], None]) -> Texts:
    """A command on another machine also has the target of the one that sent it there."""
    tool = _Tool.of(command, may_block)
    found = tool.target(tool.row) if tool else ()
    if command.sender and (machine := command.context.machine):
        found += target_of(command.sender, may_block)
        found += (marks.shown(command.sender.context.with_values(machine.name)),)
    return tuple(dict.fromkeys(found))


def _hosts(value: str) -> list[str]:
    """A URL comes down to its hosts, so that no rule or message sees its password."""
    found = _AUTHORITY.search(value)
    first, *others = (found[1] if found else value).split(",")
    others = [host for host in others if not host.isdigit()]  # SQL Server's port.
    return [_NOT_THE_HOST.sub("", host) for host in (first, *others) if host]


class _Tool:
    """A command, with the caller's variables filled in."""

    def __init__(
        self, command: ExpandedCommand, words: ToolCall, may_block: Callable[[], None]
    ) -> None:
        self.row = _rows()[words.program]
        self._command, self._may_block = command, may_block
        args = words.args
        if self.row.has_leading_flags:
            own = (at for n, at in enumerate(words.starts) if n not in words.maybe_values)
            args = args[: next(own, None)]
        elif "--" in args:
            args = args[: args.index("--")]
        usage = " ".join(f"{flag}=" for flag in self.row.flags.split())
        self._given = destruction.words_of(words.program, args, usage=usage).given
        self._operands, self._line = words.words, marks.shown(" ".join(args))

    @classmethod
    def of(cls, command: ExpandedCommand, may_block: Callable[[], None]) -> "_Tool | None":
        name = command.name
        if name not in _rows() and not destruction.tool_named(name):
            return None
        args = [command.context.with_values(arg) for arg in command.args]
        words = (destruction.tool_calls(name, args, None) or [destruction.words_of(name, args)])[-1]
        return cls(command, words, may_block) if words.program in _rows() else None

    def target(self, row: Target) -> Texts:
        hosts: Texts = ()
        for source in (self._switched_to, self._named, self._inherited):
            hosts = hosts or tuple(host for value in source(row) for host in _hosts(value))
        hosts += tuple(filter(None, map(self._command.variable, row.accounts.split())))
        if row.uses_ssh and not self._command.context.machine:
            hosts += tuple(name for host in hosts for name in self._host_name(host))
        return hosts

    def _flags(self, flags: str) -> Texts:
        return tuple(value for flag in flags.split() for value in self._given(flag)[-1:] if value)

    def _text(self, row: Target) -> str:
        words = (*self._operands, *dict.fromkeys(self._flags(row.like_operands)))
        return " ".join(";".join(word.split()) for word in words)

    def _named(self, row: Target) -> Texts:
        found = re.finditer(row.operands, self._text(row)) if row.operands else ()
        return self._flags(row.flags) + tuple(one[one.lastindex or 0] for one in found)

    def _switched_to(self, row: Target) -> Texts:
        found = row.switch and re.match(row.switch, self._text(row))
        return ((found[1],) if found[1] else self._flags(row.flags)) if found else ()

    def _inherited(self, row: Target) -> Texts:
        for name in row.variables.split():
            if value := self._command.variable(name):
                return (value,)
        if not (setting := row.stored):
            return ()
        self._may_block()
        name = "".join(self.target(setting.name)[:1]) or "default" if setting.name else ""
        paths = self._paths(setting, name)
        if switched := self._switched_earlier(setting, name, paths):
            return switched
        key = setting.key
        key = key if callable(key) else tuple(part.format(name) for part in key)
        for path in () if self._command.context.machine else paths:
            if marks.OPEN in path:
                raise stored.UnreadableFact(f"where {marks.shown(path)} is cannot be told")
            if found := stored.read(path, setting.parse, key):
                return found
        return ()

    def _switched_earlier(self, setting: Setting, name: str, paths: list[str]) -> Texts:
        """In `kubectx prod && kubectl delete …`, the file does not yet say `prod`."""
        for command in reversed(self._command.switches):
            tool = _Tool.of(command, self._may_block)
            if tool and command.context.machine == self._command.context.machine:
                if setting.set_by and (chosen := re.search(setting.set_by, tool._line)):
                    return (chosen[chosen.lastindex or 0],)
                for row in (tool.row, tool.row.stored and tool.row.stored.name):
                    if row and row.stored is setting and (found := tool._switched_to(row)):
                        if tool._paths(setting, name) == paths:
                            return found
        return ()

    def _paths(self, setting: Setting, name: str) -> list[str]:
        """A variable may list several files, as `KUBECONFIG` does."""
        place = self._command.context
        directory = self._absolute(
            "".join(self._flags(self.row.chdir)[:1]), self._command.directory
        )
        for entry in setting.paths.split():
            _, source, rest, _ = _PATH.split(entry.replace("{}", name), maxsplit=1)
            if not source:
                paths = [rest]
            elif source.startswith("$"):
                listed = (self._command.variable(source[1:]) or "").split(":")
                paths = [path + rest for path in listed if path]
            else:
                paths = [path + rest for path in self._flags(source)]
            if rest.startswith("^"):
                above = [f"{one}/{rest[1:]}" for one in reversed(ancestry(directory))]
                paths = [path for path in above if os.path.lexists(path)][:1]
            if paths:
                paths = [self._absolute(path, directory) for path in paths]
                return [setting.moved(one, place.home) if setting.moved else one for one in paths]
        return []

    def _absolute(self, path: str, directory: str) -> str:
        """What is left of `$` is a value that neither the line nor the caller gives."""
        path = re.sub(r"\$(\w+|\(…\))", lambda found: marks.variable(found[1]), path)
        return self._command.context.resolve(re.sub("^~", marks.TILDE, path), directory)

    def _host_name(self, alias: str) -> Texts:
        for option in self._given("-o"):
            if found := re.fullmatch(r"(?i)hostname[= ]+(\S+)", option):
                return (found[1],)
        self._may_block()
        path = self._absolute(
            "".join(self._flags("-F")) or "~/.ssh/config", self._command.directory
        )
        return stored.ssh_host_name(alias, path, self._command.context.home)
