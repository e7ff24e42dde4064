"""One file's change, as counts of lines and as a patch in git's format."""

import base64
import bisect
import copy
import difflib
import functools
import os
import zlib
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from hookd.model.settings import MIB
from hookd.undo.records import ABSENT, PathState, blob_id
from hookd.util.paths import relative_to
from hookd.util.text import one_line, printable

MAX_BYTES = MIB
MAX_LINES = 30_000  # Comparing takes memory that grows with the square of this.

SECRET, BINARY, LARGE, PRUNED = "secret file", "binary", "very large", "no longer saved"
HOLDS_SECRET = "holds a secret"
NO_NEWLINE = b"\\ No newline at end of file"

# Returns a state's content, or at least `MAX_BYTES + 1` of it. None if it has gone.
Read = Callable[[PathState], bytes | None]


class FileDiff:
    """`withheld` says why its text is not shown, if it is not."""

    def __init__(
        self,
        path: bytes,
        root: bytes,
        states: tuple[PathState, PathState],
        read: Read,
        *,
        is_secret: bool,
        holds_secret: Callable[[bytes], bool],
    ) -> None:
        self.path = path
        self.relative = relative_to(os.fsdecode(path), os.fsdecode(root))
        self.name = one_line(self.relative or os.fsdecode(path))
        self.before, self.after = (ABSENT if s.kind == "directory" else s for s in states)
        self.withheld = SECRET if is_secret else ""
        self.has_others_edits = False
        self._old, self._new = self._content(self.before, read), self._content(self.after, read)
        self._holds_secret = holds_secret
        self._withhold_if_secret_shows()
        if self._is_only_mode and self.withheld and not is_secret:
            self.withheld, self._old, self._new = "", b"", b""  # Its text does not matter.

    def _content(self, state: PathState, read: Read) -> bytes:
        if self.withheld or state.kind == "absent":
            return b""
        content = read(state) if state.oid and state.size <= MAX_BYTES else None
        if state.size > MAX_BYTES:
            self.withheld = LARGE
        elif content is None:
            self.withheld = PRUNED if state.oid and not state.problem else "not saved"
        elif b"\0" in content:
            self.withheld = BINARY
        elif len(content) > MAX_BYTES or content.count(b"\n") > MAX_LINES:
            self.withheld = LARGE
        return content or b""

    def _withhold_if_secret_shows(self) -> None:
        """A secret in lines that the patch leaves out is no reason to hide the change."""
        if self.withheld or not (self._holds_secret(self._old) or self._holds_secret(self._new)):
            return
        matcher = _Matcher(self._old, self._new)
        spans = [span for hunk in matcher.get_grouped_opcodes() for span in hunk]
        old = b"".join(line for _, start, end, _, _ in spans for line in matcher.old[start:end])
        new = b"".join(line for _, _, _, start, end in spans for line in matcher.new[start:end])
        if self._holds_secret(old) or self._holds_secret(new):
            self.withheld = HOLDS_SECRET

    @property
    def _is_only_mode(self) -> bool:
        before, after = self.before, self.after
        return before.kind == after.kind and bool(before.oid) and before.oid == after.oid

    @property
    def verb(self) -> str:
        if self.before.kind == "absent":
            return "created"
        return "deleted" if self.after.kind == "absent" else "changed"

    @functools.cached_property
    def counts(self) -> tuple[int, int] | None:
        """The lines added and removed."""
        if self.withheld:
            return None
        matcher = _Matcher(self._old, self._new)
        same = sum(block.size for block in matcher.get_matching_blocks())
        return len(matcher.new) - same, len(matcher.old) - same

    @property
    def size(self) -> str:
        """Such as `+3 -1`, or `binary`."""
        return self.withheld if self.counts is None else "+{} -{}".format(*self.counts)

    @property
    def out_of_reach(self) -> str:
        """Why `git apply` would refuse its name, if it would."""
        if self.relative is None:
            return "outside the working tree"
        return "in git's own directory" if ".git" in self.relative.lower().split("/") else ""

    def followed_by(self, later: "FileDiff") -> "FileDiff":
        """Return both as one change, without what others changed in the file between them.

        git would refuse the later one alone if it met those lines. Where it builds on them, they
        have to stay.
        """
        both = copy.copy(later)
        both.before, both._old = self.before, self._old
        both.withheld = self.withheld or later.withheld
        both.has_others_edits = self.has_others_edits
        if both.withheld or later.after.kind == "absent":
            return both
        kinds = {self.after.kind, later.before.kind, later.after.kind}
        new = _carried_over(later._old, later._new, self._new) if kinds == {"file"} else None
        if new is None:
            both.has_others_edits = True
        else:
            both._new, both.after = new, replace(later.after, oid=blob_id(new))
        both._withhold_if_secret_shows()
        return both

    def lines(self) -> list[bytes]:
        """Return the patch. What git could not apply is a comment, which it passes over."""
        if self.withheld:
            return [f"# {self.name}: {self.verb}; {self.withheld}".encode()]
        lines = [line for part in self._parts() for line in self._text_patch(*part)]
        if not lines and self.before.mode == self.after.mode:
            return [f"# {self.name}: changed, and changed back".encode()]
        if not lines:
            modes = f"mode {self.before.mode:o} became {self.after.mode:o}"
            return [f"# {self.name}: {modes}".encode()]
        if self.out_of_reach:
            heading = f"# {self.name}: {self.verb}, {self.out_of_reach}".encode()
            return [heading, *(b"# " + line for line in lines[1:])]
        return lines

    def inert_lines(self) -> list[bytes]:
        """Return a patch that is as exact, and of which no terminal would obey a byte."""
        lines = self.lines()
        texts = [line.removesuffix(b"\r").decode(errors="replace") for line in lines]
        if all(printable(text) == text for text in texts):
            return lines
        lines = [b"# " + printable(text.removeprefix("# ")).encode() for text in texts]
        if not self.out_of_reach:
            for before, after, _, new in self._parts():
                lines += self._header(before, after) + _binary_patch(before, after, new)
        return lines

    def _parts(self) -> list[tuple[PathState, PathState, bytes, bytes]]:
        """To git, a file that becomes a link is one deletion and one creation."""
        if self.before.kind == self.after.kind == "absent":
            return []
        if {self.before.kind, self.after.kind} == {"file", "link"}:
            return [(self.before, ABSENT, self._old, b""), (ABSENT, self.after, b"", self._new)]
        return [(self.before, self.after, self._old, self._new)]

    def _quoted(self, side: bytes) -> bytes:
        name = side + os.fsencode(self.relative or os.fsdecode(self.path).lstrip("/"))
        text = os.fsdecode(name)
        if text.isprintable() and not set(text) & set('"\\'):
            return name
        is_plain = [32 <= byte < 127 and byte not in b'"\\' for byte in name]
        spelt = (b"%c" % b if ok else b"\\%03o" % b for b, ok in zip(name, is_plain, strict=True))
        return b'"%s"' % b"".join(spelt)

    def _header(self, before: PathState, after: PathState) -> list[bytes]:
        lines = [b"diff --git %s %s" % (self._quoted(b"a/"), self._quoted(b"b/"))]
        if before.kind == "absent":
            lines.append(b"new file mode " + _git_mode(after))
        elif after.kind == "absent":
            lines.append(b"deleted file mode " + _git_mode(before))
        elif _git_mode(before) != _git_mode(after):
            lines += [b"old mode " + _git_mode(before), b"new mode " + _git_mode(after)]
        return lines

    def _text_patch(
        self, before: PathState, after: PathState, old: bytes, new: bytes
    ) -> list[bytes]:
        lines = self._header(before, after)
        if old == new:
            return lines if lines[1:] else []
        for mark, state, side in ((b"--- ", before, b"a/"), (b"+++ ", after, b"b/")):
            name = b"/dev/null" if state.kind == "absent" else self._quoted(side)
            lines.append(mark + name + (b"\t" if b" " in name else b""))
        return [*lines, *_hunks(_Matcher(old, new))]


