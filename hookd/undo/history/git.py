"""Runs git on a repository, without running anything that the repository's config names.

Commands that open objects or working files take their config from a stand-in directory of hookd's
own, so to them no filter, fsmonitor, hook or remote exists. The stand-in also has the packs that
hookd keeps, and borrows all other objects from the repository.
"""

import contextlib
import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterable
from typing import BinaryIO

from hookd.undo import Deadline, Failure
from hookd.util.files import open_regular, replace_file
from hookd.util.text import decoded, shorten

MAX_SETTINGS_BYTES = 1 << 20
_POLL_S = 0.02

_SHA256_CONFIG = b"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
_SETTINGS = (
    r"^(core\.(autocrlf|eol|excludesfile|attributesfile)|extensions\.objectformat"
    r"|branch\..*\.(remote|merge))$"
)
_NO_PROGRAMS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false")
_ALWAYS = {"GIT_OPTIONAL_LOCKS": b"0", "GIT_NO_REPLACE_OBJECTS": b"1", "GIT_NO_LAZY_FETCH": b"1"}

Argument = str | bytes


def read_small(path: bytes) -> bytes:
    """Return nothing for a file that cannot be read."""
    try:
        with open_regular(os.fsdecode(path)) as file:
            return file.read(MAX_SETTINGS_BYTES)
    except (OSError, ValueError):
        return b""


def lines(items: Iterable[bytes], prefix: bytes = b"") -> bytes:
    return b"".join([prefix + item + b"\n" for item in items])


class Git:
    def __init__(self, common_dir: bytes, directory: str) -> None:
        self.common_dir = common_dir
        name = hashlib.sha256(common_dir).hexdigest()[:16]
        self._stand_in = os.fsencode(f"{directory}/git/{name}")
        self.own_objects = self._stand_in + b"/objects"
        self.object_directories = common_dir + b"/objects", self.own_objects
        self._settings: dict[str, str] = {}
        self._config: bytes | None = None

    def read_settings(self, deadline: Deadline) -> None:
        """Ask git for them, if the repository's config has changed."""
        config = read_small(self.common_dir + b"/config")
        if config != self._config:
            found = self.run_configured(deadline, "config", "-z", "--get-regexp", _SETTINGS)
            pairs = (os.fsdecode(line).partition("\n") for line in found.split(b"\0"))
            self._settings, self._config = {key: value for key, _, value in pairs if key}, config

    @property
    def is_sha1(self) -> bool:
        return self._settings.get("extensions.objectformat", "sha1") == "sha1"

    @property
    def converts_line_ends(self) -> bool:
        return self._settings.get("core.autocrlf", "false") != "false"

    def upstreams(self) -> dict[str, str]:
        """Return the settings that say what each branch tracks."""
        return {key: value for key, value in self._settings.items() if key.startswith("branch.")}

    def rule_files(self, kind: str) -> list[bytes]:
        """Return the files of `exclude` or `attributes` rules that lie outside the working tree.

        The last has the last word.
        """
        key, name = ("excludesfile", "ignore") if kind == "exclude" else ("attributesfile", kind)
        config = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        own = os.path.expanduser(self._settings.get(f"core.{key}", f"{config}/git/{name}"))
        return [os.fsencode(own), self.common_dir + b"/info/" + kind.encode()]

    def run_configured(
        self,
        deadline: Deadline,
        *args: Argument,
        git_dir: bytes = b"",
        env: dict[str, bytes] | None = None,
    ) -> bytes:
        """Run with the repository's own config, for commands that touch no working file."""
        env = {"GIT_DIR": git_dir or self.common_dir} | (env or {})
        return _run([*_NO_PROGRAMS, *args], env, deadline)

    def run(self, deadline: Deadline, *args: Argument, given: bytes = b"") -> bytes:
        """Run a command that sees only objects."""
        return _run(args, self._prepared(), deadline, given)

    def run_in(
        self,
        root: bytes,
        git_dir: bytes,
        deadline: Deadline,
        *args: Argument,
        given: bytes = b"",
        cwd: bytes = b"",
    ) -> bytes:
        """Run a command that also sees a working tree and its index."""
        env = self._prepared() | {"GIT_DIR": git_dir, "GIT_WORK_TREE": root}
        core = [f"{key}={value}" for key, value in self._settings.items() if key.startswith("core")]
        options = [word for setting in core for word in ("-c", setting)]
        return _run([*options, *args], env, deadline, given, cwd or root)

    def run_on_real_objects(self, deadline: Deadline, *args: Argument, given: bytes) -> bytes:
        """Run a command to which the packs that hookd keeps do not exist."""
        env = self._prepared() | {"GIT_OBJECT_DIRECTORY": self.common_dir + b"/objects"}
        return _run(args, env, deadline, given)

    def write_pack(self, revisions: bytes, file: BinaryIO, limit: int, deadline: Deadline) -> None:
        """Raise `Failure` as soon as the pack is larger than `limit`."""
        args = ("pack-objects", "-q", "--revs", "--stdout", "--window=0", "--missing=allow-any")
        _run(args, self._prepared(), deadline, revisions, output=(file, limit))

    def _prepared(self) -> dict[str, bytes]:
        """Bring the stand-in up to date, and return the environment that selects it."""
        files = {
            b"HEAD": b"ref: refs/heads/none\n",
            b"config": b"" if self.is_sha1 else _SHA256_CONFIG,
            b"objects/info/alternates": self.common_dir + b"/objects\n",
        }
        for name in (b"info/exclude", b"info/attributes", b"shallow"):
            files[name] = read_small(self.common_dir + b"/" + name)
        try:
            for inner in (b"/..", b"", b"/refs", b"/info", b"/objects", b"/objects/info"):
                os.makedirs(os.path.normpath(self._stand_in + inner), 0o700, exist_ok=True)
            for name, content in files.items():
                if read_small(path := self._stand_in + b"/" + name) != content:
                    replace_file(os.fsdecode(path), content, mode=0o600, durable=False)
        except OSError as error:
            raise Failure(f"{os.fsdecode(self._stand_in)}: {error.strerror}") from None
        return {
            "GIT_DIR": self._stand_in,
            "GIT_COMMON_DIR": self._stand_in,
            "GIT_CONFIG_GLOBAL": b"/dev/null",
            "GIT_CONFIG_NOSYSTEM": b"1",
        }


