"""Standing exceptions: what is left of a call once the part that they excuse is taken out."""

import re
import shlex
from collections.abc import Sequence

from hookd.analysis import Command, PathContext, ShellWord, analyze, globs, is_really_in
from hookd.model.call import Call
from hookd.model.specs import RuleException
from hookd.rules.command_fields import PATH_FIELDS
from hookd.rules.search import MAX_QUICK_TEXTS, Search
from hookd.util.regexes import lazy_regex
from hookd.util.repository import in_main_checkout

# A glob for the rest of a name, such as `tmp/*` or `test-*`, and not for any arguments.
_NAME_GLOB = lazy_regex(r"/[^*]*\*|\w[-_.:=]\*")
_BETWEEN_LITERALS = lazy_regex(r"[*?\s]+")
_TRAILING_REDIRECTIONS = lazy_regex(r"""(?: [\d&]?[<>][>&|]? ?[^\s'"<>]+){1,4}$""")


def unexcused(call: Call, exceptions: Sequence[RuleException], search: Search) -> Call | None:
    """Return the rest of `call`, or None if all of it is excused."""
    if len(exceptions) > MAX_QUICK_TEXTS:
        search.may_block()
    exceptions = _for_project(call, exceptions)
    analysis = analyze(call)
    if call.tool != "Bash":
        path = call.file or call.args.get("path")
        if not isinstance(path, str):
            return call
        on_paths = [exception for exception in exceptions if not exception.runs]
        is_excused = _is_excused_path(ShellWord(call.absolute(path)), on_paths, analysis.context)
        return None if is_excused else call
    if not analysis.is_quick:
        search.may_block()
    commands, search = analysis.commands, search.sharing_one_limit()
    if analysis.coverage != "parsed" or not commands:  # Where one command ends is not known.
        return call
    rest = [left for command in commands if (left := _rest_of(command, exceptions, search))]
    if not rest:
        return None
    kept = {text for command in rest for text in command.text_spellings or [""]}
    excused = {text for command in commands for text in command.text_spellings if text} - kept
    text = _line_without(call.command_line, analysis.written_commands, excused, kept)
    return analysis.with_commands(text, rest)


def that_fit(
    call: Call, exceptions: Sequence[RuleException], search: Search
) -> list[RuleException]:
    """Return those that fit some part of a call that was excused, for the log."""
    exceptions = _for_project(call, exceptions)
    if call.tool != "Bash":
        return [each for each in exceptions if unexcused(call, [each], search) is None]
    commands, search = analyze(call).commands, search.sharing_one_limit()
    return [
        exception
        for exception in exceptions
        if any(_fits(exception, command, search) for command in commands)
    ]


def _for_project(call: Call, exceptions: Sequence[RuleException]) -> Sequence[RuleException]:
    named = {exception.project for exception in exceptions if exception.project}
    here = {name for name in named if in_main_checkout(name) == in_main_checkout(call.project)}
    return [each for each in exceptions if not each.project or each.project in here]


def _line_without(line: str, written: Sequence[str], excused: set[str], kept: set[str]) -> str:
    """Return the line without the excused commands, and then each other command whole."""
    others = []
    for source in written:
        head = _TRAILING_REDIRECTIONS.sub("", source)
        words = _unquoted(head)
        command = next((text for text in excused if f" {words}".endswith(f" {text}")), None)
        if command is None or words in kept or "$(" in source or "`" in source:
            others.append(source)
        else:  # Its wrappers, variables and redirections stay.
            line = line.replace(source, words.removesuffix(command) + source.removeprefix(head))
    return "\n".join([line, *others])


def _fits(exception: RuleException, command: Command, search: Search) -> bool:
    if exception.runs and not _matches_runs(exception, command, search):
        return False
    return not exception.paths or any(
        _is_excused_path(path, [exception], command.context) for path in _named_paths(command)
    )


def _rest_of(
    command: Command, exceptions: Sequence[RuleException], search: Search
) -> Command | None:
    """Return what is left of a command, or None if all of it is excused."""
    if _is_in_excused_script(command, exceptions, search):
        return None
    fitting = [each for each in exceptions if not each.runs or _matches_runs(each, command, search)]
    if not fitting:
        return command
    if any("*" in exception.runs and not exception.paths for exception in fitting):
        return None
    left = {
        path
        for path in _named_paths(command)
        if not _is_excused_path(path, fitting, command.context)
    }
    # A redirection is the shell's doing: it excuses no program, and no program excuses it.
    redirected = set(command.redirects)
    own = {*command.files.reads, *command.files.changes}
    if not command.only_passes_text:
        own -= redirected
    is_excused_anywhere = any(not exception.paths for exception in fitting)
    if not (is_excused_anywhere or (own and left.isdisjoint(own))):
        return command.limited_to(left)
    left &= redirected
    return command.limited_to(left).without_program() if left else None


def _is_in_excused_script(
    command: Command, exceptions: Sequence[RuleException], search: Search
) -> bool:
    """An exception for `npm run db:reset` is meant for what that script runs."""
    if not (outer := command.run_by):
        return False
    for_commands = (each for each in exceptions if each.runs and not each.paths)
    is_excused = any(_matches_runs(each, outer, search) for each in for_commands)
    return is_excused or _is_in_excused_script(outer, exceptions, search)


def _named_paths(command: Command) -> set[ShellWord]:
    return {path for paths_of in PATH_FIELDS.values() for path in paths_of(command)}


def _matches_runs(exception: RuleException, command: Command, search: Search) -> bool:
    if not command.name:
        return False
    for glob in exception.runs:
        # A value that the line does not give could be any number of other arguments.
        if _NAME_GLOB.search(glob) and not command.has_known_arguments:
            continue
        # Compiling a regex for each of many exceptions would use up the rule's time.
        literals = _BETWEEN_LITERALS.split(glob)
        for text in command.text_spellings:
            if all(literal in text for literal in literals) and search(_as_regex(glob), text):
                return True
    return False


def _as_regex(glob: str) -> str:
    """`*` is any text, but `tmp/*` takes in only such names: `tmp/x main` does not fit it."""
    regex = ""
    for index, word in enumerate(glob.split()):
        any_char = r"(?:(?!\.\.)\S)" if _NAME_GLOB.search(word) else "."
        wild = {"*": any_char + "*", "?": any_char}
        body = "".join(wild.get(char) or re.escape(char) for char in word)
        if index == 0:
            regex = body
        elif word == "*":
            regex += "(?: .*)?"
        else:
            regex += f"(?: {body})+" if _NAME_GLOB.search(word) else f" {body}"
    return rf"(?s)\A{regex}\Z"


def _is_excused_path(
    word: ShellWord, exceptions: Sequence[RuleException], context: PathContext
) -> bool:
    if not word.is_known or "\0" in str(word):
        return False
    lists = (
        globs.path_list(exception.paths, context) for exception in exceptions if exception.paths
    )
    return any(is_really_in(word, paths, context) for paths in lists)


def _unquoted(written: str) -> str:
    try:
        return " ".join(shlex.split(written))
    except ValueError:
        return written
