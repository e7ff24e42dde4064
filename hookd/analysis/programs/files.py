"""The file tools, and which of their arguments each reads, writes or deletes."""

import os
import re

from hookd.agents import FOLDER_NAMES
from hookd.agents.patch import changes_in
from hookd.analysis.paths import marks
from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.program import Files, Program, Trait, takes_names
from hookd.util.regexes import lazy_regex

_SETTINGS_DIRECTORIES = FOLDER_NAMES | {".atomcode"}
_LIKE_A_FILE = lazy_regex(r"[^/]\.(?!bak$|backup$|old$|orig$|new$|off$)\w+$")

_ALL_HIDDEN = lazy_regex(rf"^\.\W*{marks.STAR}$")


def _deletes(given: Arguments) -> Files:
    return Files(deletes=given.operands)


def _writes(given: Arguments) -> Files:
    return Files(writes=given.operands)


def _transfer(given: Arguments) -> tuple[list[str], list[str]]:
    """Return the sources and the targets of `cp` and its kin."""
    directories = given.given("-t")
    sources = given.operands if directories else given.operands[:-1]
    last = "".join(directories[-1:] or given.operands[-1:])
    if not sources:
        return [], []
    # `src/.*` holds whatever is there, like `src/.`, and is aimed at no file in the target.
    names = [_ALL_HIDDEN.sub(marks.STAR, os.path.basename(one.rstrip("/"))) for one in sources]
    inside = [f"{last}/{name}" for name in names]
    if directories or len(sources) > 1 or last.endswith(("/", ".", marks.TILDE)):
        return sources, inside
    if os.path.basename(last) in _SETTINGS_DIRECTORIES and _LIKE_A_FILE.search(sources[0]):
        return sources, inside
    # Only the disk knows whether this is a directory. It matters for those like `.claude`.
    may_be_one = os.path.basename(last).rfind(".") == 0 or last.endswith(marks.CLOSE)
    return sources, [last, *inside] if may_be_one else [last]


def copies(given: Arguments) -> Files:
    sources, targets = _transfer(given)
    return Files(reads=sources, writes=targets)


def _move(given: Arguments) -> Files:
    sources, targets = _transfer(given)
    # `mv * old/` only rearranges a directory.
    stays = bool(targets) and not targets[0].startswith(("/", "..", marks.TILDE, marks.OPEN))
    gone = [name for name in sources if not (stays and name.removeprefix("./") == marks.STAR)]
    return Files(reads=sources, writes=targets, deletes=gone)


def _rsync(given: Arguments) -> Files:
    if len(given.operands) < 2:
        return Files()
    files, target = copies(given), given.operands[-1]
    if any(flag.startswith("--del") and not flag.startswith("--delay") for flag in given.flags):
        # With a slash at its end, a source stands for the target itself.
        names = ("" if s.endswith(("/", "/.")) else os.path.basename(s) for s in files.reads)
        files.deletes += [f"{target}/{name}" for name in names if not marks.has_glob(name)]
    if given.has("--remove-source-files"):
        files.deletes += files.reads
    return files


def _tar(given: Arguments) -> Files:
    members, archives, mode = given.operands, given.given("-f"), ""
    if members and not archives and given.args[0].isalpha():  # `tar czf …`
        mode, *members = members
        archives, members = (members[:1], members[1:]) if "f" in mode else ([], members)
    members = [os.path.join(*given.given("-C"), one) for one in members + given.given("--add-file")]
    if "c" not in mode and not given.has("-c", "-r"):
        extracts = "x" in mode or given.has("-x")
        return Files(reads=archives, writes=given.given("-C") if extracts else [])
    return Files(members, archives, members if given.has("--remove-files") else [])


def _zip(given: Arguments) -> Files:
    # The names after `-x` are left out, so only the first is surely a member.
    members = given.operands[1:2] if given.has("-x") else given.operands[1:]
    return Files(members, given.operands[:1], members if given.has("-m") else [])


