"""What `hookd check` and `hookd doctor` look for, beyond the problems that loading finds."""

import contextlib
import itertools
import os
import re
import shlex
import shutil
from collections.abc import Iterator

from hookd.config.formats.parsed import Remark
from hookd.config.hook_advice import traps
from hookd.config.layer import LayerKey, about, about_program, global_layers
from hookd.config.snapshot import Snapshot
from hookd.config.strays import stray_files
from hookd.hooks.process import executables
from hookd.model.result import BadAnswer
from hookd.model.settings import Settings
from hookd.model.specs import PACK, PROJECT, ProcessHook, Rule
from hookd.rules.samples import failed_examples
from hookd.rules.search import Search
from hookd.util import paths
from hookd.util.files import first_line
from hookd.util.text import shorten
from hookd_protocol import Diagnostic

_SEPARATORS = ("|", ";", "&&", "\n")
# These need no program, and leave the meaning of later commands as it is.
_PLAIN_BUILT_INS = frozenset({"echo", "printf", "true", "false", ":", "exit", "read", "set", "pwd"})
# After one of these, only running the line would tell what it runs.
_OTHER_BUILT_IN = re.compile(
    r"if|for|while|until|case|select|function|[{!.]|\[\[?|test|cd|pushd|source|eval|export|command"
    r"|type|which|hash|alias|trap|unset|umask|ulimit|wait|time|local|declare|return|shift|kill"
)
_ASSIGNMENT = re.compile(r"\w+=")


def problems(snapshot: Snapshot, settings: Settings, project: str) -> list[Diagnostic]:
    return [
        *snapshot.diagnostics,
        *wrong_examples(snapshot, settings),
        *missing_programs(snapshot, project),
        *traps(snapshot),
        *stray_files(snapshot, [*global_layers(), LayerKey(PROJECT, project)]),
    ]


def fails(found: Diagnostic, snapshot: Snapshot, *, strict: bool) -> bool:
    """A remark on a policy or on the system's config is nothing that its followers could mend."""
    if found.level == "error":
        return True
    managed = (layer for layer in snapshot.layers if layer.key.scope.is_managed)
    is_theirs = any(source.path == found.file for layer in managed for source in layer.sources)
    return strict and not (is_theirs and isinstance(found, Remark))


def loads_something(snapshot: Snapshot, directory: str | None) -> bool:
    """Whether a file in `directory`, or without one any file, has an entry."""
    for layer in (layer for layer in snapshot.layers if layer.key.scope is not PACK):
        for source in (source for source in layer.sources if not source.parsed.is_empty):
            folder = os.path.realpath(source.parsed.origin.directory)
            if directory in (None, layer.key.root, *paths.ancestry(folder)):
                return True
    return False


def nothing_loads(directory: str) -> Diagnostic:
    message = (
        "nothing in this directory is loaded: a policy has hookd.toml or rules/*.md, "
        "and a project has .hookd.toml or .claude/hookify.<name>.local.md"
    )
    return Diagnostic(file=directory, level="error", message=message)


def wrong_examples(
    snapshot: Snapshot, settings: Settings, *, of_packs: bool = True
) -> Iterator[Diagnostic]:
    search = Search(settings.regex_timeout_ms / 1000)
    for rule, state in snapshot.entries():
        if (
            not isinstance(rule, Rule)
            or state.name != "on"
            or (rule.scope is PACK and not of_packs)
        ):
            continue
        for example in failed_examples(rule, search):
            fault = "match this, but does not" if example.must_match else "not match this, but does"
            message = f'rule "{rule.name}" must {fault}: {shorten(example.text, 200)}'
            yield Diagnostic(file=rule.source, line=example.line, level="error", message=message)


def missing_programs(snapshot: Snapshot, project: str) -> Iterator[Diagnostic]:
    """A name that is not on this `PATH` is only a warning, since the agent's may differ."""
    for hook, state in snapshot.entries():
        if not isinstance(hook, ProcessHook) or state.name != "on":
            continue
        if hook.script and not os.path.exists(hook.script):
            continue  # Loading has reported it.
        root = hook.root or project
        cwd = os.path.normpath(os.path.join(root, hook.cwd))
        env = {**os.environ, **dict.fromkeys(executables.PROJECT_DIRS, root)}
        env |= dict(hook.via.variables if hook.via else ())
        env[executables.MAIN_CHECKOUT] = hook.main or ""
        if hook.command and hook.args is None:
            if problem := executables.syntax_error(hook.shell, hook.command):
                yield about(hook, "error", problem)
                continue
        try:
            commands = list(_commands(executables.argv(hook, env), env))
        except BadAnswer as error:
            yield about_program(hook, "error", str(error))
            continue
        for words in commands:
            if fault := executables.fault(words, env, cwd, 126):
                # A global hook may name a file that only some projects have.
                is_sure = hook.root or not fault.startswith(f"{project}/")
                yield about_program(hook, "error" if is_sure else "warning", fault)
            elif program := _missing_program(words, cwd):
                if "/" in program:
                    yield about_program(hook, "error", f"the program {program} does not exist")
                else:
                    yield about_program(hook, "warning", f"the program {program} is not on PATH")


def _commands(argv: list[str], env: dict[str, str]) -> Iterator[list[str]]:
    """Yield the commands that a launch surely needs, as far as their words are known."""
    if argv[1:2] != ["-c"] or len(argv) != 3:
        yield argv
        return
    lexer = shlex.shlex(argv[2], posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace_split, lexer.whitespace, lexer.commenters = True, " \t", ""
    try:
        tokens = list(lexer)
    except ValueError:
        return
    if re.search(r"[(`#]|\|\||<<", " ".join(token for token in tokens if " " not in token)):
        return  # A fallback, a substitution or a comment.
    for is_separator, group in itertools.groupby(tokens, _SEPARATORS.__contains__):
        words = list(itertools.dropwhile(lambda word: word == "exec", group))
        if is_separator or not words or words[0] in _PLAIN_BUILT_INS:
            continue
        given = list(itertools.takewhile(_ASSIGNMENT.match, words))
        words = words[len(given) :]
        if not words or _OTHER_BUILT_IN.fullmatch(words[0]) or "PATH=" in " ".join(given):
            return
        expanded = (_expanded(word, env) for word in words)
        if known := list(itertools.takewhile(lambda w: not re.search(r"[$*?<>]", w), expanded)):
            yield known


def _expanded(word: str, env: dict[str, str]) -> str:
    return re.sub(
        r"\$\{(\w+)\}|\$(\w+)|^(~)(?=/)", lambda m: env.get(m[1] or m[2] or "HOME", m[0]), word
    )


def _missing_program(words: list[str], cwd: str) -> str | None:
    """Return the program, or the interpreter that its first line names, if that is missing."""
    program = words[0]
    with contextlib.suppress(OSError):
        if "/" in program and (line := first_line(os.path.join(cwd, program))).startswith("#!"):
            words = line[2:].split() or words
    program, *arguments = words
    if (
        os.path.basename(program) == "env"
        and arguments
        and re.fullmatch(r"\w[\w.-]*", arguments[0])
    ):
        program = arguments[0]
    return (
        None if shutil.which(os.path.join(cwd, program) if "/" in program else program) else program
    )
