"""What a file tool does, in the same terms as a command."""

import shlex
from urllib.parse import unquote

from hookd.agents import ADAPTERS
from hookd.analysis import leaks
from hookd.analysis.command import FileEffects, Paths
from hookd.analysis.disk.hook_scripts import hook_scripts
from hookd.analysis.disk.links import with_secrets_behind
from hookd.analysis.disk.losses import is_there
from hookd.analysis.disk.secret_files import is_public
from hookd.analysis.line import Line
from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.marks import ShellWord
from hookd.analysis.syntax.limits import QUICK_STEPS, Meter, OutOfSteps
from hookd.analysis.walk.expansion import brace_expansion
from hookd.model import tools
from hookd.model.call import MAX_PATH_CHARS, Call
from hookd.util.lazy import lazy_property
from hookd.util.regexes import lazy_regex

# `agent` is here because each call of a subagent has its own events.
_READING_TOOLS = tools.OTHER_BUILT_IN.union(
    ("read", "glob", "grep", "ls", "webfetch", "websearch", "agent")
)
_PATH_KEY_ENDINGS = ("path", "file", "filename", "file_name", "destination")
# A Grep with only these arguments does what a plain `rg` does.
_PLAIN_SEARCH_KEYS = frozenset({"pattern", "path", "output_mode", "head_limit", "-n", "-i"})
_BETWEEN_GLOBS = lazy_regex(r"[\s,{}]+")


class ToolUse:
    """A tool that works on no file, such as Bash itself, has no paths here."""

    def __init__(self, call: Call, context: PathContext) -> None:
        self._call = call
        self._context = context

    @property
    def only_reads(self) -> bool:
        # One agent's harmless `exec` may be another's shell.
        adapter = ADAPTERS.get(self._call.event.agent or "claude")
        harmless = adapter.harmless.split() if adapter else []
        return self._call.tool.lower() in _READING_TOOLS or self._call.tool in harmless

    @property
    def path_arguments(self) -> list[str]:
        """The arguments that name a file, whatever the tool calls them, as they are given."""
        return [
            value
            for key, value in self._call.args.items()
            if isinstance(value, str) and key.lower().endswith(_PATH_KEY_ENDINGS)
        ]

    @lazy_property
    def files(self) -> FileEffects:
        call = self._call
        if call.tool == "Grep":
            return self._reading(_searched(call))
        path = call.file
        if call.tool == "WebFetch" and (url := str(call.args.get("url"))).startswith("file://"):
            path = call.absolute(unquote(url[:MAX_PATH_CHARS].removeprefix("file://")))
        if not path:
            return FileEffects()
        paths = (ShellWord(path),)
        if call.tool not in tools.WRITERS:
            return self._reading(paths)
        if call.args.get("deleted"):
            return FileEffects(deletes=paths, is_exact=True)
        return FileEffects(writes=paths, is_exact=True)

    def _reading(self, paths: Paths) -> FileEffects:
        marked = with_secrets_behind((path.marked for path in paths), self._context)
        return FileEffects(reads=tuple(map(ShellWord, marked)))

    # What depends on the disk. Ask for these in a worker thread.

    @lazy_property
    def overwritten(self) -> Paths:
        if self._call.tool != "Write":
            return ()
        return tuple(path for path in self.files.writes if is_there(path.marked, self._context))

    @property
    def altered(self) -> Paths:
        if self._call.tool == "Write":
            return self.overwritten + self.files.deletes
        return self.files.changes

    @lazy_property
    def exposed(self) -> Paths:
        if self._call.tool == "Grep" and not self._search_shows_lines():
            return ()
        paths = [path.marked for path in self.files.reads]
        if self._call.tool == "Grep" and paths and is_there(paths[0], self._context):
            paths[1:] = [file for glob in paths[1:] for file in _selected(paths[0], glob)]
        return tuple(ShellWord(path) for path in paths if not is_public(path))

    @lazy_property
    def hook_scripts(self) -> Paths:
        paths = [path.marked for path in self.altered]
        return tuple(map(ShellWord, hook_scripts(paths, self._context)))

    def _search_shows_lines(self) -> bool:
        """A plain search is judged like the same search in a shell."""
        args = self._call.args
        if args.get("output_mode") in ("count", "files_with_matches"):
            return False
        if not _PLAIN_SEARCH_KEYS.issuperset(args):
            return True
        pattern = str(args.get("pattern"))[:MAX_PATH_CHARS]
        line = shlex.join(["rg", "-ie", pattern, *(path.marked for path in _searched(self._call))])
        return any(command.exposed for command in Line(line, self._context).read())


def _searched(call: Call) -> Paths:
    path, glob = call.args.get("path") or ".", call.args.get("glob")
    if not isinstance(path, str):
        return ()
    path = call.absolute(path)
    globs = _globs(glob) if isinstance(glob, str) else []
    return ShellWord(path), *(ShellWord(f"{path}/{glob}") for glob in globs)


def _selected(directory: str, glob: str) -> list[str]:
    """A search's glob with no slash of its own selects at any depth."""
    below = glob.removeprefix(f"{directory}/")
    anywhere = glob if "/" in below else f"{directory}/{marks.STAR * 2}/{below}"
    return leaks.as_on_disk(anywhere)


def _globs(text: str) -> list[str]:
    """A search takes several globs, with spaces or commas between, and each may have braces."""
    marked = text[:MAX_PATH_CHARS].translate(marks.AS_UNQUOTED)
    try:
        words = brace_expansion(marked, Meter(QUICK_STEPS))
    except OutOfSteps:
        words = [marked.translate(marks.NO_BRACES)]
    globs = dict.fromkeys(glob for word in words for glob in _BETWEEN_GLOBS.split(word))
    return [glob.lstrip("/") for glob in globs if glob and not glob.startswith("!")]
