"""The shell's built-in commands, and the small programs that stand in for them."""

import re

from hookd.analysis.programs.options import Arguments, parse
from hookd.analysis.programs.program import CommandInput, Program
from hookd.analysis.programs.reading import scripts
from hookd.analysis.programs.reading.usage import Usage, only_prints, operands_like
from hookd.analysis.programs.traits import Trait
from hookd.analysis.syntax.limits import CHARS_PER_STEP
from hookd.analysis.syntax.words import unescaped
from hookd.util.regexes import lazy_regex

_ECHO_FLAG = lazy_regex(r"-[neE]+")
_PRINTF_DIRECTIVE = lazy_regex(r"%[-\d.]*[a-z%]")


def _echo_output(command: CommandInput) -> str:
    args = command.args
    count = next((n for n, arg in enumerate(args) if not _ECHO_FLAG.fullmatch(arg)), len(args))
    flags, text = "".join(args[:count]), " ".join(args[count:])
    return (unescaped(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def _printf_output(command: CommandInput) -> str | None:
    """The template is used again for as long as it takes values and some are left."""
    if not command.args:
        return None
    args = command.args[1:] if command.args[0] == "--" else command.args
    template = unescaped(args[0]) if args else ""
    values = list(reversed(args[1:]))

    def filled_in(directive: re.Match[str]) -> str:
        if directive[0] == "%%":
            return "%"
        value = values.pop() if values else ""
        return unescaped(value) if directive[0] == "%b" else value

    rounds = []
    while True:
        command.meter.spend(1 + len(template) // CHARS_PER_STEP)
        values_before = len(values)
        rounds.append(_PRINTF_DIRECTIVE.sub(filled_in, template))
        if len(values) in (0, values_before):
            return "".join(rounds)


def _print_output(command: CommandInput) -> str:
    """zsh's `print`."""
    given = parse(command.args, "-u= -f= -v= -C=", own_operands=0)
    return ("\n" if given.has("-l", "-N") else " ").join(given.operands) + "\n"


def which_output(command: CommandInput) -> str | None:
    return command.operands[0] if command.operands else None


def _names_without_value(given: Arguments) -> list[str]:
    return [name for name in given.operands if "=" not in name]


def env_variables(given: Arguments) -> list[str] | None:
    return None if given.has("-i", "--ignore-environment", "--help", "--version") else []


def _printenv_variables(given: Arguments) -> list[str] | None:
    return _names_without_value(given) or env_variables(given)


def _declare_variables(given: Arguments) -> list[str] | None:
    if given.has("-p") and (names := _names_without_value(given)):
        return names
    return [] if re.fullmatch(r"[-px]*", "".join(given.args)) else None


ROWS = (
    Program("help", files=None),
    Program(
        "pwd",
        files=None,
        traits=Trait.READER,
        reading=Usage("-L -P"),
        prints=lambda command: command.cwd + "\n",
    ),
    Program("test [", files=None, traits=Trait.READER, reading=scripts.test),
    Program("true false", files=None, traits=Trait.READER, reading=Usage()),
    Program("sleep type", files=None, traits=Trait.READER),
    Program(
        "which",
        files=None,
        traits=Trait.READER,
        reading=Usage("-a", operands_like(r"[\w.+-]+")),
        prints=which_output,
    ),
    Program("yes", prints=lambda command: " ".join(command.args or ["y"]) + "\n"),
    Program("printenv", traits=Trait.READER, lists_variables=_printenv_variables),
    Program("seq", traits=Trait.READER),
    Program("cd pushd popd :", aliases="chdir", files=None, traits=Trait.READER | Trait.BUILTIN),
    Program("alias", files=None, traits=Trait.BUILTIN),
    Program(
        "declare typeset",
        files=None,
        traits=Trait.BUILTIN | Trait.DECLARES,
        lists_variables=_declare_variables,
    ),
    Program(
        "export",
        files=None,
        traits=Trait.READER | Trait.BUILTIN | Trait.DECLARES,
        lists_variables=_declare_variables,
    ),
    Program("local readonly", files=None, traits=Trait.BUILTIN | Trait.DECLARES),
    Program("read", files=None, traits=Trait.READER | Trait.BUILTIN | Trait.FILTER),
    Program(
        "set",
        files=None,
        traits=Trait.READER | Trait.BUILTIN | Trait.SETS_SHELL_OPTIONS,
        lists_variables=lambda given: None if given.args else [],
    ),
    Program("shopt setopt", traits=Trait.BUILTIN | Trait.SETS_SHELL_OPTIONS),
    Program("unset", files=None, traits=Trait.READER | Trait.BUILTIN),
    Program("[[", traits=Trait.READER | Trait.BUILTIN),
    Program(
        "echo",
        files=None,
        traits=Trait.READER | Trait.PRINTS_TEXT | Trait.ECHOES,
        reading=only_prints,
        prints=_echo_output,
    ),
    Program(
        "printf",
        files=None,
        traits=Trait.READER | Trait.PRINTS_TEXT | Trait.ECHOES,
        reading=scripts.printf,
        prints=_printf_output,
    ),
    Program("print", traits=Trait.ECHOES, prints=_print_output),
)
