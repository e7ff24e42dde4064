"""The field `target`: the host, context, profile, project or workspace that a command acts on."""

import glob
import os
import re
from collections.abc import Callable, Iterable

from hookd.analysis.disk import stored
from hookd.analysis.paths import marks
from hookd.analysis.programs import destruction
from hookd.analysis.programs.patterns import ToolCall
from hookd.analysis.programs.targets import Setting, Target
from hookd.analysis.walk.command import ExpandedCommand, Texts
from hookd.util.paths import ancestry
from hookd.util.regexes import lazy_regex

# The hosts of a URL. A password may hold any character, and a path may hold `@`.
_HOSTS_IN_URL = lazy_regex(
    r"://(?:[^/:@]*:(?!\d+[/,?])[^@]*@)?(?:[^/?]*@)?(?:/[^?]*\?(?:.*&)?host=)?([^/?#;&]*)"
)
_PROTOCOL_OR_PORT = lazy_regex(r"^tcp:|:\d+$")


def target_of(command: ExpandedCommand, may_block: Callable[[], None]) -> Texts:
    """A command on another machine also has the target of the one that sent it there.

    `may_block` is called before any file is read.
    """
    tool = _tool_of(command, may_block)
    found = tool.values(tool.target) if tool else ()
    if command.sender and (machine := command.context.machine):
        found += target_of(command.sender, may_block)
        found += (marks.shown(command.sender.context.with_values(machine.name)),)
    return tuple(dict.fromkeys(found))


def _tool_of(command: ExpandedCommand, may_block: Callable[[], None]) -> "_Tool | None":
    """Of a runner and the tool that it runs, as in `npx prisma`, it is the tool that counts."""
    program = command.program
    if not (program.is_tool or program.target):
        return None
    args = [command.context.with_values(arg) for arg in command.args]
    calls = destruction.tool_calls(command.name, args, None)
    call = calls[-1] if calls else program.call(command.name, args)
    target = destruction.row_of(call.name).own_or_usual_target
    return _Tool(command, call, target, may_block) if target else None


def hosts_in(values: Iterable[str]) -> Texts:
    """A URL comes down to its hosts, so that no rule or message sees its password."""
    hosts: list[str] = []
    for value in values:
        url = _HOSTS_IN_URL.search(value)
        first, *others = (url[1] if url else value).split(",")
        hosts += [first, *(host for host in others if not host.isdigit())]  # SQL Server's port.
    return tuple(_PROTOCOL_OR_PORT.sub("", host) for host in hosts if host)


def _last_group(found: re.Match[str]) -> str:
    return found[found.lastindex or 0]


