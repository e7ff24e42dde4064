"""Tells the calls that touch a secret file, whose text stays out of the log and the outbox."""

import functools
import re
from collections.abc import Callable

import re2
from msgspec.structs import replace

from hookd.analysis import analyze
from hookd.model.call import Call
from hookd.secrets.files import is_secret_file, name_pattern
from hookd.secrets.masking import MASK
from hookd.util.regexes import lazy_regex

# Past this, a hook's message is withheld whole and not compared with the secret text.
MAX_COMPARED_CHARS = 100_000
_MAX_SHOWN_PATH_CHARS = 200

_WORD = lazy_regex(r"""\\[nrt]|[^\s"'`\\=:,;(){}\[\]<>]{4,}""")


def concerns_secret_file(call: Call) -> bool:
    """Whether the call's output or error may quote a secret file."""
    return _secret_file(call, only_written=False) is not None


def without_secret_text(call: Call) -> Call:
    """Return `call`, with a mask in place of whatever it writes to a secret file."""
    if call.tool == "Read" or (path := _secret_file(call, only_written=True)) is None:
        return call
    path_arguments = analyze(call).tool.path_arguments
    mask = MASK if path_arguments else f"{MASK} (text for {path[-_MAX_SHOWN_PATH_CHARS:]})"
    # A path is told by its value, since the agent's own name for it stands beside hookd's.
    kept = [call.args.get("workdir"), *path_arguments]
    masked_keys = [
        key
        for key, value in call.args.items()
        if value and isinstance(value, str | list | dict) and value not in kept
    ]
    masks = dict.fromkeys(masked_keys if call.args else ["command"], mask)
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


def _secret_file(call: Call, *, only_written: bool) -> str | None:
    named = analyze(call).named_files(only_written=only_written)
    for path in named.paths:
        if is_secret_file(path, call.env):
            return path
    if any(_secret_name_search()(text.encode(errors="replace")) for text in named.unread):
        return "what may be a secret file"
    return None


@functools.cache
def _secret_name_search() -> Callable[[bytes], object]:
    search: Callable[[bytes], object] = re2.compile(name_pattern().encode()).search
    return search
