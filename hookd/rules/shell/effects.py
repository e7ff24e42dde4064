"""Which of its arguments each program reads, writes or deletes."""

import os
import re
from collections.abc import Callable

from hookd.rules.shell import find, marks
from hookd.rules.shell.files import Files
from hookd.rules.shell.options import Arguments
from hookd.rules.shell.usages import USAGES

Effect = Callable[[Arguments], Files]

# These take names, and never show or change what is in a file.
_ONLY_NAME = """
    echo printf ls dir tree stat file test [ du df wc basename dirname realpath readlink which type
    cd pushd popd pwd mkdir rmdir mktemp chmod chown chgrp chattr setfacl getfacl lsattr true false
    : export declare typeset local readonly unset set read alias man help fd locate lsof eza exa
    ssh ssh-add ssh-copy-id virtualenv md5sum sha1sum sha256sum shasum cksum tr hookd sleep
    helm npm pnpm yarn pip pip3 pydoc redis-cli systemctl terraform tofu
"""
_REMOVERS = "rm unlink srm wipe trash trash-put rmtrash"
_WRITERS = "tee sponge touch fallocate mkfs mke2fs mkswap mkdosfs mkntfs newfs blkdiscard"
_EDITORS = "vi vim nvim nano emacs ed ex sudoedit micro dos2unix unix2dos"
_DIRECTORIES = frozenset({".claude", ".codex", ".gemini", ".atomcode"})
_LIKE_A_FILE = re.compile(r"[^/]\.(?!bak$|backup$|old$|orig$|new$|off$)\w+$")
_NAMES_AN_INPUT = re.compile(r"--(?:(?:from|to|in|input|data|body)-)?(?:file|input|in)")


def files_of(program: str, args: list[str], given: Arguments) -> Files:
    if given.flags and given.has("--help", "--version"):
        return Files()
    if effect := _EFFECTS.get(program):
        return effect(given)
    if program == "find":
        search = find.search(args)
        return Files(deletes=search.selected if search.deletes else [])
    if program.startswith("mkfs.ext") and given.has("-n"):
        return Files()
    if program.startswith(("mkfs.", "newfs_")):
        return Files(writes=given.operands)
    if args[:2] == ["-m", "venv"]:
        return Files()
    # A program that is not known may well show any file that it is given.
    names = given.operands
    if given.values and program not in USAGES:
        names = names + given.given(*filter(_NAMES_AN_INPUT.fullmatch, given.values))
    return Files(reads=[name for name in names if "://" not in name])


def _transfer(given: Arguments) -> tuple[list[str], list[str]]:
    """Return the sources and the targets of `cp` and its kin."""
    directories = given.given("-t")
    sources = given.operands if directories else given.operands[:-1]
    last = "".join(directories[-1:] or given.operands[-1:])
    if not sources:
        return [], []
    inside = [f"{last}/{os.path.basename(source.rstrip('/'))}" for source in sources]
    if directories or len(sources) > 1 or last.endswith(("/", ".", marks.TILDE)):
        return sources, inside
    if os.path.basename(last) in _DIRECTORIES and _LIKE_A_FILE.search(sources[0]):
        return sources, inside
    # Only the disk knows whether this is a directory. It matters for those like `.claude`.
    may_be_one = os.path.basename(last).rfind(".") == 0 or last.endswith(marks.CLOSE)
    return sources, [last, *inside] if may_be_one else [last]


def _copy(given: Arguments) -> Files:
    sources, targets = _transfer(given)
    return Files(reads=sources, writes=targets)


def _move(given: Arguments) -> Files:
    sources, targets = _transfer(given)
    # `mv * old/` only rearranges a directory.
    stays = bool(targets) and not targets[0].startswith(("/", "..", marks.TILDE, marks.OPEN))
    gone = [name for name in sources if not (stays and name.removeprefix("./") == marks.STAR)]
    return Files(reads=sources, writes=targets, deletes=gone)


def _rsync(given: Arguments) -> Files:
    if given.has("--dry-run", "--list-only") or len(given.operands) < 2:
        return Files()
    files, target = _copy(given), given.operands[-1]
    if any(flag.startswith("--del") and not flag.startswith("--delay") for flag in given.flags):
        # With a slash at its end, a source stands for the target itself.
        names = ("" if s.endswith(("/", "/.")) else os.path.basename(s) for s in files.reads)
        files.deletes += [f"{target}/{name}" for name in names if not marks.has_glob(name)]
    if given.has("--remove-source-files"):
        files.deletes += files.reads
    return files


