"""The fields that each command of a shell line has for itself, by their names in a rule."""

from collections.abc import Callable

from hookd.analysis import Command, ShellWord, ToolUse

# What a field holds; empty if the event lacks it. `str` gives the text of either kind of value.
Values = tuple[str | ShellWord, ...]

# A file tool has these too.
FILE_FIELDS: dict[str, Callable[[Command | ToolUse], tuple[ShellWord, ...]]] = {
    "reads": lambda action: action.files.reads,
    "writes": lambda action: action.files.writes,
    "deletes": lambda action: action.files.deletes,
    "changes": lambda action: action.files.changes,
    "alters": lambda action: action.altered,
    "overwrites": lambda action: action.overwritten,
    "exposes": lambda action: action.exposed,
    "hook_scripts": lambda action: action.hook_scripts,
}
PATH_FIELDS: dict[str, Callable[[Command], tuple[ShellWord, ...]]] = {
    **FILE_FIELDS,
    "path": lambda command: command.paths,
    "redirect": lambda command: command.redirects,
    "trees": lambda command: command.trees,
    "repositories": lambda command: command.deleted_repositories,
}
COMMAND_FIELDS: dict[str, Callable[[Command], Values]] = {
    **PATH_FIELDS,
    "runs": lambda command: command.text_spellings,
    "program": lambda command: command.name_spellings,
    "wrapper": lambda command: command.wrapper_spellings,
    "subcommand": lambda command: command.subcommands,
    "flag": lambda command: command.flags,
    "operand": lambda command: command.operands,
    "works_in": lambda command: command.works_in,
    "leak": lambda command: command.leaks,
    "sql": lambda command: command.sql,
    "effect": lambda command: command.effects,
    "database_use": lambda command: command.database_uses,
    "production": lambda command: command.production,
}
# These look at the disk, so they are judged in a thread, once a rule's other conditions hold.
DISK_FIELDS = frozenset(
    {"alters", "overwrites", "repositories", "exposes", "hook_scripts", "production"}
)
SQL_FIELDS = frozenset({"sql", "effect", "database_use"})  # These need the SQL tokenizer.
