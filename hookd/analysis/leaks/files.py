"""The field `exposes`: the files that a command shows, sends, or copies to where no guard is."""

import itertools
import os
import re

from hookd.analysis.disk import secret_files
from hookd.analysis.disk.links import GUARDED, secret_behind
from hookd.analysis.disk.losses import is_there
from hookd.analysis.disk.wildcards import selected_files
from hookd.analysis.leaks.flow import (
    Destination,
    Exposure,
    Secret,
    destinations_of_input,
    destinations_of_output,
    is_filter,
)
from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.globs import path_list
from hookd.analysis.programs import sql
from hookd.analysis.programs.program import INPUT_OPTION
from hookd.analysis.programs.senders import Sending
from hookd.analysis.programs.traits import Trait
from hookd.analysis.walk.command import ExpandedCommand
from hookd.util.regexes import lazy_regex

_SCRIPT = lazy_regex(r"\.(?:sh|py|[cm]?[jt]s)$")
# What lists a database's tables or keys, and shows no value.
_COLUMN = r"(?:(?:\w+\.)?(?:key|name|rowid)|(?:count|length|typeof) ?\([\w*]+\))(?: as \w+)?"
_LISTS_NAMES = lazy_regex(
    r"(?i)\.(?:tables?|schema|fullschema|indexes|indices|databases|dbinfo|mode|headers?)\b.*"
    r"|pragma (?:table_\w+|index_\w+|\w+_check|\w+_version)\b[^=]*|show tables"
    r"|(?!.*\b(?:union|join)\b|.+\bselect\b)select (?:[\w*, ]+ from sqlite_(?:master|schema)"
    rf"|(?:distinct )?{_COLUMN}(?:, ?{_COLUMN})* from \w+)(?: (?:where|order|group|limit) .*)?"
)
_ANY_DIRECTORY = lazy_regex(f"(?<=/){marks.STAR}+/")
_BACKUP_SUFFIX = lazy_regex(rf"[._~-]*(?:bak|backup|old|orig|save|\d|{marks.OPEN}|$)")


def exposed_files(command: ExpandedCommand) -> tuple[str, ...]:
    # A file that the line itself has just filled holds nothing that the agent does not know.
    literal = set(map(command.absolute, command.literal_files))
    paths = [path for path in dict.fromkeys(command.reads) if path not in literal]
    exposed = [
        file
        for path, destinations in _destinations_by_path(command, paths).items()
        for file in dict.fromkeys([path, _file_read(command, path)])
        if not all(_is_safe(command, file, destination) for destination in destinations)
        and not _is_new_copy_of_template(command, path)
    ]
    if command.context.is_elsewhere:
        return tuple(exposed)
    found = (file for path in exposed for file in _unless_vague(path, command.context))
    is_as_now = not command.notes.may_act_before(command.args)
    return tuple(path for path in found if not (is_as_now and secret_files.is_public(path)))


def _file_read(command: ExpandedCommand, path: str) -> str:
    """A link gives the secret file that it leads to, unless the link itself is moved or stored."""
    if command.name == "git" or path in command.moves:
        return path
    return secret_behind(path, command.context) or path


def _unless_vague(path: str, context: PathContext) -> list[str]:
    """Return the path, or for a glob such as `a/**/*.yml` the files that it really selects.

    A glob that spells out a secret's name, as `**/*.pem` does, or that starts in a guarded
    directory, counts even where it selects none.
    """
    *wide, rest = _ANY_DIRECTORY.split(path)
    if not wide:
        return [path]
    guarded = path_list(f"{GUARDED}, $HOOKD_STATE/**, state/hookd/**", context)
    is_aimed = guarded.matches(rest, context) or guarded.matches(f"{wide[0]}any", context)
    return [path] if is_aimed else as_on_disk(path)


def as_on_disk(path: str) -> list[str]:
    """Return the files that a search's glob selects, or the glob if that cannot be told."""
    files = selected_files(path) if marks.has_glob(path) else None
    return [path] if files is None else files


def _is_safe(command: ExpandedCommand, source: str, destination: Destination) -> bool:
    """A copy is safe if it is a backup beside its source, or is itself a guarded file."""
    if isinstance(destination, Exposure):
        return False
    context = command.context
    copy = destination if context.is_elsewhere else secret_files.path_of_copy(source, destination)
    if copy is None:
        return False
    is_backup = copy.startswith(source) and _BACKUP_SUFFIX.match(copy, len(source))
    return bool(is_backup) or path_list(GUARDED, context).matches(copy, context)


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
        if lines := secret_files.lines_of([_file_read(command, path) for path in paths]):
            harmless = Secret(tuple(lines.harmless), secret.service)
            # A search that finds nothing now may be for what the line is about to put there.
            is_as_now = not command.notes.may_act_before(command.args)
            if is_as_now or any(destinations_of_input(command, harmless)):
                secret.lines = tuple(lines.secret)
    return list(set(destinations_of_input(command, secret)))


def _prints_no_content(command: ExpandedCommand) -> bool:
    program, given = command.program, command.arguments
    subcommand = program.by_subcommand.get(command.subcommands[0]) if command.subcommands else None
    if subcommand and subcommand.filter:  # As `git grep -l`.
        return subcommand.filter(given, None) == ()
    if Trait.DATABASE_IN_FILE in program.traits:
        call = program.call(command.name, command.args, command.stdin)
        scripts = sql.scripts_of(call) + [word for word in call.words[1:] if word.startswith(".")]
        statements = [text.strip() for script in scripts for text in re.split("[;\n]", script)]
        return bool(scripts) and all(map(_LISTS_NAMES.fullmatch, filter(None, statements)))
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
