"""Tells a command's flags from its operands, as getopt does."""

import functools

import msgspec


class Option(msgspec.Struct, frozen=True):
    names: tuple[str, ...]
    takes: str  # Its ending in the usage: "", "?", or one "=" for each value.


class Arguments(msgspec.Struct):
    args: list[str]
    flags: dict[str, None] = {}  # In every spelling; one with a value also as `--name=value`.
    values: dict[str, list[str]] = {}  # By every spelling of the flag.
    operands: list[str] = []
    before_dashes: int | None = None  # How many operands came before `--`.
    # The subcommand and the words after it, unless they are just the operands.
    subcommand: list[str] | None = None
    stdin: str | None = None  # From a heredoc or a pipe, if the line says what it is.
    directories: tuple[str, ...] = ()  # What the program changes to before it starts.

    @property
    def first_operand(self) -> str:
        return self.operands[0] if self.operands else ""

    def has(self, *flags: str) -> bool:
        return not self.flags.keys().isdisjoint(flags)

    def given(self, *flags: str) -> list[str]:
        return [value for flag in flags for value in self.values.get(flag, ())]

    def last(self, *flags: str) -> str:
        """Return the value that counts if an option is repeated, or nothing."""
        values = self.given(*flags)
        return values[-1] if values else ""


@functools.cache  # A usage comes only from the source, and each is parsed on its first use.
def options_of(usage: str) -> dict[str, Option]:
    options: dict[str, Option] = {}
    for entry in usage.split():
        names = entry.rstrip("=?")
        option = Option(tuple(names.split("/")), entry[len(names) :])
        options |= dict.fromkeys(option.names, option)
    return options


def parse(args: list[str], usage: str = "", *, own_operands: int | None = None) -> Arguments:
    """`usage` lists options like `-f/--force -e/--exclude= --color?`.

    An option ends in one `=` for each value that it needs, or in `?` if one may be attached.
    A `!` among them says that the program takes no abbreviations.
    After `own_operands` operands, the next one starts a command, whose flags are left alone.
    """
    parsed = Arguments(args)
    options = options_of(usage)
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            parsed.before_dashes = len(parsed.operands)
            parsed.operands += rest
        elif not arg.startswith("-") or arg == "-":
            parsed.operands.append(arg)
            if own_operands is not None and len(parsed.operands) > own_operands:
                parsed.operands += rest
        else:
            flags, last, value = _read_flags(arg, options)
            parsed.flags |= flags
            if value is None and "=" in last.takes:
                for _ in last.takes:  # Of several values, the last is the one that may be a file.
                    value = next(rest, "")
            if value is not None:
                _note_value(parsed, last, value)
            elif arg.startswith("--no-"):
                _cancel(parsed, "--" + arg.removeprefix("--no-"), options)
    return parsed


def split_at_subcommand(args: list[str], usage: str) -> tuple[Arguments, str, list[str]]:
    """Return what comes before the subcommand, its name, and its arguments."""
    outer = parse(args, usage, own_operands=0)
    name, *rest = outer.operands or [""]
    return outer, name, rest


def _read_flags(arg: str, options: dict[str, Option]) -> tuple[dict[str, None], Option, str | None]:
    """Return the flags in one argument, the last of them, and the value attached to that."""
    if arg.startswith("--") or arg in options:
        name, equals, value = arg.partition("=")
        option = _option_named(name, options)
        return dict.fromkeys(option.names), option, value if equals else None
    # For a program that is not known, it may as well be one flag, like `-delete`.
    flags = dict.fromkeys([] if options else [arg])
    for letter in dict.fromkeys(arg[1:]):
        option = options.get("-" + letter) or Option(("-" + letter,), "")
        flags |= dict.fromkeys(option.names)
        if option.takes:
            return flags, option, arg[1:].partition(letter)[2] or None
    return flags, option, None


def _option_named(name: str, options: dict[str, Option]) -> Option:
    """A long option may be cut short, as long as only one starts that way."""
    if name in options or "!" in options:
        return options.get(name) or Option((name,), "")
    longer = {option for full, option in options.items() if full.startswith(name)}
    return longer.pop() if len(longer) == 1 else Option((name,), "")


def _note_value(parsed: Arguments, option: Option, value: str) -> None:
    for name in option.names:
        parsed.flags[f"{name}={value}"] = None
        parsed.values.setdefault(name, []).append(value)


def _cancel(parsed: Arguments, name: str, options: dict[str, Option]) -> None:
    """`--no-dry-run` undoes an earlier `-n`."""
    if not options:
        return
    for spelling in _option_named(name, options).names:
        parsed.flags.pop(spelling, None)
        for value in parsed.values.pop(spelling, ()):
            parsed.flags.pop(f"{spelling}={value}", None)
