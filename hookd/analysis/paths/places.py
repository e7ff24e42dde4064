"""The lists of paths that a rule's globs can name, such as `$SECRET_FILES`."""

from hookd.secrets.files import SECRET_FILES, TOOL_LOGINS, each

# What sets up your shell and git, and lets you in.
LOGIN_FILES = ", ".join(
    [
        each(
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
        each(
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
