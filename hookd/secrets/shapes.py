"""What a secret looks like. The patterns suit both RE2 and Python."""

import functools
import json
import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from hookd.util.regexes import lazy_regex

# Credentials that can be told by their shape alone.
CREDENTIALS = {
    "private key": (
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr])+[A-Za-z0-9+/=:,\s\\.-]{16,}"
    ),
    "AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{22,}",
    "GitLab token": r"glpat-[A-Za-z0-9_-]{20,}",
    "Anthropic or OpenAI key": (
        r"\bsk-(?:(?:ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{20,}|[A-Za-z0-9]{20,})"
    ),
    "Slack token": r"(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}",
    "Slack webhook": r"hooks\.slack\.com/services/[A-Z0-9]+/[A-Z0-9]+/[A-Za-z0-9]{16,}",
    "Google API key": r"\bAIza[A-Za-z0-9_-]{35}",
    "Stripe key": r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    "webhook secret": r"whsec_[A-Za-z0-9+/=]{24,}",
    "npm token": r"\bnpm_[A-Za-z0-9]{36}",
    "PyPI token": r"pypi-AgE[A-Za-z0-9_-]{40,}",
    "Hugging Face token": r"\bhf_[A-Za-z0-9]{30,}",
    "SendGrid key": r"\bSG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43}",
    "JSON Web Token": r"\beyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",
}

# Occurs in the path of every secret file.
SECRET_FILE_HINT = (
    r"(?i:credentials|secrets\.|\.(?:env|netrc|pgpass|npmrc|pypirc|pem|key|p12|pfx|ppk|ssh|aws)\b"
    r"|\.env_|id_(?:rsa|dsa|ec|ed)|ssh_host_)"
)
_SECRET_NAME = lazy_regex(
    r"\.env[.*~_-].*|(?:credentials|secrets)\..+|\.(?:netrc|pgpass|git-credentials|npmrc|pypirc)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[^.]*(?:\.(?:bak|old))?|ssh_host_.*_key"
    r"|.*\.(?:env|pem|key|p12|pfx|ppk)",
    re.IGNORECASE | re.DOTALL,
)
# In these folders, any file whose name matches.
_SECRET_IN = {
    ".aws": re.compile(r"credentials|\*"),
    ".ssh": re.compile(r"(?!config|known_hosts|authorized_keys|.*\.pub\Z).+"),
}
_TEMPLATE = lazy_regex(r"\.(?:example|sample|template|dist|defaults)(?:\.\w+)?\Z", re.IGNORECASE)

_SECRET_WORD = lazy_regex(
    r"(?:TOKEN|SECRET|PASSW(?:OR)?D|PASSPHRASE|(?:API|ACCESS|SECRET|PRIVATE)KEY|SSHPASS)(?:_|$)"
    r"|(?:^|_)(?:KEY|PASS|PAT|CREDENTIALS?)(?:_\d+)?$|_(?:PWD|AUTH)$|(?:API|ACCESS|PRIVATE)_KEY"
)
# These say where a secret is or how it is used, or name a key that opens nothing.
_ONLY_ABOUT_ONE = lazy_regex(
    r"_(?:FILE|PATH|DIR|URL|URI|ENDPOINT|HOST|PORT|NAME|ID|ARN|TYPE|STORE|BACKEND|COMMAND|CMD"
    r"|HELPER|HEADER|TTL|MS|SECONDS|TIMEOUT|EXPIRY|EXPIRATION|LENGTH|LIMIT|COUNT|ENABLED)$"
    r"|(?:^|_)(?:PUBLIC|PUBLISHABLE)_|^GIT_CONFIG_KEY_|_APPLICATION_CREDENTIALS$"
    r"|(?:^|_)(?:GPG|CACHE|SORT|PARTITION|ROUTING|PROJECT|STARSHIP_SESSION)_KEY$"
)
MIN_SECRET_CHARS = 8
# A short word, such as `postgres` or `changeme`, and a path.
_ORDINARY_VALUE = lazy_regex(r"[a-z]{,10}|[A-Z]{,10}|[~.]*/(?:.*\..*|[^A-Z]*|Users/.*)")
_URL_PASSWORD = lazy_regex(r"://[^/:@\s]*:([^/\s]+)@")
_LINE_OF_A_KEY = lazy_regex(r"^[\w+/=]{16,}(?=\r?$)", re.MULTILINE)


@functools.lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Whether a variable is named like a secret, as `GH_TOKEN` is and `TOKEN_FILE` is not."""
    name = name.upper()
    return bool(_SECRET_WORD.search(name)) and not _ONLY_ABOUT_ONE.search(name)


def secret_variables(env: Mapping[str, str] | None) -> dict[str, str]:
    """Return the variables that are named like secrets, and whose values could be ones."""
    return {
        name: value
        for name, value in (env or {}).items()
        if is_secret_name(name) and _could_be_secret(value.strip())
    }


def _could_be_secret(value: str) -> bool:
    return len(value) >= MIN_SECRET_CHARS and not _ORDINARY_VALUE.fullmatch(value)


def secret_values(env: Mapping[str, str] | None) -> list[str]:
    """Return the values of the secret variables, and the password in any variable's URL."""
    passwords = (
        password
        for value in (env or {}).values()
        if "://" in value
        for found in _URL_PASSWORD.findall(value)
        for password in (found, unquote(found))
        if _could_be_secret(password.strip())
    )
    return [*secret_variables(env).values(), *passwords]


def spellings_of(value: str) -> set[str]:
    """Return it plain, in JSON and in a URL, and its long lines, since a tool may number them."""
    value = value.strip()
    in_json = (json.dumps(value, ensure_ascii=escapes)[1:-1] for escapes in (True, False))
    in_url = quote(value, safe="", errors="replace")
    return {value, *in_json, in_url, *_LINE_OF_A_KEY.findall(value)} - {""}


def is_secret_file(path: str) -> bool:
    folder, _, name = path[-600:].rpartition("/")
    names_here = _SECRET_IN.get(folder.rpartition("/")[2])
    found = _SECRET_NAME.fullmatch(name) or (names_here and names_here.fullmatch(name))
    return bool(found) and not _TEMPLATE.search(name)
