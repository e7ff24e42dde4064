"""Which program a hook's `command` or `script` means, and what can be wrong with it."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping

from hookd.model.result import BadAnswer
from hookd.model.specs import ProcessHook
from hookd.util.files import first_line

_RELATIVE_PROGRAM = re.compile(
    r"""^(\s*(?:(?:\w+=[^\s"'`(;&|]*|exec)\s+)*)"""
    r"""(?=[\w.][\w.@+-]*/|["'][\w.][\w .@+-]*/)"""
)
_DIRECTORIES = ("CLAUDE_PLUGIN_ROOT", "CLAUDE_PROJECT_DIR")
_DIRECTORY = rf"\$(?:\{{(?:{'|'.join(_DIRECTORIES)})\}}|(?:{'|'.join(_DIRECTORIES)})\b)"
# The other branches step over what is already quoted.
_BARE_DIRECTORY = re.compile(rf"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|({_DIRECTORY})""", re.DOTALL)
_BRACED = re.compile(rf"\$\{{({'|'.join(_DIRECTORIES)})\}}")
_NEEDS_QUOTES = re.compile(r"[\s*?\[]")
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_SHELL = re.compile(r"(?:ba|da|z|k)?sh")
PYTHON = re.compile(r"python[\d.]*")
_INTERPRETER = re.compile(rf"{_SHELL.pattern}|{PYTHON.pattern}|node|perl|ruby|php|bun|tsx")
_CRLF = "{} has Windows (CRLF) line ends; save it with LF"


def argv(hook: ProcessHook, env: Mapping[str, str]) -> list[str]:
    """Raises `BadAnswer` if the hook cannot be started."""
    if hook.script:
        return [*_interpreter(hook, env), hook.script]
    if hook.args is not None:
        words = [hook.command, *hook.args]
        program, *args = (_BRACED.sub(lambda m: env.get(m[1], m[0]), word) for word in words)
        return [os.path.join(hook.base_dir or "", program) if "/" in program else program, *args]
    command = anchored(hook.command, hook.base_dir)
    if any(_NEEDS_QUOTES.search(env.get(name, "")) for name in _DIRECTORIES):
        command = _BARE_DIRECTORY.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], command)
    return ["/bin/sh", "-c", command]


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
    if argv[:2] != ["/bin/sh", "-c"]:
        return argv
    command = argv[2].strip()
    if re.search(r"[;&|<>()`\n*?\[#\\]|'[^']*[$~][^']*'|\$(?!\w|\{\w+\})", command):
        return None
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    words = [re.sub(r"^~(?=/)", "${HOME}", word) for word in words]
    return [_VARIABLE.sub(lambda m: env.get(m[1] or m[2], ""), word) for word in words]


def fault(argv: list[str], env: Mapping[str, str], cwd: str, code: int) -> str | None:
    """Name what kept a command's script from running, judging by the files alone."""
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
    return None