def _tar(given: Arguments) -> Files:
    members, archives, mode = given.operands, given.given("-f"), ""
    if members and not archives and members[0].isalpha() and "f" in members[0]:  # `tar czf …`
        mode, archives, members = members[0], members[1:2], members[2:]
    members = [os.path.join(*given.given("-C"), member) for member in members]
    if "c" not in mode and not given.has("-c", "-r"):
        extracts = "x" in mode or given.has("-x")
        return Files(reads=archives, writes=given.given("-C") * extracts)
    return Files(members, archives, members if given.has("--remove-files") else [])


def _zip(given: Arguments) -> Files:
    excluded = bool(given.has("-x"))  # It takes every name after it.
    members = given.operands[1 : 2 if excluded else None]
    return Files(members, given.operands[:1], members if given.has("-m") else [])


def _seven_zip(given: Arguments) -> Files:
    members = given.operands[2:] * _starts(given, "a", "u")
    return Files(reads=members, deletes=members * given.has("-sdel"))


def _rimraf(given: Arguments) -> Files:
    """It expands quoted wildcards itself."""
    return Files(deletes=[name.translate(marks.AS_GLOB) for name in given.operands])


def _dd(given: Arguments) -> Files:
    def named(key: str) -> list[str]:
        return [name.removeprefix(key) for name in given.operands if name.startswith(key)]

    return Files(reads=named("if="), writes=named("of="))


def _after_script(given: Arguments) -> list[str]:
    """Return the operands without the pattern or program that comes first."""
    return given.operands[0 if given.has("-e", "-f") else 1 :]


def _search(given: Arguments) -> Files:
    if given.has("--files"):
        return Files()
    globs = [glob for glob in given.given("--include", "--glob", "--iglob") if glob[:1] != "!"]
    chosen = [glob.translate(marks.AS_GLOB) for glob in globs]
    return Files(reads=_after_script(given) + given.given("-f") + chosen)


def _filter(given: Arguments) -> Files:
    names = _after_script(given)
    return Files(reads=names, writes=names if given.has("-i") else [])


def _curl(given: Arguments) -> Files:
    bodies = given.given("-d", "--data-binary", "--data-urlencode", "--json", "-F", "-H")
    sent = [body.partition("@")[2].partition(";")[0] for body in bodies]
    local = [url.removeprefix("file://") for url in given.operands if url.startswith("file://")]
    return Files(reads=sent + local + given.given("-T", "-K"), writes=given.given("-o"))


def _keygen(given: Arguments) -> Files:
    only_looks = given.has("-l", "-y", "-F", "-R")
    return Files(writes=[] if only_looks else given.given("-f"))


def _each(names: str, effect: Effect) -> dict[str, Effect]:
    return dict.fromkeys(names.split(), effect)


_EFFECTS: dict[str, Effect] = {
    **_each(_ONLY_NAME, lambda given: Files()),
    **_each(_REMOVERS, lambda given: Files(deletes=given.operands)),
    **_each(_WRITERS, lambda given: Files(writes=given.operands)),
    **_each(_EDITORS, lambda given: Files(reads=given.operands, writes=given.operands)),
    **_each("cp install ln scp ditto", _copy),
    **_each("grep rg", _search),
    **_each("sed awk perl jq", _filter),
    **_each("7z 7za 7zz", _seven_zip),
    **_each("rimraf del-cli", _rimraf),
    "mv": _move,
    "rsync": _rsync,
    "tar": _tar,
    "zip": _zip,
    "dd": _dd,
    "curl": _curl,
    "ssh-keygen": _keygen,
    "shred": lambda given: Files(writes=given.operands, deletes=given.operands),
    "truncate": lambda given: Files(
        writes=given.operands, deletes=list(filter(marks.has_glob, given.operands))
    ),
    "gio": lambda given: Files(deletes=given.operands[1:] * _starts(given, "trash", "remove")),
    "ddrescue": lambda given: Files(reads=given.operands[:1], writes=given.operands[1:]),
    "unzip": lambda given: Files(reads=given.operands[:1], writes=given.given("-d")),
    "qemu-img": lambda given: Files(writes=given.operands[-1:] * _starts(given, "convert")),
    "kubectl": lambda given: Files(
        reads=given.given("--from-file", "--from-env-file") * given.has("-o")
    ),
    "patch": lambda given: Files(writes=given.operands[:1]),
    "sort": lambda given: Files(reads=given.operands, writes=given.given("-o")),
    "wget": lambda given: Files(given.given("--post-file", "--body-file"), given.given("-O")),
    "openssl": lambda given: Files(
        given.given("-in") * (not _starts(given, "x509", "req", "crl")),
        given.given("-out", "-keyout"),
    ),
    "wipefs": lambda given: Files(
        writes=given.operands * (given.has("-a", "-o") and not given.has("-n"))
    ),
}


def _starts(given: Arguments, *subcommands: str) -> bool:
    return bool(given.operands) and given.operands[0] in subcommands
