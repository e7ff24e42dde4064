"""The subcommands and options with which git reads a repository, and what each would show."""

import re

from msgspec.structs import replace

from hookd.analysis.programs.options import Arguments, options_of
from hookd.analysis.programs.reading.searches import MATCHING, after_pattern
from hookd.analysis.programs.reading.usage import (
    Reader,
    Reading,
    RepositoryUse,
    Usage,
    operands_like,
    words_of,
)

_FORMAT = "--format? --pretty? --oneline --date= --abbrev? --abbrev-commit --color? --no-color"
_COMMITS = """-NUM -n/--max-count= --skip= --since= --after= --until= --before= --author=
    --committer= --grep= -i/--regexp-ignore-case -E/--extended-regexp --all-match --invert-grep
    --all --branches? --tags? --remotes? --not --merges --no-merges --first-parent --reverse
    --ancestry-path --left-right --cherry-pick --topo-order --date-order --follow -S= -G="""
_CHANGES = "--cached --staged --merge-base --diff-filter="
_SUMMARIES = "--stat? --numstat --shortstat --summary --name-only --name-status -s/--no-patch"
_PATCHES = "-p/--patch -U/--unified? --word-diff? --color-words? -W/--function-context --check"
_RENAMES = "-M/--find-renames? --no-renames"
_DIFFS = f"""{_CHANGES} {_SUMMARIES} {_PATCHES} {_RENAMES} -w/--ignore-all-space
    -b/--ignore-space-change --ignore-blank-lines --no-ext-diff --no-textconv --no-prefix
    --patience --histogram --minimal -z"""
_HISTORY = f"{_FORMAT} {_COMMITS} {_DIFFS} --graph --decorate? --no-decorate --parents --source"
_REFS = """--contains? --no-contains? --merged? --no-merged? --points-at? --sort= --format=
    --color? --no-color --no-column -i/--ignore-case"""
_SELECTS_REFS = ("--list", "--contains", "--no-contains", "--merged", "--no-merged", "--points-at")
# To fill these in, git runs gpg, or `git describe` in a process of its own.
_RUNS_FOR_FORMAT = r"%[-+ ]?(?:G|\(\*?(?:signature|describe))|^(?:--sort=)?[-*v:]*signature"
# One revision, and a path from the top: `HEAD:./a` would start in the working directory.
_FILE_IN_REVISION = r"(\w(?:[\w/~-]|\^(?!-)|\.(?!\.))*):(?!\.*/)([^:]+)"
_EXCLUDES = (":!", ":^", ":(exclude)")


def _listing(subcommand: str, given: Arguments) -> list[str]:
    """The same commits and files, but only each file's status and names, old and new."""
    selection = words_of(given, f"{_COMMITS} {_CHANGES} {_RENAMES} --parents")
    no_headers = [] if subcommand == "diff" else ["--format="]
    # A graph has an order of its own, and so `-n` picks other commits for it.
    order = ["--topo-order", "--parents"] if given.has("--graph") else []
    return [subcommand, "--name-status", "-z", *no_headers, *order, *selection]


def _revisions_and_paths(given: Arguments, operands: list[str]) -> Reading | None:
    """Before `--`, only git knows which is which, so each operand is judged as both."""
    named = [word for word in operands if not word.startswith(_EXCLUDES)]
    if any(":" in word for word in named):
        return None
    revisions = [word for word in given.operands[: given.before_dashes] if word in named]
    return Reading(paths=named, repository=RepositoryUse(revisions=revisions))


def _changes(subcommand: str, given: Arguments, *, shows_patch: bool) -> Reading | None:
    reading = _revisions_and_paths(given, given.operands)
    if reading is None:
        return None
    # Whether `-S` finds a text in a file also tells what the file holds.
    if shows_patch or given.has(*options_of(_PATCHES), "-S", "-G"):
        reading.listing = _listing(subcommand, given)
    return reading


def _is_summary(given: Arguments) -> bool:
    return given.has("--stat", "--numstat", "--shortstat", "--name-only", "--name-status", "-s")


def _diff(given: Arguments) -> Reading | None:
    return _changes("diff", given, shows_patch=not _is_summary(given))


def _log(given: Arguments) -> Reading | None:
    return _changes("log", given, shows_patch=False)


def _show(given: Arguments) -> Reading | None:
    in_revisions = [re.fullmatch(_FILE_IN_REVISION, word) for word in given.args]
    if not (in_revisions and all(in_revisions)):
        return _changes("show", given, shows_patch=not _is_summary(given))
    revisions = [found[1] for found in in_revisions if found]
    files = [found[2] for found in in_revisions if found]
    return Reading(repository=RepositoryUse(revisions=revisions, files=files))


def _grep(given: Arguments) -> Reading | None:
    if not given.has("-e") and given.before_dashes == 0:
        return None
    reading = _revisions_and_paths(given, after_pattern(given))
    if reading is None:
        return None
    words = words_of(given, "--cached")
    if not given.has("-e") and given.operands:
        words.remove(given.operands[0])
    reading.listing = ["grep", "-l", "-z", "--full-name", "-e", "", *words]
    return reading


