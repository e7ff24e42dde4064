"""Reads one config file, falling back on its last good version."""

import contextlib
import errno
import os
import re
from collections.abc import Container, Iterable

import msgspec
from msgspec.structs import replace

from hookd.config.formats.parsed import BadFile, Level, Origin, Parsed, Parser, crashed
from hookd.config.formats.policies import keep_last_good, unreadable_policies
from hookd.config.last_good import Version, Versions
from hookd.config.losses import guards_of
from hookd.config.stamps import UNSURE, FileStamps, Obstacle, Stamp
from hookd.model.settings import KIB
from hookd.model.specs import PACK
from hookd.util.files import open_regular
from hookd_protocol import Diagnostic

MAX_UNTRUSTED_FILE_BYTES = 128 * KIB
_TRANSIENT_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO, errno.ESTALE)
_LINKED = "this symlink leads to a file with a problem; trust the project to see the details"
# What comes along from a web page or a word processor, and is hard to see in an editor.
_PASTED = (
    (r"^\s*```", "a Markdown code fence, which is not part of the config"),
    (r"[\u00a0\u202f]", "a no-break space; type a plain one"),
    (r"[=:]\s*[\u2018\u201c]|^\s*\u201c", "curly quotes; type straight ones"),
    (r"\r", "a carriage return with no line feed; save it with LF line ends"),
)

Trouble = BadFile | OSError | Obstacle


class Source(msgspec.Struct, frozen=True, eq=False):
    parsed: Parsed
    real_path: str
    stamp: Stamp
    good: Version | None  # The version that `parsed` came from.
    problem: Diagnostic | None = None

    @property
    def needs_reminder(self) -> bool:
        """Whether it is broken, and either is off or has been broken since before this daemon."""
        return bool(self.problem) and (self.good is None or self.good.is_restored)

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


