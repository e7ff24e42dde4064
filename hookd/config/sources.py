"""Reads one config file, falling back on its last good version."""

import errno
import os
import re
from collections import OrderedDict

import msgspec

from hookd.config.formats.parsed import BadFile, Level, Origin, Parsed, Parser
from hookd.config.stamps import UNSURE, FileStamps, Stamp
from hookd.model.settings import MIB
from hookd.model.specs import PACK
from hookd.util.files import open_regular
from hookd_protocol import Diagnostic

MAX_KEPT_BYTES = 8 * MIB
_KEPT_OVERHEAD_BYTES = 300
_TRANSIENT_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO, errno.ESTALE)
_LINKED = "this symlink leads to a file with a problem; trust the project to see the details"
# What comes along from a web page or a word processor, and is hard to see in an editor.
_PASTED = (
    (r"^\s*```", "a Markdown code fence, which is not part of the config"),
    (r"[\u00a0\u202f]", "a no-break space; type a plain one"),
    (r"[=:]\s*[\u2018\u201c]|^\s*\u201c", "curly quotes; type straight ones"),
    (r"\r", "a carriage return with no line feed; save it with LF line ends"),
)


class Source(msgspec.Struct, frozen=True, eq=False):
    parsed: Parsed
    real_path: str
    stamp: Stamp
    good: bytes | None  # The version that `parsed` came from.
    problem: Diagnostic | None = None

    @property
    def path(self) -> str:
        return self.parsed.origin.path

    @property
    def is_private(self) -> bool:
        """Whether to quote nothing from it: an untrusted symlink may lead to a secret file."""
        return not self.parsed.origin.trusted and self.real_path != self.path

    @property
    def diagnostics(self) -> list[Diagnostic]:
        found = [*filter(None, [self.problem]), *self.parsed.diagnostics]
        if found and self.is_private:
            worst = min(found, key=lambda diagnostic: diagnostic.level)
            return [Diagnostic(file=self.path, level=worst.level, message=_LINKED)]
        return found


class LastGoodCache:
    """The last good bytes of files whose projects were evicted.

    Those of broken files are never dropped, since no other copy of them exists.
    """

    def __init__(self) -> None:
        self._broken: dict[str, bytes] = {}
        self._healthy: OrderedDict[str, bytes] = OrderedDict()
        self._size = 0

    def keep(self, source: Source) -> None:
        self.take(source.path)
        if source.good is None:
            return
        if source.problem:
            self._broken[source.path] = source.good
            return
        self._healthy[source.path] = source.good
        self._size += len(source.good) + _KEPT_OVERHEAD_BYTES
        while self._size > MAX_KEPT_BYTES:
            self.take(next(iter(self._healthy)))

    def take(self, path: str) -> bytes | None:
        if (good := self._healthy.pop(path, None)) is not None:
            self._size -= len(good) + _KEPT_OVERHEAD_BYTES
        return self._broken.pop(path, good)


class SourceReader:
    """Reads the files of one layer, parsing only those that changed."""

    def __init__(self, previous: tuple[Source, ...], kept: LastGoodCache, max_bytes: int) -> None:
        self.stamps = FileStamps()
        self.sources: list[Source] = []
        self.problems: list[Diagnostic] = []  # Those that belong to no one file.
        self.retry = False  # A read failed for a passing reason, such as no free descriptor.
        self.previous = {source.path: source for source in previous}
        self._kept = kept
        self._max_bytes = max_bytes
        self._real_paths: set[str] = set()

    def read(self, origin: Origin, parse: Parser) -> Source | None:
        """Return None if the file is absent, or was already read under another name."""
        path = origin.path
        stamp = self.stamps.stat(path)
        real_path = self.stamps.resolve(path) or path
        old = self.previous.get(path)
        good = old.good if old else self._kept.take(path)
        if stamp is None or real_path in self._real_paths:
            return None
        self._real_paths.add(real_path)
        reusable = old if old and old.parsed.origin == origin else None
        if reusable and stamp != UNSURE and reusable.stamp == stamp and not reusable.problem:
            self.sources.append(reusable)
            return reusable

        def parsed_from(data: bytes) -> Parsed:
            if reusable and data == good:
                return reusable.parsed
            return parse_bytes(data, origin, parse)

        try:
            data = self._bytes(origin)
            source = Source(parsed_from(data), real_path, stamp, data)
        except (BadFile, OSError) as error:
            parsed = Parsed(origin) if good is None else parsed_from(good)
            problem = _problem(path, error, has_good=good is not None)
            source = Source(parsed, real_path, stamp, good, problem)
            self.note_error(path, error)
        self.sources.append(source)
        return source

    def report(self, level: Level, path: str, message: str, line: int | None = None) -> None:
        self.problems.append(Diagnostic(file=path, line=line, level=level, message=message))

    def note_error(self, path: str, error: Exception) -> None:
        if isinstance(error, OSError) and error.errno in _TRANSIENT_ERRORS:
            self.stamps.by_path[path] = UNSURE
            self.retry = True

    def _bytes(self, origin: Origin) -> bytes:
        with open_regular(origin.path) as file:
            status = os.fstat(file.fileno())
            # A pack belongs to whoever installed hookd.
            if status.st_uid not in (0, os.geteuid()) and origin.scope is not PACK:
                raise BadFile(f"skipped, since it belongs to another user (uid {status.st_uid})")
            if status.st_size > self._max_bytes:
                raise BadFile(f"too large: the limit is {self._max_bytes} bytes (max_config_bytes)")
            return file.read(status.st_size + 1)


def parse_bytes(data: bytes, origin: Origin, parse: Parser) -> Parsed:
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n")
        return parse(text, origin)
    except BadFile as error:
        raise _with_likely_cause(error, text) from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile("not UTF-8 text; save it with the UTF-8 encoding", line) from None
    except RecursionError:
        raise BadFile("nested too deeply") from None
    except ValueError as error:  # Such as a number with thousands of digits.
        raise BadFile(str(error)) from None


def _with_likely_cause(error: BadFile, text: str) -> BadFile:
    if error.line and str(error).startswith("not valid"):
        line = "".join(text.split("\n")[error.line - 1 : error.line])
        for pattern, cause in _PASTED:
            if re.search(pattern, line):
                return BadFile(f"{error}; this line has {cause}", error.line)
    return error


def _problem(path: str, error: BadFile | OSError, *, has_good: bool) -> Diagnostic:
    if isinstance(error, BadFile):
        cause, line = str(error), error.line
    elif isinstance(error, FileNotFoundError):
        cause, line = "a symlink to a file that does not exist", None
    else:
        cause, line = f"cannot be read: {error.strerror}", None
    effect = "Its last good version stays in force." if has_good else "Nothing in it is in force."
    end = "" if cause.endswith("?") else "."
    return Diagnostic(file=path, line=line, level="error", message=f"{cause}{end} {effect}")
