"""What `hookd check` and `hookd doctor` look for, beyond the problems that loading finds."""

import contextlib
import glob
import itertools
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence

from hookd.config.discovery import rules_directory
from hookd.config.formats import markdown, toml
from hookd.config.formats.parsed import Origin, Parser
from hookd.config.layer import LayerKey, about
from hookd.config.snapshot import Snapshot
from hookd.config.sources import SourceReader
from hookd.config.store import ConfigStore
from hookd.hooks.process import executables
from hookd.model.result import BadAnswer
from hookd.model.settings import Settings
from hookd.model.specs import PACK, POLICY, Policy, ProcessHook, Rule
from hookd.rules.samples import failed_examples
from hookd.rules.search import Search
from hookd.util import paths
from hookd.util.files import first_line
from hookd.util.text import shorten
from hookd_protocol import Diagnostic

MAX_STRAY_FILES = 1000
_SEPARATORS = ("|", ";", "&&", "\n")
# These need no program, and leave the meaning of later commands as it is.
_PLAIN_BUILT_INS = frozenset({"echo", "printf", "true", "false", ":", "exit", "read", "set", "pwd"})
# After one of these, only running the line would tell what it runs.
_OTHER_BUILT_IN = re.compile(
    r"if|for|while|until|case|select|function|[{!.]|\[\[?|test|cd|pushd|source|eval|export|command"
    r"|type|which|hash|alias|trap|unset|umask|ulimit|wait|time|local|declare|return|shift|kill"
)
_ASSIGNMENT = re.compile(r"\w+=")
_SET_ASIDE = re.compile(r"[._-](?:bak|old|orig|off|disabled|example|sample|tmp|swp)\b|~$")


def is_policy(directory: str) -> bool:
    """Whether it is laid out like a policy, and is not loaded as the user's or system's config."""
    if directory in map(os.path.realpath, [paths.config_dir(), *paths.system_config_dirs()]):
        return False
    if os.path.lexists(os.path.join(directory, "hookd.toml")):
        return True
    files = itertools.islice(_matching([(directory, "rules/*.md")]), MAX_STRAY_FILES)
    return any(_has_entries(Origin(path, trusted=False), markdown.parse) for path in files)


def load_policy(directory: str) -> Snapshot:
    """Load a policy by itself, as if every variable were set."""
    key = LayerKey(POLICY, directory, policy=Policy(os.path.basename(directory), None, ""))
    return ConfigStore(only=[key], has_variable=lambda name: True).global_snapshot()


def errors_of_revision(directory: str) -> list[Diagnostic]:
    """Return what is wrong with a policy's own files. A program that only we lack is not."""
    snapshot = load_policy(directory)
    found = [
        *snapshot.diagnostics,
        *wrong_examples(snapshot, Settings(), of_packs=False),
        *(one for one in missing_programs(snapshot, "/") if directory in one.message),
    ]
    return [one for one in found if one.level == "error" and one.file != paths.trust_file()]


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
            yield about(hook, "error", str(error))
            continue
        for words in commands:
            if fault := executables.fault(words, env, cwd, 126):
                # A global hook may name a file that only some projects have.
                is_sure = hook.root or not fault.startswith(f"{project}/")
                yield about(hook, "error" if is_sure else "warning", fault)
            elif program := _missing_program(words, cwd):
                if "/" in program:
                    yield about(hook, "error", f"the program {program} does not exist")
                else:
                    yield about(hook, "warning", f"the program {program} is not on PATH")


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


def stray_files(snapshot: Snapshot, also: Sequence[LayerKey] = ()) -> Iterator[Diagnostic]:
    """Name the files that hold valid config, but under a name or in a place that is not loaded."""
    known = {found.file for found in snapshot.diagnostics}
    known.update(source.real_path for layer in snapshot.layers for source in layer.sources)
    for key in dict.fromkeys([*also, *(layer.key for layer in snapshot.layers)]):
        for path, parse, advice in itertools.islice(_lookalikes(key), MAX_STRAY_FILES):
            if known & {path, os.path.realpath(path)} or _SET_ASIDE.search(os.path.basename(path)):
                continue
            if _has_entries(Origin(path, key.root, key.scope, trusted=False), parse):
                known.add(path)
                message = f"this is valid, but is not loaded: {advice}"
                yield Diagnostic(file=path, level="warning", message=message)


def _has_entries(origin: Origin, parse: Parser) -> bool:
    source = SourceReader(Settings().max_config_bytes).read(origin, parse)
    return bool(source and source.good and source.good.guards)


def _lookalikes(key: LayerKey) -> Iterator[tuple[str, Parser, str]]:
    if not (rules := rules_directory(key)):
        return
    if key.scope.is_managed:
        places = [(rules, "*"), (rules, "*/*"), (key.name, "*.md"), (key.name, ".claude/*.md")]
        advice = f"rules are read from {rules}/*.md"
        yield from ((path, markdown.parse, advice) for path in _matching(places))
        settings = [(key.name, "*.toml"), (key.name, ".hookd.toml")]
        yield from ((path, toml.parse, "hookd reads hookd.toml") for path in _matching(settings))
        return
    own = key.root or paths.config_dir()
    places = [(rules, "*"), (rules, "[hHrR]*/*"), (own, "hookify*"), (own, "[.]hookify/*")]
    settings = [(own, "*hookd*.to*"), (own, ".hookd*"), (rules, "*hookd*"), (rules, ".hookd*")]
    if not key.root:
        places += [(own, "*.md"), (own, "*/*.md")]
        settings += [(own, "*.toml")]
    advice = f"rules are read from {rules}/hookify.<name>.local.md"
    yield from ((path, markdown.parse, advice) for path in _matching(places))
    advice = f"hookd reads {f'{own}/.hookd.toml' if key.root else paths.settings_file()}"
    yield from ((path, toml.parse, advice) for path in _matching(settings))


def _matching(places: list[tuple[str, str]]) -> Iterator[str]:
    for directory, pattern in places:
        yield from sorted(glob.glob(os.path.join(glob.escape(directory), pattern)))
