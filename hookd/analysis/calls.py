"""The commands of a call, and the files of a file tool in the same terms."""

import shlex
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from hookd.analysis.disk.losses import is_there
from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext
from hookd.analysis.syntax.limits import QUICK_STEPS, Meter, OutOfSteps
from hookd.analysis.walk.command import FIELDS, Command, Texts
from hookd.analysis.walk.expansion import brace_expansion
from hookd.analysis.walk.line import Line
from hookd.model import tools
from hookd.model.call import MAX_PATH_CHARS, Call
from hookd.util.regexes import lazy_regex

COMMAND_FIELDS = frozenset(FIELDS)
FILE_FIELDS = frozenset(
    {"reads", "writes", "deletes", "changes", "exposes", "alters", "overwrites"}
)
PATH_FIELDS = FILE_FIELDS | {"path", "redirect", "trees", "repositories"}
_PLAIN_SEARCH = frozenset({"pattern", "path", "output_mode", "head_limit", "-n", "-i"})
_BETWEEN_GLOBS = lazy_regex(r"[\s,{}]+")

_lines: WeakKeyDictionary[Call, Line] = WeakKeyDictionary()


def place_of(call: Call) -> PathContext:
    return PathContext(call.event.cwd, call.project, call.env)


def place_of_line(call: Call) -> PathContext:
    place = place_of(call)
    if isinstance(directory := call.args.get("workdir"), str):
        place.cwd = call.absolute(directory)
    return place


def line_of(call: Call) -> Line:
    """Return the command line of a Bash call, which is read once."""
    line = _lines.get(call)
    if line is None:
        line = _lines[call] = Line(call.command_line, place_of_line(call))
    return line


def with_commands(call: Call, text: str, commands: list[Command]) -> Call:
    """Return the call as if its line were `text`, and ran only `commands`."""
    other = replace(call, tool_input=call.args | {"command": text})
    _lines[other] = line_of(call).with_commands(commands)
    return other


def is_slow_to_read(call: Call) -> bool:
    """Whether a rule needed the call's command line, and that needs a worker thread."""
    return (line := _lines.get(call)) is not None and (line.quick is None or line.has_slow_sql())


def was_matched_as_text(call: Call) -> bool:
    """Whether a rule needed the call's command line, and some of that could not be parsed."""
    return call.tool == "Bash" and (line := _lines.get(call)) is not None and line.used_text


def files_of_tool(call: Call, field: str) -> Texts:
    """Return one of `FILE_FIELDS` for a tool other than Bash."""
    if call.tool == "Grep":
        is_wanted = field == "reads" or (field == "exposes" and _shows_lines(call))
        return _searched(call) if is_wanted else ()
    path = call.file
    if call.tool == "WebFetch" and (url := str(call.args.get("url"))).startswith("file://"):
        path = call.absolute(unquote(url[:MAX_PATH_CHARS].removeprefix("file://")))
    if not path:
        return ()
    if call.tool not in tools.WRITERS:
        wanted = field in ("reads", "exposes")
    elif call.args.get("deleted"):
        wanted = field in ("changes", "deletes", "alters")
    elif call.tool == "Write" and field in ("alters", "overwrites"):
        wanted = is_there(path, place_of(call))
    else:
        wanted = field in ("changes", "writes", "alters")
    return (path,) if wanted else ()


def _shows_lines(call: Call) -> bool:
    """A search of one file is judged like the same search in a shell."""
    if call.args.get("output_mode") in ("count", "files_with_matches"):
        return False
    if not _PLAIN_SEARCH.issuperset(call.args):
        return True
    words = ["rg", "-ie", str(call.args.get("pattern"))[:MAX_PATH_CHARS], *_searched(call)]
    return any(one.texts("exposes") for one in Line(shlex.join(words), place_of(call)).commands())


def _searched(call: Call) -> Texts:
    path = call.args.get("path") or "."
    glob = call.args.get("glob")
    if not isinstance(path, str):
        return ()
    path = call.absolute(path)
    return path, *(f"{path}/{one}" for one in (_globs(glob) if isinstance(glob, str) else ()))


def _globs(text: str) -> list[str]:
    """A search takes several globs, with spaces or commas between, and each may have braces."""
    marked = text[:MAX_PATH_CHARS].translate(marks.AS_UNQUOTED)
    try:
        words = brace_expansion(marked, Meter(QUICK_STEPS))
    except OutOfSteps:
        words = [marked.translate(marks.NO_BRACES)]
    globs = dict.fromkeys(glob for word in words for glob in _BETWEEN_GLOBS.split(word))
    return [glob.lstrip("/") for glob in globs if glob and not glob.startswith("!")]