class _Matcher(difflib.SequenceMatcher[bytes]):
    """difflib's own search can take minutes on a long file, so it only forms the hunks."""

    def __init__(self, old: bytes, new: bytes) -> None:
        super().__init__(None, [], [])
        self.old, self.new = _lines(old), _lines(new)

    def get_matching_blocks(self) -> list[difflib.Match]:
        from rapidfuzz.distance import Indel

        numbers: dict[bytes, int] = {}
        old, new = (
            [numbers.setdefault(line, len(numbers)) for line in side]
            for side in (self.old, self.new)
        )
        blocks = Indel.editops(old, new).as_matching_blocks()
        return [difflib.Match(block.a, block.b, block.size) for block in blocks]


def _lines(content: bytes) -> list[bytes]:
    """As in git, a carriage return ends no line."""
    *ended, rest = content.split(b"\n")
    return [line + b"\n" for line in ended] + ([rest] if rest else [])


def _carried_over(old: bytes, new: bytes, other: bytes) -> bytes | None:
    """Make the edits from `old` to `new` in `other`. Return None if it lacks their lines."""
    edits, common = _Matcher(old, new), _Matcher(old, other)
    lines, blocks = common.new, [block for block in common.get_matching_blocks() if block.size]
    for tag, start, end, new_start, new_end in reversed(edits.get_opcodes()):
        if tag == "equal":
            continue
        number = bisect.bisect_right(blocks, start, key=lambda block: block.a) - 1
        if number < 0 or end > (block := blocks[number]).a + block.size:
            return None
        shift = block.b - block.a
        lines[start + shift : end + shift] = edits.new[new_start:new_end]
    is_whole = all(line.endswith(b"\n") for line in lines[:-1])
    return b"".join(lines) if is_whole else None


