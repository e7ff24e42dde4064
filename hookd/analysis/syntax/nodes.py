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


class Group(msgspec.Struct, frozen=True):
    kind: Literal["sequence", "pipeline", "subshell", "loop", "function", "redirected"]
    members: "tuple[Shape, ...]"


Shape: TypeAlias = int | Group  # A number stands for one of the script's simple commands.


class Script(msgspec.Struct):
    shape: Shape
    simples: list[Simple]
    has_alternative: bool = False  # It has `||`, `!` or `else`.
