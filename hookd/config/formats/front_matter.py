"""Reads a rule file's front matter line by line, as hookify does. It is not YAML."""

import re

import msgspec

from hookd.config.formats.parsed import BadFile
from hookd.util.regexes import lazy_regex
from hookd.util.text import shorten

MAX_LINES = 2000
QUOTED = lazy_regex(r"""(?:"((?:\\.|[^"\\])*+)"|'((?:''|[^'])*+)')(?P<comment>\s+#.*)?""")
_COMMENT = lazy_regex(r"(?:^|\s)#.*")
_BLOCK_SCALAR = lazy_regex(r"[|>][+-]?\d?(?:\s+#.*)?")
_NEXT_INLINE_KEY = lazy_regex(r",\s*(?=(?:field|operator|pattern)\s*:)", re.IGNORECASE)

Item = list[tuple[int, str]]  # One `- ` entry of a list: its numbered lines, without the dash.


class Value(msgspec.Struct):
    text: str
    line: int
    items: list[Item] = []
    stray: list[int] = []  # Indented lines that belong to no list item.
    last_line: int = 0


class Document(msgspec.Struct):
    keys: dict[str, Value]
    repeated: list[tuple[str, int]]
    body: str
    closing_line: int


def read(text: str) -> Document:
    lines = text.split("\n")
    fences = [index for index, line in enumerate(lines) if line.rstrip() == "---"][:2]
    if text.startswith("---\r") and len(lines) == 1:
        raise BadFile("its lines end in CR alone; save it with LF or CRLF", 1)
    if not fences or any(line.strip() for line in lines[: fences[0]]):
        raise BadFile("a rule file must begin with a line `---` and its keys", 1)
    if len(fences) < 2:
        raise BadFile("the front matter has no closing line `---`", fences[0] + 1)
    if fences[1] - fences[0] > MAX_LINES:
        raise BadFile(f"the front matter may have at most {MAX_LINES} lines", fences[0] + 1)
    document = Document({}, [], "\n".join(lines[fences[1] + 1 :]).strip(), fences[1] + 1)
    current, margin = None, None
    for number, line in enumerate(lines[fences[0] + 1 : fences[1]], fences[0] + 2):
        content = line.strip()
        if not content or content.startswith("#"):
            continue
        indent = len(line) - len(line.lstrip())
        margin = indent if margin is None else margin
        if current and content[:2].rstrip() == "-":
            current.items.append([(number, content[1:].strip())])
        elif current and indent > margin and current.items:
            current.items[-1].append((number, content))
        elif current and indent > margin:
            current.stray.append(number)
        else:
            key, raw = _split(content, number)
            if key in document.keys:
                document.repeated.append((key, number))
            current = document.keys[key] = Value(raw, number)
        current.last_line = number
    return document


def _split(content: str, number: int) -> tuple[str, str]:
    key, colon, raw = content.partition(":")
    if not colon:
        raise BadFile(f'expected `key: value`, not "{shorten(content, 40)}"', number)
    return key.strip().lower().replace("-", "_"), raw.strip()


def is_block_scalar(raw: str) -> bool:
    return bool(_BLOCK_SCALAR.fullmatch(raw))


def scalar(raw: str, *, keeps_comment: bool = False) -> str:
    if quoted := QUOTED.fullmatch(raw):
        if quoted[1] is None:
            return quoted[2].replace("''", "'")
        return re.sub(r'\\([\\"])', r"\1", quoted[1])
    return raw if keeps_comment else _COMMENT.sub("", raw).strip()


def quoted(text: str) -> str:
    """Return `text` as a value that reads back unchanged, here and in hookify."""
    plain = text == text.strip() and scalar(text) == text and not is_block_scalar(text)
    if text and plain and not _NEXT_INLINE_KEY.search(text):
        return text
    return "'" + text.replace("'", "''") + "'"


def mapping(item: Item) -> dict[str, Value]:
    """Read a list item as keys and values."""
    lines = [(number, text) for number, text in item if text]
    if len(lines) == 1:
        number, text = lines[0]
        if text.startswith("{") and text.endswith("}"):
            text = text[1:-1].strip()
        lines = [(number, part) for part in _NEXT_INLINE_KEY.split(text, maxsplit=2)]
    pairs = {}
    for number, text in lines:
        key, raw = _split(text, number)
        pairs[key] = Value(raw, number)
        if is_block_scalar(raw):
            raise BadFile(f"`{key}` is a block scalar; write it on one line", number)
    return pairs
