"""How git reads its arguments, and what its subcommands touch and run."""

import shlex
from collections.abc import Callable

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PROJECT
from hookd.analysis.programs import options
from hookd.analysis.programs.catalog.files import files_in_diff
from hookd.analysis.programs.catalog.text import grep_filter
from hookd.analysis.programs.launchers import script_or_command
from hookd.analysis.programs.options import Arguments, split_at_subcommand
from hookd.analysis.programs.patterns import ToolCall
from hookd.analysis.programs.program import (
    CommandInput,
    Files,
    Invocation,
    Program,
    takes_names,
)
from hookd.analysis.programs.reading.git import git_reading
from hookd.analysis.programs.scripts import git_aliases
from hookd.analysis.programs.sources import Launch
from hookd.analysis.programs.targets import Target
from hookd.analysis.programs.traits import Trait
from hookd.util.regexes import lazy_regex

# `git checkout NAME` overwrites files only if NAME is a path, which its look often tells.
_LIKE_A_PATH = lazy_regex(
    rf"^[./:{marks.TILDE}]|/$|[*?\[ {marks.STAR}{marks.QUESTION}]|/\."
    r"|\.(?!x$|v\d|rc\d)[A-Za-z]\w{0,6}$"
    r"|^(?:src|lib|tests|packages|pkg|cmd|internal|scripts)(?:/|$)"
    rf"|(?:^|/)(?:[A-Z][a-z]+file|README|LICENSE)$|^{marks.OPEN}\w+{marks.CLOSE}/\.$"
)
_LIKE_A_BRANCH = lazy_regex(
    r"(?:origin|upstream|refs|tags|feat|feature|fix|bugfix|hotfix|chore|release|dependabot|renovate"
    r"|deps|bump|upgrade|refactor)/.|v?\d+\.\d|[^@]*@\{"
)
_ONLY_NAMES = ("--stat", "--numstat", "--shortstat", "--name-only", "--name-status", "--quiet")
_FILE_IN_REVISION = lazy_regex(r"[^:]*:([^:]+)")
_READING_SUBCOMMAND = lazy_regex(
    r"(?:status|log|diff|show|blame|grep|shortlog|describe|ls-files|ls-tree|ls-remote|rev-parse"
    r"|rev-list|cat-file|merge-base|check-ignore|for-each-ref|show-ref|stash (?:list|show)"
    r"|worktree list|remote (?:show|get-url))(?: |$)|remote(?: -v| --verbose)?$"
)
_WRITES_OR_RUNS = lazy_regex(r"--o(?!neline|nly-matching|thers)|-O|--ext|--upload-pack|--exec")
# The options with which `git branch` and `git tag` list what there is.
_SELECTS_REFS = lazy_regex(r"-l|--list|--(?:no-)?(?:contains|merged)(?:=.*)?|--points-at(?:=.*)?")
_FORMATS_REFS = lazy_regex(
    r"-[arvi]+|-n\d*|--(?:all|remotes|verbose|show-current|no-color|no-column|ignore-case)"
    r"|--(?:sort|format|color|column|abbrev)=.*"
)
_OWN_OPTIONS = (
    "-C= -c= --git-dir= --work-tree= --namespace= --super-prefix= --config-env= --attr-source= "
    "--shallow-file="
)
_SIDES = frozenset({"--ours", "--theirs", "-2", "-3"})
_DRY = "-n/--dry-run"
_FORCE = "-f/--force"
_TREE = "-q/--quiet -p/--patch --pathspec-from-file= --pathspec-file-nul --recurse-submodules?"
_SWITCH = f"{_FORCE} -m/--merge -d/--detach -t/--track? --orphan= --conflict= --guess --progress"
_HISTORY = "-S= -G= -L= --grep= --author= --format? -n="
_REFS = "--sort= --points-at= --contains= --no-contains= --merged= --no-merged="
_KNOWN_OUTPUT = {
    "rev-parse --show-toplevel": PROJECT,
    "rev-parse --git-dir": f"{PROJECT}/.git",
    "rev-parse --absolute-git-dir": f"{PROJECT}/.git",
    "rev-parse --git-common-dir": f"{PROJECT}/.git",
    "ls-files": marks.STAR,
    "ls-files -o": marks.STAR,
    "ls-files --others": marks.STAR,
}


