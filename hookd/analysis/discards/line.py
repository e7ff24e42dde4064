"""Joins what the commands of one call discard.

The disk is looked at before the call. So no command may change what a later step goes by, as
`git stash` does in `git stash && git stash drop`.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from hookd.analysis.analysis import analyze
from hookd.analysis.command import Command
from hookd.analysis.discards import edits
from hookd.analysis.discards.git import CommandEffect, GitCommand, IsRevision, name_of
from hookd.analysis.discards.steps import (
    WHOLE_CHECKOUT,
    CannotTell,
    Discards,
    DropStashes,
    LeaveHead,
    MoveRef,
    Overwrite,
    Part,
    RemoveUntracked,
    RemoveWorktree,
    Step,
)
from hookd.analysis.disk.changes import ChangeFinder, DiskSearch, plain_files
from hookd.analysis.paths import marks
from hookd.analysis.programs.traits import Trait
from hookd.analysis.walk import readers
from hookd.analysis.walk.command import ExpandedCommand
from hookd.model import tools
from hookd.model.call import Call

_BY_ANY_PROGRAM = Part.HEAD | Part.BRANCHES | Part.STASH | Part.TRACKING
_LAUNCH_ONCE = frozenset({"sh", "bash", "zsh", "dash", "env", "sudo", "command", "time", "timeout"})


def discards_of(call: Call, search: DiskSearch, is_revision: IsRevision) -> Discards:
    """Raises `CannotTell`. This reads the disk."""
    found, commands = Discards(), list[Command]()
    analysis = analyze(call)
    for part in (*(analysis.parts or [call]), *analysis.implied):
        if part.tool != "Bash":
            _add_tool(found, part, search)
        elif analyze(part).coverage != "parsed":
            raise CannotTell("the line cannot be parsed")
        else:
            commands += analyze(part).commands
    _Line(found, commands, search, is_revision).add()
    written = (*found.doomed, *(edit.path for edit in found.edits))
    if commands[1:] and any("/.git/" in path for path in written):
        raise CannotTell("it also changes git's own files")
    found.changes_ignore_rules |= any(path.endswith("ignore") for path in written)
    return found


def _add_tool(found: Discards, call: Call, search: DiskSearch) -> None:
    tool = analyze(call).tool
    if call.tool not in tools.WRITERS:
        if not tool.only_reads:
            raise CannotTell("it does not know what this tool changes")
    elif edit := edits.edit_by_tool(call):
        found.edits.append(edit)
    else:
        finder = ChangeFinder(search)
        finder.add_tool([str(path) for path in tool.files.changes])
        found.doomed |= finder.changes.doomed


class _Line:
    def __init__(
        self,
        found: Discards,
        commands: Sequence[Command],
        search: DiskSearch,
        is_revision: IsRevision,
    ) -> None:
        self._found = found
        self._commands = commands
        self._expanded = [command.expanded for command in commands]
        self._search = search
        self._is_revision = is_revision
        self._changed_by: dict[Part, str] = {}  # So far, and by which command first.
        self._saver = ""
        self._of_files: list[ExpandedCommand] = []  # Those that may name what they destroy.
        self._may_repeat = any(
            one.notes.has_loop or not _LAUNCH_ONCE.issuperset(one.wrappers)
            for one in self._expanded
            if one.name == "git" and not one.program.only_reads(one.args)
        )

    def add(self) -> None:
        effects = [(command, self._effect(command.expanded)) for command in self._commands]
        for command, effect in effects if self._may_repeat else ():
            self._note_changes(command.expanded, effect.changes)
        for command, effect in effects:
            self._search.check_time()
            self._add_command(command, effect)
        finder = ChangeFinder(self._search)
        finder.add_line(self._of_files, is_quick=True)
        changes = finder.changes
        # What is moved may come within the reach of another command.
        has_moves = any(command.moves for command in self._of_files)
        self._found.doomed |= changes.targets if has_moves else changes.doomed
        self._found.changes_ignore_rules |= any(one.endswith("ignore") for one in changes.targets)

    def _effect(self, command: ExpandedCommand) -> CommandEffect:
        is_reader = command.program.only_reads(command.args) or not command.name
        if command.context.is_elsewhere:
            if not is_reader or command.writes:
                raise CannotTell("part of it runs on another machine")
            return CommandEffect(is_listed=False)
        if is_reader:
            return CommandEffect()
        if command.is_followed:  # What it changes is told by the commands that it runs.
            return CommandEffect(is_listed=False)
        if command.name == "git":
            effect = GitCommand(command, self._expanded, self._is_revision).effect()
            self._found.changed |= effect.changes
            return effect
        if Trait.EXACT_FILES in command.program.traits or _is_plain_edit(command):
            return CommandEffect(may_save=Trait.COPIES in command.program.traits)
        return CommandEffect(changes=_BY_ANY_PROGRAM, is_listed=False)

    def _add_command(self, command: Command, effect: CommandEffect) -> None:
        found, expanded = self._found, command.expanded
        (found.listed if effect.is_listed else found.unlisted).append(command)
        for step in effect.steps:
            found.steps.append(self._checked(step, expanded))
            found.saver = self._saver or found.saver
        self._add_files(expanded)
        self._note_changes(expanded, effect.changes)
        if effect.may_save:
            self._saver = name_of(expanded)

    def _checked(self, step: Step, command: ExpandedCommand) -> Step:
        """Return a step that discards now at least what this one will when its turn comes."""
        needs = _needs(step)
        is_unsure = any(part in self._changed_by for part in needs)
        if is_unsure and isinstance(step, Overwrite) and step.takes_files:
            # Whatever commit it reads by then, it can replace only the files that it names.
            if files := plain_files(step.directory, step.pathspecs):
                self._found.doomed |= files
                step, needs = replace(step, revision=""), Part.FILES
        self._check(needs, command)
        return self._shifted(step) if isinstance(step, DropStashes) else step

    def _add_files(self, command: ExpandedCommand) -> None:
        if command.name == "git":  # Its steps stand for all but its redirections.
            command = ExpandedCommand(
                context=command.context,
                notes=command.notes,
                cwd=command.cwd,
                redirects=command.redirects,
            )
        paths = (*readers.written_files(command), *command.deletes)
        if any(marks.OPEN in path for path in paths):
            raise CannotTell("the line does not spell out which files it changes")
        if paths:
            self._check(Part.FILES, command)
        if (made := edits.edits_by_command(command)) is None:
            self._of_files.append(command)
        else:
            self._found.edits += made

    def _note_changes(self, command: ExpandedCommand, changes: Part) -> None:
        for part in changes:
            self._changed_by.setdefault(part, name_of(command))

    def _check(self, needs: Part, command: ExpandedCommand) -> None:
        for part in needs:
            if earlier := self._changed_by.get(part):
                later = f"`{name_of(command)}`" if command.name else "a redirection"
                raise CannotTell(
                    f"`{earlier}` may first change what {later} acts on. "
                    "In separate calls, each can be checked"
                )

    def _shifted(self, step: DropStashes) -> DropStashes:
        """Each earlier drop may have moved the older stashes up by one."""
        if self._may_repeat or step.last is None:
            return replace(step, last=None)
        earlier = [one for one in self._found.steps if isinstance(one, DropStashes)]
        last = step.last
        for first in sorted(one.first for one in earlier):
            if first <= last:
                last += 1
        return replace(step, last=last)


def _is_plain_edit(command: ExpandedCommand) -> bool:
    return command.program.name == "sed" and edits.edits_by_command(command) is not None


def _needs(step: Step) -> Part:
    """Return the parts that must be as they are now, for the step to discard what it seems to."""
    match step:
        case Overwrite(keeps_edits=True) | Overwrite(only_assumed=True) | LeaveHead():
            return Part.NONE
        case Overwrite(may_name_revision=True):
            return Part.FILES | Part.BRANCHES | Part.REMOTES
        case Overwrite():
            is_from_index = not (step.revision or step.takes_index)
            is_narrow = is_from_index and step.pathspecs != WHOLE_CHECKOUT
            tracking = Part.NONE if is_narrow or not step.takes_files else Part.TRACKING
            return Part.FILES | tracking | _of_revision(step.revision)
        case MoveRef():
            head = Part.HEAD if "HEAD" in (step.name, step.revision) else Part.NONE
            return Part.BRANCHES | head | _of_revision(step.revision)
        case DropStashes():
            return Part.STASH
        case RemoveWorktree():
            return Part.FILES | Part.BRANCHES
        case RemoveUntracked() if "-ff" not in step.flags:
            return Part.FILES | Part.TRACKING
    # Which directories are submodules depends on the commit.
    return Part.FILES | Part.TRACKING | Part.HEAD


def _of_revision(revision: str) -> Part:
    if revision in ("", "HEAD"):
        return Part.NONE
    stash = Part.STASH if "stash" in revision else Part.NONE
    return Part.HEAD | Part.BRANCHES | Part.REMOTES | stash
