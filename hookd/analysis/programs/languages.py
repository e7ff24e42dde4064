"""What the library functions of Python, JavaScript, Ruby and Perl do, in a shell's terms."""

import functools
import re
from typing import TypeAlias

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import joined
from hookd.analysis.paths.marks import UNKNOWN
from hookd.analysis.programs.program import Invocation
from hookd.secrets.files import is_secret_file
from hookd.util.regexes import lazy_regex

Value: TypeAlias = str | list[str]

_FIRST_BY_KEYWORD = ("args", "cmd", "command", "path", "file", "src")
_PLACEHOLDER = lazy_regex(r"%s|\{\d?\}")
_PERL_OPEN = lazy_regex(r"\s*(\+?[<>]{1,2}|-\||\|-?|)(?::\S+)?\s*(.*)", re.DOTALL)
_MAX_VALUES = 64
_VARIABLE = lazy_regex(rf"{marks.OPEN}(\w+){marks.CLOSE}")
_ADDRESS = lazy_regex(r"https?://[\w.-]+")
_BODIES = ("data", "json", "params", "content", "body")
_ANY_CLIENT = ["usql", "-c"]
_SQL = lazy_regex(
    r"(?is)\s*(?:drop|truncate|alter|create|select|insert|grant|delete\s+from|update\s.*\sset)\s"
)
_SCRATCH_DATABASE = lazy_regex(r""":memory:|sqlite[\w+]*://(?:["']|//tmp/)|duckdb\.connect\(\)""")
_ALL_ROWS = lazy_regex(r"delete_?[mM]any\(\s*(?:\{\s*\}\s*)?\)")
_EMULATED = lazy_regex(r"\bmoto\b|//(?:localhost|127\.0\.0\.1):")
# In any language, these make code worth parsing.
_DESTRUCTIVE_WORDS = (
    r"DELETE|DROP|TRUNCATE|UPDATE|\b(?:drop|truncate) table|delete from|flush(?:all|db|All|Db)"
    r"|\.(?:drop_?(?:all|[dD]atabase|[cC]ollection)|delete_?[mM]any)|(?:requests|httpx|axios)\.delete"
)
ENVIRONMENT = marks.variable("…environment")  # All of it, as one value.


class Language(msgspec.Struct, frozen=True, dict=True):
    grammar: str
    worth_parsing: str  # A regex. Code without a match calls nothing that matters.
    # For each case of `CommandCollector.call`, a regex for the full names of functions.
    # A method is `.name`.
    functions: dict[str, str]
    evaluators: tuple[str, ...] = ("eval",)  # The functions that run text as code.

    @functools.cached_property
    def names(self) -> re.Pattern[str]:
        return re.compile("|".join(f"(?P<{k}>{names})" for k, names in self.functions.items()))


def text_of(value: Value) -> str:
    return value if isinstance(value, str) else " ".join(value)


