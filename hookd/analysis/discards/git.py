"""Reads one git command as steps. What is not on these lists may destroy anything."""

import re
from collections.abc import Callable, Sequence

import msgspec

from hookd.analysis.discards.steps import (
    WHOLE_CHECKOUT,
    CannotTell,
    DropStashes,
    LeaveHead,
    MoveRef,
    Overwrite,
    Part,
    RemoveUntracked,
    RemoveWorktree,
    ResetSubmodules,
    Step,
)
from hookd.analysis.disk.changes import exists
from hookd.analysis.paths import marks
from hookd.analysis.walk.command import ExpandedCommand
from hookd.util.repository import BRANCHES

IsRevision = Callable[[str, str], bool]  # Of a directory, and a word.

_OWN_OPTION = re.compile(
    r"-[CcP]|--no-pager|--no-optional-locks"
    r"|(?i:-c=(?:advice\.|color\.|user\.|clean\.requireforce|core\.(?:quotepath|pager|editor|hookspath))"
    r".*)"
    r"|-C=.*"
)
_REDIRECTING_VARIABLE = re.compile(
    r"GIT_(?:DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|OBJECT_DIRECTORY|\w+_PATHSPECS"
    r"|CONFIG_(?:COUNT|PARAMETERS))"
)
_STASH = re.compile(r"(?:(?:refs/)?stash@\{(\d{1,6})\}|(\d{1,6}))")
_WITH_ACTION = re.compile(r"(?:stash|worktree|submodule) [a-z]{3,6}")
_ANYWHERE = "-q --quiet -v --verbose --progress --no-progress "
_FORCE = "-f --force "
_CHECKOUT = _FORCE + "-d --detach -t --track --no-track --guess --no-guess --recurse-submodules "
_SIDES = "-2 -3 --ours --theirs -p --patch -W --worktree "
_SWITCHES = Part.HEAD | Part.TRACKING
_COMMITS = _SWITCHES | Part.INDEX


class CommandEffect(msgspec.Struct):
    steps: list[Step] = []
    changes: Part = Part.NONE  # Besides what its steps discard.
    may_save: bool = False  # It may be there to keep the work that a later command discards.
    is_listed: bool = True  # The steps and the files that it names are all that it destroys.


