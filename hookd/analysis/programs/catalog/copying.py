"""The programs that copy, move and pack files."""

import os

from msgspec.structs import replace

from hookd.agents import FOLDER_NAMES
from hookd.analysis.paths import marks
from hookd.analysis.programs import senders
from hookd.analysis.programs.catalog.shared import REMOTE_PATH, SSH_HOST
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.program import Files, Program
from hookd.analysis.programs.traits import Trait
from hookd.util.regexes import lazy_regex

_SETTINGS_DIRECTORIES = FOLDER_NAMES | {".atomcode"}
_LIKE_A_FILE = lazy_regex(r"[^/]\.(?!bak$|backup$|old$|orig$|new$|off$)\w+$")
_ALL_HIDDEN = lazy_regex(rf"^\.\W*{marks.STAR}$")
_COPY_OPTIONS = (
    "-t/--target-directory= -T/--no-target-directory -S/--suffix= -f/--force -i/--interactive "
    "-n/--no-clobber -v/--verbose"
)
_INSTALL_OPTIONS = "-m/--mode= -o/--owner= -g/--group= -d/--directory --strip --strip-program="
_RSYNC_OPTIONS = (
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
_TAR_OPTIONS = (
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


def _sources_and_targets(given: Arguments) -> tuple[list[str], list[str]]:
    """Return the sources and the targets of `cp` and programs like it."""
    directories = given.given("-t")
    sources = given.operands if directories else given.operands[:-1]
    if not sources:
        return [], []
    last = directories[-1] if directories else given.operands[-1]
    # `src/.*` holds whatever is there, like `src/.`, and is aimed at no file in the target.
    names = [_ALL_HIDDEN.sub(marks.STAR, os.path.basename(path.rstrip("/"))) for path in sources]
    inside = [f"{last}/{name}" for name in names]
    if directories or len(sources) > 1 or last.endswith(("/", ".", marks.TILDE)):
        return sources, inside
    if os.path.basename(last) in _SETTINGS_DIRECTORIES and _LIKE_A_FILE.search(sources[0]):
        return sources, inside
    # Only the disk knows whether this is a directory. It matters for those like `.claude`.
    may_be_directory = os.path.basename(last).rfind(".") == 0 or last.endswith(marks.CLOSE)
    return sources, [last, *inside] if may_be_directory else [last]


def copies(given: Arguments) -> Files:
    sources, targets = _sources_and_targets(given)
    return Files(reads=sources, writes=targets)


def _mv_files(given: Arguments) -> Files:
    sources, targets = _sources_and_targets(given)
    # `mv * old/` only rearranges a directory.
    stays = bool(targets) and not targets[0].startswith(("/", "..", marks.TILDE, marks.OPEN))
    gone = [name for name in sources if not (stays and name.removeprefix("./") == marks.STAR)]
    return Files(reads=sources, writes=targets, deletes=gone)


def _rsync_files(given: Arguments) -> Files:
    if len(given.operands) < 2:
        return Files()
    files, target = copies(given), given.operands[-1]
    if any(flag.startswith("--del") and not flag.startswith("--delay") for flag in given.flags):
        # With a slash at its end, a source stands for the target itself.
        names = (
            "" if path.endswith(("/", "/.")) else os.path.basename(path) for path in files.reads
        )
        files.deletes += [f"{target}/{name}" for name in names if not marks.has_glob(name)]
    if given.has("--remove-source-files"):
        files.deletes += files.reads
    return files


def _tar_files(given: Arguments) -> Files:
    members, archives, mode = given.operands, given.given("-f"), ""
    if members and not archives and given.args[0].isalpha():  # `tar czf …`
        mode, *members = members
        archives, members = (members[:1], members[1:]) if "f" in mode else ([], members)
    members = [
        os.path.join(*given.given("-C"), path) for path in members + given.given("--add-file")
    ]
    if "c" not in mode and not given.has("-c", "-r"):
        extracts = "x" in mode or given.has("-x")
        return Files(reads=archives, writes=given.given("-C") if extracts else [])
    return Files(members, archives, members if given.has("--remove-files") else [])


def _zip_files(given: Arguments) -> Files:
    # The names after `-x` are left out, so only the first is surely a member.
    members = given.operands[1:2] if given.has("-x") else given.operands[1:]
    return Files(members, given.operands[:1], members if given.has("-m") else [])


def _seven_zip_files(given: Arguments) -> Files:
    members = given.operands[2:] if given.operands[:1] in (["a"], ["u"]) else []
    return Files(reads=members, deletes=members if given.has("-sdel") else [])


ROWS = (
    Program(
        "cp gcp",
        options=f"{_COPY_OPTIONS} -r/-R/--recursive -a/--archive --no-preserve= --sparse=",
        files=copies,
        traits=Trait.COPIES | Trait.EXACT_FILES,
    ),
    Program(
        "mv gmv",
        aliases="zf_mv",
        options=_COPY_OPTIONS,
        files=_mv_files,
        traits=Trait.MOVES | Trait.COPIES | Trait.EXACT_FILES,
    ),
    Program("ln gln", options=f"{_COPY_OPTIONS} -s/--symbolic", files=copies, traits=Trait.COPIES),
    Program(
        "install ginstall",
        options=f"{_COPY_OPTIONS} {_INSTALL_OPTIONS}",
        files=copies,
        traits=Trait.COPIES,
    ),
    Program("ditto", files=copies, traits=Trait.COPIES),
    Program(
        "rsync",
        options=_RSYNC_OPTIONS,
        files=_rsync_files,
        inert=("--dry-run", "--list-only"),
        traits=Trait.COPIES | Trait.DELETES_TREES,
        sends=senders.to_remote_path,
        # Between two local directories, `--delete` is an everyday build step.
        destroys={
            Effect.DELETE_BACKUPS: """
                * ... *:* $ --del|--delete*|--remove-source-files !-n|--list-only"""
        },
        target=replace(SSH_HOST, operands=REMOTE_PATH),
    ),
    Program(
        "tar gtar bsdtar",
        options=_TAR_OPTIONS,
        files=_tar_files,
        traits=Trait.FILTER | Trait.COPIES_INPUT,
    ),
    Program(
        "zip",
        options="-m/--move -r/--recurse-paths -x/--exclude= -P/--password=",
        files=_zip_files,
        traits=Trait.FILTER | Trait.COPIES_INPUT,
    ),
    Program(
        "unzip", options="-d= -P=", files=lambda given: Files(given.operands[:1], given.given("-d"))
    ),
    Program("7z 7za 7zz", files=_seven_zip_files),
)
