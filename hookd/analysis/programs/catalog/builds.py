"""Build tools and task runners."""

from hookd.analysis.programs.catalog.shared import running_subcommands
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.launchers import runs_after
from hookd.analysis.programs.patterns import Pattern, script_named
from hookd.analysis.programs.program import Program
from hookd.analysis.programs.scripts import just, make
from hookd.analysis.programs.targets import Target
from hookd.analysis.programs.traits import Trait

_RESET_VERBS = "reset drop wipe nuke fresh clean destroy truncate recreate"
# A script that is named for it does the same as the tool behind it.
_RESET_SCRIPTS = "|".join(
    name.replace("{}", verb)
    for verb in _RESET_VERBS.split()
    for name in (
        "db[:_-]{}",
        "*:db[:_-]{}",
        "{}[:_-]db",
        "{}db",
        "database[:_-]{}",
        "{}[:_-]database",
        "db[:_-]{}[:_-]*",
        "db:migrate:{}",
        "migrate[:_-]{}",
        "prisma:{}",
    )
)
# What a runner of the project's own scripts or targets may destroy.
SCRIPTS_DESTROY: dict[Effect, Pattern] = {
    Effect.RESET_DATABASE: f"""{script_named(_RESET_SCRIPTS)},
        {script_named("*:undo:all|*:revert:all|*:rollback:all")}, ... db[:_-]push --force,
        --force-reset|--accept-data-loss, not -n""",
    Effect.DESTROY_INFRASTRUCTURE: script_named("destroy|destroy[:_-]*|*[:_-]destroy") + ", not -n",
}
_TARGETS_DESTROY = {**SCRIPTS_DESTROY, Effect.PUBLISH_PACKAGE: "publish, not -n"}
_CARGO_RELEASES = "release|smart-release -e|-x|--execute, workspaces|ws|+* publish"

ROWS = (
    Program(
        "composer",
        subcommands=running_subcommands("exec"),
        maintains={
            "composer.json": "require|remove",
            "composer.lock": "require|remove|install|update",
        },
        destroys=SCRIPTS_DESTROY,
    ),
    Program(
        "mise",
        runs=runs_after("--"),
        destroys=SCRIPTS_DESTROY,
    ),
    Program(
        "gradle gradlew",
        global_options="-x/--exclude-task= --tests= -p/--project-dir=",
        destroys={
            Effect.RESET_DATABASE: "... flyway:clean|*flywayclean|liquibase:dropall|dropall",
            Effect.PUBLISH_PACKAGE: """... publish|*:publish|*publish*to*|*publishplugin*|
                *publish*bundle|*publish*apk|*publishand*|uploadarchives|closeandrelease*|
                bintrayupload|jib|*:jib|dockerpush*,
                --publishImage|-Dquarkus.container-image.push=true,
                not ... *tomavenlocal*, not -m, not help|tasks""",
        },
    ),
    Program(
        "mvn mvnw mvnd",
        global_options="-pl/--projects= -rf/--resume-from= -f/--file=",
        destroys={
            Effect.RESET_DATABASE: "... flyway:clean|*flywayclean|liquibase:dropall|dropall",
            Effect.PUBLISH_PACKAGE: """
                ... deploy|deploy:deploy*|release:perform|nexus-staging:release|jib:build|
                *jib-maven-plugin*:build|docker:push|dockerfile:push|k8s:push,
                -Dspring-boot.build-image.publish=true|-Dquarkus.container-image.push=true,
                not -DdryRun=true|-Dmaven.deploy.skip=true""",
        },
    ),
    Program(
        "dotnet",
        traits=Trait.RUNS_TOOLS,
        destroys={
            Effect.RESET_DATABASE: "... database drop, ... database update 0",
            Effect.WITHDRAW_PACKAGE: "nuget delete",
            Effect.PUBLISH_PACKAGE: """nuget push,
                publish -p:ContainerRegistry=*|-p=ContainerRegistry=*,
                publish ... /p:containerregistry=*""",
        },
    ),
    Program(
        "dotnet-ef", destroys={Effect.RESET_DATABASE: "... database drop, ... database update 0"}
    ),
    Program("make gmake", runs_files=make.runs_recipes, destroys=_TARGETS_DESTROY),
    Program("just", runs_files=just.runs_recipes, destroys=_TARGETS_DESTROY),
    Program("task", destroys=_TARGETS_DESTROY),
    Program(
        "nx",
        destroys={
            **SCRIPTS_DESTROY,
            Effect.PUBLISH_PACKAGE: """release !-d, not release version|changelog|plan,
                not --skip-publish""",
        },
    ),
    Program(
        "turbo poe invoke",
        destroys=SCRIPTS_DESTROY,
    ),
    Program(
        "cargo",
        traits=Trait.ONLY_USES_FILES | Trait.RUNS_TOOLS,
        maintains={
            "Cargo.toml": "add|remove|rm",
            "Cargo.lock": """add|remove|rm|update|generate-lockfile|build|check|test|run|clippy,
                not --locked|--frozen""",
        },
        destroys={
            Effect.WITHDRAW_PACKAGE: "yank !--undo, +* yank !--undo, owner -r|--remove",
            Effect.PUBLISH_PACKAGE: ("publish, not -n", _CARGO_RELEASES),
        },
        target=Target("--registry"),
    ),
    Program("cargo-release", destroys={Effect.PUBLISH_PACKAGE: _CARGO_RELEASES}),
    Program(
        "sbt mill lein",
        destroys={
            Effect.PUBLISH_PACKAGE: """... publish|+publish|publishsigned|+publishsigned|
                *.publish|sonatype*release|deploy|docker[:/]publish"""
        },
    ),
    Program(
        "go",
        traits=Trait.ONLY_USES_FILES | Trait.RUNS_TOOLS | Trait.NEEDS_RUN_WORD,
        maintains={"go.mod go.sum": "get, mod tidy|edit|download"},
    ),
)
