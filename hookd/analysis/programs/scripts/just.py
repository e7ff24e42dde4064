"""The recipes that just would run, with their dependencies."""

import os
import re
import textwrap

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.paths.marks import UNKNOWN
from hookd.analysis.programs.options import parse
from hookd.analysis.programs.program import Invocation
from hookd.analysis.programs.scripts.executables import interpreter_in
from hookd.analysis.programs.sources import Launch, SourceFile, quoted
from hookd.analysis.syntax.limits import CHARS_PER_STEP
from hookd.analysis.syntax.nodes import Origin
from hookd.util.regexes import lazy_regex

_OPTIONS = "! -f/--justfile= -d/--working-directory= --shell= --color= -E/--dotenv-path= --set=="
_RUNS_NOTHING = (
    "-n --dry-run -l --list -s --show --summary --dump --evaluate --variables --fmt -e --edit "
    "--init --choose --groups -h --help -V --version"
)
_STRING = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_TERM = rf"{_STRING}|`[^`]*`|[\w-]*+\([^()]*+\)|[\w-]++"
_ASSIGNMENT = lazy_regex(r"(?:(export|alias|set)\s+)?([\w-]+)\s*(?::=\s*(.*))?")
_HEAD = lazy_regex(rf"@?([\w-]+)((?:\s+[$*+]*[\w-]+(?:\s*=\s*(?:{_TERM}))?)*+)\s*:(?!=)([^#]*).*")
_PARAMETER = lazy_regex(rf"([$*+]*)([\w-]+)(?:\s*=\s*({_TERM}))?")
_IMPORT = lazy_regex(r"""import\??\s+["'](.+)["']\s*""")
_MODULE = lazy_regex(r"""mod\??\s+([\w-]+)(?:\s+["'](.+)["'])?""")
_IS_DEFAULT = r"[\[,]\s*default\s*[],]"
_FILE_NAMES = ("justfile", "Justfile", ".justfile")
# A line that is not indented, with the indented and blank ones after it.
_ITEM = lazy_regex(r"(?m)^(\S(?:.*\\\n)*.*)((?:\n(?:[ \t].*|(?=\n)))*+)")


class _Recipe(msgspec.Struct):
    parameters: list[tuple[str, str, str]]  # Each with its prefixes and its default.
    dependencies: str
    body: str
    origin: Origin
    attributes: str


def runs_recipes(launch: Launch) -> list[Invocation]:
    given = parse(launch.args, _OPTIONS, own_operands=0)
    if given.has(*_RUNS_NOTHING.split()):
        return []
    if named := given.last("-f"):
        file = launch.read(named)
    else:
        file = launch.read_nearest(".", *_FILE_NAMES)
    if not file:
        return []
    justfile = _Justfile(launch, given.last("-d") or os.path.dirname(file.path))
    justfile.include(file)
    words = given.operands
    while words and "=" in words[0]:
        name, _, value = words.pop(0).partition("=")
        justfile.overrides[name] = value
    for at, word in enumerate(launch.args[:-2]):
        if word == "--set":
            justfile.overrides[launch.args[at + 1]] = launch.args[at + 2]
    words = words or justfile.default_recipe(file)
    while words:
        words = justfile.run(words[0], words[1:])
    return justfile.invocations


