"""Reads a repository, without writing to it and without running what its config names.

Only `git config` and `git rev-parse` see the repository's config, and neither opens an object or
a working file. Every other command takes its config from a stand-in directory of hookd's own, so
to it no filter, fsmonitor, hook or remote exists.
"""

import contextlib
import hashlib
import os
import subprocess
from collections.abc import Iterable, Iterator

from hookd.undo import Deadline, Failure, OutOfTime
from hookd.undo.records import Checkout, upwards
from hookd.util.files import open_regular
from hookd.util.text import decoded, shorten

MAX_BATCH_BYTES = 16 << 20

_SHA256_CONFIG = b"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
_SETTINGS = r"^(core\.(autocrlf|excludesfile|attributesfile)|extensions\.objectformat)$"
_CONVERTED = ":(exclude,attr:!filter !ident !working-tree-encoding)"


def checkout_at(root: bytes) -> Checkout | None:
    git_dir = root + b"/.git"
    if pointer := _read(git_dir).removeprefix(b"gitdir:").strip():
        git_dir = os.path.join(root, pointer)
    if not os.path.lexists(git_dir + b"/HEAD"):
        return None
    common_dir = os.path.join(git_dir, _read(git_dir + b"/commondir").strip())
    return Checkout(root, os.path.realpath(git_dir), os.path.realpath(common_dir))


def checkout_around(path: bytes) -> Checkout | None:
    return next(filter(None, map(checkout_at, upwards(path))), None)


def _read(path: bytes) -> bytes:
    try:
        with open_regular(os.fsdecode(path)) as file:
            return file.read(1 << 20)
    except (OSError, ValueError):
        return b""


class Running:
    """A git command that works while its caller does. Leaving the `with` ends it."""

    def __init__(self, args: Iterable[str | bytes], cwd: bytes, env: dict[str, bytes]) -> None:
        inherited = ("HOME", "XDG_CONFIG_HOME")
        own = {name: os.fsencode(os.environ[name]) for name in inherited if name in os.environ}
        # With a relative directory in `PATH`, the project could supply its own `git`.
        own["PATH"] = os.fsencode(os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                ["git", *args],
                cwd=cwd,
                env=own | env | {"GIT_OPTIONAL_LOCKS": b"0", "GIT_NO_REPLACE_OBJECTS": b"1"},
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
            )
        except OSError as error:
            raise Failure(f"git cannot be started: {error.strerror}") from None

    def __enter__(self) -> "Running":
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()

    def output(self, deadline: Deadline, given: bytes = b"") -> bytes:
        with self:
            try:
                out, err = self._process.communicate(given, deadline.left_s())
            except subprocess.TimeoutExpired:
                raise OutOfTime from None
        # The commands used here exit 1 to say that they found nothing.
        if self._process.returncode not in (0, 1):
            raise Failure("git says: " + shorten(decoded(err).rpartition("\n")[2], 200))
        return out


