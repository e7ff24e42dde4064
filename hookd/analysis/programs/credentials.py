"""The commands whose job is to print a credential, in the patterns of `effects/grammar.py`."""

import re

from hookd.analysis.programs.destruction import ONLY_REHEARSES, words_of
from hookd.analysis.programs.patterns import Row, ToolCall
from hookd.secrets.names import is_secret_name
from hookd.util.regexes import lazy_regex

_ONLY_NAMES = lazy_regex(r"(?i).*(?:name|arn|id|keys\(.*|length\(.*|version|date|expir\w+)\W*")
_ASKS_GIT = frozenset({"fill", "get"})


def _unless_narrowed(row: str) -> Row:
    """A query may pick only the names or dates out of the answer."""

    def fits(command: ToolCall) -> bool:
        queries = command.given("--query", "--format")
        return command.fits(row) and not any(map(_ONLY_NAMES.fullmatch, queries))

    return fits


def _or_setting(row: str, getter: str) -> Row:
    """`getter` prints the one setting that it names, which may be a secret."""

    def fits(command: ToolCall) -> bool:
        names = (re.sub(r"\W", "_", word) for word in command.words[1:])
        return command.fits(row) or (command.fits(getter) and any(map(is_secret_name, names)))

    return fits


def _kubectl(command: ToolCall) -> bool:
    if command.fits("config view --raw|--flatten, create token, whoami -t|--show-token"):
        return True
    if not command.fits("get secret|secrets|secret[!a-z]*|secrets[!a-z]*, view-secret, extract"):
        return False
    if command.words[0] != "get":
        return True
    formats = command.given("-o", "--output", "--template")
    return any(
        one in ("yaml", "json") or (re.search(r"\.data\b", one) and not re.search(_PUBLIC, one))
        for one in formats
    )


_PUBLIC = r"\.crt\b|user(?:name)?\W*$|range \$\w+, ?\$\w+ :=[^}]*\}\}\{\{ ?\$k"
_NOT_TO_OUTPUT = "!-o|--output|--output-file|--out|-i|--in-place"

_TABLE: dict[str, Row] = {
    # Code hosts and registries
    "gh": "auth token|git-credential, auth status -t|--show-token, config get oauth_token",
    "glab": "auth token, auth status -t|--show-token, config get token, variable get|export",
    "npm pnpm yarn": _or_setting("token create", "config get, get"),
    "poetry": "config pypi-token.*|http-basic.* $ !--unset",
    "uv": "auth token",
    "hf huggingface-cli": "auth token",
    "docker-credential-*": "get",
    # Clouds
    "aws": _or_setting(
        "configure export-credentials, configure get aws_access_key_id", "configure get"
    ),
    "aws awsv2": _unless_narrowed(
        """sts get-session-token|get-federation-token|assume-role*, sso get-role-credentials,
        ecr|ecr-public get-login*|get-authorization-token, codeartifact get-authorization-token,
        eks get-token, rds generate-db-auth-token, iam create-access-key, ec2 get-password-data,
        secretsmanager get-secret-value|batch-get-secret-value, kms decrypt,
        ssm get-parameter* --with-decryption, apigateway get-api-key* --include-value*,
        ec2 create-key-pair, not --endpoint-url=*localhost*|--endpoint-url=*127.0.0.1*"""
    ),
    "aws-vault": "export, exec --json|-j",
    "gcloud": """... auth ... print-*-token, ... secrets versions access !--out-file,
        config config-helper, ... api-keys get-key-string""",
    "az": _unless_narrowed(
        """account get-access-token, keyvault secret show, ... keys list|renew, ... list-keys,
        ... show-connection-string, acr credential show, acr login --expose-token|-t,
        ad sp create-for-rbac, ad ... credential reset, ... list-publishing-*,
        ... appsettings list"""
    ),
    "azd": "auth token, env get-values",
    "doctl": "auth token, registry docker-config, ... kubeconfig show",
    "ibmcloud": "iam oauth-tokens",
    "openstack": "token issue",
    "cf": "oauth-token, env, service-key",
    "databricks": "auth token|env, secrets get-secret",
    "rclone": "config show|dump, reveal",
    # Clusters and infrastructure
    "kubectl oc k": _kubectl,
    "kubeadm": "token create|list",
    "argocd": "account generate-token, admin initial-password",
    "terraform tofu terragrunt": _or_setting("state pull", "output"),
    "pulumi": _or_setting("--show-secrets, env open", "config get"),
    "ansible-vault": "view, decrypt --output=-",
    # App hosts
    "heroku": _or_setting(
        "auth:token, authorizations:create, config $, pg:credentials:url, redis:credentials, "
        "config:get *database_url|redis_url",
        "config:get",
    ),
    "fly flyctl": "auth token, tokens create",
    "railway": "variables|vars $ !--set",
    "netlify ntl": _or_setting("env:list --plain|--json", "env:get"),
    "firebase": "login:ci, functions:secrets:access",
    "supabase": "projects api-keys",
    "wrangler": "auth token",
    "turso": "auth token, db tokens create",
    "stripe": "config --list",
    # Secret stores
    "vault bao": """kv get, print token, token create, read secret/*|kv/*|*/creds/*|*/data/*,
        token lookup $""",
    "op": "read !-o|--out-file, item get --reveal|--otp|--format=json, "
    "document get !-o|--out-file, inject !-o|--out-file, signin --raw",
    "bw": "get password|item|totp|notes, list items, unlock, export --raw",
    "bws": "secret get|list",
    "rbw": "get",
    "lpass": "show, export",
    "keepassxc-cli": "show -s|--show-protected|-a|--attributes, export",
    "pass gopass": """* $ !-c|--clip, show|otp|grep !-c|--clip,
        not ls|list|init|git|help|version|sync|rm|insert|generate|edit|mv|cp|find""",
    "doppler": "secrets $ !--only-names, secrets get, secrets download --no-file, "
    "configure get token",
    "infisical": "secrets $, secrets get, export !-o|--output-file",
    "chamber": "read|env, export !-o|--output-file, list -e|--expand",
    "sops": f"-d|--decrypt {_NOT_TO_OUTPUT}, decrypt {_NOT_TO_OUTPUT}",
    "dotenvx": _or_setting("get $, keypair, decrypt --stdout", "get"),
    "rails": "credentials:show",
    # The system's own
    "security": "find-*-password -w|-g, dump-keychain -d",
    "secret-tool": "lookup|search",
    "keyring": "get",
    "kwallet-query": "-r|--read-password",
    "gpg gpg2": "--export-secret-keys|--export-secret-subkeys !-o|--output",
    "nmcli": "-s|--show-secrets, ... show-password",
    "wg": "showconf, show ... private-key|dump",
    "systemd-creds": "cat",
    "launchctl": _or_setting("export", "getenv"),
}


def _by_program() -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for programs, row in _TABLE.items():
        for name in programs.split():
            rows.setdefault(name, []).append(row)
    return rows


_ROWS = _by_program()


def prints_credential(program: str, args: list[str]) -> bool:
    if program == "git":  # Too common to read a second time.
        return not _ASKS_GIT.isdisjoint(args[-1:]) and any("credential" in arg for arg in args[:-1])
    if program.startswith("docker-credential-"):
        program = "docker-credential-*"
    if not (rows := _ROWS.get(program)):
        return False
    command = words_of(program, args)
    return any(map(command.fits, rows)) and not command.fits(ONLY_REHEARSES)
