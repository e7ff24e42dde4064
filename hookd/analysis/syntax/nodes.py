"""A script as it is written."""

from typing import Literal, TypeAlias

import msgspec


class Variable(msgspec.Struct):
    name: str
    quoted: bool
    operator: str = ""  # As in `${name:-argument}`.
    argument: "Word" = ""
    subscript: "Word" = ""
    inner: "Word" = ""  # In zsh, another expansion may stand in place of the name: `${${PWD:h}:t}`.
    modifiers: str = ""  # zsh's `${name:h:t}` has "ht".


class Substitution(msgspec.Struct):
    script: "Script"
    quoted: bool
    is_file: bool = False  # `<(…)` or `>(…)`.


class Opaque(msgspec.Struct):
    """Arithmetic and the like: the value is unknown, but substitutions inside it run."""

    inside: "Word"


class Array(msgspec.Struct):
    words: "list[Word]"


Part: TypeAlias = str | Variable | Substitution | Opaque | Array
Word: TypeAlias = str | list[Part]


class Redirection(msgspec.Struct):
    operator: str
    target: Word  # For a heredoc, its body.
    is_of_output: bool = False  # Of standard output, and not only of errors.


class Origin(msgspec.Struct, frozen=True):
    """Where in a file a command is written."""

    path: str
    line: int


class Simple(msgspec.Struct):
    """A simple command, or other words that the shell expands in its place."""

    # A `test` is `[[ … ]]`, a `loop` has a variable's name and then its values, and `data` is the
    # rest, such as a pattern of `case`.
    kind: Literal["command", "test", "loop", "data"]
    words: list[Word] = []
    assignments: list[Word] = []
    redirections: list[Redirection] = []
    text: str = ""  # As it is written, without the assignments.
    is_checked: bool = False  # `&&` or `||` follows it.
    is_negated: bool = False  # `!` comes before it.
    origin: Origin | None = None


class Group(msgspec.Struct, frozen=True):
    """A compound command.

    An `if` has a condition, a body and what else may run. A `loop` ends with its body. A `case`
    has a word and then sequences, each of which starts with its patterns.
    """

    kind: Literal[
        "sequence", "pipeline", "subshell", "loop", "function", "redirected", "chain", "if", "case"
    ]
    members: "tuple[Shape, ...]"
    operators: tuple[str, ...] = ()  # A chain's `&&` and `||`, or a loop's `while` or `until`.


Shape: TypeAlias = int | Group  # A number stands for one of the script's simple commands.


class Script(msgspec.Struct):
    shape: Shape
    simples: list[Simple]
    has_alternative: bool = False  # It has `||`, `!` or `else`.
    negates_group: bool = False  # It has a `!` before a compound command, which the shape lacks.
