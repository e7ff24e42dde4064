"""The programs that list, delete and write files."""

import os
import re

from hookd.agents.patch import changes_in
from hookd.analysis.paths import marks
from hookd.analysis.paths.context import joined
from hookd.analysis.programs.catalog.shared import writes_operands
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.options import Arguments, parse
from hookd.analysis.programs.program import (
    CommandInput,
    Files,
    Program,
    takes_names,
)
from hookd.analysis.programs.reading.usage import Usage, opens_nothing
from hookd.analysis.programs.traits import Trait

_RM_OPTIONS = "-r/-R/--recursive -f/--force -d/--dir -v/--verbose --no-preserve-root"
_CHMOD_OPTIONS = "-R/--recursive --reference= --from= -h/--no-dereference"


def _deletes_operands(given: Arguments) -> Files:
    return Files(deletes=given.operands)


def _edits_operands(given: Arguments) -> Files:
    return Files(reads=given.operands, writes=given.operands)


def _rimraf_files(given: Arguments) -> Files:
    """It expands quoted wildcards itself."""
    return Files(deletes=[name.translate(marks.AS_GLOB) for name in given.operands])


def _apply_patch_files(given: Arguments) -> Files:
    files = Files()
    for _, change in changes_in("\n".join(given.args) or given.stdin or ""):
        if change.get("deleted"):
            files.deletes.append(change["file_path"])
        else:
            files.writes.append(change["file_path"])
    return files


def files_in_diff(given: Arguments) -> Files:
    """The files that a unified diff on the input changes, as with `-p1` for `a/` and `b/`."""
    if given.has("--check", "--stat", "--cached", "--dry-run"):
        return Files()
    names = re.findall(r"(?m)^\+\+\+ (?:b/)?([^\t\r\n]+)", given.stdin or "")
    return Files(writes=[name for name in names if name != "/dev/null"])


def _patch_files(given: Arguments) -> Files:
    return Files(writes=given.operands[:1]) if given.operands else files_in_diff(given)


def _truncate_files(given: Arguments) -> Files:
    """To empty every file that a wildcard stands for is as bad as to delete them."""
    return Files(writes=given.operands, deletes=list(filter(marks.has_glob, given.operands)))


def _mktemp_output(command: CommandInput) -> str:
    given = parse(command.args, "-p= --tmpdir? --suffix=")
    template = given.operands[0] if given.operands else ""
    name = template or "tmp.XXXXXXXXXX"
    if directories := given.given("-p", "--tmpdir"):
        return f"{directories[-1]}/{name}"
    return name if template and not given.has("-t", "--tmpdir") else f"/tmp/{name}"


def _realpath_output(command: CommandInput) -> str | None:
    return joined(command.cwd, command.operands[0]) if command.operands else None


def _dirname_output(command: CommandInput) -> str | None:
    if not command.operands:
        return None
    path = command.operands[0]
    if path.isascii():  # So it holds no variable and no wildcard.
        return os.path.dirname(path) or "."
    return None if marks.has_glob(path) else path + "/.."


def _basename_output(command: CommandInput) -> str | None:
    paths = command.operands
    is_spelled_out = len(paths) == 1 and paths[0].isascii()
    return os.path.basename(paths[0].rstrip("/")) if is_spelled_out else None


def _ls_output(command: CommandInput) -> str | None:
    paths = command.operands
    if all(map(marks.has_glob, paths)):
        return "\n".join(paths) or marks.STAR
    if len(paths) == 1 and paths[0] in (".", "./", marks.TILDE, command.cwd):
        return paths[0] if "-d" in command.args else marks.STAR
    return None


_LS = Usage(
    """-1 -l -a/--all -A/--almost-all -h/--human-readable -R/--recursive -d/--directory -r/--reverse
    -c -C -f -F -g -G -i -k -m -n -o -p -s -S -t -u -U -v -x -X --color? --full-time --sort?
    --time-style? --group-directories-first""",
    permutes=True,
)
_DU = Usage("-s/--summarize -h/--human-readable -a/--all -c/--total -k -m -x -d/--max-depth=")
_TREE = Usage(
    "-a -d -f -F -h -i -s -C -L= -I= -P= --dirsfirst --gitignore --noreport --prune --charset=",
    permutes=True,
)

