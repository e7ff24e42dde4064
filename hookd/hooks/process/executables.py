"""Which program a hook's `command` or `script` means, and what can be wrong with it."""

import contextlib
import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping

from hookd.model.result import BadAnswer
from hookd.model.specs import ProcessHook
from hookd.util.files import first_line
from hookd.util.regexes import lazy_regex
from hookd.util.text import decoded, shorten

_RELATIVE_PROGRAM = lazy_regex(
    r"""^(\s*(?:(?:\w+=[^\s"'`(;&|]*|exec)\s+)*)"""
    r"""(?=[\w.][\w.@+-]*/|["'][\w.][\w .@+-]*/)"""
)
MAIN_CHECKOUT = "HOOKD_MAIN_CHECKOUT"
# What each of the agents that load plugins calls a plugin's directories.
PLUGIN_ROOTS = tuple(f"{host}PLUGIN_ROOT" for host in ("CLAUDE_", "", "ATOMCODE_", "DROID_"))
PLUGIN_DATA = ("CLAUDE_PLUGIN_DATA", "PLUGIN_DATA")
PROJECT_DIRS = ("CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR", "COPILOT_PROJECT_DIR")
_DIRECTORIES = (*PLUGIN_ROOTS, *PLUGIN_DATA, *PROJECT_DIRS, MAIN_CHECKOUT)
_NAME = f"(?:{'|'.join(_DIRECTORIES)})"
_DIRECTORY = rf"\$(?:\{{{_NAME}(?::?[-=?%#](?:[^{{}}]|\{{[^{{}}]*\}}){{0,200}})?\}}|{_NAME}\b)"
# The other branches step over what is already quoted.
_BARE_DIRECTORY = lazy_regex(rf"""\\.|'[^']*'|"(?:\\.|[^"\\])*+"?|({_DIRECTORY})""", re.DOTALL)
_BRACED = lazy_regex(rf"\$\{{(?:({_NAME})|user_config\.([\w-]+))\}}")
_NEEDS_QUOTES = lazy_regex(r"[\s*?\[]")
_VARIABLE = lazy_regex(r"\$(?:\{(\w+)\}|(\w+))")
_SHELL = lazy_regex(r"(?:ba|da|z|k)?sh")
PYTHON = lazy_regex(r"python[\d.]*")
_INTERPRETER = lazy_regex(rf"{_SHELL.pattern}|{PYTHON.pattern}|node|perl|ruby|php|bun|tsx")
_IN_PROJECT = (
    r"""(?:\$CLAUDE_PROJECT_DIR|\$\{CLAUDE_PROJECT_DIR(?::-[^}]{0,100})?\}"""
    r"""|\$\(git rev-parse --show-toplevel\))"""
)
# A project's file where a command has its program, or an interpreter its script.
_PROJECT_SCRIPT = lazy_regex(
    rf"""(?:^|[;&|(\n]|\b(?:then|else|exec|source|run|{_INTERPRETER.pattern})\b|(?<!\S)\.(?= ))"""
    rf"""(?:[ \t]{{1,9}}(?:-|\w+=)[^\s;&|]*){{0,9}}[ \t]{{0,9}}"?(?:{_IN_PROJECT}"?/)?"""
    r"""(?<![\w.-])(\.?\w[\w.@+-]*[./][\w.@+/-]+|\./[\w.@+/-]+)"""
)
# Without any of these, and with its quotes closed, a command is sure to parse.
_GRAMMAR = lazy_regex(r"[(){`]|<<|[;&|<>]\s*(?:[;<]|$)|\b(?:if|for|while|until|case|function)\b")
# An interpreter that cannot run a hook exits 2, as a hook does to deny.
_SHELL_GAVE_UP = lazy_regex(
    r"(?P<who>.+?): (?:-c: |eval: )?(?:line )?\d+: (?:(?P<syntax>[Ss]yntax error|unexpected EOF)"
    r"|Bad substitution|set: Illegal option)"
)
_NO_SCRIPT = lazy_regex(
    r"\S*(?:python[\d.]*: can't open file '(.+)': \[Errno 2\]|sh: 0: cannot open (.+):) No such .*"
)
_CRLF = "{} has Windows (CRLF) line ends; save it with LF"


def argv(hook: ProcessHook, env: Mapping[str, str]) -> list[str]:
    """Raises `BadAnswer` if the hook cannot be started."""
    if hook.script:
        return [*_interpreter(hook, env), hook.script]
    if hook.args is not None:
        words = [hook.command, *hook.args]
        words[:2] = (_from_main_checkout(word, hook, " ".join(words)) for word in words[:2])
        program, *args = (_BRACED.sub(lambda m: _value(m, env), word) for word in words)
        return [os.path.join(hook.base_dir or "", program) if "/" in program else program, *args]
    command = anchored(_from_main_checkout(hook.command, hook, hook.command), hook.base_dir)
    if any(_NEEDS_QUOTES.search(env.get(name, "")) for name in _DIRECTORIES):
        command = _BARE_DIRECTORY.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], command)
    return [hook.shell, "-c", command]


def option_variable(key: str) -> str:
    """Return the variable that holds a plugin's option."""
    return "CLAUDE_PLUGIN_OPTION_" + re.sub(r"\W", "_", key).upper()


def _value(found: re.Match[str], env: Mapping[str, str]) -> str:
    if found[2] and option_variable(found[2]) not in env:
        raise BadAnswer(f'the plugin\'s option "{found[2]}" is not set')
    return env.get(found[1] or option_variable(found[2]), found[0])


