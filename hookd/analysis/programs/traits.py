"""What the rest of the analysis asks about a program, so that it needs no lists of names."""

import enum


class Trait(enum.Flag):
    NONE = 0

    # In the shell
    BUILTIN = enum.auto()  # It is part of the shell, so it has no other spelling.
    WRAPPER = enum.auto()  # When it runs a command, rules see only that command.
    SAME_SHELL = enum.auto()  # What it runs can change the shell's directory and variables.
    DECLARES = enum.auto()  # Its arguments are assignments, as with `export`.
    ECHOES = enum.auto()  # It prints its arguments.
    PRINTS_TEXT = enum.auto()  # It prints text that the line may spell out, as `cat <<EOF` does.
    SWITCHES_TARGET = enum.auto()  # Any call of it may change the target of later commands.
    SETS_SHELL_OPTIONS = enum.auto()  # Its arguments may name options such as `dotglob`.
    CHECKS_OUT = enum.auto()  # It can clone a repository, or check out another branch.

    # With files
    # It changes nothing, unless the row's `acts` says so. A row without it may have a `reading`.
    READER = enum.auto()
    COPIES = enum.auto()  # The files that it reads end up in the files that it writes.
    MOVES = enum.auto()  # What it deletes lives on under another name.
    EXACT_FILES = enum.auto()  # It changes nothing but what the row's `files` says.
    FINDS = enum.auto()  # What it selects may be at any depth.
    DELETES_TREES = enum.auto()  # It deletes a whole directory without being given `-r`.
    PATCHES = enum.auto()  # It changes part of a file, and keeps the rest.
    APPENDS_WITH_FLAG = enum.auto()  # With `-a` it adds to a file.
    KEEPS_CONTENT = enum.auto()  # It leaves what is in a file as it is.
    UNSET_MEANS_ROOT = enum.auto()  # `"$UNSET"/*` is judged as `/*`.

    # With a secret
    FILTER = enum.auto()  # It prints its input, but for what the row's `filter` leaves out.
    SEARCHES = enum.auto()  # A filter that picks lines by a pattern.
    PRINTS_WHOLE = enum.auto()  # A filter that passes on all of a file.
    COPIES_INPUT = enum.auto()  # A filter whose output goes to the files that it writes, if any.
    ALSO_PRINTS = enum.auto()  # It prints its input even when it copies it to a file.
    ONLY_USES_FILES = enum.auto()  # It loads a file, or shows it to the person alone.
    SHOWS_OPTION_FILES = enum.auto()  # It may print even a file that comes after an option.

    # As an admin tool
    RUNS_TOOLS = enum.auto()  # Its first word may name the real tool, as in `php artisan`.
    NEEDS_RUN_WORD = enum.auto()  # It runs a tool only after a word such as `run` or `exec`.
    RUNS_TESTS = enum.auto()  # It runs the app's tests, and so uses the app's database.
    TAKES_TEXT = enum.auto()  # Its operands are prose, keys or the names of tests, and no verbs.
    HTTP_CLIENT = enum.auto()  # Its operands name the server.
    DATABASE_IN_FILE = enum.auto()  # Its first operand is the database.
    DASH_H_IS_NOT_HELP = enum.auto()