def run_outside_repository(deadline: Deadline, *args: Argument) -> bytes:
    """Run a command that works on plain files."""
    env = {"GIT_CONFIG_GLOBAL": b"/dev/null", "GIT_CONFIG_NOSYSTEM": b"1"}
    return _run(args, env, deadline)


def _run(
    args: Iterable[Argument],
    env: dict[str, bytes],
    deadline: Deadline,
    given: bytes = b"",
    cwd: bytes = b"/",
    output: tuple[BinaryIO, int] | None = None,
) -> bytes:
    inherited = ("HOME", "XDG_CONFIG_HOME")
    own = {name: os.fsencode(os.environ[name]) for name in inherited if name in os.environ}
    # With a relative directory in `PATH`, the project could supply its own `git`.
    own["PATH"] = os.fsencode(os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))
    deadline.left_s()
    try:
        # `communicate` cannot go on writing to a pipe after a timeout, so the input is a file.
        with tempfile.TemporaryFile() if given else open(os.devnull, "rb") as source:
            if given:
                source.write(given)
                source.seek(0)
            process = subprocess.Popen(
                ["git", *args],
                cwd=cwd,
                env=own | _ALWAYS | env,
                stdin=source,
                stdout=output[0] if output else subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
    except OSError as error:
        raise Failure(f"git cannot be started: {error.strerror}") from None
    with process:
        try:
            out, err = _finished(process, deadline, output)
        finally:
            process.kill()
    # The commands used here exit 1, in silence, to say that they found nothing.
    if process.returncode not in (0, 1) or (process.returncode and err):
        raise Failure("git says: " + shorten(decoded(err).strip().rpartition("\n")[2], 200))
    return out or b""


def _finished(
    process: subprocess.Popen[bytes], deadline: Deadline, output: tuple[BinaryIO, int] | None
) -> tuple[bytes | None, bytes]:
    result = None
    while result is None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            result = process.communicate(timeout=_POLL_S if output else deadline.left_s())
        if output and os.fstat(output[0].fileno()).st_size > output[1]:
            raise Failure("it is too large")
        if result is None:
            deadline.left_s()
    return result