def _parse(git: Program, args: list[str]) -> Arguments:
    """git's own options end at the subcommand, which may use the same letters."""
    outer, name, rest = git.split(args)
    subcommand = git.by_subcommand.get(name)
    given = options.parse(rest, subcommand.options if subcommand else "")
    if given.has("--help", "-h"):
        return Arguments(args, operands=[name], subcommand=["help", name])
    given.subcommand = [name, *given.operands] if name else []
    if name in ("checkout", "restore") and _overwritten_paths(name, given):
        # Both write to the working tree by default, so rules see the flag that says so.
        given.flags |= {"-W": None, "--worktree": None}
    if outer.flags:
        given.flags |= {flag: None for flag in outer.flags if flag.startswith("--")}
        given.flags |= {f"--config={setting}": None for setting in outer.given("-c")}
        given.directories = tuple(outer.given(*git.chdir))
    return given


def _overwritten_paths(subcommand: str, given: Arguments) -> list[str]:
    """Return the paths in the working tree that `checkout` or `restore` writes over."""
    paths = given.operands
    if subcommand == "restore":
        if given.has("--staged") and not given.has("--worktree"):
            return []
    elif given.before_dashes is not None:
        paths = paths[given.before_dashes :]
    elif given.has("-b", "-B", "--orphan", "--track", "--detach"):
        return []
    elif paths and (_LIKE_A_BRANCH.match(paths[0]) or not _LIKE_A_PATH.search(paths[0])):
        paths = paths[1:]
    has_unseen_paths = given.has("--pathspec-from-file") or (given.has("--patch") and not paths)
    return [*paths, marks.UNKNOWN] if has_unseen_paths else paths


def _as_path(launch: Launch) -> list[Invocation]:
    """`git checkout docs` is `git checkout -- docs` if there is such a path, and no such branch."""
    outer, name, rest = split_at_subcommand(launch.args, _OWN_OPTIONS)
    if name != "checkout" or launch.context.machine:
        return []
    operands = [word for word in rest if word not in ("-q", "--quiet")]
    if len(operands) != 1 or operands[0].startswith("-"):
        return []
    (word,), directories = operands, outer.given("-C")
    if _overwritten_paths(name, Arguments(rest, operands=operands)):
        return []  # Its look has told already.
    directory, path = launch.path(*directories), launch.path(*directories, word)
    if directory and path and launch.disk.kind(path):
        if not launch.disk.has_branch(directory, word):
            return [Invocation(["git", "checkout", "--", word], directories=[directory])]
    return []


def _without_side(launch: Launch) -> list[Invocation]:
    """For a file with no conflict, `git checkout --theirs a` is `git checkout a`."""
    outer, name, rest = split_at_subcommand(launch.args, _OWN_OPTIONS)
    if name not in ("checkout", "restore") or _SIDES.isdisjoint(rest) or launch.context.machine:
        return []
    paths = (launch.path(*outer.given("-C"), word) for word in rest if not word.startswith("-"))
    if not any(path and launch.disk.has_unstaged_edits(path) for path in paths):
        return []
    return [Invocation(["git", *(word for word in launch.args if word not in _SIDES)])]


def _runs_by_disk(launch: Launch) -> list[Invocation]:
    return git_aliases.runs_alias(launch, _OWN_OPTIONS) or _as_path(launch) or _without_side(launch)


def _on_redirect(given: Arguments, overwrites: Callable[[str], bool]) -> None:
    """`git show HEAD:a > a` does what `git checkout a` does."""
    if not given.subcommand or given.subcommand[0] not in ("show", "cat-file"):
        return
    for operand in given.operands:
        if (found := _FILE_IN_REVISION.fullmatch(operand)) and overwrites(found[1]):
            given.flags["--worktree"] = None


def _included_paths(given: Arguments) -> list[str]:
    return [name for name in given.operands if not name.startswith((":!", ":^", ":("))]


def _shown_files(given: Arguments) -> Files:
    if given.has(*_ONLY_NAMES) and not given.has("-p", "--patch"):
        return Files()
    return Files(reads=[name.rpartition(":")[2] for name in _included_paths(given)])


