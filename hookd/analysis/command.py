"""One command of a shell line, as the rest of hookd sees it."""

import re
from collections.abc import Callable, Iterable, Sequence, Set

import msgspec

from hookd.analysis import leaks
from hookd.analysis.disk import losses
from hookd.analysis.disk.branch import branch_of
from hookd.analysis.disk.hook_scripts import hook_scripts
from hookd.analysis.disk.links import with_secrets_behind
from hookd.analysis.disk.production import production_database
from hookd.analysis.disk.target import target_of
from hookd.analysis.paths import marks
from hookd.analysis.paths.marks import ShellWord
from hookd.analysis.programs import database_use, destruction, sql
from hookd.analysis.programs.patterns import ToolCall
from hookd.analysis.programs.traits import Trait
from hookd.analysis.walk import readers
from hookd.analysis.walk.command import ExpandedCommand, Texts
from hookd.analysis.walk.state import BUILTINS
from hookd.secrets.names import is_secret_name
from hookd.util.lazy import lazy_property

Paths = tuple[ShellWord, ...]  # Absolute, unless one starts with a value that is not known.


class FileEffects(msgspec.Struct, frozen=True, kw_only=True):
    reads: Paths = ()
    writes: Paths = ()
    appends: Paths = ()  # Those of `writes` whose content stays.
    deletes: Paths = ()  # Or moves away.
    moves: Paths = ()  # What lives on under another name.
    is_exact: bool = False  # It has `changes`, and nothing else changes.

    @property
    def changes(self) -> Paths:
        return self.writes + self.deletes


