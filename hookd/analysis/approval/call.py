"""Says whether a whole call, of the shell or of a file tool, only reads inside the project."""

import os
import re
import subprocess

from msgspec.structs import replace

from hookd.agents import ADAPTERS
from hookd.analysis.approval.line import LineCheck
from hookd.analysis.approval.project import NotApproved, Project
from hookd.analysis.paths.context import PathContext
from hookd.analysis.programs.reading.usage import Search
from hookd.analysis.syntax.limits import OutOfSteps
from hookd.model.call import Call
from hookd.model.tools import canonical_tool

# Any other argument may change what a call does, or ask for more, such as leaving a sandbox.
_ARGUMENTS = {
    "Bash": "command workdir description timeout timeout_ms run_in_background is_background",
    "Read": "file_path offset limit pages",
    "Glob": "pattern path",
    "Grep": "pattern path glob type output_mode head_limit offset multiline context -n -i -A -B -C",
}
# These read a command's output through a pipe. Codex's `tty` is not among the known arguments.
_WITHOUT_TERMINAL = ("claude", "codex")


def why_not_approved(call: Call) -> str | None:
    """Return None only if the call surely just reads inside its project. It needs a thread."""
    try:
        project = Project(PathContext(call.event.cwd, call.project, call.env))
        adapter, parts = ADAPTERS.get(call.event.agent or ""), call.parts()
        if adapter and adapter.whole_inputs and not call.is_split:
            parts = [replace(call, tool_input=args) for args in adapter.whole_inputs(call)]
        for part in parts:
            _check(part, project)
    except NotApproved as error:
        return str(error)
    except (OSError, ValueError, OutOfSteps, subprocess.TimeoutExpired) as error:
        return f"it could not be checked: {error}"
    return None if parts else "its arguments cannot be found"


def _check(call: Call, project: Project) -> None:
    name = call.event.tool_name or ""
    is_other_shell = re.search(r"(?i)powershell|pwsh", name)
    # Guards take an unknown tool named `exec` for a shell, but it may be anything.
    is_guess = call.spec and call.spec.is_guess and canonical_tool(name) != call.tool
    if call.tool not in _ARGUMENTS or is_other_shell or is_guess:
        raise NotApproved(f"{name} is not a known reader")
    known = _ARGUMENTS[call.tool].split()
    own_names = call.spec.keys if call.spec else {}
    for key, value in call.args.items():
        ours = own_names.get(key, key)
        if value and (ours not in known or value != call.args.get(ours)):
            raise NotApproved(f"the argument `{key}` is not known")
    project.check_path(call.event.cwd)
    if call.tool == "Bash":
        directory = _path(call, "workdir", project)
        may_have_terminal = call.event.agent not in _WITHOUT_TERMINAL
        LineCheck(call.command_line, project, may_have_terminal=may_have_terminal).check(directory)
    elif call.tool == "Read":
        _path(call, "file_path", project)
    else:
        directory = _path(call, "path", project)
        glob = str(call.args.get("pattern" if call.tool == "Glob" else "glob") or "")
        if re.search(r"(?:^|[{,\s])[/~]|\.\.|\\", glob):
            raise NotApproved("the glob may lead out of the project")
        if call.tool == "Grep":
            project.check_search(Search(paths=[directory], follows_links=True), directory)


def _path(call: Call, key: str, project: Project) -> str:
    given = call.args.get(key) or "."
    # Agents differ on whether they expand these, and on what `..` after a link means.
    if not isinstance(given, str) or re.search(r"^[~@\s]|\s$|[$*?]|://|(?:^|/)\.\.", given):
        raise NotApproved(f"`{key}` is not a plain path")
    path = os.path.normpath(os.path.join(call.event.cwd, given))
    project.check_path(path)
    return path