def _refs(given: Arguments) -> Reading | None:
    """An operand names a new branch or tag, unless an option makes it a pattern or a commit."""
    return Reading() if not given.operands or given.has(*_SELECTS_REFS) else None


def _remote(given: Arguments) -> Reading | None:
    if given.operands and given.first_operand != "get-url":
        return None
    return Reading(repository=RepositoryUse(shows_remotes=True))


def _config(given: Arguments) -> Reading | None:
    """Other settings may hold a token, and a second operand is a value to set."""
    if given.operands == ["remote.origin.url"]:
        return Reading(repository=RepositoryUse(shows_remotes=True))
    is_harmless = given.operands in (["user.name"], ["user.email"], ["core.hooksPath"])
    return Reading() if is_harmless else None


_NO_OPERANDS = operands_like("(?!)")
_LOG = Usage(_HISTORY, _log, permutes=True)
SUBCOMMANDS: dict[str, Reader] = {
    "status": Usage(
        "-s/--short -b/--branch --porcelain? -u/--untracked-files? --ignored? --long -z",
        permutes=True,
    ),
    "diff": Usage(f"{_DIFFS} --color? --no-color --exit-code --quiet", _diff, permutes=True),
    "log": _LOG,
    "show": Usage(f"{_FORMAT} {_DIFFS} -NUM --decorate?", _show, permutes=True),
    "grep": Usage(
        f"""{MATCHING} -E/--extended-regexp -P/--perl-regexp -I -h -H --name-only --cached
        --heading --break --full-name --color? --no-color""",
        _grep,
        permutes=True,
    ),
    "blame": Usage("-L= -w -s -e -l --date= --porcelain --line-porcelain", permutes=True),
    "ls-files": Usage(
        """-c/--cached -m/--modified -d/--deleted -o/--others -i/--ignored -s/--stage -u/--unmerged
        --exclude-standard --directory --error-unmatch --full-name -z""",
        permutes=True,
    ),
    "ls-tree": Usage("-r -d -t -l/--long --name-only --full-tree -z", permutes=True),
    "check-ignore": Usage("-v/--verbose -q/--quiet -n/--non-matching", permutes=True),
    "rev-parse": Usage(
        """--abbrev-ref? --short? --verify -q/--quiet --symbolic-full-name --show-toplevel
        --show-prefix --git-dir --git-common-dir --is-inside-work-tree""",
        permutes=True,
    ),
    "rev-list": Usage(f"{_COMMITS} --count --oneline --max-parents?", permutes=True),
    "merge-base": Usage("-a/--all --is-ancestor --fork-point", permutes=True),
    "shortlog": Usage(
        "-s/--summary -n/--numbered -e/--email --all --no-merges --since=", permutes=True
    ),
    "describe": Usage("--tags --always --long --exact-match --abbrev? --match=", permutes=True),
    "show-ref": Usage("--heads --tags --verify -q/--quiet", permutes=True),
    "for-each-ref": Usage(f"{_REFS} --count=", permutes=True),
    "branch": Usage(
        f"{_REFS} -l/--list -a/--all -r/--remotes -v/--verbose --show-current", _refs, permutes=True
    ),
    "tag": Usage(f"{_REFS} -l/--list -n?", _refs, permutes=True),
    "remote": Usage("-v/--verbose", _remote),
    "config": Usage("--get", _config),
    "reflog": Usage(f"{_FORMAT} -NUM -n/--max-count= --all", _NO_OPERANDS),
    "stash list": Usage("", _NO_OPERANDS),
    "worktree list": Usage("--porcelain -v/--verbose", _NO_OPERANDS),
}


def git_reading(args: list[str]) -> Reading | None:
    """Of git's own options few are allowed, since `-c` can name a program to run."""
    directories, may_page = [], True
    while len(args) > 1 and args[0] in ("--no-pager", "-P", "-C"):
        if args[0] == "-C":
            directories.append(args[1])
            args = args[2:]
        else:
            may_page, args = False, args[1:]
    size = 2 if args[:1] in (["stash"], ["worktree"]) else 1
    read = SUBCOMMANDS.get(" ".join(args[:size]))
    if read is None or " " in args[0] or any(map(runs_for_format, args)):
        return None
    if reading := read(args[size:]):
        use = reading.repository or RepositoryUse()
        reading.repository = replace(
            use, directories=directories, may_page=may_page, may_diff=_may_diff(args)
        )
    return reading


def _may_diff(args: list[str]) -> bool:
    if args[0] == "log" and (given := _LOG.parse(args[1:])):
        return given.has(*options_of(_DIFFS), "-S", "-G", "--follow")
    return args[0] in ("diff", "show", "blame")


def runs_for_format(text: str) -> bool:
    return re.search(_RUNS_FOR_FORMAT, text) is not None
