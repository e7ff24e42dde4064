"""Standing exceptions: what is left of a call once the part that they excuse is taken out."""

import contextlib
import functools
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from hookd.analysis.calls import PATH_FIELDS, line_of, place_of, with_commands
from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.globs import path_list
from hookd.analysis.walk.command import Command
from hookd.model.call import Call
from hookd.model.specs import RuleException
from hookd.rules.search import MAX_QUICK_TEXTS, Search
from hookd.util.paths import ancestry
from hookd.util.regexes import lazy_regex

# The start of a name, such as `tmp/*` or `test-*`.
_NAME_GLOB = re.compile(r"/[^*]*\*|\w[-_.:=]\*").search
_BETWEEN_PIECES = re.compile(r"[*?\s]+").split
_REDIRECTIONS = lazy_regex(r"""(?: [\d&]?[<>][>&|]? ?[^\s'"<>]+){1,4}$""")
_ONLY_PRINT = ("", "echo", "printf", "cat")


def unexcused(call: Call, exceptions: Sequence[RuleException], search: Search) -> Call | None:
    """Return the rest of `call`, or None if all of it is excused."""
    if len(exceptions) > MAX_QUICK_TEXTS:
        search.may_block()
    if call.tool != "Bash":
        path = call.file or call.args.get("path")
        if not isinstance(path, str):
            return call
        on_paths = [one for one in exceptions if not one.runs]
        return None if _in_paths(call.absolute(path), on_paths, place_of(call)) else call
    line, search = line_of(call), search.sharing_one_limit()
    if line.quick is None:
        search.may_block()
    commands = line.commands()
    if line.used_text or not commands:  # Where one command ends is not known.
        return call
    rest = [left for one in commands if (left := _rest_of(one, exceptions, search))]
    if not rest:
        return None
    # A rule on the line's text sees it without the excused commands, and each other one whole.
    text, kept = call.command_line, []
    staying = set(map(_shown, rest))
    gone = set(map(_shown, commands)) - staying - {""}
    for written in line.written:
        words = _unquoted(head := _REDIRECTIONS.sub("", written))
        is_plain = words not in staying and "$(" not in written and "`" not in written
        own = next((one for one in gone if f" {words}".endswith(f" {one}")), "") if is_plain else ""
        if own:  # Its wrappers, variables and redirections stay.
            text = text.replace(written, words.removesuffix(own) + written.removeprefix(head))
        else:
            kept.append(written)
    return with_commands(call, "\n".join([text, *kept]), rest)


def that_fit(
    call: Call, exceptions: Sequence[RuleException], search: Search
) -> list[RuleException]:
    """Return those that fit some part of a call that was excused, for the log."""
    if call.tool != "Bash":
        return [one for one in exceptions if unexcused(call, [one], search) is None]
    commands, search = line_of(call).commands(), search.sharing_one_limit()
    return [one for one in exceptions if any(_fits(one, command, search) for command in commands)]


def _fits(exception: RuleException, command: Command, search: Search) -> bool:
    if exception.runs and not _runs(exception, command, search):
        return False
    named = (path for field in PATH_FIELDS for path in command.texts(field))
    return not exception.paths or any(_in_paths(path, [exception], command.place) for path in named)


def _rest_of(
    command: Command, exceptions: Sequence[RuleException], search: Search
) -> Command | None:
    fitting = [one for one in exceptions if not one.runs or _runs(one, command, search)]
    if not fitting:
        return command
    if any("*" in one.runs and not one.paths for one in fitting):
        return None
    named = set().union(*map(command.texts, PATH_FIELDS))
    left = {path for path in named if not _in_paths(path, fitting, command.place)}
    # A redirection is the shell's doing: it excuses no program, and no program excuses it.
    redirected = set(command.texts("redirect"))
    own = {*command.texts("reads"), *command.texts("changes")}
    if command.program not in _ONLY_PRINT:
        own -= redirected
    fits = not all(one.paths for one in fitting) or (own and left.isdisjoint(own))
    if fits and not (left := left & redirected):
        return None
    fields = {f: tuple(p for p in command.texts(f) if p in left) for f in PATH_FIELDS}
    return (Command.of_text("", command.place) if fits else command).with_texts(fields)


def _runs(exception: RuleException, command: Command, search: Search) -> bool:
    # A value that the line does not give could be any number of other arguments.
    is_known = not any(marks.OPEN in arg for arg in command.args)
    text = _shown(command)
    return bool(command.program) and any(
        (is_known or not _NAME_GLOB(glob)) and search(_as_regex(glob), text)
        for glob in exception.runs
        # Compiling a regex for each of many exceptions would use up the rule's time.
        if all(piece in text for piece in _BETWEEN_PIECES(glob))
    )


@functools.lru_cache(maxsize=4096)
def _as_regex(glob: str) -> str:
    """`*` is any text, but `tmp/*` takes in only such names: `tmp/x main` does not fit it."""
    regex = ""
    for index, word in enumerate(glob.split()):
        any_char = r"(?:(?!\.\.)\S)" if _NAME_GLOB(word) else "."
        wild = {"*": any_char + "*", "?": any_char}
        body = "".join(wild.get(char) or re.escape(char) for char in word)
        if not index:
            regex = body
        elif word == "*":
            regex += "(?: .*)?"
        else:
            regex += f"(?: {body})+" if _NAME_GLOB(word) else f" {body}"
    return rf"(?s)\A{regex}\Z"


def _in_paths(path: str, exceptions: Sequence[RuleException], place: PathContext) -> bool:
    lists = (path_list(one.paths, place) for one in exceptions if one.paths)
    for listed in () if marks.OPEN in path or "\0" in path else lists:
        if listed.surely_matches(path, place):
            # A symlink in an excused directory must not lead out of it.
            top = next(one for one in ancestry(path) if listed.surely_matches(one, place))
            if Path(os.path.realpath(path)).is_relative_to(os.path.realpath(top)):
                return True
    return False


def _shown(command: Command) -> str:
    return marks.shown("".join(command.texts("runs")))


def _unquoted(written: str) -> str:
    with contextlib.suppress(ValueError):
        return " ".join(shlex.split(written))
    return written
