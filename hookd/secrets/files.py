"""The one list of secret files, as globs. The `secrets` pack guards the first two parts of it."""

import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping

import re2

from hookd.util import paths

Env = Mapping[str, str] | None


def each(template: str, names: str) -> str:
    """Return a list of globs, one for each of `names`."""
    return ", ".join(template.format(name) for name in names.split())


_TEMPLATES = each(
    "!*.{0}, !*.{0}.*, !.env?{0}", "example sample template tmpl tpl dist defaults schema j2"
)
_SOURCE_CODE = """py pyi pyc js jsx mjs cjs ts tsx mts cts vue svelte go rs rb rake java kt kts
    scala groovy cs fs swift m dart php c h cc cpp hpp ex exs erl hs ml clj lua pl pm r jl zig nix
    bats sql tf bicep proto graphql html css scss svg png map snap md mdx rst
    adoc sol elm cr nim cxx hh mm vb fsx erb astro cmake gradle sbt wasm class o po prisma
    thrift gql less sass njk hbs ejs twig pug tex feature"""
_SHELL_SCRIPTS = "sh bash zsh ps1"
_PUBLIC = """*.pub *.pub.* *pub.pem *pub.key *pubkey.pem *public*.pem *public*.key *cert.pem
    *certs.pem *certificate.pem *chain.pem *bundle.pem *crt.pem *csr.pem ca.pem ca-*.pem *-ca.pem
    rootca.pem dhparam*.pem ssl/certs/* .ssh/config* known_hosts* authorized_keys*
    allowed_signers"""

# What a person makes or is given once, and has no other copy of.
SECRET_FILES = ", ".join(
    [
        ".env, .env.*, .dev.vars, .dev.vars.*, prod*.env, *secret*.env, credentials.*, secrets.*",
        ".env-*, .env_*, *local.env, db.env, .secrets, .secrets/*, *.keystore, !debug.keystore",
        "secret*.tfvars, *.tfstate, *.tfstate.*, client_secret*.json, *service?account*key*.json",
        "service-account.json, service_account.json, *-adminsdk-*.json, .vault?pass*",
        "token.pickle, .token, *_token.txt, *api?key.txt, .*api?key",
        "serviceaccount*key.json, sa?key.json, gcp?key.json, secrets/*.txt, private_key, .htpasswd",
        ".htdigest, key.properties, keystore.properties, wallet.dat, solana/id.json",
        ".aws/credentials, .netrc, .pgpass, .git-credentials, $AGENT_LOGINS",
        "id_rsa*, id_dsa*, id_ecdsa*, id_ed25519*, .ssh/*, ssh_host_*_key, sops/age/keys.txt",
        "*.pem, *.key, *.p8, *.p12, *.pfx, *.ppk, *.jks, *.kdbx, *.pem.bak, *.key.bak",
        _TEMPLATES,
        each("!*.{}", f"{_SOURCE_CODE} {_SHELL_SCRIPTS}"),
        each("!{}", _PUBLIC),
        each("!{}/**", "node_modules site-packages locales i18n"),
        each("!*.{0}, !*.{0}.*", "enc encrypted sops gpg age"),
        "!*s.spec, !*s.test, !templates/secrets.y*ml, !tasks/secrets.y*ml, !.github/workflows/*",
    ]
)

# What tools store when you log in.
TOOL_LOGINS = ", ".join(
    [
        # Registries
        each(
            "~/{}",
            """.npmrc* .yarnrc.yml .bunfig.toml .pypirc* .gem/credentials .bundle/config
            .local/share/gem/credentials .cargo/credentials .m2/settings*.xml
            .gradle/gradle.properties
            .ivy2/.credentials .sbt/.credentials .nuget/nuget/nuget.config .hex/hex.config""",
        ),
        "composer/auth.json, .composer/auth.json, pypoetry/auth.toml, pub-credentials.json",
        ".docker/config.json*, containers/auth.json, helm/registry/config.json",
        "huggingface/token, huggingface/stored_tokens, .kaggle/kaggle.json, .jfrog/jfrog-cli.conf*",
        # Clouds and clusters
        ".aws/sso/cache/*, .aws/cli/cache/*, .azure/msal_token_cache.*, .azure/accesstokens.json",
        ".azure/service_principal_entries.*, application_default_credentials.json",
        "gcloud/access_tokens.db, gcloud/legacy_credentials/**, .kube/config*, kubeconfig",
        "kubeconfig.y*ml, *.kubeconfig, /etc/kubernetes/admin.conf, /etc/rancher/*/*s.yaml",
        "serviceaccount/token, .talos/config, .config/argocd/config, doctl/config.yaml",
        "hcloud/cli.toml, .config/linode-cli, .config/scw/config.yaml, openstack/clouds.yaml",
        ".aliyun/config.json, .s3cfg, .boto, .passwd-s3fs, .mc/config.json, rclone.conf",
        ".terraformrc, .vault-token, .databrickscfg, .modal.toml",
        # Code hosts and app hosts
        "gh/hosts.yml, glab-cli/config.yml, .config/hub, .config/git/credentials, _netrc",
        "github-copilot/hosts.json, github-copilot/apps.json, .fly/config.yml",
        "com.vercel.cli/auth.json, ~/.config/netlify/config.json, preferences/netlify/config.json",
        ".wrangler/config/*.toml, configstore/firebase-tools.json, .supabase/access-token",
        ".circleci/cli.yml, .config/stripe/config.toml, ~/.sentryclirc, .doppler/.doppler.yaml",
        "ngrok/ngrok.yml, .cloudflared/*.json, .railway/config.json, .wakatime.cfg",
        # Databases
        "~/.renviron, .my.cnf, .mylogin.cnf, .pg_service.conf, .snowsql/config, .snowflake/*.toml",
        "~/.dbt/profiles.yml, /etc/mysql/debian.cnf",
        # The system, browsers and hookd
        "/etc/shadow*, /etc/gshadow*, /etc/master.passwd, /etc/wireguard/*.conf, /run/secrets/*",
        "/var/db/dslocal/nodes/*/users/*, .msmtprc",
        ".gnupg/secring.gpg, .password-store/**, .local/share/keyrings/*, library/keychains/**",
        "login data, key4.db, cookies.sqlite, default/cookies, .authinfo",
        "$HOOKD_CONFIG/env, .config/hookd/env",
    ]
)