class _Tool:
    """A command that has a target, with the caller's variables filled in."""

    def __init__(
        self,
        command: ExpandedCommand,
        call: ToolCall,
        target: Target,
        may_block: Callable[[], None],
    ) -> None:
        self.target = target
        self._command = command
        self._may_block = may_block
        self._words = call.words
        args = call.args
        if target.has_leading_flags:
            operands = [at for n, at in enumerate(call.positions) if n not in call.maybe_values]
            if operands:
                args = args[: operands[0]]
        elif "--" in args:
            args = args[: args.index("--")]
        flags = f"{target.flags} {target.also.flags}" if target.also else target.flags
        options = " ".join(f"{flag}=" for flag in flags.split())
        self._own_call = destruction.row_of(call.name).call(call.name, args, options=options)

    def values(self, target: Target) -> Texts:
        hosts = (
            hosts_in(self._switched_to(target))
            or hosts_in(self._from_arguments(target))
            or hosts_in(self._from_surroundings(target))
        )
        if target.also:
            hosts += self.values(target.also)
        if target.uses_ssh and not self._command.context.machine:
            hosts += tuple(name for host in hosts for name in self._ssh_host_name(host))
        return hosts

    def _flag_values(self, flags: str) -> Texts:
        """Of a flag that is given twice, the last value counts."""
        given = [self._own_call.given(flag) for flag in flags.split()]
        return tuple(values[-1] for values in given if values and values[-1])

    def _operand_text(self, target: Target) -> str:
        words = (*self._words, *dict.fromkeys(self._flag_values(target.like_operands)))
        return " ".join(";".join(word.split()) for word in words)

    def _from_arguments(self, target: Target) -> Texts:
        values = self._flag_values(target.flags)
        if target.operands:
            matches = re.finditer(target.operands, self._operand_text(target))
            values += tuple(map(_last_group, matches))
        return values

    def _switched_to(self, target: Target) -> Texts:
        found = re.match(target.switch, self._operand_text(target)) if target.switch else None
        if not found:
            return ()
        return (found[1],) if found[1] else self._flag_values(target.flags)

    def _from_surroundings(self, target: Target) -> Texts:
        values = tuple(filter(None, map(self._command.variable, target.variables.split())))
        if target.stored and (not values or target.stored_beats_variables):
            values += self._from_file(target.stored)
        return values

    def _from_file(self, setting: Setting) -> Texts:
        names = self.values(setting.name) if setting.name else ()
        name = names[0] if names else setting.default_name
        if setting.name and not name:
            return ()
        self._may_block()
        paths = self._paths(setting, name)
        if switched := self._switched_earlier(setting, name, paths):
            return switched
        if self._command.context.machine:  # Its files are not here.
            return ()
        values = self._first_value(paths, setting, name)
        flags = [place for place in setting.paths.split() if place.startswith("--")]
        if not any(map(self._paths_at, flags)):
            for place in setting.more_paths:
                values += self._first_value(self._paths_at(place), setting, name)
        return values

    def _first_value(self, paths: list[str], setting: Setting, name: str) -> Texts:
        key = setting.key
        if not callable(key):
            key = tuple(part.format(name) for part in key)
        for path in paths:
            if marks.OPEN in path:
                raise stored.UnreadableFact(f"where {marks.shown(path)} is cannot be told")
            if setting.kept_in:
                pattern = setting.kept_in(path, self._command.context.home)
                path = min(glob.glob(pattern), default=pattern)
            if found := stored.read(path, setting.format, key):
                return found
        return ()

    def _switched_earlier(self, setting: Setting, name: str, paths: list[str]) -> Texts:
        """In `kubectx prod && kubectl delete …`, the file does not yet say `prod`."""
        for command in reversed(self._command.switches):
            earlier = _tool_of(command, self._may_block)
            if earlier and command.context.machine == self._command.context.machine:
                if values := earlier._writes_to(setting, name, paths):
                    return values
        return ()

    def _writes_to(self, setting: Setting, name: str, paths: list[str]) -> Texts:
        """Return the value that this command gives to `setting` in these files, if any."""
        line = marks.shown(" ".join(self._own_call.args))
        if setting.set_by and (found := re.search(setting.set_by, line)):
            return (_last_group(found),)
        # gcloud has two switches: one for its project, and one for the file that holds it.
        for target in (self.target, self.target.stored and self.target.stored.name):
            if target and target.stored is setting and (values := self._switched_to(target)):
                if self._paths(setting, name) == paths:
                    return values
        return ()

    def _paths(self, setting: Setting, name: str) -> list[str]:
        for place in setting.paths.split():
            if paths := self._paths_at(place.replace("{}", name)):
                return paths
        return []

    def _paths_at(self, place: str) -> list[str]:
        """Return the files that one of a setting's `paths` stands for."""
        chdir = self._flag_values(self.target.chdir)
        directory = self._absolute(chdir[0] if chdir else "", self._command.directory)
        start, slash, rest = place.partition("/")
        if start.startswith("--"):
            paths = [value + slash + rest for value in self._flag_values(start)]
        elif start.startswith("$"):  # It may list several files, as `KUBECONFIG` does.
            values = (self._command.variable(start[1:]) or "").split(":")
            paths = [value + slash + rest for value in values if value]
        elif start.startswith("^"):
            candidates = [f"{above}/{place[1:]}" for above in reversed(ancestry(directory))]
            paths = [path for path in candidates if os.path.lexists(path)][:1]
        else:
            paths = [place]
        return [self._absolute(path, directory) for path in paths]

    def _absolute(self, path: str, directory: str) -> str:
        """A `$` that is still there is a value that neither the line nor the caller gives."""
        path = re.sub(r"\$(\w+|\(…\))", lambda found: marks.variable(found[1]), path)
        return self._command.context.resolve(re.sub("^~", marks.TILDE, path), directory)

    def _ssh_host_name(self, alias: str) -> Texts:
        for option in self._own_call.given("-o"):
            if found := re.fullmatch(r"(?i)hostname[= ]+(\S+)", option):
                return (found[1],)
        self._may_block()
        (config,) = self._flag_values("-F") or ("~/.ssh/config",)
        path = self._absolute(config, self._command.directory)
        return stored.ssh_host_name(alias, path, self._command.context.home)