ROWS = (
    # These never show or change what is in a file.
    Program("dir eza exa locate man mkdir chattr lsattr getfacl", files=takes_names),
    Program("file", files=takes_names, reading=Usage("-b/--brief -i --mime --mime-type")),
    Program("ls", files=takes_names, traits=Trait.READER, reading=_LS, prints=_ls_output),
    Program("stat", files=takes_names, traits=Trait.READER, reading=Usage("-c/--format= -L")),
    Program("du", files=takes_names, traits=Trait.READER, reading=_DU),
    Program("df lsof", files=takes_names, traits=Trait.READER),
    Program("tree", files=takes_names, reading=_TREE),
    Program(
        "basename",
        files=takes_names,
        traits=Trait.READER,
        reading=Usage("-a -s=", opens_nothing),
        prints=_basename_output,
    ),
    Program(
        "dirname",
        files=takes_names,
        traits=Trait.READER,
        reading=Usage("", opens_nothing),
        prints=_dirname_output,
    ),
    Program("mktemp", files=takes_names, prints=_mktemp_output),
    Program(
        "realpath readlink",
        files=takes_names,
        traits=Trait.READER,
        reading=Usage("-e -f -m"),
        prints=_realpath_output,
    ),
    Program("shasum", files=takes_names, traits=Trait.READER),
    Program(
        "md5sum sha1sum sha256sum sha512sum cksum",
        files=takes_names,
        traits=Trait.READER,
        reading=Usage(),
    ),
    Program(
        "chmod gchmod",
        options=_CHMOD_OPTIONS,
        files=takes_names,
        traits=Trait.UNSET_MEANS_ROOT,
        destroys={
            Effect.WEAKEN_SYSTEM: """
                777|0777|666|0666|[ao]+w|[ao]+rw* ... /etc/*|/bin/*|/usr/bin/*|/boot/*,
                *+s|[46][0-7][0-7][0-7] ... /bin/*|/usr/bin/*"""
        },
    ),
    Program(
        "chown gchown chgrp",
        options=_CHMOD_OPTIONS,
        files=takes_names,
        traits=Trait.UNSET_MEANS_ROOT,
    ),
    Program(
        "setfacl",
        options="-R/--recursive -m/--modify= -x/--remove= --set= --test",
        files=takes_names,
    ),
    # Deleting
    Program(
        "rm grm",
        aliases="zf_rm",
        options=_RM_OPTIONS,
        files=_deletes_operands,
        traits=Trait.UNSET_MEANS_ROOT | Trait.EXACT_FILES,
    ),
    Program("unlink gunlink", files=_deletes_operands, traits=Trait.EXACT_FILES),
    Program("srm wipe trash trash-put rmtrash", files=_deletes_operands),
    Program("rimraf del-cli", files=_rimraf_files, traits=Trait.DELETES_TREES),
    Program(
        "gio", files=takes_names, subcommands=(Program("trash remove", files=_deletes_operands),)
    ),
    Program(
        "shred gshred",
        options="-n/--iterations= -s/--size= -u --remove? --random-source=",
        files=lambda given: Files(writes=given.operands, deletes=given.operands),
    ),
    # Writing
    Program("fallocate", files=writes_operands, traits=Trait.PATCHES),
    Program("sponge", files=writes_operands, traits=Trait.APPENDS_WITH_FLAG),
    Program(
        "tee gtee",
        files=writes_operands,
        traits=Trait.APPENDS_WITH_FLAG
        | Trait.FILTER
        | Trait.COPIES_INPUT
        | Trait.ALSO_PRINTS
        | Trait.EXACT_FILES,
        prints=lambda command: command.stdin,
    ),
    Program(
        "touch",
        options="-d/--date= -r/--reference= -t= --time=",
        files=writes_operands,
        traits=Trait.KEEPS_CONTENT | Trait.EXACT_FILES,
    ),
    Program(
        "truncate gtruncate",
        options="-s/--size= -r/--reference=",
        files=_truncate_files,
        traits=Trait.EXACT_FILES,
    ),
    Program("apply_patch applypatch", files=_apply_patch_files, traits=Trait.PATCHES),
    Program("patch", options="-p/--strip=", files=_patch_files, traits=Trait.PATCHES),
    Program("dos2unix", files=_edits_operands, traits=Trait.FILTER),
    Program("vi vim nvim nano emacs ed ex sudoedit micro unix2dos", files=_edits_operands),
)