class GitCommand:
    def __init__(
        self, command: ExpandedCommand, line: Sequence[ExpandedCommand], is_revision: IsRevision
    ) -> None:
        self._command = command
        self._line = line
        self._given = command.arguments
        self._has = self._given.has
        self._is_revision = is_revision
        self._directory = marks.shown(command.directory)
        self._subcommand = command.subcommands[0] if command.subcommands else ""
        self._unknown = CannotTell(f"it does not know all that this `{name_of(command)}` changes")

    def effect(self) -> CommandEffect:
        command = self._command
        own_options = command.program.split(command.args)[0].flags
        variables = (*command.variables, *(command.context.env or ()))
        is_redirected = any(map(_REDIRECTING_VARIABLE.fullmatch, variables))
        if is_redirected or not all(map(_OWN_OPTION.fullmatch, own_options)):
            raise CannotTell("git is given another repository or other settings")
        if "\0" in "".join(command.args):
            raise self._unknown
        if marks.OPEN in command.directory or marks.has_glob(command.directory):
            raise CannotTell("the line does not spell out where git runs")
        if self._has("--dry-run"):
            return CommandEffect(is_listed=self._subcommand != "push")
        if not (read := _SUBCOMMANDS.get(self._subcommand)):
            raise self._unknown
        return read(self)

    # Its words

    def _takes_only(self, flags: str) -> None:
        known = {*(_ANYWHERE + flags).split(), "--no-pager", "--no-optional-locks"}
        if any(flag not in known for flag in self._given.flags if "=" not in flag):
            raise self._unknown

    def _name(self, word: str) -> str:
        """Return a word that names one thing, and is no option in disguise."""
        word = self._command.context.with_values(word)
        if marks.OPEN in word or marks.STAR in word or marks.QUESTION in word:
            raise CannotTell(f"the line does not spell out what `git {self._subcommand}` acts on")
        return "@{-1}" if word == "-" else marks.shown(word)

    def _names(self) -> list[str]:
        return list(map(self._name, self._given.operands))

    def _branch(self, name: str) -> str:
        if "@" in name and ("@{" in name or name == "@"):
            raise self._unknown
        return BRANCHES + name

    def _pathspecs(self, start: int = 0) -> tuple[str, ...]:
        """Return pathspecs that match at least what git will be given."""
        found, dashes = [], self._given.before_dashes
        for position, word in list(enumerate(self._given.operands))[start:]:
            word = self._command.context.with_values(word)
            if marks.OPEN in word and dashes is not None and position >= dashes:
                return WHOLE_CHECKOUT
            if word.startswith(marks.TILDE):
                word = self._command.absolute(word)
            if marks.has_glob(word) and marks.OPEN not in word:
                # The shell may make it the name of a directory.
                found += [marks.shown(word), marks.shown(word).rstrip("/") + "/*"]
            else:
                found.append(self._name(word))
        return tuple(found)

    def _revision_and_paths(self) -> tuple[str, tuple[str, ...]]:
        """As `checkout` and `reset` tell them apart."""
        operands, dashes = self._given.operands, self._given.before_dashes
        if not operands or dashes == 0 or marks.has_glob(operands[0]):
            return "", self._pathspecs()
        first = self._name(operands[0])
        if dashes or self._is_revision(self._directory, first):
            return first, self._pathspecs(1)
        return "", self._pathspecs()

    def _overwrite(
        self,
        revision: str,
        pathspecs: tuple[str, ...] = (),
        *,
        files: bool = True,
        index: bool = True,
        keeps_edits: bool = False,
    ) -> Overwrite:
        return Overwrite(
            self._directory,
            pathspecs=pathspecs or WHOLE_CHECKOUT,
            revision=revision,
            takes_files=files,
            takes_index=index and not keeps_edits,
            keeps_edits=keeps_edits,
            recurses=self._has("--recurse-submodules"),
        )

    def _move(self, name: str, revision: str = "") -> MoveRef:
        return MoveRef(self._directory, name=name, revision=revision)

    # Files

    def reset(self) -> CommandEffect:
        self._takes_only("--hard --soft --mixed --merge --keep --recurse-submodules")
        revision, paths = self._revision_and_paths()
        if paths and self._has("--hard", "--merge", "--keep", "--soft"):
            raise CannotTell(f"`{paths[0]}` names no commit here")
        effect = CommandEffect()
        if self._has("--hard", "--merge", "--keep"):
            keeps_edits = not self._has("--hard", "--merge")
            effect.steps.append(self._overwrite(revision, keeps_edits=keeps_edits))
        elif not self._has("--soft"):
            effect.steps.append(self._overwrite("", paths, files=False))
            effect.changes |= Part.TRACKING
        if revision not in ("", "HEAD"):
            if not paths:
                effect.steps.append(self._move("HEAD", revision))
            effect.changes |= Part.FILES if paths else Part.HEAD
        return effect

    def checkout(self) -> CommandEffect:
        self._takes_only(_CHECKOUT + _SIDES + "-b -B --overlay")
        revision, paths = self._revision_and_paths()
        if self._has("-b", "-B", "--detach", "--track") or not (paths or self._has("--patch")):
            return self._switch(new="-b", reset="-B")
        step, word = (
            self._overwrite(revision, paths, index=bool(revision)),
            self._given.first_operand,
        )
        is_ambiguous = paths and not revision and self._given.before_dashes is None
        if not is_ambiguous or marks.has_glob(word) or exists(self._command.absolute(word)):
            return CommandEffect([step])
        # One word may be a remote's branch, which git checks out under the same name.
        is_one_word = len(self._given.operands) == 1 and not self._has("--patch")
        if is_one_word and (self._has("--force") or not self._has("--worktree")):
            return self._switch(new="-b", reset="-B")
        return CommandEffect([msgspec.structs.replace(step, may_name_revision=True)])

    def switch(self) -> CommandEffect:
        self._takes_only(_CHECKOUT + "-c --create -C --force-create --discard-changes")
        return self._switch(new="-c", reset="-C")

    def _switch(self, *, new: str, reset: str) -> CommandEffect:
        revision = next(iter(self._names()), "")
        is_forced = self._has("--force", "--discard-changes")
        effect = CommandEffect(may_save=self._has(new))
        is_listed = is_forced or (revision and self._is_revision(self._directory, revision))
        if is_listed:
            effect.steps.append(self._overwrite(revision, keeps_edits=not is_forced))
        for name in self._given.given(reset):
            effect.steps.append(self._move(self._branch(self._name(name)), revision or "HEAD"))
        if revision not in ("", "HEAD"):
            effect.steps.append(LeaveHead(self._directory))
            effect.changes |= Part.HEAD if is_listed else _SWITCHES
        if self._has(new, reset, "--detach"):
            effect.changes |= Part.HEAD | Part.BRANCHES
        return effect

    def restore(self) -> CommandEffect:
        self._takes_only(_SIDES + "-s --source -S --staged --recurse-submodules --overlay")
        source = self._name(self._given.last("--source"))
        files, index = self._has("--worktree"), self._has("--staged")
        step = self._overwrite(source, self._pathspecs(), files=files, index=index)
        return CommandEffect([step], Part.NONE if files else Part.TRACKING)

    def rm(self) -> CommandEffect:
        self._takes_only(_FORCE + "-r --cached --ignore-unmatch")
        is_cached = self._has("--cached")
        step = self._overwrite("", self._pathspecs(), files=not is_cached)
        if is_cached:
            return CommandEffect([step], Part.TRACKING)
        # It takes a submodule's files with it.
        removal = ResetSubmodules(self._directory, pathspecs=step.pathspecs, removes=True)
        return CommandEffect([step, removal])

    def read_tree(self) -> CommandEffect:
        self._takes_only("--reset -u")
        steps: list[Step] = [self._overwrite(name, files=self._has("-u")) for name in self._names()]
        return CommandEffect(steps or [self._overwrite("")], Part.TRACKING)

    def checkout_index(self) -> CommandEffect:
        self._takes_only(_FORCE + "-a --all -u")
        return CommandEffect([self._overwrite("", self._pathspecs(), index=False)])

    def apply(self) -> CommandEffect:
        """Only `git diff | git apply -R`, which restores the files of that diff."""
        self._takes_only("-R --reverse")
        feeders = [other for other in self._line if (self._command, None) in other.output.readers]
        is_diff = list(map(name_of, feeders)) == ["git diff"]
        if self._given.operands or not (is_diff and self._has("--reverse")):
            raise self._unknown
        diff = GitCommand(feeders[0], self._line, self._is_revision)
        diff._takes_only("--binary --no-color --no-ext-diff")
        revision, paths = diff._revision_and_paths()
        has_second_revision = revision and diff._given.before_dashes != 1 and paths
        if diff._directory != self._directory or has_second_revision:
            paths = ()
        return CommandEffect([self._overwrite(revision, paths, index=False)])

    def clean(self) -> CommandEffect:
        self._takes_only(_FORCE + "-d -x -X -e --exclude")
        flags = [flag for flag in ("-d", "-x", "-X") if self._has(flag)]
        flags += [f"--exclude={self._name(glob)}" for glob in self._given.given("--exclude")]
        # With force twice, it also takes the repositories inside.
        forces = (re.fullmatch(r"-([dxXqf]+)(?:e.*)?|--(f)\w*", arg) for arg in self._given.args)
        if sum((found[1] or found[2]).count("f") for found in forces if found) > 1:
            flags.append("-ff")
        step = RemoveUntracked(self._directory, flags=tuple(flags), pathspecs=self._pathspecs())
        return CommandEffect([step])

    # Refs

    def branch(self) -> CommandEffect:
        self._takes_only(
            _FORCE + "-d -D --delete -m -M --move -c -C --copy -r --remotes -t --track --no-track"
        )
        names, is_forced = self._names(), self._has("--force", "-M", "-C")
        if self._has("--delete", "-D"):
            if self._has("--remotes"):
                return CommandEffect(changes=Part.REMOTES)
            return CommandEffect([self._move(self._branch(name)) for name in names])
        effect = CommandEffect(changes=Part.BRANCHES, may_save=not is_forced)
        if is_forced and names and self._has("--move", "-M", "--copy", "-C"):
            source = self._branch(names[0]) if names[1:] else "HEAD"
            effect.steps.append(self._move(self._branch(names[-1]), source))
        elif is_forced and names:
            effect.steps.append(self._move(self._branch(names[0]), (*names[1:], "HEAD")[0]))
        return effect

    def update_ref(self) -> CommandEffect:
        self._takes_only("-d -m")
        name, *revisions = self._names() or [""]
        if name != "HEAD" and not name.startswith((BRANCHES, "refs/tags/")):
            raise self._unknown
        revision = revisions[0] if revisions and not self._has("-d") else ""
        changes = Part.HEAD | Part.BRANCHES | Part.FILES
        return CommandEffect([self._move(name, revision)], changes if revision else Part.HEAD)

    def fetch(self) -> CommandEffect:
        self._takes_only(
            _FORCE + "--all -p --prune -t --tags --no-tags -r --rebase --no-rebase --ff --ff-only "
            "--no-edit --autostash"
        )
        effect = CommandEffect(changes=Part.REMOTES)
        for refspec in self._names()[1:]:
            if target := refspec.partition(":")[2]:
                target = target.removeprefix(BRANCHES)
                if target.startswith(("refs/", "heads/", "tags/")) or "*" in target:
                    raise self._unknown
                effect.changes |= Part.BRANCHES
                if refspec.startswith("+") or self._has("--force"):
                    effect.steps.append(self._move(self._branch(target)))
        if self._subcommand == "pull":
            effect.changes |= _COMMITS
        return effect

    def push(self) -> CommandEffect:
        self._takes_only("-u --set-upstream --tags --follow-tags --all --no-verify")
        if any(name.startswith(("+", ":")) for name in self._names()):
            raise self._unknown
        return CommandEffect(changes=Part.REMOTES, may_save=True, is_listed=False)

    def stash(self) -> CommandEffect:
        action = self._given.first_operand if self._given.before_dashes != 0 else ""
        if action == "clear":
            return CommandEffect([DropStashes(self._directory, first=0)])
        if action == "drop":
            if not (found := _STASH.fullmatch((*self._names(), "0")[1])):
                raise self._unknown
            position = int(found[1] or found[2])
            return CommandEffect([DropStashes(self._directory, first=position, last=position)])
        if action in ("pop", "apply", "branch"):
            return CommandEffect(changes=_COMMITS | Part.STASH | Part.FILES, may_save=True)
        if action not in ("", "push", "save"):
            raise self._unknown
        step = Overwrite(self._directory, only_assumed=True)
        return CommandEffect([step], Part.STASH | Part.INDEX, may_save=True)

    # Other working trees

    def worktree(self) -> CommandEffect:
        self._takes_only(_FORCE + "-b -B -d --detach")
        action, *names = self._given.operands or [""]
        if action == "remove" and len(names) == 1:
            name = self._command.absolute(names[0]) if marks.TILDE in names[0] else names[0]
            return CommandEffect([RemoveWorktree(self._directory, name=self._name(name))])
        if action == "prune":  # Only those whose directory has gone.
            return CommandEffect()
        if action != "add":
            raise self._unknown
        revision = self._name(names[1]) if names[1:] else "HEAD"
        branches = (self._branch(self._name(name)) for name in self._given.given("-B"))
        return CommandEffect([self._move(name, revision) for name in branches], Part.BRANCHES)

    def submodule(self) -> CommandEffect:
        self._takes_only(_FORCE + "--all --init --recursive --checkout")
        action = self._given.first_operand
        if action not in ("deinit", "update"):
            raise self._unknown
        pathspecs = self._pathspecs(1) or WHOLE_CHECKOUT
        step = ResetSubmodules(self._directory, pathspecs=pathspecs, removes=action == "deinit")
        return CommandEffect([step])

    # What discards nothing

    def add(self) -> CommandEffect:
        # A file that is only intended to be added is emptied by a checkout.
        is_intent = self._has("-N") or any(flag.startswith("--int") for flag in self._given.flags)
        changes = Part.INDEX | Part.TRACKING | (Part.FILES if is_intent else Part.NONE)
        return CommandEffect(changes=changes, may_save=True)

    def commit(self) -> CommandEffect:
        if self._has("--amend"):
            raise self._unknown
        return CommandEffect(changes=_COMMITS | Part.BRANCHES, may_save=True)

    def merge(self) -> CommandEffect:
        self._takes_only("-m --no-edit --ff --no-ff --ff-only --squash -n --no-commit -x")
        return CommandEffect(changes=_COMMITS, may_save=True)

    def tag(self) -> CommandEffect:
        self._takes_only("-a -m --message")
        return CommandEffect(changes=Part.BRANCHES, may_save=True)


