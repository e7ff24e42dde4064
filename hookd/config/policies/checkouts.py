"""A policy's checkouts: read-only, and each with an archive from which it is mended offline."""

import contextlib
import hashlib
import os
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Iterator

from hookd.config.policies.state import digest
from hookd.util.files import open_regular

ARCHIVE = ".tar"
_WRITABLE = 0o222


def contents_of(tree: str) -> str:
    """Return a digest of the names, bytes and executable bits of the files in `tree`."""
    # As root, Python writes its cache beside a hook's modules in spite of the modes.
    files = (path for path in _paths(tree) if "/__pycache__" not in path.removeprefix(tree))
    return digest(sorted((os.path.relpath(path, tree), _content(path)) for path in files))


def is_intact(checkout: str, contents: str) -> bool:
    """Without a digest to go by, a checkout that is there counts as intact."""
    try:
        return os.path.isdir(checkout) and (not contents or contents_of(checkout) == contents)
    except OSError:
        return False


def install(tree: str, checkout: str) -> str:
    """Move a new tree into place, and return the digest of its contents."""
    contents = contents_of(tree)
    with open(tree + ARCHIVE, "wb") as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            archive.add(tree, ".")
        file.flush()
        os.fsync(file.fileno())
    os.replace(tree + ARCHIVE, checkout + ARCHIVE)
    if is_intact(checkout, contents):  # Its hooks may be running.
        _make_read_only(checkout)
    else:
        _move(tree, checkout)
    return contents


def mend(checkout: str, contents: str) -> bool:
    """Put back the files that were committed, if they differ. Return whether they now are there."""
    if is_intact(checkout, contents):
        _make_read_only(checkout)
        return True
    scratch = tempfile.mkdtemp(dir=os.path.dirname(checkout))
    tree = os.path.join(scratch, "tree")
    try:
        with tarfile.open(checkout + ARCHIVE) as archive:
            archive.extraction_filter = lambda member, _: member  # hookd wrote it.
            archive.extractall(tree)
        if contents_of(tree) == contents:
            _move(tree, checkout)
            return True
        return False
    except (OSError, tarfile.TarError):
        return False
    finally:
        remove(scratch)


def remove(path: str) -> None:
    """Delete a file, or a directory with all the read-only ones in it."""
    with contextlib.suppress(OSError):
        if not _is_directory(path):
            os.unlink(path)
            return
        os.chmod(path, 0o700)
        for directory in filter(_is_directory, _paths(path)):
            os.chmod(directory, 0o700)
        shutil.rmtree(path)


def _move(tree: str, checkout: str) -> None:
    # After a power cut, the state must not name a checkout of empty files.
    for path in _paths(tree):
        with contextlib.suppress(OSError), open_regular(path) as file:
            os.fsync(file.fileno())
    spoiled = f"{checkout}.spoiled"
    remove(spoiled)
    with contextlib.suppress(FileNotFoundError):
        os.chmod(checkout, 0o700)  # Some systems rename only a directory that is writable.
        os.rename(checkout, spoiled)
    os.rename(tree, checkout)
    _make_read_only(checkout)
    remove(spoiled)


def _make_read_only(tree: str) -> None:
    """Directories too, since an editor saves by putting a new file in the old one's place."""
    for path in (tree, *_paths(tree)):
        mode = os.lstat(path).st_mode
        if mode & _WRITABLE and not stat.S_ISLNK(mode):
            os.chmod(path, stat.S_IMODE(mode) & ~_WRITABLE)


def _paths(tree: str) -> Iterator[str]:
    for directory, folders, files in os.walk(tree):
        yield from (os.path.join(directory, name) for name in (*folders, *files))


def _is_directory(path: str) -> bool:
    return stat.S_ISDIR(os.lstat(path).st_mode)


def _content(path: str) -> tuple[object, ...]:
    if os.path.islink(path):
        return (os.readlink(path),)
    if os.path.isdir(path):
        return ()
    with open_regular(path) as file:
        is_executable = bool(os.fstat(file.fileno()).st_mode & stat.S_IXUSR)
        return is_executable, hashlib.sha256(file.read()).hexdigest()
