"""Asks git itself whether a reading command would start a program, and which files it shows."""

import os
import re

from hookd.analysis.approval.project import NotApproved, Project, has_login
from hookd.analysis.paths.context import is_within
from hookd.analysis.programs.reading.git import runs_for_format
from hookd.analysis.programs.reading.usage import Reading, RepositoryUse
from hookd.util.regexes import lazy_regex
from hookd.util.repository import repository_at

# Any other variable of git's may move the repository, write a trace or name a program.
_HARMLESS_VARIABLE = lazy_regex(
    r"GIT_(?:(?:AUTHOR|COMMITTER|SSH|SSL|LFS|PS1)\w*|(?:SEQUENCE_)?EDITOR|ASKPASS|TERMINAL_PROMPT"
    r"|OPTIONAL_LOCKS|MERGE_AUTOEDIT|PAGER|CEILING_DIRECTORIES|CONFIG_\w+)"
)
# With one of these a read starts a program, writes, fetches, or shows more than it lists.
_ACTING_SETTING = lazy_regex(
    r"core\.fsmonitor|hook\..*|log\.showsignature|trace2\..*|extensions\.partialclone"
    r"|remote\..*\.promisor|grep\.fallbacktonoindex"
)
# These do so only for a command that compares files, or only where there are submodules.
_DIFF_SETTING = lazy_regex(r"diff\.(?:external|relative|.*\.(?:command|textconv))|log\.diffmerges")
_SUBMODULE_SETTING = lazy_regex(r"diff\.submodule|status\.submodulesummary|submodule\.recurse")
_FORMAT_SETTING = lazy_regex(r"format\.pretty|pretty\..*|(?:branch|tag)\.sort")
_FILTER = lazy_regex(r"filter\.(.*)\.(?:clean|smudge|process)")
_OFF = ("false", "no", "off", "0")
_PLAIN_PAGER = lazy_regex(r"|cat|less(?: -[FRSXr]+)*|more|true|false")


class Git:
    """For one line, in which each repository is looked at once."""

    def __init__(self, project: Project, program: str, *, may_have_terminal: bool) -> None:
        self._may_have_terminal = may_have_terminal
        self._project = project
        self._program = program
        self._settings: dict[str, list[tuple[str, str]]] = {}  # By the top of each checkout.
        self._tops: dict[str, str] = {}
        for name in project.env:
            if name.startswith("GIT_") and not _HARMLESS_VARIABLE.fullmatch(name):
                raise NotApproved(f"{name} is set")

    def check(self, reading: Reading, use: RepositoryUse, directory: str) -> None:
        top = self._checkout(directory)
        if use.may_page:
            self._check_pager(top, directory)
        if use.may_diff:
            for checkout in self._settings:
                self._refuse_settings(checkout, _DIFF_SETTING)
        if use.shows_remotes and any(has_login(" ".join(each)) for each in self._settings[top]):
            raise NotApproved("a remote's address holds a login")
        if use.revisions:
            ids = self._ask(directory, "rev-parse", "--revs-only", *use.revisions).split()
            if ids:
                self._ask(directory, "rev-parse", *(f"{id.lstrip('^')}^{{commit}}" for id in ids))
        shown = set(use.files)
        if reading.listing:
            argv = [self._program, *reading.listing]
            # With nothing found, `git grep` exits with 1.
            passes = (0, 1) if reading.listing[0] == "grep" else (0,)
            listed = self._project.ask(argv, directory, passes=passes).split("\0")
            # `git grep` puts the revision and a colon before a name.
            shown.update(listed, (name.partition(":")[2] for name in listed))
        for name in filter(None, shown):
            self._project.check_path(os.path.join(top, name.lstrip("\n")))

    def _ask(self, directory: str, *args: str) -> str:
        return self._project.ask([self._program, *args], directory)

    def _checkout(self, directory: str) -> str:
        """Return the top of the checkout, once it is known that reading it starts nothing."""
        if directory in self._tops:
            return self._tops[directory]
        # This hook runs when `git status` or `git diff` refreshes the index.
        asked = ("--show-toplevel", "--absolute-git-dir", "--git-path", "hooks/post-index-change")
        top, git_dir, hook = self._ask(directory, "rev-parse", *asked).splitlines()
        self._project.check_path(top)
        repository = repository_at(top)
        if repository is None or repository.git_dir != os.path.realpath(git_dir):
            raise NotApproved(f"{top} is not the repository's own checkout")
        is_worktree = repository in repository.worktrees()
        if not (is_worktree or is_within(repository.common_dir, self._project.root)):
            raise NotApproved(f"the repository of {top} is outside the project")
        if os.path.lexists(os.path.join(directory, hook)):
            raise NotApproved("git would run its post-index-change hook")
        self._tops[directory] = top
        if top not in self._settings:
            self._settings[top] = self._read_settings(top)
            self._check_settings(top)
            self._check_submodules(top)
        return top

    def _read_settings(self, top: str, *options: str) -> list[tuple[str, str]]:
        entries = self._ask(top, "config", *options, "--list", "-z").split("\0")
        return [entry.partition("\n")[::2] for entry in entries]

    def _refuse_settings(self, top: str, keys: re.Pattern[str]) -> None:
        for key, value in self._settings[top]:
            if keys.fullmatch(key) and not _is_switched_off(key, value):
                raise NotApproved(f"git's setting {key} may make it do more than read")

    def _check_settings(self, top: str) -> None:
        self._refuse_settings(top, _ACTING_SETTING)
        filters = set()
        for key, value in self._settings[top]:
            if _FORMAT_SETTING.fullmatch(key) and runs_for_format(value):
                raise NotApproved(f"git's setting {key} has a format that starts a program")
            if found := _FILTER.fullmatch(key):
                filters.add(found[1])
        # Git LFS sets up its filter for every repository, though few use it.
        for name in filters:
            if self._ask(top, "ls-files", "--", f":(attr:filter={name})"):
                raise NotApproved(f"git would run the filter {name}")

    def _check_submodules(self, top: str) -> None:
        """`git status` runs git in each of them, with the settings that are there."""
        for entry in self._ask(top, "ls-files", "--stage", "-z").split("\0"):
            if entry.startswith("160000 "):
                path = os.path.join(top, entry.partition("\t")[2])
                self._refuse_settings(top, _SUBMODULE_SETTING)
                if os.path.lexists(f"{path}/.git"):
                    self._checkout(path)

    def _check_pager(self, top: str, directory: str) -> None:
        """git starts one only in a terminal. The repository's own is never taken on trust."""
        env, pagers = self._project.env, _pagers(self._settings[top])
        if not self._may_have_terminal:
            pagers = pagers and _pagers(self._read_settings(top, "--local", "--includes"))
        elif "GIT_PAGER" in env:
            pagers = [env["GIT_PAGER"]]
        else:
            pagers.append(env.get("PAGER", "less"))
        for pager in pagers:
            if not _PLAIN_PAGER.fullmatch(pager):
                raise NotApproved("git may start your pager, unless it is given --no-pager")
            self._project.installed(pager.partition(" ")[0], directory)


def _pagers(settings: list[tuple[str, str]]) -> list[str]:
    return [value for key, value in settings if re.fullmatch(r"core\.pager|pager\..*", key)]


def _is_switched_off(key: str, value: str) -> bool:
    return value.lower() in _OFF and not key.endswith(("external", "command", "textconv"))
