"""Follows a shell line, and checks each command in every directory that it may run in."""

import os
from collections.abc import Mapping

from hookd.analysis.approval.plain import parse_plain
from hookd.analysis.approval.project import NotApproved, Project
from hookd.analysis.approval.repository import Git
from hookd.analysis.approval.words import expand
from hookd.analysis.programs.lookup import PROGRAMS
from hookd.analysis.programs.reading.usage import Reading
from hookd.analysis.syntax.nodes import Group, Shape, Simple, Word
from hookd.util.regexes import lazy_regex

Directories = frozenset[str]
Variables = Mapping[str, str]

# Each of these makes the shell or a reader load code, or read its arguments in another way.
_STEERING = lazy_regex(
    r"BASH_ENV|BASHOPTS|SHELLOPTS|GLOBIGNORE|POSIXLY_CORRECT|GREP_OPTIONS|LD_(?:PRELOAD|AUDIT)"
    r"|LD_(?:DEBUG|PROFILE)\w*|DYLD_INSERT_LIBRARIES|GCONV_PATH"
)
_STEERING_ONE = {"cd": "CDPATH", "rg": "RIPGREP_CONFIG_PATH"}
_CODE_PATHS = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "ZDOTDIR", "ENV")
_HARMLESS_ASSIGNMENT = lazy_regex(r"(?:LC_ALL|LANG)=(?:C|C\.UTF-8)|(?:GIT_)?PAGER=cat|NO_COLOR=1")
# A loop sets its variable, and zsh gives a meaning to many names in lower case, such as `path`.
_LOOP_VARIABLE = lazy_regex(
    r"[a-z]{1,3}|file|name|term|word|item|hash|commit|branch|pattern|module|package|folder|test"
)
_SHELLS_OWN = frozenset({"cd", "echo", "printf", "pwd", "test", "[", "true", "false"})