def _hunks(matcher: _Matcher) -> Iterator[bytes]:
    for group in matcher.get_grouped_opcodes():
        first, last = group[0], group[-1]
        yield b"@@ -%s +%s @@" % (_range(first[1], last[2]), _range(first[3], last[4]))
        for tag, old_start, old_end, new_start, new_end in group:
            old, new = matcher.old[old_start:old_end], matcher.new[new_start:new_end]
            for sign, lines in [(b" ", old)] if tag == "equal" else [(b"-", old), (b"+", new)]:
                for line in lines:
                    yield sign + line.removesuffix(b"\n")
                    if not line.endswith(b"\n"):
                        yield NO_NEWLINE


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + 1 if end > start else start, end - start)


def _git_mode(state: PathState) -> bytes:
    if state.kind == "link":
        return b"120000"
    return b"100755" if state.mode & 0o100 else b"100644"


def _binary_patch(before: PathState, after: PathState, content: bytes) -> list[bytes]:
    ids = (state.oid.hex().encode() or b"0" * 40 for state in (before, after))
    lines = [b"index " + b"..".join(ids), b"GIT binary patch", b"literal %d" % len(content)]
    packed = zlib.compress(content)
    # Each line begins with a letter for its length in bytes.
    letters = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
    for start in range(0, len(packed), len(letters)):
        piece = packed[start : start + len(letters)]
        lines.append(b"%c" % letters[len(piece) - 1] + base64.b85encode(piece, pad=True))
    return [*lines, b""]


def styled(lines: list[bytes]) -> Iterator[tuple[str, str]]:
    """Yield each line of one file's patch as printable text, with a style that Rich knows."""
    is_in_hunk = False
    for line in lines:
        text = printable(line.removesuffix(b"\r").decode(errors="backslashreplace"))
        is_in_hunk = text.startswith("@@") or (is_in_hunk and not text.startswith("diff"))
        if text.startswith("#"):
            yield text, "yellow"
        elif is_in_hunk:
            yield text, {"+": "green", "-": "red", "@": "cyan"}.get(text[0], "")
        else:
            yield text, "bold"