class CommandCollector:
    """Turns calls into shell commands. A deletion becomes an `rm`, so that every rule sees it."""

    def __init__(self, language: Language, code: str) -> None:
        self.invocations: list[Invocation] = []
        self.open_modules: list[str] = []  # Those of `from os import *`.
        self.language = language
        self._directory = "."
        self._code = code
        self._client = _ANY_CLIENT

    def run(self, command: Value, keywords: dict[str, Value]) -> None:
        if isinstance(command, list) and len(command) == 1:
            command = command[0]
        directory = text_of(keywords.get("cwd") or keywords.get("chdir") or ".")
        if command and command != UNKNOWN:
            directories = [self._directory, directory]
            self.invocations.append(Invocation(command, directories=directories, takes_input=False))

    def call(self, name: str, values: list[Value], keywords: dict[str, Value]) -> Value:
        """Note what the function does, and return what it returns."""
        names = (name, *(f"{module}.{name}" for module in self.open_modules[-4:]))
        found = next(filter(None, map(self.language.names.fullmatch, names)), None)
        if not found:
            return UNKNOWN
        values = values[:_MAX_VALUES] or [
            keywords[key] for key in _FIRST_BY_KEYWORD if key in keywords
        ]
        words: list[str] = []
        for value in values:
            words += value if isinstance(value, list) else [value]
        del words[_MAX_VALUES:]
        first, second, *_ = [*words, UNKNOWN, UNKNOWN]
        paths = [word for word in words if word != UNKNOWN] or [UNKNOWN]
        match found.lastgroup:
            case "shell":
                self.run(values[0] if values else "", keywords)
            case "spawn":
                args = keywords.get("args")
                if isinstance(args, list) and values[0] is not args:  # They follow the program.
                    words += args
                self.run(words, keywords)
            case "exec":  # The program's path, and then all of its words.
                self.run(words[1:], keywords)
            case "delete_tree":
                self.run(["rm", "-r", "--", *paths], {})
            case "delete":
                self.run(["rm", *(["-r"] if "recursive" in keywords else []), "--", *paths], {})
            case "delete_directory" if "recursive" in keywords:
                self.run(["rm", "-r", "--", first], {})
            case "move" | "copy" as kind:
                self.run(["mv" if kind == "move" else "cp", "--", first, second], {})
            case "read":
                self._open(first, "r")
            case "write":
                self._open(first, "w")
            case "append":
                self._open(first, "a")
            case "open":
                self._open(first, text_of(keywords.get("mode", second)))
            case "perl_open":
                self._perl_open(words[1:])
            case "print":
                self.print(words)
            case "connect":
                self._client = ["sqlite3", first]
            case "query":
                for statement in filter(_SQL.match, words):
                    self._query(statement)
            case "drop":
                self._query("DROP DATABASE _")
            case "delete_rows" if _ALL_ROWS.search(self._code):
                self._query("DELETE FROM _")
            case "http_delete":
                self.run(["curl", "-X", "DELETE", first], {})
            case "request" if "DELETE" in (text_of(keywords.get("method", "")).upper(), first):
                self.run(["curl", "-X", "DELETE", second if first == "DELETE" else first], {})
            case "request" | "send":
                self._send(first, [*words, *map(text_of, filter(None, map(keywords.get, _BODIES)))])
            case "cloud" if "boto3" in self._code and not _EMULATED.search(self._code):
                self.run(["aws", UNKNOWN, name.rpartition(".")[2].replace("_", "-")], {})
            case "chdir":
                self._directory = joined(self._directory, first)
            case kind:
                return _returned(kind, words)
        return UNKNOWN

    def print(self, words: list[str]) -> None:
        """Printing variables of the environment becomes a `printenv`."""
        if any(ENVIRONMENT in word for word in words):
            self.invocations.append(Invocation(["printenv"]))
        elif names := _VARIABLE.findall(" ".join(words)):
            self.invocations.append(Invocation(["printenv", *names[:_MAX_VALUES]]))

    def _send(self, address: str, words: list[str]) -> None:
        """Only the variables of the environment matter among what is sent."""
        data = " ".join(words)
        variables = ["$(printenv)"] if ENVIRONMENT in data else []
        variables += [f"${name}" for name in _VARIABLE.findall(data)[:_MAX_VALUES]]
        if variables and (host := _ADDRESS.match(address)):
            fields = re.findall(rf"(\w+=){marks.OPEN}", data)[:1]
            self.run(f'curl {host[0]} -d "{"".join(fields + variables)}"', {})

    def _query(self, statement: str) -> None:
        if not _SCRATCH_DATABASE.search(self._code):
            self.run([*self._client, statement], {})

    def _open(self, path: str, mode: str) -> None:
        if path != UNKNOWN:
            operator = next((op for letter, op in _MODES if letter in mode), "<")
            redirects = [(operator, joined(self._directory, path))]
            self.invocations.append(Invocation([], redirects=redirects))

    def _perl_open(self, words: list[str]) -> None:
        """The mode is a word of its own, or the start of the path."""
        found = _PERL_OPEN.fullmatch(words[0] if words else "")
        mode, rest = found.groups() if found else ("", "")
        rest = rest.rstrip()
        if "|" in mode or rest.endswith("|"):
            self.run(words[1:] or rest.removesuffix("|"), {})
        elif path := (words[1] if len(words) > 1 else rest):
            self._open(path, {">": "w", "+>": "w", ">>": "a", "+<": "+"}.get(mode, "r"))


_MODES = (("w", ">"), ("x", ">"), ("a", ">>"), ("+", "<>"))


def _returned(kind: str | None, words: list[str]) -> Value:
    first = words[0] if words else "."
    match kind:
        case "same":
            return first
        case "join":
            return "/".join(words) or "."
        case "resolve":  # An absolute part starts the path anew.
            return functools.reduce(joined, words[1:], first)
        case "expand":
            return re.sub(r"\$\{?(\w+)\}?", marks.variable(r"\1"), re.sub("^~", marks.TILDE, first))
        case "glob":
            return ["/".join(words).translate(marks.AS_GLOB)]
        case "expanding_glob":
            return [re.sub("^~", marks.TILDE, first).translate(marks.AS_GLOB)]
        case "entries":
            return [f"{first}/{marks.STAR}"]
        case "parent":
            return f"{first}/.."
        case "home":
            return marks.TILDE
        case "cwd":
            return "."
        case "temp":
            return "/tmp"
        case "new_temp":
            return "/tmp/tmp.XXXXXXXXXX"
        case "items" if first != ENVIRONMENT:  # Its items are only the names.
            return first
        case "environment":
            return [ENVIRONMENT]
        case "dotenv" if not words or is_secret_file(first):
            return ENVIRONMENT
        case "variable" if first.isidentifier():
            return marks.variable(first)
        case "split":
            return [word.strip("'\"") for word in first.split()]
        case "join_with" if " " in (first, *words[-1:]):
            return " ".join(words).strip()
        case "format":
            values = iter(words[1:])
            return _PLACEHOLDER.sub(lambda _: next(values, UNKNOWN), first)
    return UNKNOWN


