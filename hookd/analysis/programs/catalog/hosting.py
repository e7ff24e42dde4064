"""The tools of code hosts and app hosts."""

from hookd.analysis.programs import http, senders
from hookd.analysis.programs.catalog.databases import DB_SHELL
from hookd.analysis.programs.catalog.secret_stores import runs_with_secrets
from hookd.analysis.programs.credentials import or_setting
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.launchers import runs_remotely
from hookd.analysis.programs.program import Invocation, Program, Sql
from hookd.analysis.programs.targets import Setting, Target
from hookd.analysis.programs.traits import Trait

_HEROKU_OPTIONS = "-a/--app= -r/--remote="
_DYNO_OPTIONS = f"{_HEROKU_OPTIONS} -s/--size= -e/--env= --type="
_FLY_OPTIONS = "-a/--app= -c/--config= -t/--access-token="
_DELETE_BY_API = "api -X=[Dd][Ee][Ll]*|--method=[Dd][Ee][Ll]*"
_FIELD_FLAGS = ("-f", "-F", "--field", "--raw-field")
_EXPOSING_FIELDS = "|".join(
    f"{flag}={change}"
    for flag in _FIELD_FLAGS
    for change in ("private=false", "visibility=public", "archived=true", "new_owner=*")
)
_POSTS_TEXT = senders.uploads(
    "gist|snippet|issue|pr|mr|release create|new|edit|comment|note|review|upload"
)
_DELETES_ON_CODE_HOST = f"""release|secret|variable|gist|ssh-key|gpg-key|deploy-key|issue|
    codespace|cs|project|run|snippet|schedule|token|ci|pipeline|milestone|securefile|ruleset|
    label|runner delete|delete-asset|*-delete|remove|rm|revoke|del,
    repo deploy-key|autolink delete, cache delete -a|--all, workflow disable,
    release upload --clobber, {_DELETE_BY_API},
    api graphql -f=*mutation*{{*delete[A-Z]*|-F=*mutation*{{*delete[A-Z]*, not api */comments/*|
    */reactions/*|*/issues/*/labels*|*/assignees|*/requested_reviewers|*user/starred/*|
    *notifications/*"""
_GH_BYPASSES = """pr merge --admin, repo edit --enable-secret-scanning*=false|
    --enable-advanced-security=false"""
_HOSTED_POSTGRES = Sql("-c --command", when="pg:psql|psql|connect, pg|postgres|mpg connect")
_NAMED_REPOSITORY = r"^(?:repo|project) (?:delete|archive|edit|update|transfer) (\S+/\S+)"