def _from_main_checkout(text: str, hook: ProcessHook, command: str) -> str:
    """Point `text` at the main checkout's copy of each script that a linked worktree lacks."""
    if not hook.main or hook.base_dir not in (None, hook.root):
        return text
    for path in dict.fromkeys(_PROJECT_SCRIPT.findall(command)):
        if not os.path.lexists(f"{hook.root}/{path}") and os.path.isfile(f"{hook.main}/{path}"):
            place = rf"""(?:{_IN_PROJECT}("?)/|(?<![\w./'-]))(?={re.escape(path)}(?![\w./-]))"""
            text = re.sub(place, rf"${{{MAIN_CHECKOUT}}}\1/", text)
    return text


@functools.lru_cache(1024)
def syntax_error(shell: str, command: str) -> str | None:
    """Ask the shell itself, which runs nothing under `-n`, whether it can read a command."""
    with contextlib.suppress(ValueError):
        if shlex.split(command) and not _GRAMMAR.search(command):
            return None
    try:
        done = subprocess.run(
            [shell, "-n", "-c", command], capture_output=True, input=b"", env={}, timeout=2
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None  # Running the hook will name the cause.
    return _gave_up(decoded(done.stderr)) if done.returncode else None


def _gave_up(said: str) -> str:
    line = shorten(said.partition("\n")[0], 300)
    advice = "; if it is written for bash, run it with bash" if "Syntax error" in line else ""
    return f"the shell cannot read it ({line}){advice}"


def anchored(command: str, directory: str | None) -> str:
    """Return `command` with a relative program, such as `./x.sh`, placed in `directory`."""
    if not directory:
        return command
    return _RELATIVE_PROGRAM.sub(lambda found: f"{found[1]}{shlex.quote(directory)}/", command)


def _interpreter(hook: ProcessHook, env: Mapping[str, str]) -> list[str]:
    try:
        line = first_line(hook.script)
    except OSError as error:
        raise BadAnswer(f"cannot read {hook.script}: {error.strerror}") from None
    if line.startswith("#!") and line[2:].strip():
        words = line[2:].strip().split(None, 1)
    elif hook.script_type == "python":
        words = [shutil.which("python3", path=env.get("PATH", os.defpath)) or sys.executable]
    else:
        words = ["/bin/sh"]
    if line.endswith("\r\n") and any(_SHELL.fullmatch(os.path.basename(w)) for w in words):
        raise BadAnswer(_CRLF.format(hook.script))
    return words


def plain_words(argv: list[str], env: Mapping[str, str]) -> list[str] | None:
    """Return the words of a launch, if it is one command that needs no shell to read it."""
    if argv[1:2] != ["-c"] or len(argv) != 3 or not _SHELL.fullmatch(os.path.basename(argv[0])):
        return argv
    command = argv[2].strip()
    if re.search(r"[;&|<>()`\n*?\[#\\]|'[^'$~]*[$~][^']*'|\$(?!\w|\{\w+\})", command):
        return None
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    words = [re.sub(r"^~(?=/)", "${HOME}", word) for word in words]
    return [_VARIABLE.sub(lambda m: env.get(m[1] or m[2], ""), word) for word in words]


def fault(
    argv: list[str], env: Mapping[str, str], cwd: str, code: int, err: str = ""
) -> str | None:
    """Name what kept a hook from running. A hook's own words are never taken for that."""
    said = _SHELL_GAVE_UP.match(err[:1000]) if code == 2 else None
    if said and said["who"] == argv[0] and argv[1:2] == ["-c"]:
        return syntax_error(argv[0], argv[2]) if said["syntax"] else _gave_up(err)
    if problem := _script_fault(argv, env, cwd, code, said):
        return problem
    missing = _NO_SCRIPT.fullmatch(err) if code == 2 and len(err) < 1000 else None
    if (
        missing
        and (path := missing[1] or missing[2])
        and not os.path.exists(os.path.join(cwd, path))
    ):
        launch = rf"(?:sh|python[\d.]*) [^;&|]*{re.escape(os.path.basename(path))}"
        if re.search(launch, argv[-1]):
            return f"{path} does not exist"
    return None


def _script_fault(
    argv: list[str], env: Mapping[str, str], cwd: str, code: int, said: re.Match[str] | None
) -> str | None:
    program, *arguments = plain_words(argv, env) or [""]
    name = os.path.basename(program)
    if name == "uv" and arguments[:1] == ["run"] and "".join(arguments[1:2]).endswith(".py"):
        name, arguments = "python", arguments[1:]
    if _INTERPRETER.fullmatch(name):
        flag = r"-[BEIOSsu]+" if "py" in name else r"-[ux]+"
        first = next((word for word in arguments if not re.fullmatch(flag, word)), None)
        if first is None or first.startswith("-") or (name == "bun" and "." not in first):
            return None
        script = os.path.join(cwd, first)
    elif "/" in program and "=" not in program:
        script = os.path.join(cwd, program)
        if code == 126 and os.path.isfile(script) and not os.access(script, os.X_OK):
            return f"{script} is not executable; run `chmod +x` on it"
    else:
        return None
    try:
        line = first_line(script)
    except FileNotFoundError:
        return f"{script} does not exist"
    except OSError:
        return None
    if line.endswith("\r\n") and (code in (126, 127) or _SHELL.fullmatch(name)):
        return _CRLF.format(script)
    return _gave_up(said.string) if said and os.path.join(cwd, said["who"]) == script else None
