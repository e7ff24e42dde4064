"""The field `branch`: what is checked out in the repository that a command acts on."""

import os

from hookd.analysis.disk.stored import UnreadableFact
from hookd.analysis.paths import marks
from hookd.analysis.programs.traits import Trait
from hookd.analysis.walk.command import ExpandedCommand, Texts
from hookd.util.regexes import lazy_regex
from hookd.util.repository import UnreadableRef, repository_of

_CREATES = ("-b", "-B", "--create", "--force-create", "--orphan")
_MAKES_REPOSITORY = frozenset({"clone", "worktree", "init"})
_REVISION = lazy_regex(r"[~^]|^(?:origin|upstream|refs|tags)/|^[0-9a-f]{7,}$")


def branch_in(directory: str) -> Texts:
    repository = repository_of(directory)
    try:
        branch = repository.branch() if repository else None
    except UnreadableRef as error:
        raise UnreadableFact(str(error)) from None
    return (branch,) if branch else ()


def branch_of(command: ExpandedCommand) -> Texts:
    """In `git switch -c fix && git push`, the push is on `fix`."""
    directory = _directory(command)
    if command.context.is_elsewhere or (command.context.machine and marks.OPEN in directory):
        return ()
    if marks.OPEN in directory:
        raise UnreadableFact(f"which repository {marks.shown(directory)} is in cannot be told")
    root = _root(directory)
    for earlier in reversed(command.switches):
        is_on_same_machine = earlier.context.machine == command.context.machine
        if not (is_on_same_machine and Trait.CHECKS_OUT in earlier.program.traits):
            continue
        if not os.path.exists(directory) and not _MAKES_REPOSITORY.isdisjoint(earlier.args):
            raise UnreadableFact(f"{directory} is not there yet, so its branch cannot be told")
        if _root(_directory(earlier)) == root and (found := _switched_to(earlier)) is not None:
            return found
    return branch_in(directory)


def _root(directory: str) -> str:
    # A path that starts with an unknown value is relative, but not to the daemon's directory.
    repository = repository_of(directory) if directory.startswith("/") else None
    return repository.root if repository else directory


def _directory(command: ExpandedCommand) -> str:
    directory = command.directory
    if command.name != "git":
        return directory
    flags = [flag for flag in command.arguments.flags if flag.startswith("--git-dir=")]
    named = flags[-1].partition("=")[2] if flags else command.variable("GIT_DIR")
    return command.absolute(named).removesuffix("/.git") if named else directory


def _switched_to(git: ExpandedCommand) -> Texts | None:
    """Return None if it stays on its branch, and nothing if it leaves all branches."""
    if git.name != "git":
        if "checkout" in git.args:
            raise UnreadableFact(f"which branch `{git.name}` checks out cannot be told")
        return None
    given = git.arguments
    verb, *names = given.subcommand or [""]
    if verb == "branch" and given.has("--move", "-M") and names:
        if names[1:] and (before := branch_of(git)) != (names[0],):
            return before
        name = names[-1]
    elif verb not in ("switch", "checkout") or given.has("--worktree"):
        return None
    elif given.has("--detach"):
        return ()
    elif created := given.given(*_CREATES):
        name = created[-1]
    elif names:
        name = names[0].partition("/")[2] if given.has("--track") else names[0]
        if verb == "checkout" and _is_only_a_file(name, git):
            return None
        if _REVISION.search(name):
            return ()
    else:
        return None
    name = git.context.with_values(name)
    if name in ("-", "@{-1}") or marks.OPEN in name:
        raise UnreadableFact(
            f"which branch `git {verb} {marks.shown(name)}` goes to cannot be told"
        )
    return (marks.shown(name),)


def _is_only_a_file(name: str, git: ExpandedCommand) -> bool:
    """`git checkout docs` restores a path, unless there is such a branch."""
    if not os.path.lexists(git.absolute(name)):
        return name == "HEAD"
    repository = repository_of(git.directory)
    try:
        return not (repository and repository.has_branch(name))
    except UnreadableRef as error:
        raise UnreadableFact(str(error)) from None