class _Justfile:
    def __init__(self, launch: Launch, directory: str) -> None:
        self.invocations: list[Invocation] = []
        self.recipes: dict[str, _Recipe] = {}
        self.overrides: dict[str, str] = {}
        self._launch = launch
        self._directory = directory
        # The expression that each name is given, by the keyword before it.
        self._named: dict[str, dict[str, str]] = {"": {}, "export": {}, "alias": {}, "set": {}}
        self._modules: dict[str, list[str]] = {}  # The paths at which each may be.
        self._ran: set[tuple[str, ...]] = set()

    def include(self, file: SourceFile) -> None:
        attributes = ""
        for item in _ITEM.finditer(file.text):
            self._launch.meter.spend(4)
            line = item[1].replace("\\\n", " ").strip()
            if line.startswith(("[", "#")):
                attributes += line if line.startswith("[") else ""
                continue
            if head := _HEAD.fullmatch(line):
                parameters, origin = _PARAMETER.findall(head[2]), file.origin(item.end(1))
                if attributes.count("windows") == 0 or re.search("unix|linux|macos", attributes):
                    self.recipes[head[1]] = _Recipe(
                        parameters, head[3], item[2], origin, attributes
                    )
            elif found := _ASSIGNMENT.fullmatch(line):
                self._named[found[1] or ""][found[2]] = found[3] or "true"
            elif found := _IMPORT.fullmatch(line):
                if imported := self._launch.read(os.path.dirname(file.path), found[1]):
                    with self._launch.meter:
                        self.include(imported)
            elif found := _MODULE.fullmatch(line):
                path = os.path.join(os.path.dirname(file.path), found[2] or found[1])
                inside = [f"{path}/{name}" for name in ("mod.just", *_FILE_NAMES)]
                self._modules[found[1]] = [path if found[2] else f"{path}.just", *inside]
            attributes = ""

    def default_recipe(self, file: SourceFile) -> list[str]:
        """The one marked `[default]`, or else the file's own first. An imported one is neither."""
        recipes = self.recipes.items()
        marked = [name for name, each in recipes if re.search(_IS_DEFAULT, each.attributes)]
        own = [name for name, each in recipes if each.origin.path == file.path]
        return (marked or own)[:1]

    def run(self, name: str, words: list[str]) -> list[str]:
        """Return the words that are not this recipe's arguments."""
        name = self._named["alias"].get(name, name)
        module, *inner = name.split("::", 1)
        if file := self._launch.read_first(".", *self._modules.get(module, ())):
            self.invocations.append(Invocation(["just", "-f", file.path, *inner, *words]))
            return []
        if not (recipe := self.recipes.get(name)):
            return []
        is_variadic = any(prefix.strip("$") for prefix, _, _ in recipe.parameters)
        count = len(words) if is_variadic else len(recipe.parameters)
        args, rest = words[:count], words[count:]
        if (name, *args) in self._ran:
            return rest
        self._ran.add((name, *args))
        values: dict[str, str] = {}
        for at, (prefix, parameter, default) in enumerate(recipe.parameters):
            taken = args[at:] if prefix.strip("$") else args[at : at + 1]
            if not (taken or default or "*" in prefix):
                return []  # just refuses the call.
            values[parameter] = " ".join(taken) if taken else self._value(default or "''", values)
        before, _, after = recipe.dependencies.partition("&&")
        self._run_dependencies(before, values)
        self._run_body(recipe, args, values)
        self._run_dependencies(after, values)
        return rest

    def _run_dependencies(self, text: str, values: dict[str, str]) -> None:
        for dependency in re.findall(_TERM, text):
            name, *args = re.findall(_TERM, dependency.strip("()")) or [""]
            with self._launch.meter:
                self.run(name, [self._value(arg, values) for arg in args])

    def _run_body(self, recipe: _Recipe, args: list[str], values: dict[str, str]) -> None:
        body = textwrap.dedent(recipe.body)
        body = re.sub(r"\{\{(?!\{\{)(.*?)\}\}", lambda found: self._value(found[1], values), body)
        directories = [] if "no-cd" in recipe.attributes else [self._directory]
        own = re.search(rf"working-directory\W\s*({_STRING})", recipe.attributes)
        if expression := own[1] if own else self._named["set"].get("working-directory"):
            directories.append(self._value(expression, {}))
        exported = [f"{name}={self._value(name, {})}" for name in self._named["export"]]
        for prefix, name, _ in recipe.parameters:
            if "$" in prefix or "export" in self._named["set"]:
                exported.append(f"{name}={values[name]}")
        interpreter = interpreter_in(body.lstrip())
        lines = [(0, body)]
        if not interpreter:
            found = re.finditer(r"(?m)^[@-]*((?:.*\\\n)*.+)", body)
            lines = [(body.count("\n", 0, line.start()), line[1]) for line in found]
        for offset, text in lines:
            origin = Origin(recipe.origin.path, recipe.origin.line + offset)
            invocation = Invocation(text, args, directories, exported, origin=origin)
            if interpreter and not interpreter[0].endswith("sh"):
                flag = "-c" if interpreter[0].startswith("python") else "-e"
                invocation.runs = [*interpreter, flag, text]
            self.invocations.append(invocation)

    def _value(self, expression: str, values: dict[str, str]) -> str:
        """Only terms that `+` and `/` join are worked out."""
        expression = expression.partition(" #")[0].strip()
        if not re.fullmatch(rf"(?:{_TERM})(?:\s*[+/]\s*(?:{_TERM}))*+", expression):
            return UNKNOWN
        with self._launch.meter:
            terms = re.findall(f"{_TERM}|/", expression)
            value = "".join(self._term(term, values) for term in terms)
        self._launch.meter.spend(1 + len(value) // CHARS_PER_STEP)
        return value

    def _term(self, term: str, values: dict[str, str]) -> str:
        if term.startswith(("'", '"')):
            return term[1:-1]
        if found := re.match(r"""env(?:_var)?\(\s*["'](\w+)["']\s*\)""", term):
            return marks.variable(found[1])
        if found := re.match(r"""env(?:_var_or_default)?\(\s*["'](\w+)["']\s*,""", term):
            return marks.variable(found[1]) if self._launch.variable(found[1]) else UNKNOWN
        if term.startswith("quote("):
            return quoted(self._value(term.removeprefix("quote(")[:-1], values))
        known = {"/": "/", "justfile_directory()": self._directory, "just_executable()": "just"}
        known |= dict.fromkeys(("home_directory()", "home_dir()"), marks.variable("HOME"))
        known |= self.overrides | values
        if term in known:
            return known[term]
        expression = self._named[""].get(term) or self._named["export"].get(term)
        return self._value(expression, {}) if expression else UNKNOWN