def name_of(command: ExpandedCommand) -> str:
    """Return its program, and for git its subcommand. Other words may hold a secret."""
    if command.name != "git" or not command.subcommands:
        return marks.shown(command.name)
    has_action = _WITH_ACTION.fullmatch(command.subcommands[-1])
    return marks.shown(f"git {command.subcommands[-1 if has_action else 0]}")


_SUBCOMMANDS: dict[str, Callable[[GitCommand], CommandEffect]] = {
    "add": GitCommand.add,
    "apply": GitCommand.apply,
    "branch": GitCommand.branch,
    "checkout": GitCommand.checkout,
    "checkout-index": GitCommand.checkout_index,
    "cherry-pick": GitCommand.merge,
    "clean": GitCommand.clean,
    "commit": GitCommand.commit,
    "fetch": GitCommand.fetch,
    "merge": GitCommand.merge,
    "pull": GitCommand.fetch,
    "push": GitCommand.push,
    "read-tree": GitCommand.read_tree,
    "reset": GitCommand.reset,
    "restore": GitCommand.restore,
    "revert": GitCommand.merge,
    "rm": GitCommand.rm,
    "stash": GitCommand.stash,
    "submodule": GitCommand.submodule,
    "switch": GitCommand.switch,
    "tag": GitCommand.tag,
    "update-ref": GitCommand.update_ref,
    "worktree": GitCommand.worktree,
}