class Command:
    """Each attribute is worked out on first use, since most rules need only a few."""

    def __init__(self, expanded: ExpandedCommand) -> None:
        self.expanded = expanded  # For the analysis itself.
        self.program = expanded.program
        self.name = expanded.name  # Empty for redirections alone, and for unparsed text.
        self.wrappers = expanded.wrappers  # Such as `sudo` and `sh`, the outermost first.
        self.context = expanded.context
        self.origin = expanded.origin  # Its file and line, unless it is in the line itself.
        self._kept_paths: Set[ShellWord] | None = None

    @property
    def run_by(self) -> "Command | None":
        """For a command in a script, the command that runs that script."""
        return Command(self.expanded.run_by) if self.expanded.run_by else None

    # Its words

    @lazy_property
    def text(self) -> str | None:
        """The program and its arguments, without quotes. None for redirections alone."""
        if not self.name:
            return self.expanded.unparsed and marks.shown(self.expanded.unparsed)
        args = (arg for arg in self.expanded.args if arg != marks.MORE)
        return marks.shown(" ".join([self.name, *args]))

    @property
    def text_without_secrets(self) -> str:
        """`text`, with the name of each secret variable in place of the value that it was given."""
        text = self.text or ""
        for name, value in sorted(self.expanded.variables.items(), key=lambda item: -len(item[1])):
            if value and is_secret_name(name):
                whole = rf"(?<!\w){re.escape(marks.shown(value))}(?!\w)"
                text = re.sub(whole, f"${name}", text)
        return text

    @lazy_property
    def name_spellings(self) -> Texts:
        """`name`, and then the name as it is written, if that differs: `kubectl` and `k`."""
        return _spellings([self.name], [self.expanded.word])

    @lazy_property
    def text_spellings(self) -> Texts:
        """`text` with each of `name_spellings`."""
        if not (self.name and self.text):
            return () if self.text is None else (self.text,)
        return tuple(name + self.text.removeprefix(self.name) for name in self.name_spellings)

    @property
    def wrapper_spellings(self) -> Texts:
        return _spellings(self.wrappers, self.expanded.wrapper_words)

    @property
    def has_known_arguments(self) -> bool:
        return not any(marks.OPEN in arg for arg in self.expanded.args)

    @lazy_property
    def subcommands(self) -> Texts:
        return _plain(self.expanded.subcommands)

    @lazy_property
    def flags(self) -> Texts:
        return _plain(self.expanded.flags)

    @lazy_property
    def operands(self) -> tuple[ShellWord, ...]:
        return tuple(map(ShellWord, self.expanded.arguments.operands))

    def variable(self, name: str) -> str | None:
        """Return a variable of its environment."""
        return self.expanded.variable(name)

    # What it does, as far as the line says

    @property
    def changes_the_shell(self) -> bool:
        """Whether it is one of `cd`, `export` and the like."""
        return self.name in BUILTINS

    @property
    def only_reads(self) -> bool:
        return readers.only_reads(self.expanded)

    @property
    def copies(self) -> bool:
        """Whether what it writes is other files, copied or moved."""
        return Trait.COPIES in self.program.traits or bool(self.expanded.moves)

    @property
    def only_passes_text(self) -> bool:
        """Whether all that it does is in its redirections, as with `echo a > file`."""
        return not self.name or Trait.PRINTS_TEXT in self.program.traits

    @lazy_property
    def paths(self) -> Paths:
        """Each operand, taken as a path."""
        return self._paths(self.expanded.paths(self.expanded.arguments.operands))

    @lazy_property
    def redirects(self) -> Paths:
        return self._paths(self.expanded.paths(path for _, path in self.expanded.redirects))

    @lazy_property
    def files(self) -> FileEffects:
        expanded = self.expanded
        reads = self._paths(with_secrets_behind(expanded.reads, self.context))
        if not expanded.may_change_files:
            return FileEffects(reads=reads)
        return FileEffects(
            reads=reads,
            writes=self._paths(expanded.writes),
            appends=self._paths(expanded.appends),
            deletes=self._paths(expanded.deletes),
            moves=self._paths(expanded.moves),
            is_exact=bool(expanded.writes or expanded.deletes) and readers.is_exact(expanded),
        )

    @lazy_property
    def trees(self) -> Paths:
        """The directories that it deletes with all that they hold."""
        return self._paths(losses.deleted_trees(self.expanded))

    @lazy_property
    def works_in(self) -> Paths:
        return tuple(map(ShellWord, losses.workplaces(self.expanded)))

    @lazy_property
    def leaks(self) -> Texts:
        """How it gives a secret away, other than by a file."""
        return leaks.leaks(self.expanded)

    @lazy_property
    def _tool_calls(self) -> list[ToolCall]:
        return destruction.tool_calls(self.name, self.expanded.args, self.expanded.stdin)

    @lazy_property
    def sql_scripts(self) -> list[str]:
        """The SQL that it is given, as it is written."""
        return sql.scripts_of(self._tool_calls[-1]) if self._tool_calls else []

    @lazy_property
    def sql(self) -> Texts:
        return _plain(text for script in self.sql_scripts for text in sql.statements(script))

    @lazy_property
    def effects(self) -> Texts:
        """What it destroys in a database, a cloud, a service or the machine."""
        if not self._tool_calls:
            return ()
        expanded = self.expanded
        return destruction.effects_of(
            self._tool_calls, self.sql, expanded.variables, self.context, expanded.working_directory
        )

    @lazy_property
    def _database_call(self) -> ToolCall | None:
        if not database_use.may_use_database(self.program):
            return None
        calls = self._tool_calls
        return calls[-1] if calls else self.program.call(self.name, self.expanded.args)

    @lazy_property
    def database_uses(self) -> Texts:
        call = self._database_call
        return tuple(dict.fromkeys(database_use.uses_of(call, self.sql))) if call else ()

    # What depends on the disk. Ask for these in a worker thread.

    @lazy_property
    def altered(self) -> Paths:
        return self._paths(losses.altered_files(self.expanded))

    @lazy_property
    def overwritten(self) -> Paths:
        return self._paths(losses.overwritten_files(self.expanded))

    @lazy_property
    def deleted_repositories(self) -> Paths:
        return self._paths(losses.deleted_repositories(self.expanded))

    @lazy_property
    def exposed(self) -> Paths:
        return self._paths(leaks.exposed_files(self.expanded))

    @lazy_property
    def hook_scripts(self) -> Paths:
        return self._paths(hook_scripts([path.marked for path in self.altered], self.context))

    @lazy_property
    def production(self) -> Texts:
        if not (call := self._database_call):
            return ()
        is_test = database_use.TEST in self.database_uses
        return production_database(self.expanded, call, is_test=is_test)

    def branch(self) -> Texts:
        """Raises `UnreadableFact`."""
        return branch_of(self.expanded)

    def target(self, may_block: Callable[[], None]) -> Texts:
        """Calls `may_block` before it reads a file. Raises `UnreadableFact`."""
        return _plain(target_of(self.expanded, may_block))

    # For exceptions to rules

    def limited_to(self, paths: Set[ShellWord]) -> "Command":
        """Return the same command, as if it touched only `paths`."""
        limited = Command(self.expanded)
        limited._kept_paths = paths
        return limited

    def without_program(self) -> "Command":
        """Return a command that touches the same paths, but runs nothing."""
        nothing = ExpandedCommand(
            context=self.context, notes=self.expanded.notes, cwd=self.context.cwd, unparsed=""
        )
        rest = Command(nothing)
        rest.files, rest.paths, rest.redirects = self.files, self.paths, self.redirects
        rest.trees, rest.deleted_repositories = self.trees, self.deleted_repositories
        rest.altered, rest.overwritten, rest.exposed = self.altered, self.overwritten, self.exposed
        rest.hook_scripts = self.hook_scripts
        return rest

    def _paths(self, marked: Texts) -> Paths:
        paths = tuple(map(ShellWord, marked))
        if self._kept_paths is None:
            return paths
        return tuple(path for path in paths if path in self._kept_paths)


def _spellings(plain_names: Sequence[str], words: Iterable[str]) -> Texts:
    written = (word.rpartition("/")[2] for word in words)
    others = [name for name in written if name not in plain_names]
    return tuple(filter(None, [*plain_names, *others]))


def _plain(marked: Iterable[str]) -> Texts:
    return tuple(map(marks.shown, marked))
