"""Tells the commands that surely change nothing, or nothing but the files that they name.

Both are allow-lists: what hookd does not know may change anything.
"""

from hookd.analysis.paths import marks
from hookd.analysis.programs.traits import Trait
from hookd.analysis.walk.command import ExpandedCommand, Texts
from hookd.util.regexes import lazy_regex

_DEVICE = lazy_regex(r"/dev/(?!shm/|tcp/|udp/)|/proc/self/fd/")
# These decide which program a name stands for, or make a reader start another program.
_STEERING_VARIABLE = lazy_regex(
    r"PATH|(?:BASH_)?ENV|(?:LD|DYLD)_\w+|\w*PAGER|LESS\w*|RIPGREP_CONFIG_PATH"
    r"|GIT_(?:CONFIG\w*|EXTERNAL_DIFF|EXEC_PATH|SSH\w*|TRACE\w*|ASKPASS)"
)
_MAKES_OTHER_FILES = ("-b", "--backup", "-S", "--parents")


def is_reader(command: ExpandedCommand) -> bool:
    """Whether its program changes nothing. A redirection may still write a file."""
    if not command.name:
        return command.unparsed is None
    if command.notes.runs_local_program or any(
        map(_STEERING_VARIABLE.fullmatch, command.variables)
    ):
        return False
    return command.program.only_reads(command.args)


def written_files(command: ExpandedCommand) -> Texts:
    """Return what it writes, without devices such as /dev/null."""
    return tuple(path for path in command.writes if not _DEVICE.match(path))


def only_reads(command: ExpandedCommand) -> bool:
    return is_reader(command) and not written_files(command)


def is_exact(command: ExpandedCommand) -> bool:
    """Whether it changes nothing but its `writes` and `deletes`, and those are known."""
    if command.wrappers or command.notes.runs_local_program:
        return False
    if not (Trait.EXACT_FILES in command.program.traits or is_reader(command)):
        return False
    words = (*command.args, *command.writes, *command.deletes)
    if any(marks.OPEN in word for word in words) or any(map(marks.has_glob, command.writes)):
        return False
    return not command.arguments.has(*_MAKES_OTHER_FILES)
