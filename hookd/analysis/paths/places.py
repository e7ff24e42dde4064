"""The lists of paths that a rule's globs can name, such as `$SECRET_FILES`."""


def _each(template: str, names: str) -> str:
    return ", ".join(template.format(name) for name in names.split())


_TEMPLATES = "example sample template tmpl tpl dist defaults schema j2"
_SOURCE_CODE = """py pyi pyc js jsx mjs cjs ts tsx mts cts vue svelte go rs rb rake java kt kts
    scala groovy cs fs swift m dart php c h cc cpp hpp ex exs erl hs ml clj lua pl pm r jl zig nix
    sh bash zsh ps1 bats sql tf bicep proto graphql html css scss svg png map snap md mdx rst
    adoc sol elm cr nim cxx hh mm vb fsx erb astro cmake gradle sbt wasm class o po prisma
    thrift gql less sass njk hbs ejs twig pug tex feature"""
_PUBLIC = """*.pub *.pub.* *pub.pem *pub.key *pubkey.pem *public*.pem *public*.key *cert.pem
    *certs.pem *certificate.pem *chain.pem *bundle.pem *crt.pem *csr.pem ca.pem ca-*.pem *-ca.pem
    rootca.pem dhparam*.pem ssl/certs/* .ssh/config* known_hosts* authorized_keys*
    allowed_signers"""

# What a person makes or is given once, and has no other copy of.
SECRET_FILES = ", ".join(
    [
        ".env, .env.*, .dev.vars, prod*.env, *secret*.env, credentials.*, secrets.*",
        ".env-*, .env_*, *local.env, db.env, .secrets, .secrets/*, *.keystore, !debug.keystore",
        "secret*.tfvars, *.tfstate, *.tfstate.*, client_secret*.json, *service?account*key*.json",
        "service-account.json, service_account.json, *-adminsdk-*.json, .vault?pass*",
        "token.pickle, .token, *_token.txt, *api?key.txt, .*api?key",
        "serviceaccount*key.json, sa?key.json, gcp?key.json, secrets/*.txt, private_key, .htpasswd",
        "key.properties, keystore.properties, wallet.dat, solana/id.json",
        ".aws/credentials, .netrc, .pgpass, .git-credentials, $AGENT_LOGINS",
        "id_rsa*, id_dsa*, id_ecdsa*, id_ed25519*, .ssh/*, ssh_host_*_key, sops/age/keys.txt",
        "*.pem, *.key, *.p8, *.p12, *.pfx, *.ppk, *.jks, *.kdbx, *.pem.bak, *.key.bak",
        _each("!*.{0}, !*.{0}.*, !.env?{0}", _TEMPLATES),
        _each("!*.{}", _SOURCE_CODE),
        _each("!{}", _PUBLIC),
        _each("!{}/**", "node_modules site-packages locales i18n"),
        _each("!*.{0}, !*.{0}.*", "enc encrypted sops gpg age"),
        "!*s.spec, !*s.test, !templates/secrets.y*ml, !tasks/secrets.y*ml, !.github/workflows/*",
    ]
)

# What tools store when you log in.
TOOL_LOGINS = ", ".join(
    [
        # Registries
        _each(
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
        "/etc/shadow*, /etc/gshadow*, /etc/wireguard/*.conf, /run/secrets/*, .msmtprc",
        ".gnupg/secring.gpg, .password-store/**, .local/share/keyrings/*, library/keychains/**",
        "login data, key4.db, cookies.sqlite, default/cookies, .authinfo",
        "$HOOKD_CONFIG/env, .config/hookd/env",
    ]
)

# What sets up your shell and git, and lets you in.
LOGIN_FILES = ", ".join(
    [
        _each(
            "~/{}",
            """.profile .bashrc .bash_profile .bash_login .bash_aliases .zshrc .zshenv .zprofile
            .zlogin .cshrc .tcshrc .kshrc .xprofile .config/fish/config.fish .gitconfig
            .config/git/config .aws/config""",
        ),
        "/root/.*rc, /root/.*profile, .ssh/authorized_keys*, .ssh/config, .ssh/known_hosts",
    ]
)

# What tools make again by themselves.
CACHES = ", ".join(
    [
        _each(
            "{0}, {0}/**",
            """.cache cache caches .*cache *-cache *_cache __pycache__ cacheddata node_modules
            bower_components .venv venv .tox .nox *.egg-info site-packages build _build dist target
            .next .nuxt .turbo .vite .svelte-kit .angular .dart_tool .terraform .gradle deriveddata
            pods coverage htmlcov .npm .pnpm-store pnpm/store .m2/repository .cargo/registry
            .cargo/git go/pkg .nuget/packages .conda/pkgs *conda*/pkgs .stack-work .trash
            .local/share/trash /var/lib/apt/lists ~/tmp virtualenvs .virtualenvs
            .*-gyp .rustup/downloads .yarn/unplugged ms-playwright .swiftpm .build .expo .output
            storybook-static vendor/bundle venvs uv/tools .deno/gen .cocoapods/repos""",
        ),
        "out, obj, .vercel/output, build-*, cmake-build-*",
        "tmp, temp, logs, test-results, playwright-report",
        "*.pyc, *.o, *.log, *.log.*, /var/log/**/*.gz, *.tmp, *.lock, *.pid, *.sock, .ds_store",
    ]
)

LISTS = {
    "$SECRET_FILES": SECRET_FILES,
    "$TOOL_LOGINS": TOOL_LOGINS,
    "$LOGIN_FILES": LOGIN_FILES,
    "$CACHES": CACHES,
}
