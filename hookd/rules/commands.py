"""The commands of a call, and the files of a file tool in the same terms."""

import shlex

from hookd.model import tools
from hookd.model.call import Call
from hookd.rules.shell import marks
from hookd.rules.shell.command import FIELDS, Texts
from hookd.rules.shell.line import Line
from hookd.rules.shell.paths import PathContext

COMMAND_FIELDS = frozenset(FIELDS)
FILE_FIELDS = frozenset({"reads", "writes", "deletes", "changes"})
PATH_FIELDS = FILE_FIELDS | {"path", "redirect"}


def place_of(call: Call) -> PathContext:
    return PathContext(call.event.cwd, call.project, call.env)


def line_of(call: Call) -> Line:
    """Return the command line of a Bash call, which is read once."""
    line = call.shell_line
    if not isinstance(line, Line):
        args, place = call.args, place_of(call)
        if isinstance(directory := args.get("workdir"), str):
            place.cwd = call.absolute(directory)
        command = args.get("command")
        if isinstance(command, list):
            command = shlex.join(map(str, command))
        line = call.shell_line = Line(command if isinstance(command, str) else "", place)
    return line


def was_matched_as_text(call: Call) -> bool:
    """Whether a rule needed the call's command line, and some of that could not be parsed."""
    return isinstance(line := call.shell_line, Line) and line.used_text


def files_of_tool(call: Call, field: str) -> Texts:
    """Return one of `FILE_FIELDS` for a tool other than Bash."""
    if call.tool == "Grep":
        return _searched(call) if field == "reads" else ()
    if call.tool in tools.WRITERS:
        wanted = field in ("changes", "deletes" if call.args.get("deleted") else "writes")
    else:
        wanted = field == "reads"
    return (path,) if wanted and (path := call.file) else ()


def _searched(call: Call) -> Texts:
    path = call.args.get("path") or "."
    glob = call.args.get("glob")
    if not isinstance(path, str):
        return ()
    path = call.absolute(path)
    if isinstance(glob, str) and not glob.startswith("!"):
        return path, f"{path}/{glob.rpartition('/')[2].translate(marks.AS_GLOB)}"
    return (path,)