_PATH = r"(?:pathlib\.)?(?:Pure)?(?:Posix)?Path"
PYTHON = Language(
    "tree_sitter_python",
    r"\b(?:os|subprocess|shutil|pathlib|pexpect|pty|asyncio|send2trash|open|boto3|dotenv)\b|"
    + _DESTRUCTIVE_WORDS,
    {
        "shell": r"os\.(?:system|popen)|asyncio\.create_subprocess_shell|pty\.spawn|pexpect\.run"
        r"|subprocess\.(?:run|call|check_call|check_output|Popen|getoutput|getstatusoutput)",
        "spawn": r"asyncio\.create_subprocess_exec|pexpect\.spawn",
        "exec": r"os\.(?:exec[lv]p?e?|posix_spawnp?)",
        "delete_tree": r".*\b(?:rmtree|remove_tree|send2trash)",
        "delete": r"os\.(?:remove|unlink)|\.unlink",
        "move": r"shutil\.move|os\.(?:renames?|replace)|\.rename",
        "copy": r"shutil\.copy(?:2|file|tree)?",
        "read": r"\.read_(?:text|bytes)",
        "write": r"\.write_(?:text|bytes)|os\.truncate",
        "open": r"(?:io\.|codecs\.|builtins\.|\.)?open",
        "print": r"(?:pprint\.)?p?print|sys\.std(?:out|err)\.write",
        "connect": r"(?:aio)?sqlite3?\.connect|duckdb\.connect",
        "query": r".*\.(?:execute(?:script|_sql|_query)?|exec_driver_sql|sql|query|command)",
        "drop": r".*\.(?:drop_(?:all|database|collection)|flush(?:all|db))",
        "delete_rows": r".*\.delete_many",
        "http_delete": r"(?:requests|httpx)\.delete",
        "request": r"(?:requests|httpx)\.request|urllib\.request\.Request",
        "send": r"(?:requests|httpx)\.(?:get|post|put|patch)|urllib\.request\.urlopen",
        "cloud": r".*\.(?:delete|terminate|purge)(?:_\w+)?",
        "chdir": r"os\.chdir",
        "same": r"str|repr|dict|compile|(?:sqlalchemy\.)?text|json\.dumps|os\.fspath"
        r"|os\.path\.(?:abs|real|norm)path|shlex\.quote"
        r"|\.(?:resolve|absolute|strip|as_posix)",
        "resolve": rf"os\.path\.join|{_PATH}|\.joinpath",
        "expand": r"(?:os\.path)?\.expand(?:user|vars)",
        "glob": r"(?:glob)?\.[ir]?glob",
        "entries": r"\.iterdir",
        "parent": r"os\.path\.dirname",
        "home": rf"{_PATH}\.home",
        "cwd": rf"os\.getcwd|{_PATH}\.cwd",
        "temp": r"tempfile\.gettempdir",
        "new_temp": r"tempfile\.(?:mkdtemp|TemporaryDirectory)",
        "items": r"list|sorted",
        "environment": r"os\.environ\.(?:items|values)",
        "dotenv": r"dotenv\.dotenv_values",
        "variable": r"os\.(?:getenv|environ\.get)",
        "split": r"(?:shlex)?\.split",
        "join_with": r"\.join",
        "format": r"\.format",
    },
    ("eval", "exec"),
)