def _seven_zip(given: Arguments) -> Files:
    members = given.operands[2:] if given.operands[:1] in (["a"], ["u"]) else []
    return Files(reads=members, deletes=members if given.has("-sdel") else [])


def _rimraf(given: Arguments) -> Files:
    """It expands quoted wildcards itself."""
    return Files(deletes=[name.translate(marks.AS_GLOB) for name in given.operands])


def _dd(given: Arguments) -> Files:
    def named(key: str) -> list[str]:
        return [name.removeprefix(key) for name in given.operands if name.startswith(key)]

    return Files(reads=named("if="), writes=named("of="))


def _patched(given: Arguments) -> Files:
    files = Files()
    for _, change in changes_in("\n".join(given.args) or given.stdin or ""):
        (files.deletes if change.get("deleted") else files.writes).append(change["file_path"])
    return files


def diffed(given: Arguments) -> Files:
    """The files that a unified diff on the input changes, as with `-p1` for `a/` and `b/`."""
    if given.has("--check", "--stat", "--cached", "--dry-run"):
        return Files()
    names = re.findall(r"(?m)^\+\+\+ (?:b/)?([^\t\r\n]+)", given.stdin or "")
    return Files(writes=[name for name in names if name != "/dev/null"])


def _patch(given: Arguments) -> Files:
    return Files(writes=given.operands[:1]) if given.operands else diffed(given)


def _truncate(given: Arguments) -> Files:
    return Files(writes=given.operands, deletes=list(filter(marks.has_glob, given.operands)))


_COPY = (
    "-t/--target-directory= -T/--no-target-directory -S/--suffix= -f/--force -i/--interactive "
    "-n/--no-clobber -v/--verbose"
)
_INSTALL = "-m/--mode= -o/--owner= -g/--group= -d/--directory --strip --strip-program="
_RSYNC = (
    "! -n/--dry-run -r/--recursive -a/--archive -e/--rsh= -f/--filter= --exclude= --include= "
    "--exclude-from= --files-from= --del --delete --remove-source-files --list-only --info= "
    "--debug= --stderr= --backup-dir= --suffix= --chmod= --checksum-choice/--cc= --rsync-path= "
    "--max-delete= --max-size= --min-size= --max-alloc= --partial-dir= --usermap= --groupmap= "
    "--chown= --timeout= --contimeout= -@/--modify-window= --compare-dest= --copy-dest= "
    "--link-dest= --compress-choice/--zc= --compress-level/--zl= --compress-threads/--zt= "
    "--skip-compress= --include-from= --copy-as= --address= --port= --sockopts= --outbuf= "
    "--out-format= --log-file= --log-file-format= --password-file= --early-input= --bwlimit= "
    "--stop-after= --stop-at= --write-batch= --only-write-batch= --read-batch= --protocol= "
    "--iconv= --checksum-seed= -B/--block-size= -T/--temp-dir= -M/--remote-option= "
    "--confine-root="
)
_TAR = (
    "-f/--file= -C/--directory= -c/--create -x/--extract -t/--list -r/--append --exclude= "
    "-X/--exclude-from= -T/--files-from= --remove-files -g/--listed-incremental= "
    "--hole-detection= --level= --sparse --sparse-version= --add-file= --exclude-ignore= "
    "--exclude-ignore-recursive= --exclude-tag= --exclude-tag-all= --exclude-tag-under= "
    "--to-command= --group= --group-map= --mode= --mtime= --owner= --owner-map= --sort= "
    "--xattrs-exclude= --xattrs-include= -F/--info-script/--new-volume-script= "
    "-L/--tape-length= --rmt-command= --rsh-command= --volno-file= -b/--blocking-factor= "
    "--record-size= -H/--format= --pax-option= -V/--label= -I/--use-compress-program= "
    "-K/--starting-file= --newer-mtime= -N/--newer/--after-date= --suffix= --strip-components= "
    "--transform/--xform= --checkpoint? --checkpoint-action= --index-file= --no-quote-chars= "
    "--quote-chars= --quoting-style= --warning="
)
_RM = "-r/-R/--recursive -f/--force -d/--dir -v/--verbose --no-preserve-root"
_OWNER = "-R/--recursive --reference= --from= -h/--no-dereference"

