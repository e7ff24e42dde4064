"""What a command prints, where the line alone tells: for `| sh`, `| xargs` and `$(…)`."""

import binascii
import os
import re

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PROJECT, joined
from hookd.analysis.programs import find
from hookd.analysis.programs.listings import listing
from hookd.analysis.programs.options import parse
from hookd.analysis.programs.program import Program
from hookd.analysis.syntax.limits import CHARS_PER_STEP, Meter
from hookd.analysis.syntax.words import unescaped
from hookd.util.regexes import lazy_regex

DOWNLOAD = marks.variable("…download")
FORK_BOMB = "$…fork"  # Stands for a shell function that pipes itself into itself.
_ECHO_FLAG = lazy_regex(r"-[neE]+")
_DIRECTIVE = lazy_regex(r"%[-\d.]*[a-z%]")


def printed(row: Program, args: list[str], stdin: str | None, cwd: str, meter: Meter) -> str | None:
    program = row.name
    operands = [arg for arg in args if not arg.startswith("-")]
    match program:
        case "echo":
            return _echo(args)
        case "printf" if args:
            return _printf(args[1:] if args[0] == "--" else args, meter)
        case "head" | "tail" if marks.has_glob(stdin or ""):
            return None  # A few of the names, and it is not known which.
        case "grep" | "egrep" if "-v" in args and marks.has_glob(stdin or ""):
            return stdin  # All but a few.
        case "cat" | "sort" | "uniq" | "head" | "tail" if not operands:
            return stdin
        case "tee":
            return stdin
        case "base64" if stdin and not operands and {"-d", "-D", "--decode"} & set(args):
            return _decoded(stdin)
        case "pwd":
            return cwd + "\n"
        case "mktemp":
            return _temporary(args)
        case "whoami":
            return marks.variable("USER")
        case "which" | "command" if operands:
            return operands[0]
        case "realpath" | "readlink" if operands:
            return joined(cwd, operands[0])
        case "dirname" if operands:
            is_plain = operands[0].isascii()
            return (os.path.dirname(operands[0]) or ".") if is_plain else _parent(operands[0])
        case "basename" if len(operands) == 1 and operands[0].isascii():
            return os.path.basename(operands[0].rstrip("/"))
        case "find":
            return "\n".join(find.expression(args).selected)
        case "ls" if all(map(marks.has_glob, operands)):
            return "\n".join(operands) or marks.STAR
        case "ls" if len(operands) == 1 and operands[0] in (".", "./", marks.TILDE, cwd):
            return operands[0] if "-d" in args else marks.STAR
        case "git":
            return _git([arg for arg in args if arg not in ("-z", "--exclude-standard")])
    return listing(program, args, stdin)


_GIT: dict[tuple[str, ...], str] = {
    ("rev-parse", "--show-toplevel"): PROJECT,
    ("rev-parse", "--git-dir"): f"{PROJECT}/.git",
    ("rev-parse", "--absolute-git-dir"): f"{PROJECT}/.git",
    ("rev-parse", "--git-common-dir"): f"{PROJECT}/.git",
    ("ls-files",): marks.STAR,
    ("ls-files", "-o"): marks.STAR,
    ("ls-files", "--others"): marks.STAR,
}


def _git(args: list[str]) -> str | None:
    lists_files = args[:1] == ["ls-files"] or "--name-only" in args
    return _GIT.get(tuple(args), f"./{marks.UNKNOWN}" if lists_files else None)


def _temporary(args: list[str]) -> str | None:
    given = parse(args, "-p= --tmpdir? --suffix=")
    name = "".join(given.operands[:1])
    if directories := given.given("-p", "--tmpdir"):
        return f"{directories[-1]}/{name or 'tmp.XXXXXXXXXX'}"
    return name if name and not given.has("-t", "--tmpdir") else f"/tmp/{name or 'tmp.XXXXXXXXXX'}"


def _parent(path: str) -> str | None:
    return None if marks.has_glob(path) else path + "/.."


def _echo(args: list[str]) -> str:
    count = next((n for n, arg in enumerate(args) if not _ECHO_FLAG.fullmatch(arg)), len(args))
    flags, text = "".join(args[:count]), " ".join(args[count:])
    return (unescaped(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def _printf(args: list[str], meter: Meter) -> str:
    template, values = unescaped("".join(args[:1])), args[:0:-1]

    def filled(directive: re.Match[str]) -> str:
        if directive[0] == "%%":
            return "%"
        value = values.pop() if values else ""
        return unescaped(value) if directive[0] == "%b" else value

    rounds = []
    while True:
        meter.spend(1 + len(template) // CHARS_PER_STEP)
        before = len(values)
        rounds.append(_DIRECTIVE.sub(filled, template))
        if len(values) in (0, before):
            return "".join(rounds)


def _decoded(text: str) -> str | None:
    try:
        return binascii.a2b_base64(text).decode()
    except ValueError:
        return None
