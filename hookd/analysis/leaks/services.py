"""Tells a secret that logs in to its own service from one that is sent somewhere else."""

import re

from hookd.analysis.programs.senders import Sending
from hookd.analysis.programs.verbs import word_set
from hookd.util.regexes import lazy_regex

_MAX_FIELD_CHARS = 40

# The words of a variable's name that say nothing of the service that it is for.
_GENERIC_WORDS = word_set(
    """token secret password passwd pass pwd passphrase key apikey pat credential credentials auth
    api access private client app my user admin test dev prod staging bot session refresh bearer
    oauth jwt id service account personal"""
)
# For a word in the name of a variable or a program, the other words that its hosts may have.
ALSO_CALLED = {
    "gh": "github",
    "glab": "gitlab",
    "ci": "gitlab",
    "gcloud": "google",
    "gcp": "google",
    "gemini": "google",
    "youtube": "google",
    "az": "azure|microsoft|windows",
    "azure": "microsoft|windows",
    "hf": "huggingface",
    "tg": "telegram",
    "cf": "cloudflare",
    "claude": "anthropic",
    "openai": "openrouter|deepseek|azure|aliyun|moonshot",
    "webhook": "stripe",
}
_WELL_KNOWN = lazy_regex(r"github|gitlab|aws|openai|anthropic|stripe|slack|npm|pypi|huggingface")
_STANDARD_LOGIN_FIELD = lazy_regex(
    r"(?i)(?:client_?secret|(?:access|refresh)_?token|api_?key|appid|password)\W{1,6}$"
)
_LOGIN_FIELD = lazy_regex(r"""(?i)(?:key|token|secret|pass\w*|auth\w*|appid|jwt)\W{1,6}$""")


def is_sent_as_data(text: str, sent: Sending, service: str | None) -> bool:
    """Whether the secret that `text` stands for is sent, other than to log in to `service`."""
    # What comes just before the secret names the field that it is in.
    fields = [data[: data.find(text)][-_MAX_FIELD_CHARS:] for data in sent.data if text in data]
    if not fields:
        return False
    if service is None:
        return True
    host = sent.host.replace(text.lower(), "")
    if host.startswith("$"):
        return False
    words = _host_words(service)
    if not words:
        return not all(map(_LOGIN_FIELD.search, fields))
    # Most services' hosts are not known, so a field such as `client_secret` is taken for a login.
    if not _WELL_KNOWN.search(words) and all(map(_STANDARD_LOGIN_FIELD.search, fields)):
        return False
    return not re.search(words, host)


def is_host_of(service: str, host: str) -> bool:
    words = _host_words(service)
    return bool(words and re.search(words, host))


def _host_words(service: str) -> str:
    """Return a regex for the words of which the service's hosts are likely to have one."""
    words = [w for w in re.findall("[a-z]{2,}", service.lower()) if w not in _GENERIC_WORDS]
    return "|".join(words + [ALSO_CALLED[word] for word in words if word in ALSO_CALLED])
