"""The one list of tokens that can be told by their shape alone, and finding them in a text."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import re2

from hookd.concurrency.turns import offer_turn
from hookd.util.regexes import lazy_regex

PRIVATE_KEY, JWT = "private key", "JSON Web Token"
_KEY_HEADER = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"

# RE2 patterns. A leading `\b` is for a prefix that is short enough to end an ordinary word.
CREDENTIALS = {
    PRIVATE_KEY: rf"{_KEY_HEADER}(?:\s|\\[nr])+[A-Za-z0-9+/=:,\s\\.-]{{16,}}",
    JWT: r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    "age key": r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    # Code hosts, CI and registries
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{22,}|ghs_\d+_eyJ[\w.-]{30,}",
    "GitLab token": (
        r"gl(?:pat|oas|dt|rtr?|cbt|ptt|ft|imt|agent|soat|ffct|wt)-[\w-]{20,}(?:\.\w\w\.\w{9})?"
    ),
    "Atlassian token": r"AT[AC]TT3[\w=-]{100,}",
    "CircleCI token": r"CCI(?:PAT|PRJ)_[A-Za-z0-9]{20,}_[0-9a-f]{40}",
    "Buildkite token": r"\bbk(?:ua|ct)_[A-Za-z0-9]{40,}",
    "SonarQube token": r"\bsq[apu]_[0-9a-f]{40}",
    "npm token": r"\bnpm_[A-Za-z0-9]{36}",
    "PyPI token": r"pypi-AgE[\w-]{40,}",
    "RubyGems key": r"rubygems_[0-9a-f]{48}",
    "Docker token": r"dckr_[po]at_[\w-]{27,}",
    # Models
    "Anthropic or OpenAI key": (
        r"\bsk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,})"
    ),
    "Google API key": r"\b(?:AIza[\w-]{35}|AQ\.A[\w-]{40,})",
    "Hugging Face token": r"\bhf_[A-Za-z0-9]{30,}",
    "Groq key": r"\bgsk_[A-Za-z0-9]{48,}",
    "xAI key": r"\bxai-[A-Za-z0-9]{60,}",
    "Perplexity key": r"\bpplx-[A-Za-z0-9]{40,}",
    "Replicate token": r"\br8_[A-Za-z0-9]{37,}",
    "NVIDIA key": r"\bnvapi-[\w-]{60,}",
    "Pinecone key": r"\bpcsk_[A-Za-z0-9]{5,7}_[A-Za-z0-9]{50,}",
    "LangSmith key": r"\blsv2_(?:pt|sk)_[0-9a-f]{32}_[0-9a-f]{10}",
    "Tavily key": r"\btvly-(?:dev-|prod-)?[A-Za-z0-9]{30,}",
    # Clouds, app hosts and stores of secrets
    "AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "AWS Bedrock key": r"\b(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/]{100,}=*",
    "Google OAuth secret": r"\b(?:GOCSPX-[\w-]{28,}|ya29\.[\w.-]{50,})",
    "Cloudflare token": r"\bcf(?:k|ut|at)_[A-Za-z0-9]{40,}",
    "DigitalOcean token": r"\bdo[por]_v1_[0-9a-f]{64}",
    "Fly token": r"\bfm2_[A-Za-z0-9+/]{100,}=*",
    "Heroku key": r"\bHRKU-[\w-]{36,}",
    "Netlify token": r"\bnf[pcoub]_[A-Za-z0-9]{36,}",
    "Vercel token": r"\bvc[piark]_[A-Za-z0-9]{50,}",
    "Tailscale key": r"\btskey-[a-z]+-[A-Za-z0-9]{8,}-[A-Za-z0-9]{20,}",
    "Terraform token": r"\b[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}",
    "Pulumi token": r"\bpul-[0-9a-f]{40}",
    "Vault token": r"\bhv[sbr]\.[A-Za-z0-9]{12}[\w-]{12,}",
    "Doppler token": r"\bdp\.(?:pt|ct|sa|scim|audit|st(?:\.[\w-]{2,35})?)\.[A-Za-z0-9]{40,}",
    "1Password token": r"\bops_eyJ[\w+/=-]{100,}",
    # Databases
    "Databricks token": r"\bdapi[0-9a-f]{32}",
    "PlanetScale secret": r"pscale_(?:tkn|pw|oauth)_[\w.-]{32,}",
    "Supabase key": r"\b(?:sbp_[0-9a-f]{40}|sb_secret_[\w-]{30,})",
    # Other services
    "Slack token": r"(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}",
    "Slack webhook": r"hooks\.slack\.com/services/[A-Z0-9]+/[A-Z0-9]+/[A-Za-z0-9]{16,}",
    "Discord webhook": r"discord(?:app)?\.com/api/webhooks/\d{17,20}/[\w-]{60,}",
    "Telegram token": r"\b(?:bot)?\d{8,10}:AA[\w-]{33}",
    "Stripe key": r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    "webhook secret": r"whsec_[A-Za-z0-9+/=]{24,}",
    "Shopify token": r"\bshp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}",
    "SendGrid key": r"\bSG\.[\w-]{22}\.[\w-]{43}",
    "Brevo key": r"xkeysib-[0-9a-f]{64}-[A-Za-z0-9]{16}",
    "Linear key": r"\blin_(?:api|oauth)_[A-Za-z0-9]{40,}",
    "Notion token": r"\bntn_[A-Za-z0-9]{40,}",
    "Figma token": r"\bfigd_[\w-]{40,}",
    "Postman key": r"\bPMAK-[0-9a-f]{24}-[0-9a-f]{34}",
    "Sentry token": r"sntry(?:u_[0-9a-f]{64}|s_eyJ[\w+/=]{60,})",
    "Grafana token": r"\b(?:glsa_[A-Za-z0-9]{32}_[0-9a-f]{8}|glc_eyJ[A-Za-z0-9+/]{40,}=*)",
    "New Relic key": r"\bNRAK-[A-Z0-9]{27}",
}

# Before a word in a tool's output there may be an escape, as in JSON or a URL, or a colour code.
_WORD_START = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-Fa-f]{2}|\[[0-9;]{0,20}[mK])"
# A tool may number a key's lines, or print them with a file's name, or print only the first ones.
_KEY_BODY = lazy_regex(
    r"""(?xs)
    (?: (?:\s|\\[nr])*+ [A-Za-z0-9+/]{16} | (?:(?!-----).){0,200}? [A-Za-z0-9+/]{40} )
        (?:(?!-----BEGIN).){0,20000}? -----END\ [A-Z0-9\ ]*-----
    | (?: (?:(?!-----).){0,200}? [A-Za-z0-9+/]{40,}+ =* )++
    | (?:\s|\\[nr])++ [A-Za-z0-9+/]{16,} =*
    """
)
_PLACEHOLDER = lazy_regex(
    r"(?i:[\w./-]{0,50}(?:[_-](?:your|replace|here)(?![a-z\d])|x{12}))"
    r"|(?:[a-z]{1,15}[_-]){2,12}[a-z]{1,15}(?![\w-])"
)


class Token(NamedTuple):
    kind: str
    start: int
    end: int


def as_bytes(text: str) -> bytes:
    """With one byte for each character, the places that RE2 gives are those in `text`."""
    return text.encode("ascii", "replace")


def matches(pattern: Any, data: bytes) -> Iterator[Any]:
    """Yield the matches of a compiled RE2 pattern, which takes time in line with the text."""
    for found in pattern.finditer(data):
        offer_turn()
        yield found


def tokens_in(text: str) -> Iterator[Token]:
    """Yield each token of a known shape."""
    kinds = list(CREDENTIALS)
    for found in matches(_any_shape(), as_bytes(text)):
        kind = kinds[found.lastindex - 1]
        start, end = found.span(found.lastindex)
        if kind != PRIVATE_KEY:
            yield Token(kind, start, end)
        elif body := _KEY_BODY.match(text, end):
            yield Token(kind, start, body.end())


def real_tokens_in(text: str) -> Iterator[Token]:
    """Leave out placeholders, and the web tokens of which fixtures and documents are full."""
    for token in tokens_in(text):
        if token.kind != JWT and not _PLACEHOLDER.match(text, token.start):
            yield token


@functools.cache
def _any_shape() -> Any:
    shapes = []
    for shape in (CREDENTIALS | {PRIVATE_KEY: _KEY_HEADER}).values():
        lead = _WORD_START if shape.startswith(r"\b") else ""
        shapes.append(f"{lead}({without_word_start(shape)})")
    return re2.compile("|".join(shapes).encode())


def without_word_start(shape: str) -> str:
    return shape.removeprefix(r"\b")