ROWS = (
    # These never show or change what is in a file.
    Program("echo printf test [ true false : cd pushd popd pwd sleep which type help", files=None),
    Program("export declare typeset local readonly unset set read alias", files=None),
    Program("ls dir tree eza exa stat file du df wc locate lsof man tr", files=takes_names),
    Program("basename dirname realpath readlink mkdir mktemp", files=takes_names),
    Program("md5sum sha1sum sha256sum shasum cksum chattr lsattr getfacl", files=takes_names),
    Program("chmod gchmod chown gchown chgrp", _OWNER, takes_names, traits=Trait.UNSET_MEANS_ROOT),
    Program("setfacl", "-R/--recursive -m/--modify= -x/--remove= --set= --test", takes_names),
    # Deleting
    Program("rm grm", _RM, _deletes, traits=Trait.UNSET_MEANS_ROOT),
    Program("unlink gunlink srm wipe trash trash-put rmtrash", files=_deletes),
    Program("rimraf del-cli", files=_rimraf),
    Program(
        "gio",
        files=takes_names,
        subcommands=(Program("trash remove", files=_deletes),),
    ),
    Program(
        "shred gshred",
        "-n/--iterations= -s/--size= -u --remove? --random-source=",
        lambda given: Files(writes=given.operands, deletes=given.operands),
    ),
    # Writing
    Program("tee gtee sponge fallocate", files=_writes),
    Program("touch", "-d/--date= -r/--reference= -t= --time=", _writes),
    Program("truncate gtruncate", "-s/--size= -r/--reference=", _truncate),
    Program("apply_patch applypatch", files=_patched),
    Program("patch", "-p/--strip=", _patch),
    Program(
        "vi vim nvim nano emacs ed ex sudoedit micro dos2unix unix2dos",
        files=lambda given: Files(reads=given.operands, writes=given.operands),
    ),
    # Copying
    Program("cp gcp", f"{_COPY} -r/-R/--recursive -a/--archive --no-preserve= --sparse=", copies),
    Program("mv gmv", _COPY, _move),
    Program("ln gln", f"{_COPY} -s/--symbolic", copies),
    Program("install ginstall", f"{_COPY} {_INSTALL}", copies),
    Program("ditto", files=copies),
    Program("rsync", _RSYNC, _rsync, inert=("--dry-run", "--list-only")),
    # Archives
    Program("tar gtar bsdtar", _TAR, _tar),
    Program("zip", "-m/--move -r/--recurse-paths -x/--exclude= -P/--password=", _zip),
    Program("unzip", "-d= -P=", lambda given: Files(given.operands[:1], given.given("-d"))),
    Program("7z 7za 7zz", files=_seven_zip),
    # Disks
    Program("dd gdd dcfldd dc3dd", files=_dd),
    Program("ddrescue", files=lambda given: Files(given.operands[:1], given.operands[1:])),
    Program("mkfs mkfs.* mke2fs mkswap mkdosfs mkntfs newfs newfs_* blkdiscard", files=_writes),
    Program("mkfs.ext*", files=_writes, inert=("-n",)),
    Program(
        "wipefs",
        "-a/--all -n/--no-act -o/--offset= -t/--types= -O/--output=",
        lambda given: Files(writes=given.operands if given.has("-a", "-o") else []),
        inert=("-n",),
    ),
    Program(
        "qemu-img",
        files=takes_names,
        subcommands=(Program("convert", files=lambda given: Files(writes=given.operands[-1:])),),
    ),
)