_FS = r"(?:fs|fse|fsp|fs-extra|graceful-fs)(?:\.promises|\.default)?\."
JAVASCRIPT = Language(
    "tree_sitter_javascript",
    r"\b(?:fs|child_process|rimraf|execa|shelljs|Deno|Bun|process\.env|dotenv)\b|Sync\b|\$`|"
    + _DESTRUCTIVE_WORDS,
    {
        "shell": r"(?:child_process|shelljs)\.exec|.*\bexecSync|(?:.*\.)?\$|execa\.execaCommand\w*",
        "spawn": r"child_process\.(?:spawn|execFile)|.*\b(?:spawnSync|execFileSync)|Bun\.spawn"
        r"|execa(?:\.execa(?:Sync)?)?|Deno\.(?:Command|run)",
        "delete_tree": rf"{_FS}(?:remove|emptyDir)(?:Sync)?|rimraf(?:\.\w+)*",
        "delete": rf"{_FS}(?:rm|unlink)|.*\b(?:rm|unlink)Sync|Deno\.remove(?:Sync)?",
        "delete_directory": rf"{_FS}rmdir|.*\brmdirSync",
        "move": rf"(?:{_FS}|Deno\.)(?:rename|move)(?:Sync)?",
        "copy": rf"(?:{_FS}|Deno\.)(?:cp|copy|copyFile)(?:Sync)?",
        "read": rf"{_FS}(?:readFile|createReadStream)|.*\breadFileSync|Bun\.file"
        r"|Deno\.read(?:Text)?File(?:Sync)?",
        "write": rf"{_FS}(?:writeFile|createWriteStream|truncate(?:Sync)?)|.*\bwriteFileSync"
        r"|Bun\.write|Deno\.write(?:Text)?File(?:Sync)?",
        "append": rf"{_FS}appendFile|.*\bappendFileSync",
        "open": rf"{_FS}open(?:Sync)?",
        "connect": r"better-sqlite3|(?:.*\.)?Database(?:Sync)?",
        "query": r".*\.(?:query|exec|execute|run|prepare|raw|unsafe|\$(?:execute|query)Raw\w*)",
        "drop": r".*\.(?:dropDatabase|dropCollection|flush(?:[aA]ll|[dD]b))",
        "delete_rows": r".*\.deleteMany",
        "http_delete": r"axios(?:\.default)?\.delete",
        "request": r"fetch|node-fetch",
        "send": r"axios(?:\.default)?\.(?:get|post|put|patch)",
        "dotenv": r"dotenv\.config",
        "chdir": r"(?:process|Deno)\.chdir",
        "print": r"console\.(?:log|info|error|dir|table)|process\.std(?:out|err)\.write",
        "same": r"String|JSON\.stringify|path\.normalize|\.(?:trim|toString)",
        "join": r"path\.join",
        "resolve": r"path\.resolve",
        "parent": r"path\.dirname",
        "home": r"os\.homedir",
        "cwd": r"(?:process|Deno)\.cwd",
        "temp": r"os\.tmpdir",
        "new_temp": r".*\bmkdtemp(?:Sync)?",
        "variable": r"Deno\.env\.get",
        "join_with": r"\.join",
    },
)

RUBY = Language(
    "tree_sitter_ruby",
    r"`|%x|\b(?:system|exec|spawn|open|File|FileUtils|IO|Open3|Pathname|YAML|ENV)\b",
    {
        "shell": r"IO\.popen",
        "spawn": r"(?:Kernel\.|Process\.|PTY\.)?(?:system|exec|spawn)|Open3\.(?:capture|popen)\w+",
        "delete_tree": r".*\b(?:rm_rf?|rmtree|remove_(?:dir|entry|entry_secure))",
        "delete": r"File\.(?:delete|unlink)|FileUtils\.(?:rm|rm_f|remove|remove_file)",
        "move": r"File\.rename|FileUtils\.(?:mv|move)",
        "copy": r"FileUtils\.(?:cp|cp_r|copy|copy_file)",
        "read": r"(?:File|IO)?\.(?:read|binread|readlines|foreach)|YAML\.\w*load_file",
        "write": r"(?:File|IO)\.(?:write|binwrite|truncate)",
        "open": r"open|File\.(?:open|new)",
        "print": r"puts|print|pp?",
        "chdir": r"Dir\.chdir|FileUtils\.(?:cd|chdir)",
        "same": r"Pathname(?:\.new)?|File\.(?:realpath|absolute_path)|\.(?:to_s|strip)",
        "join": r"File\.join",
        "resolve": r"\.joinpath",
        "expand": r"(?:File)?\.expand_path",
        "glob": r"Dir\.glob",
        "parent": r"File\.dirname",
        "home": r"Dir\.home",
        "cwd": r"Dir\.(?:pwd|getwd)",
        "temp": r"Dir\.tmpdir",
        "new_temp": r"Dir\.mktmpdir",
        "variable": r"ENV\.fetch",
        "format": r"\.format|format|sprintf",
    },
)

PERL = Language(
    "tree_sitter_perl",
    r"`|\b(?:qx|system|exec|readpipe|open|unlink|rename|rmtree|remove_tree|File|Path|ENV)\b",
    {
        "spawn": r"(?:CORE\.)?(?:system|exec|readpipe)",
        "delete_tree": r".*\b(?:rmtree|remove_tree)",
        "delete": r"unlink",
        "move": r"rename|(?:File\.Copy\.)?move",
        "copy": r"(?:File\.Copy\.)?copy",
        "read": r".*\b(?:read_file|read_text|slurp\w*)",
        "write": r".*\b(?:write_file|write_text|spew\w*)",
        "perl_open": r"open",
        "print": r"print|say",
        "chdir": r"chdir",
        "join": r"path|File\.Spec\.cat(?:file|dir)",
        "expanding_glob": r"glob",
        "cwd": r"(?:Cwd\.)?(?:get)?cwd",
        "format": r"sprintf",
    },
)