class LineCheck:
    def __init__(self, line: str, project: Project, *, may_have_terminal: bool) -> None:
        self._project = project
        self._may_have_terminal = may_have_terminal
        self._script = parse_plain(line)
        self._gits: dict[str, Git] = {}

    def check(self, directory: str) -> None:
        env = self._project.env
        for name in env:
            if _STEERING.fullmatch(name):
                raise NotApproved(f"{name} is set")
        for name in filter(env.get, _CODE_PATHS):
            # Many programs have an `ENV` of their own, such as `ENV=test`.
            entries = [entry for entry in env[name].split(":") if name != "ENV" or "/" in entry]
            if any(map(self._project.holds_code_at, entries)):
                raise NotApproved(f"{name} may lead to the project's code")
        if not any(simple.words for simple in self._script.simples):
            raise NotApproved("the line has no command")
        self._walk(self._script.shape, frozenset({directory}), {})

    def _walk(self, shape: Shape, directories: Directories, variables: Variables) -> Directories:
        """Return where the shell may be once `shape` has run."""
        if isinstance(shape, int):
            simple = self._script.simples[shape]
            return frozenset(self._simple(simple, here, variables) for here in directories)
        match shape.kind, shape.members:
            case "sequence", members:
                for member in members:
                    directories = self._walk(member, directories, variables)
            case "chain", (first, *rest):
                directories = last = self._walk(first, directories, variables)
                # With `&&` alone, a command runs only after all those before it.
                is_in_turn = "||" not in shape.operators
                for member in rest:
                    last = self._walk(member, last if is_in_turn else directories, variables)
                    directories |= last
            case "if", (condition, *branches):
                before = self._walk(condition, directories, variables)
                directories = before.union(
                    *(self._walk(one, before, variables) for one in branches)
                )
            case "subshell", members:
                self._walk(Group("sequence", members), directories, variables)
            case "pipeline", members:
                for member in members:
                    self._stay(member, directories, variables)
            case "redirected", (body, int(tail)) if not self._script.simples[tail].words:
                for directory in directories:
                    self._redirections(self._script.simples[tail], directory, variables)
                self._stay(body, directories, variables)
            case "loop", (int(head), *body) if self._script.simples[head].kind == "loop":
                name, values = self._loop(self._script.simples[head], directories, variables)
                for value in values:
                    inner = {**variables, name: value}
                    self._stay(Group("sequence", tuple(body)), directories, inner)
            case _:
                raise NotApproved("the line has a function, a `case`, or a loop other than `for`")
        return directories

    def _stay(self, shape: Shape, directories: Directories, variables: Variables) -> None:
        """Shells differ on whether the last command of a pipeline can move the shell."""
        if any(self._walk(shape, frozenset({here}), variables) != {here} for here in directories):
            raise NotApproved("a loop or a pipeline changes the directory")

    def _loop(
        self, head: Simple, directories: Directories, variables: Variables
    ) -> tuple[str, set[str]]:
        name, *words = head.words
        is_free = name not in self._project.env and name not in variables if words else False
        if not (isinstance(name, str) and _LOOP_VARIABLE.fullmatch(name) and is_free):
            raise NotApproved("the loop's variable may mean something to the shell")
        groups = [group for here in directories for group in self._expand(words, here, variables)]
        return name, {value for group in groups for value in group}

    def _expand(self, words: list[Word], directory: str, variables: Variables) -> list[list[str]]:
        project = self._project
        return [group for word in words for group in expand(word, variables, directory, project)]

    def _redirections(self, simple: Simple, directory: str, variables: Variables) -> None:
        """`parse_plain` has let output go only to /dev/null and to the other stream."""
        for redirection in simple.redirections:
            if redirection.operator == "<":
                for group in self._expand([redirection.target], directory, variables):
                    self._paths(group, directory)

    def _paths(self, paths: list[str], directory: str) -> None:
        for path in paths:
            if path != "/dev/null":
                self._project.check_path(os.path.join(directory, path))

    def _simple(self, simple: Simple, directory: str, variables: Variables) -> str:
        """Return the directory that the command leaves the shell in."""
        name = simple.words[0] if simple.kind == "command" and simple.words else None
        if not isinstance(name, str):
            raise NotApproved("the line sets a variable, or has a command with no plain name")
        for assignment in simple.assignments:
            if not (isinstance(assignment, str) and _HARMLESS_ASSIGNMENT.fullmatch(assignment)):
                raise NotApproved(f"the line sets a variable for `{name}`")
        self._project.seconds_left()
        self._redirections(simple, directory, variables)
        if name == "echo":  # It prints the last status, and nothing depends on which that is.
            variables = {**variables, "?": "0"}
        groups = self._expand(simple.words, directory, variables)
        if len(groups[0]) > 1:
            raise NotApproved("a wildcard stands for the program")
        name, *args = (word for group in groups for word in group)
        if name == "cd":
            self._program(name, directory)
            if any(redirection.operator == "<" for redirection in simple.redirections):
                raise NotApproved("`cd` is skipped if its input cannot be opened")
            return self._entered(args, directory)
        reading = _reading(name, args)
        # The order of a wildcard's matches depends on the locale, so each must have the same role.
        matches = {word for group in groups if len(group) > 1 for word in group}
        if not reading.only_prints and not matches <= set(reading.paths):
            raise NotApproved(f"a wildcard gives `{name}` more than its files")
        self._check_reading(reading, self._program(name, directory), directory)
        return directory

    def _program(self, name: str, directory: str) -> str:
        env = self._project.env
        if any(key.startswith((f"BASH_FUNC_{name}%", f"BASH_FUNC_{name}(")) for key in env):
            raise NotApproved(f"`{name}` is an exported function")
        if env.get(variable := _STEERING_ONE.get(name, "")):
            raise NotApproved(f"{variable} is set")
        if name in ("egrep", "fgrep"):  # These are scripts that look for grep.
            self._program("grep", directory)
        program = self._project.installed(name, directory)
        if program is None and name not in _SHELLS_OWN:
            raise NotApproved(f"`{name}` is not installed")
        return program or name

    def _entered(self, args: list[str], directory: str) -> str:
        # zsh takes `+1` from its stack of directories, and replaces one word with a second.
        if len(args) != 1 or args[0][:1] in ("", "-", "+"):
            raise NotApproved("`cd` is not given one directory")
        path = os.path.join(directory, args[0])
        # The shell takes `..` off the path as it is written, and the system follows links first.
        if self._project.check_path(path) != os.path.realpath(os.path.normpath(path)):
            raise NotApproved("`cd` goes up from a link")
        if not (os.path.isdir(path) and os.access(path, os.X_OK)):
            raise NotApproved(f"{path} is no directory")
        return os.path.normpath(path)

    def _check_reading(self, reading: Reading, program: str, directory: str) -> None:
        project, use = self._project, reading.repository
        for name in use.directories if use else ():
            directory = project.check_path(os.path.join(directory, name))
        self._paths(reading.paths, directory)
        if reading.search:
            project.check_search(reading.search, directory)
        if use:
            if program not in self._gits:
                self._gits[program] = Git(
                    project, program, may_have_terminal=self._may_have_terminal
                )
            self._gits[program].check(reading, use, directory)
        elif reading.listing:
            # What rg cannot list, such as a path that is not there, it cannot search either.
            listed = project.ask([program, *reading.listing], directory, passes=(0, 1, 2))
            project.check_listed(listed.split("\0"), directory)


def _reading(name: str, args: list[str]) -> Reading:
    """A name counts only as its row spells it: no path, and no other letter case."""
    row = PROGRAMS.get(name)
    if row is None or row.reading is None:
        raise NotApproved(f"`{name}` is not a known reader")
    if (reading := row.reading(args)) is None:
        raise NotApproved(f"`{name}` has an option or a script that is not known to only read")
    return reading
