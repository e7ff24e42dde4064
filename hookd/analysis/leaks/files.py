"""The field `exposes`: the files that a command shows, sends, or copies to where no guard is."""

import itertools
import os
import re

from hookd.analysis.disk import secret_files
from hookd.analysis.disk.losses import is_there
from hookd.analysis.leaks.flow import (
    Destination,
    Exposure,
    Secret,
    destinations_of_input,
    destinations_of_output,
    is_filter,
)
from hookd.analysis.paths import marks
from hookd.analysis.paths.globs import path_list
from hookd.analysis.programs.program import INPUT_OPTION
from hookd.analysis.programs.senders import Sending
from hookd.analysis.programs.traits import Trait
from hookd.analysis.walk.command import ExpandedCommand
from hookd.util.regexes import lazy_regex

_GUARDED = "$SECRET_FILES, $TOOL_LOGINS"
_SCRIPT = lazy_regex(r"\.(?:sh|py|[cm]?[jt]s)$")
_BACKUP_SUFFIX = lazy_regex(rf"[._~-]*(?:bak|backup|old|orig|save|\d|{marks.OPEN}|$)")


def exposed_files(command: ExpandedCommand) -> tuple[str, ...]:
    # A file that the line itself has just filled holds nothing that the agent does not know.
    literal = set(map(command.absolute, command.literal_files))
    paths = [path for path in dict.fromkeys(command.reads) if path not in literal]
    return tuple(
        path
        for path, destinations in _destinations_by_path(command, paths).items()
        if not all(_is_safe(command, path, destination) for destination in destinations)
        and not _is_new_copy_of_template(command, path)
    )


def _is_safe(command: ExpandedCommand, source: str, destination: Destination) -> bool:
    """A copy is safe if it is a backup beside its source, or is itself a guarded file."""
    if isinstance(destination, Exposure):
        return False
    context = command.context
    copy = destination if context.is_elsewhere else secret_files.path_of_copy(source, destination)
    if copy is None:
        return False
    is_backup = copy.startswith(source) and _BACKUP_SUFFIX.match(copy, len(source))
    return bool(is_backup) or path_list(_GUARDED, context).matches(copy, context)


def _is_new_copy_of_template(command: ExpandedCommand, path: str) -> bool:
    is_copied = os.path.basename(path) in command.notes.copies_of_templates
    return is_copied and not is_there(path, command.context)


def _destinations_by_path(
    command: ExpandedCommand, paths: list[str]
) -> dict[str, list[Destination]]:
    if not paths:
        return {}
    traits = command.program.traits
    if sent := command.program.sending(command.args, command.stdin):
        return {path: [Exposure.SENT] for path in paths if not _is_login(command, sent, path)}
    if Trait.COPIES in traits:
        by_name = {os.path.basename(target): target for target in command.own_writes}
        if not by_name:
            return {}
        return {
            path: [by_name.get(os.path.basename(path), command.own_writes[0])] for path in paths
        }
    if not command.name and command.notes.code_sets_variables:
        return {}  # Inline code that loads the file.
    if is_filter(command):
        return dict.fromkeys(paths, _destinations_through_filter(command, paths))
    if Trait.ONLY_USES_FILES in traits or _prints_no_content(command):
        return {}
    destinations = list(set(destinations_of_output(command, Secret(service=""))))
    only_used = _only_used(command)
    return {path: destinations for path in paths if path not in only_used}


def _is_login(command: ExpandedCommand, sent: Sending, path: str) -> bool:
    """A file that is not among a request's data is a certificate or the like."""
    return not sent.takes_input and not any(os.path.basename(path) in data for data in sent.data)


def _destinations_through_filter(command: ExpandedCommand, paths: list[str]) -> list[Destination]:
    commands = [command, *(reader for reader, _ in command.output.readers)]
    is_search = any(Trait.SEARCHES in stage.program.traits for stage in commands)
    # One line that a filter picks out may be a login. A whole file is none.
    is_whole = not is_search and (not command.name or Trait.PRINTS_WHOLE in command.program.traits)
    secret = Secret(service=None if is_whole else "")
    if is_search and not command.context.is_elsewhere:
        lines = secret_files.lines_of(paths)
        # A search that finds nothing now may be for what the line is about to put there.
        if lines and any(destinations_of_input(command, Secret(lines, secret.service))):
            secret.lines = tuple(itertools.filterfalse(secret_files.is_plain, lines))
    return list(set(destinations_of_input(command, secret)))


def _prints_no_content(command: ExpandedCommand) -> bool:
    program, given = command.program, command.arguments
    subcommand = program.by_subcommand.get(command.subcommands[0]) if command.subcommands else None
    if subcommand and subcommand.filter:  # As `git grep -l`.
        return subcommand.filter(given, None) == ()
    is_interpreter = program.steps is not None
    if _SCRIPT.search(given.first_operand if is_interpreter else command.name):
        return True  # A script is taken to use the file.
    return program.downloads is not None and not any("file://" in arg for arg in command.args)


def _only_used(command: ExpandedCommand) -> set[str]:
    """Return its input, its options' values, and what it hands to a command that it runs."""
    words = [path for operator, path in command.redirects if operator == "<"]
    if Trait.SHOWS_OPTION_FILES not in command.program.traits:
        for flag, value in itertools.pairwise(command.args):
            if re.fullmatch(r"--?\w[\w-]*", flag) and not INPUT_OPTION.fullmatch(flag):
                words.append(value)
    invocations = command.program.invocations(command.args, command.stdin)
    for invocation in invocations:
        if isinstance(invocation.runs, list):
            words += invocation.runs
    if any(invocation.machine for invocation in invocations):
        words += command.args
    return set(map(command.absolute, words))
