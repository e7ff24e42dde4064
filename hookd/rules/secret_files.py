"""Tells the calls that touch a secret file, whose text stays out of the log and the outbox."""

import functools
import re
from collections.abc import Callable, Iterator

import re2
from msgspec.structs import replace

from hookd.analysis.calls import files_of_tool, line_of
from hookd.analysis.paths.marks import shown
from hookd.model import tools
from hookd.model.call import Call
from hookd.rules.implied import has_implied, implied_calls
from hookd.rules.search import MAX_QUICK_CHARS
from hookd.secrets.files import is_secret_file, name_pattern
from hookd.secrets.masking import MASK
from hookd.util.regexes import lazy_regex

# Past this, a hook's message is withheld whole and not compared with the secret text.
MAX_COMPARED_CHARS = 100_000

# A target that the shell must first work out, as in `> "$OUT"` or `tee .e'n'v`.
_UNCLEAR_TARGET = r"""(?:>\|?|\b(?:tee|sponge)(?: -\S+)*|\bof=) *[^\s;|&]*[$`'"\\*?{\[]"""
_PATH_KEY_ENDS = ("path", "file", "filename", "file_name", "destination")
_WORD = lazy_regex(r"""\\[nrt]|[^\s"'`\\=:,;(){}\[\]<>]{4,}""")
_UNSURE = "what may be a secret file"


def concerns_secret_file(call: Call) -> bool:
    """Whether the call's output or error may quote a secret file."""
    fields = ("reads", "changes", "path")
    return any(_secret_files(call, fields, is_thorough=True))


def without_secret_text(call: Call) -> Call:
    """Return `call`, with a mask in place of whatever it writes to a secret file."""
    path = next(_secret_files(call, ("writes",), is_thorough=False), None)
    if path is None or call.tool == "Read":
        return call
    mask = MASK if _paths(call) else f"{MASK} (text for {path[-200:]})"
    # An agent's own name for an argument stands beside hookd's, with the same value.
    places = [call.args.get("workdir"), *_paths(call)]
    texts = [
        key
        for key, value in call.args.items()
        if value and isinstance(value, str | list | dict) and value not in places
    ]
    masks = dict.fromkeys(texts if call.args else ["command"], mask)
    return replace(call, tool_input=call.args | masks)


def without_quotations(text: str, call: Call) -> str:
    """Mask the words that a hook's message has from the text of a secret file."""
    sources = [] if without_secret_text(call) is call else [call.tool_input]
    if (call.event.tool_output or call.error) and concerns_secret_file(call):
        sources += filter(None, [call.event.tool_output, call.error])
    if not sources:
        return text
    if len(secret := str(sources)) > MAX_COMPARED_CHARS:
        return MASK

    def masked(found: re.Match[str]) -> str:
        word = found[0].rstrip(".…")
        return MASK if len(word) > 3 and word in secret and not is_secret_file(word) else found[0]

    return _WORD.sub(masked, text)


@functools.cache
def _search(pattern: str) -> Callable[[bytes], object]:
    search: Callable[[bytes], object] = re2.compile(pattern.encode()).search
    return search


def _paths(call: Call) -> list[str]:
    """Return the arguments that name a file, whatever the tool calls them."""
    return [
        value
        for key, value in call.args.items()
        if isinstance(value, str) and key.lower().endswith(_PATH_KEY_ENDS)
    ]


def _secret_files(call: Call, fields: tuple[str, ...], *, is_thorough: bool) -> Iterator[str]:
    """Yield the secret files among these fields of a call, as the rules see them."""
    is_secret = functools.partial(is_secret_file, env=call.env)
    if call.is_split:
        for part in call.parts():
            yield from _secret_files(part, fields, is_thorough=is_thorough)
    elif "command" in call.args:
        # Most lines can name no such file, and are not parsed for this.
        text = f"{call.event.cwd} {call.args['command']}".encode(errors="replace")
        if is_thorough or _search(f"{name_pattern()}|{_UNCLEAR_TARGET}")(text):
            commands = line_of(call).quick
            if commands is None and _search(name_pattern())(text):
                yield _UNSURE
            paths = (path for one in commands or () for name in fields for path in one.texts(name))
            yield from filter(is_secret, map(shown, paths))
    if call.tool != "Bash":
        yield from _of_unknown_tool(call, fields, is_thorough=is_thorough)
        yield from filter(is_secret, map(call.absolute, _paths(call)))
    if call.tool in tools.WRITERS:
        # A patch's text for a file that it moves is also given with the old path.
        if call.args.get("deleted") and call.args.get("new_string"):
            if _search(name_pattern())(str(call.event.tool_input).encode(errors="replace")):
                yield _UNSURE
    elif "reads" in fields and call.tool != "Bash":
        yield from filter(is_secret, map(shown, files_of_tool(call, "reads")))


def _of_unknown_tool(call: Call, fields: tuple[str, ...], *, is_thorough: bool) -> Iterator[str]:
    """Such a tool does what the packs take it to do."""
    before = call if call.name == "pre_tool_use" else replace(call, name="pre_tool_use")
    if not has_implied(before):
        return
    if call.size <= MAX_QUICK_CHARS:
        for implied in implied_calls(before):
            if implied.tool != "Read" or "reads" in fields:
                yield from _secret_files(implied, fields, is_thorough=is_thorough)
    elif _search(name_pattern())(str(call.tool_input).encode(errors="replace")):
        yield _UNSURE