def _log_files(given: Arguments) -> Files:
    """It shows what files hold only with a patch, or for the lines that `-L` names."""
    followed = [lines.rpartition(":")[2] for lines in given.given("-L")]
    shows = given.has("-p", "-u", "--patch", "--patch-with-stat", "-U", "--unified", "--cc", "-c")
    return Files(reads=followed + (_shown_files(given).reads if shows else []))


def _runs_alias(args: list[str], _: str | None) -> list[Invocation]:
    """Follow an alias that the command sets for itself, with `-c alias.name=…`."""
    outer, name, rest = split_at_subcommand(args, _OWN_OPTIONS)
    found = []
    for setting in outer.given("-c"):
        if (alias := setting.removeprefix(f"alias.{name}=")) != setting:
            script = alias[1:] if alias.startswith("!") else f"git {alias}"
            found.append(Invocation(f"{script} {shlex.join(rest)}", directories=outer.given("-C")))
    return found


def _runs_script_or_command(args: list[str], _: str | None) -> list[Invocation]:
    words = options.parse(args, own_operands=0).operands
    return [Invocation(script_or_command(words))] if any(words) else []


def _rebase_runs(args: list[str], _: str | None) -> list[Invocation]:
    return [
        Invocation(script) for script in options.parse(args, "-x/--exec=").given("-x") if script
    ]


def _acts(args: list[str]) -> bool:
    """Of git's own options only two are let through, since `-c` can name a program to run."""
    start = 0
    while start < len(args) and args[start] in ("--no-pager", "-C"):
        start += 2 if args[start] == "-C" else 1
    args = args[start:]
    if args[:1] in (["branch"], ["tag"]):
        return not _lists_refs(args[1:])
    is_reading = _READING_SUBCOMMAND.match(" ".join(args[:3]))
    return not is_reading or any(map(_WRITES_OR_RUNS.match, args))


def _lists_refs(args: list[str]) -> bool:
    """An operand names a new branch or tag, unless an option makes it a pattern or a commit."""
    options = [arg for arg in args if arg.startswith("-")]
    if not all(_SELECTS_REFS.fullmatch(arg) or _FORMATS_REFS.fullmatch(arg) for arg in options):
        return False
    return len(options) == len(args) or any(map(_SELECTS_REFS.fullmatch, options))


def _git_output(command: CommandInput) -> str | None:
    args = [arg for arg in command.args if arg not in ("-z", "--exclude-standard")]
    lists_files = args[:1] == ["ls-files"] or "--name-only" in args
    return _KNOWN_OUTPUT.get(" ".join(args), f"./{marks.UNKNOWN}" if lists_files else None)


def _asks_for_credential(call: ToolCall) -> bool:
    """As `git credential fill` and `git credential-store get` do."""
    args = call.args
    return args[-1:] in (["fill"], ["get"]) and any("credential" in arg for arg in args[:-1])