# These hold a secret only sometimes, as `test.env` does. An agent may work with them, but their
# text stays out of hookd's records. `[*]` is a wildcard in a command, as in `cat .env*`.
_SOMETIMES_SECRET = """*.env, .env[.*~_-]*, .envrc, credentials.*, secrets.*, .npmrc, .pypirc,
    *.pem, *.key, *.p12, *.pfx, *.ppk, .aws/[*], .ssh/*,
    !.ssh/config*, !known_hosts*, !authorized_keys*,
    !.ssh/*.pub, !*.example, !*.example.*, !*.sample, !*.sample.*, !*.template, !*.template.*,
    !*.dist, !*.dist.*, !*.defaults, !*.defaults.*"""

_LISTS = (SECRET_FILES, TOOL_LOGINS, _SOMETIMES_SECRET)
_MAX_PATH_CHARS = 4096
_WILDCARDS = {"**": ".+", "*": "[^/]*", "?": "[^/]"}


def is_secret_file(path: str, env: Env = None) -> bool:
    """Whether a file's text must stay out of records. `env` says where the caller's home is."""
    from hookd import agents  # It loads every adapter, which most commands do not need.

    home = (env and env.get("HOME")) or os.path.expanduser("~")
    home = paths.without_mac_prefix(home)
    data = paths.without_mac_prefix(path)[-_MAX_PATH_CHARS:].encode(errors="replace")
    tests = _tests(home, agents.moved_homes(env, home), paths.config_dir())
    return any(is_listed(data) and not is_excepted(data) for is_listed, is_excepted in tests)


def may_be_committed(path: str, env: Env = None) -> bool:
    """A module such as `secrets.py` is part of the program, whatever it is named for."""
    stem, *extensions = os.path.basename(path).lower().split(".")
    if stem in ("secrets", "credentials") and extensions and extensions[-1] in _SOURCE_CODE.split():
        return True
    return not is_secret_file(path, env)


@functools.cache
def name_pattern() -> str:
    """Return an RE2 pattern that is found in any text that may name a secret file."""
    pieces: set[str] = set()
    for glob in _globs(", ".join(_LISTS), ()):
        if not glob.startswith("!"):
            names = glob.removeprefix("$HOOKD_CONFIG").lstrip("~/").split("/")
            # A command may enter a hidden folder first, and an agent's folder may be anywhere.
            pieces.update(_piece(name) for name in names[:-1] if name in (".aws", ".ssh", ".kube"))
            pieces.add(_piece("/".join(names)))
    pieces.update(_piece(glob.removeprefix("~/")) for glob in _agent_logins())
    return f"(?i:{'|'.join(sorted(pieces))})"


def _agent_logins() -> Iterator[str]:
    from hookd import agents

    for adapter in agents.ADAPTERS.values():
        yield from adapter.logins


def _piece(glob: str) -> str:
    end = r"\b" if glob[-1].isalnum() else ""
    return _regex(glob.strip("*")) + end


def _globs(listed: str, moved: tuple[tuple[str, str], ...]) -> Iterator[str]:
    from hookd import agents

    for entry in listed.split(","):
        if entry.strip() == "$AGENT_LOGINS":
            yield from agents.login_globs(moved)
        else:
            yield entry.strip()


def _regex(glob: str) -> str:
    """`fnmatch.translate` lets `*` cross a slash, and writes groups that RE2 does not have."""
    parts = re.findall(r"\*\*|\[[^]]+\]|.", glob)
    return "".join(
        _WILDCARDS.get(part) or (part if len(part) > 1 else re.escape(part)) for part in parts
    )


_Test = Callable[[bytes], object]


@functools.lru_cache(maxsize=16)
def _tests(
    home: str, moved: tuple[tuple[str, str], ...], config_dir: str
) -> list[tuple[_Test, _Test]]:
    """Return what each list takes in, and what it takes out again."""
    starts = {
        "~": f"^(?:~|{re.escape(home.rstrip('/'))})/",
        "$HOOKD_CONFIG": f"^{re.escape(paths.without_mac_prefix(config_dir))}/",
        "": "^/",
    }

    def regex(glob: str) -> str:
        first, _, rest = paths.without_mac_prefix(glob).partition("/")
        return starts[first] + _regex(rest) if first in starts else "(?:^|/)" + _regex(glob)

    def search(globs: list[str]) -> _Test:
        pattern = f"(?is:{'|'.join(map(regex, globs))})$".encode(errors="replace")
        return re2.compile(pattern).search if globs else lambda path: None

    tests = []
    for listed in _LISTS:
        globs = list(_globs(listed, moved))
        wanted = [glob for glob in globs if not glob.startswith("!")]
        excepted = [glob[1:] for glob in globs if glob.startswith("!")]
        tests.append((search(wanted), search(excepted)))
    return tests
