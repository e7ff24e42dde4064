"""What a secret looks like. The patterns suit both RE2 and Python."""

import re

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

# Occurs in the name of every secret file.
SECRET_FILE_HINT = (
    r"(?i:credentials|secrets\.|\.(?:env|netrc|pgpass|pem|key|p12|pfx|ppk)\b|id_(?:rsa|dsa|ec|ed))"
)
SECRET_FILE_NAME = (
    r"(?:\.env(?:\.[\w.-]+)?|(?:credentials|secrets)\.[\w.-]+|\.netrc|\.pgpass|\.git-credentials"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|[\w.-]+\.(?:pem|key|p12|pfx|ppk))"
)
_SECRET_FILE = re.compile(rf"(?:^|/)(?:{SECRET_FILE_NAME}|\.aws/credentials)\Z", re.IGNORECASE)
_TEMPLATE = re.compile(r"\.(?:example|sample|template|dist|defaults)(?:\.\w+)?\Z", re.IGNORECASE)


def is_secret_file(path: str) -> bool:
    tail = path[-300:]
    return bool(_SECRET_FILE.search(tail)) and not _TEMPLATE.search(tail)