ROWS = (
    Program(
        "gh",
        traits=Trait.CHECKS_OUT,
        options="-t/--title= -b/--body= -m/--message= -q/--jq= -n/--notes=",
        global_options="-R/--repo= --hostname=",
        sends=_POSTS_TEXT,
        prints_secret="""auth token|git-credential, auth status -t|--show-token,
            config get oauth_token,
            api */registration-token|*/remove-token|*/access_tokens|*/generate-jitconfig""",
        destroys={
            Effect.CHANGE_REPOSITORY: f"""repo delete|archive|rename, repo edit --visibility,
                repo create --public --push, api */transfer, api {_EXPOSING_FIELDS}""",
            Effect.DELETE_HOSTED: _DELETES_ON_CODE_HOST,
            Effect.BYPASS_PROTECTION: (_GH_BYPASSES, http.api_changes_protection),
        },
        target=Target(
            "-R --repo", "GH_REPO", operands=_NAMED_REPOSITORY, also=Target("--hostname", "GH_HOST")
        ),
    ),
    Program(
        "glab",
        traits=Trait.CHECKS_OUT,
        sends=_POSTS_TEXT,
        prints_secret="""auth token, auth status -t|--show-token, config get token,
            variable get|export""",
        destroys={
            Effect.CHANGE_REPOSITORY: f"""repo|project delete|archive|transfer,
                repo|project update --archive, api {_EXPOSING_FIELDS}""",
            Effect.DELETE_HOSTED: _DELETES_ON_CODE_HOST,
            Effect.BYPASS_PROTECTION: http.api_changes_protection,
        },
        target=Target(
            "-R --repo", operands=_NAMED_REPOSITORY, also=Target("--hostname", "GITLAB_HOST")
        ),
    ),
    Program(
        "tea",
        destroys={Effect.CHANGE_REPOSITORY: "repo|repos delete|rm", Effect.DELETE_HOSTED: "DELETE"},
    ),
    Program(
        "hub",
        runs=lambda args, _: [Invocation(["git", *args])],
        destroys={Effect.CHANGE_REPOSITORY: "delete"},
    ),
    Program("gitlab gitea forgejo bb hut", destroys={Effect.DELETE_HOSTED: "DELETE"}),
    Program("p4", destroys={Effect.DELETE_HOSTED: "obliterate -y, depot|stream -d"}),
    Program("svn", destroys={Effect.DELETE_HOSTED: "rm|del|delete|remove *://*"}),
    Program(
        "heroku",
        global_options=_HEROKU_OPTIONS,
        subcommands=(
            Program(
                "run run:detached", runs=runs_remotely(_DYNO_OPTIONS, host=("-a",), login=True)
            ),
        ),
        prints_secret=or_setting(
            "auth:token, authorizations:create|authorizations:rotate|authorizations:info, "
            "config $, pg:credentials:url, redis:credentials, "
            "config:get *database_url|redis_url",
            "config:get",
        ),
        sql=_HOSTED_POSTGRES,
        destroys={
            Effect.DROP_DATA: "<flushall*|flushdb*|flush_all*",
            Effect.PUBLISH_PACKAGE: "container:push",
            Effect.DELETE_HOSTED: """DELETE, pg:backups:unschedule, config:unset|config:remove|
                pg:reset|domains:clear|pg:backups:restore|pg:copy|pg:push|addons:detach|
                apps:transfer, ps:scale|scale ... *=0, not buildpacks*|git:*""",
        },
        target=Target("-a --app", "HEROKU_APP", also=Target("-r --remote")),
    ),
    Program(
        "dokku", destroys={Effect.DELETE_HOSTED: "DELETE, config:unset|config:clear|domains:clear"}
    ),
    Program("vercel vc now", destroys={Effect.DELETE_HOSTED: "DELETE, alias rm|remove"}),
    Program(
        "netlify ntl netlify-cli",
        prints_secret=or_setting("env:list --plain|--json", "env:get"),
        destroys={Effect.DELETE_HOSTED: "DELETE, env:unset, api delete*"},
    ),
    Program(
        "fly flyctl",
        global_options=_FLY_OPTIONS,
        subcommands=(
            Program(
                "ssh",
                subcommands=(
                    Program(
                        "console",
                        runs=runs_remotely(
                            f"{_FLY_OPTIONS} -C/--command=", host=("-a",), script=("-C",)
                        ),
                    ),
                ),
            ),
        ),
        prints_secret="auth token, tokens create",
        sql=_HOSTED_POSTGRES,
        destroys={
            Effect.DELETE_HOSTED: """DELETE, secrets unset, ips release, pg|postgres detach,
                scale count 0|*=0""",
            Effect.DELETE_SERVICE_DATA: "destroy-*|dp|clear-*",
        },
        target=Target("-a --app", "FLY_APP", Setting("--config fly.toml", "toml", ("app",))),
    ),
    Program(
        "railway",
        aliases="@railway/cli",
        subcommands=runs_with_secrets("-s/--service= -e/--environment="),
        prints_secret="variables|vars $ !--set",
        sql=_HOSTED_POSTGRES,
        destroys={Effect.DELETE_HOSTED: "DELETE, down"},
        target=Target("-e --environment --env --config"),
    ),
    Program(
        "supabase",
        prints_secret="projects api-keys",
        sql=DB_SHELL,
        destroys={
            Effect.RESET_DATABASE: "db reset, migration down",
            Effect.RESTORE_DATABASE: "backups restore",
            Effect.DELETE_VOLUMES: "stop --no-backup",
            Effect.DELETE_HOSTED: "DELETE, secrets unset, not db|migration",
        },
        target=Target("--project-ref --db-url"),
    ),
    Program(
        "firebase firebase-tools",
        prints_secret="login:ci, functions:secrets:access",
        destroys={
            Effect.DROP_DATA: """firestore:delete|database:remove|firestore:databases:delete,
                database:set /""",
            Effect.DELETE_HOSTED: "DELETE, hosting:disable|ext:uninstall|functions:config:unset",
        },
        target=Target("-P --project"),
    ),
    Program(
        "wrangler",
        traits=Trait.ONLY_USES_FILES,
        prints_secret="auth token",
        sql=Sql("--command", when="d1 execute"),
        destroys={
            Effect.RESTORE_DATABASE: "d1 time-travel restore",
            Effect.DELETE_HOSTED: "DELETE !--local",
        },
        target=Target("-e --env", "CLOUDFLARE_ENV"),
    ),
    Program(
        "cf",
        prints_secret="oauth-token, env, service-key",
        destroys={
            Effect.DELETE_HOSTED: "DELETE, d|ds|unset-env, not app|service|env|events|org|space"
        },
    ),
    Program(
        "modal",
        destroys={Effect.DELETE_HOSTED: "app stop, DELETE, env|secrets|secret|variables unset"},
    ),
    Program("dokploy faas-cli wsk fission spin clasp", destroys={Effect.DELETE_HOSTED: "DELETE"}),
    Program(
        "convex",
        destroys={
            Effect.RESTORE_DATABASE: "import --replace|--replace-all",
            Effect.DELETE_HOSTED: "DELETE, env|secrets|secret|variables unset",
        },
    ),
    Program(
        "eas eas-cli",
        destroys={
            Effect.PUBLISH_PACKAGE: "submit",
            Effect.DELETE_HOSTED: "DELETE, env|secrets|secret|variables unset",
        },
    ),
    Program(
        "acli",
        destroys={
            Effect.DELETE_HOSTED: "DELETE, env|secrets|secret|variables unset",
            Effect.DELETE_SERVICE_DATA: "DELETE",
        },
    ),
    Program(
        """render koyeb northflank platform upsun clever scalingo aptible convox porter qovery
        caprover coolify deployctl appwrite zeabur terminus begin nhost encore beam shuttle
        cerebrium sanity contentful shopify vapor""",
        destroys={
            Effect.RESTORE_DATABASE: """backup:restore|snapshot:restore|env:clone-content|
                import:database, dataset import --replace, sync|environment:synchronize ... data""",
            Effect.DELETE_HOSTED: "DELETE, env|secrets|secret|variables unset",
        },
    ),
    Program("surge", destroys={Effect.DELETE_HOSTED: "teardown"}),
)
