"""Follows a secret through pipes and substitutions, to where it is shown, sent or written."""

import enum
import re
from collections.abc import Iterator
from typing import TypeAlias

import msgspec

from hookd.analysis.leaks import services
from hookd.analysis.paths import marks
from hookd.analysis.programs.program import SecretLines
from hookd.analysis.programs.traits import Trait
from hookd.analysis.walk.command import ExpandedCommand
from hookd.concurrency.turns import offer_turn
from hookd.util.regexes import lazy_regex

_REMOTE_SOCKET = lazy_regex(r"/dev/(?:tcp|udp)/(?!localhost|127\.)")


class Exposure(enum.Enum):
    SHOWN = enum.auto()  # To the agent.
    SENT = enum.auto()  # To another machine.


Destination: TypeAlias = Exposure | str  # Or the path of a file.


class Secret(msgspec.Struct):
    lines: SecretLines = None
    # A name that tells which service it is the login for, or "" if that is not known.
    # None for many secrets at once, which are no login.
    service: str | None = None


def destinations_of_output(command: ExpandedCommand, secret: Secret) -> Iterator[Destination]:
    """Yield where a secret ends up that the command prints."""
    yield from _direct_destination(command)
    for reader, text in command.output.readers:
        yield from destinations_of_input(reader, secret, text)


def destinations_of_input(
    command: ExpandedCommand, secret: Secret, text: str | None = None
) -> Iterator[Destination]:
    """Yield where a secret ends up that the command is given.

    `text` stands for the secret among the command's words. With None, it comes on standard input.
    """
    first = (command, text, secret.lines)
    waiting, seen = [first], {first}
    while waiting:
        offer_turn()
        step = waiting.pop()
        command, text, lines = step
        is_argument = text is not None and not _is_in_input(command, text)
        if text is not None and is_argument and not any(text in arg for arg in command.args):
            continue
        if sent := command.program.sending(command.args, command.stdin):
            if text is None:
                is_sent = sent.takes_input
            else:
                is_sent = services.is_sent_as_data(marks.shown(text), sent, secret.service)
            if is_sent:
                yield Exposure.SENT
            continue
        if step is not first and text is None and _reads_a_file_instead(command):
            continue
        lines = _passed_on(command, lines, is_argument=is_argument)
        if lines == ():
            continue
        traits = command.program.traits
        copies = command.own_writes if Trait.COPIES_INPUT in traits else ()
        yield from (path for path in copies if path != "/dev/null")
        if not copies or Trait.ALSO_PRINTS in traits:
            yield from _direct_destination(command)
            for reader, text_in_reader in command.output.readers:
                if (following := (reader, text_in_reader, lines)) not in seen:
                    seen.add(following)
                    waiting.append(following)


def is_filter(command: ExpandedCommand) -> bool:
    """A redirection with no program passes its input on too."""
    return not command.name or Trait.FILTER in command.program.traits


def _passed_on(command: ExpandedCommand, lines: SecretLines, *, is_argument: bool) -> SecretLines:
    """Return which of the lines are in the command's output."""
    if Trait.ECHOES in command.program.traits:
        assigns = command.args[:1] == ["-v"]  # `printf -v NAME` prints nothing.
        # A launcher that is a filter, as `xargs` is, turns its input into arguments.
        is_printed = is_argument or any(Trait.FILTER in row.traits for row in command.launchers)
        return lines if is_printed and not assigns else ()
    if is_argument or not is_filter(command):
        return ()
    return command.program.filter(command.arguments, lines) if command.program.filter else lines


def _reads_a_file_instead(command: ExpandedCommand) -> bool:
    """A filter that is given a file leaves its standard input alone."""
    paths = command.named_files.reads
    if "-" in paths:
        return False
    return any(re.search(r"\w[./]\w", path) for path in paths if not path.startswith("/dev/"))


def _direct_destination(command: ExpandedCommand) -> Iterator[Destination]:
    output = command.output
    if output.is_shown:
        yield Exposure.SHOWN
    elif output.file:
        yield Exposure.SENT if _REMOTE_SOCKET.match(output.file) else command.absolute(output.file)


def _is_in_input(command: ExpandedCommand, text: str) -> bool:
    """Whether `text` is a file like `<(…)` that the command opens, or is in its here-document."""
    if text.startswith("/dev/fd/"):
        return text in command.args or any(path == text for _, path in command.redirects)
    is_echo = Trait.ECHOES in command.program.traits
    return bool(command.stdin and text in command.stdin) and not is_echo