class GitRepository:
    def __init__(self, checkout: Checkout, directory: str) -> None:
        self.checkout = checkout
        self.settings: dict[str, str] = {}
        name = hashlib.sha256(checkout.common_dir).hexdigest()[:16]
        self._stand_in = os.fsencode(f"{directory}/git/{name}")
        self._listing: dict[str, dict[bytes, bytes]] = {}
        self._sizes: tuple[str, dict[bytes, bytes]] = "", {}

    # With the repository's own config

    def resolve(self, name: str) -> Running:
        return self._configured("rev-parse", "--quiet", "--verify", name)

    def read_settings(self, deadline: Deadline) -> None:
        found = self._configured("config", "-z", "--get-regexp", _SETTINGS).output(deadline)
        pairs = (os.fsdecode(line).partition("\n") for line in found.split(b"\0"))
        self.settings = {key: value for key, _, value in pairs if key}

    def _configured(self, *args: str) -> Running:
        return Running(args, b"/", {"GIT_DIR": self.checkout.git_dir})

    @property
    def is_sha1(self) -> bool:
        return self.settings.get("extensions.objectformat", "sha1") == "sha1"

    @property
    def may_convert(self) -> bool:
        """Whether anything but a tracked `.gitattributes` can make a file differ from its blob."""
        config = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        own = self.settings.get("core.attributesfile", f"{config}/git/attributes")
        files = (
            os.fsencode(os.path.expanduser(own)),
            self.checkout.common_dir + b"/info/attributes",
            self.checkout.root + b"/.gitattributes",
        )
        return self.settings.get("core.autocrlf", "false") != "false" or any(map(_read, files))

    # With the stand-in's

    def prepare(self) -> None:
        """Bring the stand-in up to date."""
        files = {
            b"HEAD": b"ref: refs/heads/none\n",
            b"config": b"" if self.is_sha1 else _SHA256_CONFIG,
        }
        for name in (b"info/exclude", b"info/attributes", b"shallow"):
            files[name] = _read(self.checkout.common_dir + b"/" + name)
        for directory in (b"/..", b"", b"/refs", b"/info"):
            os.makedirs(os.path.normpath(self._stand_in + directory), 0o700, exist_ok=True)
        for name, content in files.items():
            if _read(path := self._stand_in + b"/" + name) != content:
                flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
                with open(os.open(path, flags, 0o600), "wb") as file:
                    file.write(content)

    def start(self, *args: str | bytes, cwd: bytes | None = None) -> Running:
        """With `cwd`, the command also sees the working tree and the index."""
        env = {
            "GIT_DIR": self.checkout.git_dir if cwd else self._stand_in,
            "GIT_COMMON_DIR": self._stand_in,
            "GIT_OBJECT_DIRECTORY": self.checkout.common_dir + b"/objects",
            "GIT_WORK_TREE": self.checkout.root if cwd else self._stand_in,
            "GIT_CONFIG_GLOBAL": b"/dev/null",
            "GIT_CONFIG_NOSYSTEM": b"1",
        }
        files = [f"{key}={value}" for key, value in self.settings.items() if key.endswith("file")]
        return Running([*(arg for one in files for arg in ("-c", one)), *args], cwd or b"/", env)

    def ignored(self, paths: list[bytes], deadline: Deadline) -> set[bytes]:
        root = self.checkout.root
        given = b"".join([b".%s\0" % path[len(root) :] for path in paths])
        command = self.start("check-ignore", "--no-index", "-z", "--stdin", cwd=root)
        return {root + path[1:] for path in command.output(deadline, given).split(b"\0")[:-1]}

    def filtered(self, deadline: Deadline) -> list[bytes]:
        """Return the tracked files that git changes in more than their line ends."""
        command = self.start("ls-files", "-z", "--", ".", _CONVERTED, cwd=self.checkout.root)
        return command.output(deadline).split(b"\0")[:-1]

    def listing(self, commit: str, deadline: Deadline) -> dict[bytes, bytes]:
        """Return `<mode> blob <id>` for each file of `commit`, by its relative path."""
        if commit not in self._listing:
            self._listing = dict(list(self._listing.items())[-1:])
            self._listing[commit] = self._tree(commit, deadline)
        return self._listing[commit]

    def sizes(self, commit: str, deadline: Deadline) -> dict[bytes, bytes]:
        if self._sizes[0] != commit:
            rows = self._tree(commit, deadline, "--long").items()
            self._sizes = commit, {path: row.rpartition(b" ")[2] for path, row in rows}
        return self._sizes[1]

    def _tree(self, commit: str, deadline: Deadline, *flags: str) -> dict[bytes, bytes]:
        found = self.start("ls-tree", "-r", "-z", "--full-tree", *flags, commit).output(deadline)
        rows = (row.partition(b"\t") for row in found.split(b"\0")[:-1])
        return {path: row for row, _, path in rows if not row.startswith(b"160000")}

    def blobs(
        self, oids: Iterable[bytes], max_bytes: int, deadline: Deadline
    ) -> Iterator[tuple[bytes, bytes]]:
        """Yield the id and the content of those that the repository has."""
        asked = "".join([f"{oid.hex()}\n" for oid in oids]).encode()
        batches: list[list[tuple[bytes, int]]] = [[]]
        total = 0
        for line in self.start("cat-file", "--batch-check").output(deadline, asked).splitlines():
            name, kind, size = (*line.split(), b"")[:3]
            if kind == b"blob" and int(size) <= max_bytes:
                if (total := total + int(size)) > MAX_BATCH_BYTES:
                    batches.append([])
                    total = int(size)
                batches[-1].append((name, int(size)))
        for batch in filter(None, batches):
            asked = b"".join([name + b"\n" for name, _ in batch])
            out, end = self.start("cat-file", "--batch").output(deadline, asked), 0
            for name, length in batch:
                start = out.index(b"\n", end) + 1
                end = start + length + 1
                yield bytes.fromhex(name.decode()), out[start : end - 1]

    def newly_committed(self, since: str, deadline: Deadline) -> set[bytes]:
        """Return the ids of what the stash, this branch and the last one have gained."""
        tips = []
        for name in ("HEAD", "refs/stash", "@{-1}"):
            with contextlib.suppress(Failure):
                tips += self.resolve(name).output(deadline).decode().split()
        if not set(tips) - {since}:
            return set()
        flags = ("--objects", "--no-object-names", "--missing=allow-any", "--max-count=50")
        command = self.start("rev-list", *flags, *tips, *([f"^{since}"] if since else []))
        return set(map(bytes.fromhex, command.output(deadline).decode().split()))