class SourceReader:
    """Reads the files of one layer, parsing only those that changed."""

    def __init__(
        self,
        max_bytes: int,
        previous: Iterable[Source] = (),
        last_good: Versions | None = None,
        held: Container[str] = (),
    ) -> None:
        """The files in `held` are taken from `last_good`, whatever they hold now."""
        self.stamps = FileStamps()
        self.sources: list[Source] = []
        self.problems: list[Diagnostic] = []  # Those that belong to no one file.
        self.retry = False  # A read failed for a passing reason, such as no free descriptor.
        self._previous = {source.path: source for source in previous}
        self._last_good = last_good or {}
        self._held = held
        self._max_bytes = max_bytes
        self._real_paths: set[str] = set()
        self._reported: dict[Obstacle, Source] = {}

    def read(self, origin: Origin, parse: Parser) -> Source | None:
        """Return None if the file is absent, or was already read under another name."""
        path = origin.path
        stamp, real_path = self.stamps.stat(path), self.stamps.real_path(path)
        obstacle = self.stamps.obstacle(path)
        if real_path in self._real_paths or not (
            stamp is not None or obstacle or path in self._held
        ):
            return None
        self._real_paths.add(real_path)
        old = self._previous.get(path)
        if path in self._held:
            source = self._fall_back(origin, parse, None)
        elif obstacle:
            return self._behind(obstacle, self._fall_back(origin, parse, obstacle))
        elif old and stamp != UNSURE and (old.stamp, old.real_path) == (stamp, real_path):
            is_reusable = old.parsed.origin == origin and not old.problem
            source = old if is_reusable else self._read_anew(origin, parse)
        else:
            source = self._read_anew(origin, parse)
        self.sources.append(source)
        return source

    def exists(self, path: str) -> bool:
        return self.stamps.exists(path) or path in self._held

    def is_directory(self, path: str) -> bool:
        """Behind an obstacle, it is one if files were read from it."""
        was_one = any(file.startswith(f"{path}/") for file in self._last_good)
        return was_one if self.stamps.obstacle(path) else os.path.isdir(path)

    def list_directory(self, origin: Origin) -> list[str]:
        """Return the names in it, or those that it last had if it cannot be listed."""
        directory = origin.path
        known = [file for file in self._last_good if os.path.dirname(file) == directory]
        try:
            held = (os.path.basename(file) for file in known if file in self._held)
            return [*self.stamps.list_directory(directory), *held]
        except OSError as error:
            self._note_error(directory, error)
            inside = replace(origin, path=os.path.join(directory, "*"))
            if self.stamps.obstacle(inside.path):
                self.read(inside, lambda text, origin: Parsed(origin))  # This reports it.
            else:
                self.report("error", directory, f"cannot look for rules here: {error.strerror}")
            return list(map(os.path.basename, known))

    def report(self, level: Level, path: str, message: str, line: int | None = None) -> None:
        self.problems.append(Diagnostic(file=path, line=line, level=level, message=message))

    def _read_anew(self, origin: Origin, parse: Parser) -> Source:
        text = ""
        try:
            text = _decoded(self._bytes(origin))
            parsed = self._parsed(text, origin, parse)
        except (BadFile, OSError) as error:
            source = self._fall_back(origin, parse, error)
            self._note_error(origin.path, error)
            if not source.good:
                source.parsed.policies += unreadable_policies(text, origin, str(error))
            return source
        if any(entry.problem for entry in parsed.policies) and (last := self._last(origin, parse)):
            parsed.policies = keep_last_good(parsed.policies, last[0].policies)
        kept = [entry for entry in parsed.policies if entry.problem and entry.location]
        real_path = self.stamps.real_path(origin.path)
        good = Version(text, real_path, origin.trusted, guards_of(parsed), kept_policies=kept)
        return Source(parsed, real_path, self.stamps.by_path[origin.path], good)

    def _fall_back(self, origin: Origin, parse: Parser, trouble: Trouble | None) -> Source:
        path, parsed, good = origin.path, Parsed(origin), None
        real_path = self.stamps.real_path(path)
        if last := self._last(origin, parse):
            parsed, good = last
            real_path = good.real_path if real_path == path else real_path
        has_good = good is not None
        if isinstance(trouble, Obstacle):  # Its notice speaks of the whole directory.
            inside = (one for one in self.sources if one.path.startswith(f"{trouble.path}/"))
            has_good = has_good or any(one.good for one in inside)
        problem = _problem(path, trouble, has_good=has_good) if trouble else None
        stamp = self.stamps.by_path[path] if trouble else UNSURE
        return Source(parsed, real_path, stamp, good, problem)

    def _last(self, origin: Origin, parse: Parser) -> tuple[Parsed, Version] | None:
        """Return a file's last good version, if it has one that may be used."""
        # Whoever trusts a project has read its files as they are now, not as they once were.
        if (last := self._last_good.get(origin.path)) and (last.trusted or not origin.trusted):
            with contextlib.suppress(BadFile):  # Another release of hookd may have read it.
                parsed = self._parsed(last.text, origin, parse)
                parsed.policies = keep_last_good(parsed.policies, last.kept_policies)
                return parsed, last
        return None

    def _behind(self, obstacle: Obstacle, source: Source) -> Source | None:
        """Of the files that may be behind an obstacle, one is enough to report it."""
        reported = self._reported.get(obstacle)
        if reported and not source.good:
            return None
        if reported and not reported.good:
            self.sources.remove(reported)
        self._reported[obstacle] = source
        self.sources.append(source)
        return source

    def _parsed(self, text: str, origin: Origin, parse: Parser) -> Parsed:
        old = self._previous.get(origin.path)
        if old and old.good and old.good.text == text and old.parsed.origin == origin:
            if old.parsed.is_reusable:
                return old.parsed
        return _parse_text(text, origin, parse)

    def _note_error(self, path: str, error: Exception) -> None:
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
            if status.st_size > MAX_UNTRUSTED_FILE_BYTES and not origin.trusted:
                limit = f"{MAX_UNTRUSTED_FILE_BYTES} bytes until you run `hookd trust`"
                raise BadFile(f"too large: the limit is {limit}")
            return file.read(status.st_size + 1)


def parse_bytes(data: bytes, origin: Origin, parse: Parser) -> Parsed:
    return _parse_text(_decoded(data), origin, parse)


def _decoded(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile("not UTF-8 text; save it with the UTF-8 encoding", line) from None


def _parse_text(text: str, origin: Origin, parse: Parser) -> Parsed:
    try:
        return parse(text, origin)
    except BadFile as error:
        raise _with_likely_cause(error, text) from None
    except RecursionError:
        raise BadFile("nested too deeply") from None
    except ValueError as error:  # Such as a number with thousands of digits.
        raise BadFile(str(error)) from None
    except Exception as error:  # A bug in hookd or in a library must not cost the other files.
        raise BadFile(crashed(error)) from None


def _with_likely_cause(error: BadFile, text: str) -> BadFile:
    if error.line and str(error).startswith("not valid"):
        line = "".join(text.split("\n")[error.line - 1 : error.line])
        for pattern, cause in _PASTED:
            if re.search(pattern, line):
                return BadFile(f"{error}; this line has {cause}", error.line)
    return error


def _problem(path: str, trouble: Trouble, *, has_good: bool) -> Diagnostic:
    line = None
    if isinstance(trouble, BadFile):
        cause, line = str(trouble), trouble.line
    elif isinstance(trouble, Obstacle):
        cause, path = trouble.cause, trouble.path
    else:
        cause = f"cannot be read: {trouble.strerror}"
    effect = "Its last good version stays in force." if has_good else "Nothing in it is in force."
    end = "" if cause.endswith("?") else "."
    return Diagnostic(file=path, line=line, level="error", message=f"{cause}{end} {effect}")
