"""Builds and signs a request. `${VAR}` is resolved here, at the last moment, and not kept."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from urllib.parse import quote, urlsplit

from hookd import __version__
from hookd.model.result import BadAnswer
from hookd.model.specs import Webhook
from hookd.secrets.masking import MASK
from hookd.util import paths
from hookd.util.regexes import lazy_regex
from hookd.webhooks import otlp
from hookd.webhooks.http import Request

VARIABLE = lazy_regex(r"\$\{(\w+)\}")
_CLAUDE_VARIABLE = lazy_regex(r"\$\{(\w+)\}|\$(\w+)")
_SECRET = lazy_regex(r"(?:whsec_)?[A-Za-z0-9+/]{8,}={0,2}")
_HEADER_NAME = lazy_regex(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_MIN_HIDDEN_CHARS = 6

Variables = Mapping[str, str]


def resolve(text: str, variables: Variables) -> str:
    def value(found: re.Match[str]) -> str:
        if given := variables.get(found[1]) or os.environ.get(found[1]):
            return given
        raise BadAnswer(f"the variable {found[1]} is not set; put it in {paths.env_file()}")

    return VARIABLE.sub(value, text)


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or re.search(r"[\x00-\x20]", url):
        raise BadAnswer("its `url` is not a whole http:// or https:// address")
    return url


def build(
    hook: Webhook, variables: Variables, body: bytes, message_id: str, batch_size: int = 0
) -> Request:
    """Raises `BadAnswer`. For Claude Code's handlers, `variables` is the caller's environment."""
    own = {"Content-Type": "application/json", "User-Agent": f"hookd/{__version__}"}
    if hook.format == "otlp":
        own["Content-Type"] = otlp.CONTENT_TYPE
    if hook.via:
        allowed = {name: variables.get(name, "") for name in hook.allowed_variables}
        given = {
            name: _CLAUDE_VARIABLE.sub(lambda found: allowed.get(found[1] or found[2], ""), value)
            for name, value in hook.headers.items()
        }
    else:
        given = {name: resolve(value, variables) for name, value in hook.headers.items()}
        label = quote(hook.name, safe=":", errors="replace")
        own |= {"X-AtomCode-Version": __version__, "webhook-id": message_id}
        if batch_size:
            own |= {"X-AtomCode-Webhook": label, "X-AtomCode-Batch-Size": str(batch_size)}
        else:
            own["X-AtomCode-Hook"] = label
    for name, value in given.items():
        if not _HEADER_NAME.fullmatch(name) or re.search(r"[\0\r\n]", value):
            raise BadAnswer(f"its header {name!r} holds a character that a header cannot")
    if hook.secret and hook.format != "otlp":
        own |= _signature(resolve(hook.secret, variables), message_id, body)
    taken = {name.lower() for name in given}
    headers = {name: value for name, value in own.items() if name.lower() not in taken}
    headers |= {name: value.strip() for name, value in given.items()}
    url = hook.url if hook.via else resolve(hook.url, variables)
    parts = urlsplit(check_url(url))
    if hook.format == "otlp" and parts.path in ("", "/"):  # A collector's base address.
        url = parts._replace(path=otlp.PATH).geturl()
    return Request(hook.method, url, headers, body)


def _signature(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    from standardwebhooks import Webhook as Signer

    if not _SECRET.fullmatch(secret) or len(secret.removeprefix("whsec_").rstrip("=")) % 4 == 1:
        raise BadAnswer(
            "its `secret` must be whsec_ and base64, as `openssl rand -base64 32` gives"
        )
    now = datetime.now(UTC)
    signature = Signer(secret).sign(message_id, now, body.decode())
    return {"webhook-timestamp": str(int(now.timestamp())), "webhook-signature": signature}


def without_secrets(text: str, hook: Webhook, variables: Variables) -> str:
    """An endpoint may echo what it was sent, and its answer gets logged."""
    names = VARIABLE.findall(" ".join([hook.url, hook.secret, *hook.headers.values()]))
    for name in [*names, *hook.allowed_variables]:
        if len(value := variables.get(name) or os.environ.get(name, "")) >= _MIN_HIDDEN_CHARS:
            text = text.replace(value, MASK)
    return text