_SUBCOMMANDS = (
    Program("reset", f"{_TREE} --hard --soft --mixed --merge --keep"),
    Program(
        "checkout",
        f"{_TREE} {_SWITCH} -b= -B= -2/--ours -3/--theirs --overlay",
        lambda given: Files(writes=_overwritten_paths("checkout", given)),
    ),
    Program("switch", f"{_SWITCH} -c/--create= -C/--force-create= --discard-changes"),
    Program(
        "restore",
        f"{_TREE} -s/--source= -S/--staged -W/--worktree --ours --theirs --conflict=",
        lambda given: Files(writes=_overwritten_paths("restore", given)),
    ),
    Program("clean", f"{_FORCE} {_DRY} -i/--interactive -e/--exclude= -q/--quiet"),
    Program("stash", "-m/--message= -u/--include-untracked -a/--all -k/--keep-index -q/--quiet"),
    Program(
        "branch",
        f"{_FORCE} -d/--delete -m/--move -c/--copy -r/--remotes -a/--all -l/--list --format= "
        f"-u/--set-upstream-to= {_REFS}",
    ),
    Program(
        "push",
        f"{_FORCE} {_DRY} --force-with-lease? --force-if-includes --follow-tags --mirror --prune "
        "-d/--delete -o/--push-option= --repo= --receive-pack= --exec= -u/--set-upstream "
        "--progress --porcelain --tags --all --recurse-submodules=",
    ),
    Program("send-pack", f"{_FORCE} {_DRY} --force-with-lease? --mirror"),
    Program(
        "fetch",
        f"{_FORCE} --dry-run --depth= -j/--jobs= --refmap= --filter= --upload-pack= "
        "--shallow-since= --shallow-exclude= --deepen= -o/--server-option= --negotiation-tip=",
    ),
    Program("reflog", f"{_DRY} --expire= --expire-unreachable= --all"),
    Program("gc", "--prune? --aggressive --auto --force"),
    Program("prune", f"{_DRY} --expire= -v/--verbose"),
    Program(
        "rm",
        f"{_FORCE} {_DRY} --cached -q/--quiet --pathspec-from-file=",
        lambda given: Files(deletes=[] if given.has("--cached") else given.operands),
    ),
    Program(
        "mv",
        f"{_FORCE} {_DRY}",
        lambda given: Files(deletes=given.operands[:-1], writes=given.operands[-1:]),
    ),
    Program(
        "add",
        f"{_FORCE} {_DRY} -A/--all -u/--update -p/--patch --chmod= --pathspec-from-file=",
        _shown_files,
    ),
    Program("worktree", f"{_FORCE} {_DRY} -b= -B= --reason= --expire="),
    Program(
        "submodule",
        f"{_FORCE} --all --init --recursive -b/--branch=",
        subcommands=(Program("foreach", runs=_runs_script_or_command),),
    ),
    Program("read-tree", f"{_DRY} --reset --empty --prefix="),
    Program("checkout-index", f"{_FORCE} -a/--all --prefix= --temp"),
    Program("update-ref", "-m= --no-deref --stdin"),
    Program("filter-repo", f"{_FORCE} --dry-run --analyze --path="),
    Program(
        "commit",
        "-m/--message= -F/--file= -a/--all -n/--no-verify --amend --author= -C/--reuse-message= "
        "-c/--reedit-message= --date= --squash= --fixup= --trailer= -t/--template= --cleanup= "
        "--pathspec-from-file=",
        lambda given: Files(reads=given.given("--file")),
    ),
    Program(
        "tag",
        f"{_FORCE} -m/--message= -d/--delete -F/--file= {_REFS} --format= --cleanup= "
        "-u/--local-user= --trailer=",
        lambda given: Files(reads=given.given("--file")),
    ),
    Program("apply", "-R/--reverse --cached --check --stat", files_in_diff),
    Program("config", "-f/--file=", lambda given: Files(reads=given.given("--file"))),
    Program("pull", f"{_FORCE} --dry-run"),
    Program("rebase", "-x/--exec= --onto= -i/--interactive", runs=_rebase_runs),
    Program(
        "grep",
        "-e= -f= -A/--after-context= -B/--before-context= -C/--context= --max-depth= --threads= "
        "-m/--max-count=",
        lambda given: Files(reads=_included_paths(given)[0 if given.has("-e", "-f") else 1 :]),
        filter=grep_filter,
    ),
    Program("bisect", subcommands=(Program("run", runs=_runs_script_or_command),)),
    Program("log whatchanged", _HISTORY, _log_files),
    Program("show diff diff-tree diff-index diff-files format-patch", _HISTORY, _shown_files),
    Program("blame annotate cat-file hash-object", files=_shown_files),
)

ROWS = (
    Program(
        "git git-*",
        options=_OWN_OPTIONS,
        files=takes_names,
        runs=_runs_alias,
        runs_files=_runs_by_disk,
        subcommands=_SUBCOMMANDS,
        chdir=("-C",),
        inert=("--dry-run",),
        parser=_parse,
        on_redirect=_on_redirect,
        traits=Trait.READER | Trait.PATCHES | Trait.SHOWS_OPTION_FILES | Trait.CHECKS_OUT,
        acts=_acts,
        reading=git_reading,
        prints=_git_output,
        prints_secret=_asks_for_credential,
        target=Target(operands=r"^push (?:(\w+://\S+)|(?:\S+@)?([^\s:]+))"),
    ),
)
