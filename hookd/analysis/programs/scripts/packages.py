"""The scripts of a `package.json`, as npm, pnpm, yarn and bun run them."""

import fnmatch
import glob
import json
import os
import re
from collections.abc import Iterator

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.programs.options import Arguments, parse
from hookd.analysis.programs.program import Invocation
from hookd.analysis.programs.sources import Launch, NotFollowed, SourceFile, quoted

WORKSPACE_VARIABLE = "npm_config_workspace"
MAX_WORKSPACES = 64

_OPTIONS = (
    "! -C/--prefix/--dir/--cwd= -F/--filter/--workspace= -r/--recursive/--workspaces/-ws "
    "--registry= --reporter= --loglevel= --cache= --userconfig= --tag= --otp= --access= "
    "--workspace-concurrency= --env-file="
)
_NPM_OPTIONS = f"{_OPTIONS} -w/--filter="
_INSTALL = ("preinstall", "install", "postinstall", "prepare")
_NPM_SHORTHANDS = {"t": "test", "tst": "test"} | {
    name: name for name in ("test", "start", "stop", "restart")
}
# With any other first word, pnpm, yarn and bun run the script of that name.
_OWN_COMMANDS = frozenset(
    {"add", "audit", "bin", "cache", "config", "create", "dedupe", "dlx", "exec", "import", "info"}
    | {"init", "install", "link", "list", "ls", "outdated", "pack", "patch", "prune", "publish"}
    | {"rebuild", "remove", "rm", "unlink", "up", "update", "upgrade", "version", "why", "x"}
    | {"workspace", "workspaces", "help", "login"}
)
_ALSO_OWN = {"pnpm": ("deploy", "setup", "env", "store", "fetch"), "bun": ("test", "build", "pm")}


class _Package(msgspec.Struct):
    file: SourceFile
    name: str
    scripts: dict[str, str]
    workspaces: list[str]
    manager: str

    @property
    def directory(self) -> str:
        return os.path.dirname(self.file.path)


def _package(file: SourceFile) -> _Package:
    try:
        data = json.loads(file.text)
        scripts = data.get("scripts") or {}
        workspaces = data.get("workspaces") or []
        if isinstance(workspaces, dict):
            workspaces = workspaces.get("packages", [])
        return _Package(
            file,
            str(data.get("name")),
            {name: line for name, line in scripts.items() if isinstance(line, str)},
            list(map(str, workspaces)),
            str(data.get("packageManager")),
        )
    except (ValueError, AttributeError, TypeError):
        raise NotFollowed(file.path, "does not parse") from None


def runs_scripts(launch: Launch) -> list[Invocation]:
    given, names, args = _requested(launch)
    if not names or given.has("--help", "-h", "--version", "--dry-run"):
        return []
    found = []
    for package in _selected(launch, given):
        has_hooks = _runs_pre_and_post(launch, given, package)
        if names == _INSTALL:
            wanted = list(names) if not given.has("--ignore-scripts") else []
        elif names[0] in package.scripts and has_hooks:
            wanted = [f"pre{names[0]}", names[0], f"post{names[0]}"]
        else:
            wanted = list(names)
        for name in filter(package.scripts.__contains__, wanted):
            found.append(_invocation(package, name, args if name == names[0] else []))
    return found


def runs_all(launch: Launch) -> list[Invocation]:
    """`npm-run-all` takes the names of scripts, in which `*` stops at a colon and `**` does not."""
    if not (file := launch.read_nearest(".", "package.json")):
        return []
    found = []
    for operand in parse(launch.args, "! --max-parallel= --npm-path=").operands:
        pattern, *args = operand.split() or [""]
        regex = re.escape(pattern.translate(marks.NO_GLOBS))
        regex = regex.replace(r"\*\*", ".+").replace(r"\*", "[^:]+")
        names = [name for name in file.parsed(_package).scripts if re.fullmatch(regex, name)]
        found += [Invocation(["npm", "run", name, *args]) for name in names]
    return found


def _requested(launch: Launch) -> tuple[Arguments, tuple[str, ...], list[str]]:
    """Return the manager's options, the scripts that it is asked for, and their arguments."""
    if launch.name == "npm":  # It takes options anywhere.
        given = parse(launch.args, _NPM_OPTIONS)
    else:
        given = parse(launch.args, _OPTIONS, own_operands=0)
        if given.first_operand in ("run", "run-script"):
            given = parse(launch.args, _OPTIONS, own_operands=1)
    command, *rest = given.operands or ["install" if launch.name == "yarn" else "help"]
    if command in ("run", "run-script"):
        return given, tuple(rest[:1]), rest[1:]
    if command in ("install", "i", "ci"):
        return given, () if any(not word.startswith("-") for word in rest) else _INSTALL, []
    if launch.name == "npm":
        return given, (_NPM_SHORTHANDS[command],) if command in _NPM_SHORTHANDS else (), rest
    is_own = command in _OWN_COMMANDS or command in _ALSO_OWN.get(launch.name, ())
    return given, () if is_own else (command,), rest


def _runs_pre_and_post(launch: Launch, given: Arguments, package: _Package) -> bool:
    if launch.name == "yarn":  # It stopped doing so with version 2.
        is_modern = re.match(r"yarn@(?![01]\.)", package.manager)
        return not (is_modern or launch.read_nearest(package.directory, ".yarnrc.yml"))
    return not given.has("--ignore-scripts")


def _selected(launch: Launch, given: Arguments) -> list[_Package]:
    if not (file := launch.read_nearest(given.last("--prefix") or ".", "package.json")):
        return []
    root = file.parsed(_package)
    filters = given.given("--filter") or (launch.variable(WORKSPACE_VARIABLE) or "").split()
    if not filters and not given.has("--recursive"):
        return [root]
    globs = [
        text.translate(marks.NO_GLOBS).strip("{}").removesuffix("...") for text in filters or ["*"]
    ]
    return [
        package
        for package in _workspaces(launch, root)
        if any(
            fnmatch.fnmatchcase(package.name, pattern)
            or fnmatch.fnmatchcase(package.directory, launch.path(pattern) or "")
            for pattern in globs
        )
    ]


def _workspaces(launch: Launch, root: _Package) -> Iterator[_Package]:
    patterns = root.workspaces
    if listing := launch.read(root.directory, "pnpm-workspace.yaml"):
        patterns = re.findall(r"""(?m)^\s*- +["']?([^"'\s#]+)""", listing.text)
    for pattern in patterns:
        below = f"{glob.escape(root.directory)}/{pattern.replace('**', '*')}/package.json"
        for path in launch.disk.glob(os.path.normpath(below))[:MAX_WORKSPACES]:
            if file := launch.read(path):
                yield file.parsed(_package)


def _invocation(package: _Package, name: str, args: list[str]) -> Invocation:
    text = package.file.text
    key = re.compile(rf'"{re.escape(name)}"\s*:').search(text, max(text.find('"scripts"'), 0))
    return Invocation(
        " ".join([package.scripts[name], *(quoted(arg) for arg in args if arg != "--")]),
        arguments=[],
        directories=[package.directory],
        assignments=[f"{WORKSPACE_VARIABLE}=", f"npm_lifecycle_event={name}"],
        origin=package.file.origin(key.start() if key else 0),
    )
