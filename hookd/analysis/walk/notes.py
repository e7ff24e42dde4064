"""What the walk notes about a line as a whole, for judging each of its commands."""

import itertools
import os

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import joined
from hookd.analysis.programs import identify
from hookd.analysis.programs.program import Program
from hookd.analysis.programs.traits import Trait
from hookd.analysis.syntax.nodes import Simple
from hookd.secrets.dotenv import is_dotenv
from hookd.util.lazy import lazy_property
from hookd.util.regexes import lazy_regex

MAX_TESTED_PATHS = 16

_TESTS_FOR_A_FILE = frozenset({"-e", "-f", "-s"})
_TEMPLATE_ENDINGS = (".example", ".sample", ".template", ".dist")
_ENV_FILE = lazy_regex(r"\.env\b")
_SHOWS_HIDDEN_FILES = frozenset({"dotglob", "globdots"})
_FORBIDS_UNSET = lazy_regex(r"-[a-z]*u[a-z]*")
_CODE_SETS_VARIABLES = lazy_regex(
    r"(?:os\.environ|process\.env)(?:\[\w[^]]{0,40}\] ?=[^=]|\.setdefault)"
)


class LineNotes:
    def __init__(self) -> None:
        self.written: list[str] = []  # Each simple command, as it is written.
        self.used_text = False  # Part of the line could only be matched as text.
        self.final_cwd: str | None = None
        self.has_substitution = False
        self.needs_disk = False  # A command may run a file, or delete through a link.
        self.has_loop = False  # A command may run more often than it is walked.
        self.runs_local_program = False  # By its path, as `./test`, which is not `test`.
        self.has_acting_wrapper = False  # One that may change something itself, as `nohup` does.
        self.has_alternative = False  # The line has `||`, `!` or `else`.
        self.tested_paths: list[str] = []  # As in `[ -f FILE ]` and `ls FILE`.
        self.copies_of_templates: set[str] = set()  # `.env`, after `cp .env.example .env`.
        self.globs_match_hidden = False  # After `shopt -s dotglob`.
        self.has_extended_globs = False  # After zsh's `setopt extendedglob`.
        self.attended_variables: set[str] = set()  # Those that the line may have set or checked.
        self.attends_all_variables = False  # After `set -u`, `source` or `eval`.
        self.sources_env_file = False
        self._commands: list[tuple[Program, list[str]]] = []  # Each program, with its arguments.
        self._simples: dict[int, Simple] = {}  # By identity, since a loop comes to each again.

    def for_file(self) -> "LineNotes":
        """Return the notes that a file starts with. What it does leaves the line's as they are."""
        notes = LineNotes()
        notes.has_loop, notes.sources_env_file = self.has_loop, self.sources_env_file
        notes.attends_all_variables = True  # A script may get any variable from its caller.
        return notes

    def note_words(self, name: str, args: list[str], cwd: str) -> None:
        """Take note of a command, or of a wrapper around one."""
        program = identify(name, [])[0]
        self._commands.append((program, args))
        self.attended_variables.update(args)  # As in `getopts ab NAME`.
        match name:
            case "[" | "[[" | "test":
                self.has_alternative |= "!" in args
                for option, path in itertools.pairwise(args):
                    if option in _TESTS_FOR_A_FILE:
                        self._note_tested(joined(cwd, path))
            case "ls" if args:
                self._note_tested(joined(cwd, args[0]))
            case "source" | "." | "eval":
                self.attends_all_variables = True
                self.sources_env_file |= any(map(_ENV_FILE.search, args))
            case "set":
                self.attends_all_variables |= any(map(_FORBIDS_UNSET.fullmatch, args))
        if Trait.COPIES in program.traits and len(args) > 1 and args[0].endswith(_TEMPLATE_ENDINGS):
            self.copies_of_templates.add(os.path.basename(args[1]))
        if Trait.PRINTS_WHOLE in program.traits and args and self.has_substitution:
            self.sources_env_file |= args[0].startswith(".env")  # As in `export $(cat .env)`.
        if Trait.SETS_SHELL_OPTIONS in program.traits:
            options = {arg.lower().replace("_", "") for arg in args}  # As zsh reads them.
            self.globs_match_hidden |= not options.isdisjoint(_SHOWS_HIDDEN_FILES)
            self.has_extended_globs |= "extendedglob" in options
            self.attends_all_variables |= "nounset" in options

    def note_program_path(self, word: str) -> None:
        if "/" in word and os.path.dirname(word) not in ("/bin", "/usr/bin"):
            self.runs_local_program = True

    def _note_tested(self, path: str) -> None:
        if len(self.tested_paths) < MAX_TESTED_PATHS:
            self.tested_paths.append(path)

    def note_simple(self, simple: Simple) -> None:
        self._simples[id(simple)] = simple

    # The rest may be asked only once the walk is over.

    def may_act_before(self, args: list[str]) -> bool:
        """Whether a program that may write files runs before the one with these arguments."""
        return id(args) not in self._before_any_action

    @lazy_property
    def _before_any_action(self) -> set[int]:
        found = set()
        for program, args in self._commands:
            found.add(id(args))
            is_shells_own = program.traits & (Trait.BUILTIN | Trait.WRAPPER)
            if not (is_shells_own or program.only_reads(args)):
                break
        return found

    @lazy_property
    def named_env_files(self) -> list[str]:
        """The `.env` files that the line may load, the last one first."""
        if not (self.loads_env_file or "env-" in self._literal_text):
            return []
        words = (arg.rpartition("=")[2] for _, args in reversed(self._commands) for arg in args)
        return list(dict.fromkeys(filter(is_dotenv, words)))[:MAX_TESTED_PATHS]

    def is_named_twice(self, name: str) -> bool:
        return self._literal_text.count(name) > 1

    @lazy_property
    def loads_env_file(self) -> bool:
        """Whether the shell or a program loads a file such as `.env` into its variables."""
        return self.sources_env_file or "dotenv" in self._literal_text

    @lazy_property
    def code_sets_variables(self) -> bool:
        """Whether inline Python or JavaScript sets variables of the environment."""
        return bool(_CODE_SETS_VARIABLES.search(self._literal_text))

    @lazy_property
    def _literal_text(self) -> str:
        """What the line's words and heredocs spell out, without their expansions."""
        texts: list[str] = []
        for simple in self._simples.values():
            targets = (redirection.target for redirection in simple.redirections)
            for word in (*simple.assignments, *simple.words, *targets):
                parts = [word] if isinstance(word, str) else word
                texts += (part for part in parts if isinstance(part, str))
        return marks.shown("\n".join(texts).translate(marks.NO_BRACES))
