"""How git reads its arguments, and which files its subcommands touch."""

import re

from hookd.rules.shell import marks, options
from hookd.rules.shell.files import Files
from hookd.rules.shell.options import Arguments

GLOBAL_USAGE = "-C= -c= --git-dir= --work-tree= --namespace= --super-prefix= --config-env="

_FORCE, _DRY = "-f/--force", "-n/--dry-run"
_TREE = "-q/--quiet -p/--patch --pathspec-from-file= --pathspec-file-nul --recurse-submodules?"
_SWITCH = f"{_FORCE} -m/--merge -d/--detach -t/--track? --orphan= --conflict= --guess --progress"
_HISTORY = "-S= -G= -L= --grep= --author= --format? -n="
_USAGES = {
    "reset": f"{_TREE} --hard --soft --mixed --merge --keep",
    "checkout": f"{_TREE} {_SWITCH} -b= -B= -2/--ours -3/--theirs --overlay",
    "switch": f"{_SWITCH} -c/--create= -C/--force-create= --discard-changes",
    "restore": f"{_TREE} -s/--source= -S/--staged -W/--worktree --ours --theirs --conflict=",
    "clean": f"{_FORCE} {_DRY} -i/--interactive -e/--exclude= -q/--quiet",
    "stash": "-m/--message= -u/--include-untracked -a/--all -k/--keep-index -q/--quiet",
    "branch": (
        f"{_FORCE} -d/--delete -m/--move -c/--copy -r/--remotes -a/--all -l/--list --format= "
        "-u/--set-upstream-to= --sort= --points-at= --contains --merged"
    ),
    "push": (
        f"{_FORCE} {_DRY} --force-with-lease? --force-if-includes --follow-tags --mirror --prune "
        "-d/--delete -o/--push-option= --repo= --receive-pack= --exec= -u/--set-upstream "
        "--progress --porcelain --tags --all"
    ),
    "send-pack": f"{_FORCE} {_DRY} --force-with-lease? --mirror",
    "fetch": f"{_FORCE} --dry-run --depth= -j/--jobs= --refmap= --filter=",
    "reflog": f"{_DRY} --expire= --expire-unreachable= --all",
    "gc": "--prune? --aggressive --auto --force",
    "prune": f"{_DRY} --expire= -v/--verbose",
    "rm": f"{_FORCE} {_DRY} --cached -q/--quiet --pathspec-from-file=",
    "mv": f"{_FORCE} {_DRY}",
    "add": f"{_FORCE} {_DRY} -A/--all -u/--update -p/--patch",
    "worktree": f"{_FORCE} {_DRY} -b= -B= --reason= --expire=",
    "submodule": f"{_FORCE} --all --init --recursive -b/--branch=",
    "read-tree": f"{_DRY} --reset --empty --prefix=",
    "checkout-index": f"{_FORCE} -a/--all --prefix= --temp",
    "update-ref": "-m= --no-deref --stdin",
    "filter-repo": f"{_FORCE} --dry-run --analyze --path=",
    "commit": "-m/--message= -F/--file= -a/--all -n/--no-verify --amend --author= -C= -c=",
    "tag": f"{_FORCE} -m/--message= -d/--delete -F/--file=",
    "apply": "-R/--reverse --cached --check --stat",
    "config": "-f/--file=",
    "pull": f"{_FORCE} --dry-run",
    "rebase": "-x/--exec= --onto= -i/--interactive",
    "grep": "-e= -f= -A= -B= -C=",
    **dict.fromkeys(("log", "show", "diff"), _HISTORY),
}
# No branch is named like this, or hardly any.
_LIKE_A_PATH = re.compile(
    rf"^[./:{marks.TILDE}]|/$|[*?\[ {marks.STAR}{marks.QUESTION}]|/\."
    r"|\.(?!x$|v\d|rc\d)[A-Za-z]\w{0,6}$"
    r"|^(?:src|lib|tests|packages|pkg|cmd|internal|scripts)(?:/|$)"
    rf"|(?:^|/)(?:[A-Z][a-z]+file|README|LICENSE)$|^{marks.OPEN}\w+{marks.CLOSE}/\.$"
)
_LIKE_A_BRANCH = re.compile(
    r"(?:origin|upstream|refs|tags|feat|feature|fix|bugfix|hotfix|chore|release|dependabot|renovate"
    r"|deps|bump|upgrade|refactor)/.|v?\d+\.\d|[^@]*@\{"
)
_ONLY_NAMES = ("--stat", "--numstat", "--shortstat", "--name-only", "--name-status", "--quiet")
_VERSION_OF = re.compile(r"[^:]*:([^:]+)")
_SHOWS_FILES = frozenset({"add", "diff", "show", "blame", "cat-file", "hash-object", "annotate"})


def parse(args: list[str]) -> tuple[str, Arguments, list[str]]:
    """Return the subcommand, its arguments, and the directories that `-C` goes through."""
    outer = options.parse(args, GLOBAL_USAGE, own_operands=0)
    subcommand, *rest = outer.operands or [""]
    inner = options.parse(rest, _USAGES.get(subcommand, ""))
    if inner.flags and inner.has("--help", "-h"):
        return "help", Arguments(operands=[subcommand]), []
    if subcommand in ("checkout", "restore") and _overwritten(subcommand, inner):
        # Both do this unasked, so rules are told as if it had been spelled out.
        inner.flags |= {"-W": None, "--worktree": None}
    if not outer.flags:
        return subcommand, inner, []
    # A subcommand has its own `-c` and `-C`.
    inner.flags |= {flag: None for flag in outer.flags if flag.startswith("--")}
    inner.flags |= {f"--config={setting}": None for setting in outer.given("-c")}
    return subcommand, inner, outer.given("-C")


def files(subcommand: str, given: Arguments) -> Files:
    operands = given.operands
    if given.has("--dry-run"):
        return Files()
    included = [name for name in operands if not name.startswith((":!", ":^", ":("))]
    if (subcommand in _SHOWS_FILES and not given.has(*_ONLY_NAMES)) or (
        subcommand in ("log", "diff", "show") and given.has("-p", "--patch")
    ):
        return Files(reads=[name.rpartition(":")[2] for name in included])
    match subcommand:
        case "grep":
            return Files(reads=included[0 if given.has("-e", "-f") else 1 :])
        case "config":
            return Files(reads=given.given("-f"))
        case "checkout" | "restore":
            return Files(writes=_overwritten(subcommand, given))
        case "rm" if not given.has("--cached"):
            return Files(deletes=operands)
        case "mv":
            return Files(deletes=operands[:-1], writes=operands[-1:])
    return Files()


def _overwritten(subcommand: str, given: Arguments) -> list[str]:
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
    is_open = given.has("--pathspec-from-file") or (given.has("--patch") and not paths)
    return paths + [marks.UNKNOWN] * is_open


def committed_files(subcommand: str, given: Arguments) -> list[str]:
    """Return the paths of which `git show HEAD:path` prints an older version."""
    if subcommand not in ("show", "cat-file"):
        return []
    return [found[1] for name in given.operands if (found := _VERSION_OF.fullmatch(name))]
