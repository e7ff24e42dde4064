"""The tools that publish packages and images, or withdraw them."""

from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.patterns import ALWAYS
from hookd.analysis.programs.program import Program
from hookd.analysis.programs.targets import Target
from hookd.analysis.programs.traits import Trait

ROWS = (
    Program(
        "gem",
        destroys={
            Effect.WITHDRAW_PACKAGE: "yank, owner -r|--remove",
            Effect.PUBLISH_PACKAGE: "push",
        },
    ),
    Program("nuget", destroys={Effect.WITHDRAW_PACKAGE: "delete", Effect.PUBLISH_PACKAGE: "push"}),
    Program(
        "pod",
        destroys={
            Effect.WITHDRAW_PACKAGE: "trunk delete|deprecate|remove-owner",
            Effect.PUBLISH_PACKAGE: "trunk|repo push",
        },
    ),
    Program(
        "gleam",
        destroys={
            Effect.WITHDRAW_PACKAGE: "hex retire|revert",
            Effect.PUBLISH_PACKAGE: "publish, not -n",
        },
    ),
    Program(
        "rebar3",
        destroys={
            Effect.WITHDRAW_PACKAGE: "hex retire|revert",
            Effect.PUBLISH_PACKAGE: "hex publish",
        },
    ),
    Program(
        "ovsx apm",
        destroys={Effect.WITHDRAW_PACKAGE: "unpublish", Effect.PUBLISH_PACKAGE: "publish, not -n"},
    ),
    Program(
        "vsce",
        aliases="@vscode/vsce",
        destroys={Effect.WITHDRAW_PACKAGE: "unpublish", Effect.PUBLISH_PACKAGE: "publish, not -n"},
    ),
    Program(
        "conan",
        destroys={Effect.WITHDRAW_PACKAGE: "remove -r|--remote", Effect.PUBLISH_PACKAGE: "upload"},
    ),
    Program(
        "anaconda binstar",
        destroys={Effect.WITHDRAW_PACKAGE: "remove", Effect.PUBLISH_PACKAGE: "upload"},
    ),
    Program(
        "ansible-galaxy",
        destroys={
            Effect.WITHDRAW_PACKAGE: "delete, role delete",
            Effect.PUBLISH_PACKAGE: "collection publish",
        },
    ),
    Program("cosign", traits=Trait.ONLY_USES_FILES, destroys={Effect.WITHDRAW_PACKAGE: "clean"}),
    Program(
        "devpi",
        destroys={
            Effect.WITHDRAW_PACKAGE: "remove, index --delete",
            Effect.PUBLISH_PACKAGE: "upload",
        },
    ),
    Program(
        "crane gcrane oras cloudsmith package_cloud",
        destroys={
            Effect.WITHDRAW_PACKAGE: "DELETE, yank|untag",
            Effect.PUBLISH_PACKAGE: """push|copy|cp|tag|attach,
                append|mutate|rebase|flatten !-o|--output, index append, not --to-oci-layout""",
        },
    ),
    Program(
        "regctl hub-tool",
        destroys={
            Effect.WITHDRAW_PACKAGE: "DELETE, yank|untag",
            Effect.PUBLISH_PACKAGE: "image copy|import, artifact|manifest put, not * * * ocidir:*",
        },
    ),
    Program(
        "skopeo",
        destroys={
            Effect.WITHDRAW_PACKAGE: "DELETE, yank|untag",
            Effect.PUBLISH_PACKAGE: "copy|sync ... docker://* $",
        },
    ),
    Program(
        "aptly",
        destroys={
            Effect.WITHDRAW_PACKAGE: "DELETE, removesrc|removefilter",
            Effect.PUBLISH_PACKAGE: "publish, extension publish",
        },
    ),
    Program("reprepro", destroys={Effect.WITHDRAW_PACKAGE: "DELETE, removesrc|removefilter"}),
    Program(
        "jf jfrog",
        destroys={
            Effect.PUBLISH_PACKAGE: "docker push, rt docker-push|dp",
            Effect.WITHDRAW_PACKAGE: "rt del|delete|rdel|repo-delete|bdi|build-discard",
        },
    ),
    Program(
        "hf huggingface-cli",
        prints_secret="auth token",
        destroys={
            Effect.WITHDRAW_PACKAGE: "repo|repos|repo-files|tag DELETE",
            Effect.PUBLISH_PACKAGE: "upload|upload-large-folder",
        },
    ),
    Program(
        "changeset", aliases="@changesets/cli", destroys={Effect.PUBLISH_PACKAGE: "publish, not -n"}
    ),
    Program(
        """lerna rush jsr flit maturin elm spago wasm-pack wally beachball vlt pkg-pr-new
        opam-publish nimble expo alr scarb forc apko""",
        destroys={Effect.PUBLISH_PACKAGE: "publish, not -n"},
    ),
    Program(
        "cargo-workspaces tfx", destroys={Effect.PUBLISH_PACKAGE: "publish, extension publish"}
    ),
    Program("clean-publish", destroys={Effect.PUBLISH_PACKAGE: "!--without-publish"}),
    Program("web-ext", destroys={Effect.PUBLISH_PACKAGE: "sign"}),
    Program("haxelib wingetcreate", destroys={Effect.PUBLISH_PACKAGE: "submit, --submit"}),
    Program(
        "ko",
        destroys={
            Effect.PUBLISH_PACKAGE: "build|publish|apply|resolve|create !-L|--local|--push=false"
        },
    ),
    Program("pack", destroys={Effect.PUBLISH_PACKAGE: "--publish"}),
    Program(
        "ollama cog apptainer singularity butler imgpkg", destroys={Effect.PUBLISH_PACKAGE: "push"}
    ),
    Program("chrome-webstore-upload", destroys={Effect.PUBLISH_PACKAGE: "publish, $"}),
    Program(
        "fastlane",
        destroys={
            Effect.PUBLISH_PACKAGE: "deliver|supply|upload_to_*, pilot upload",
            Effect.DELETE_SERVICE_DATA: "match nuke",
        },
    ),
    Program(
        "semantic-release", destroys={Effect.PUBLISH_PACKAGE: "$, publish, not -d|--noop|--version"}
    ),
    Program(
        "np release-it",
        destroys={
            Effect.PUBLISH_PACKAGE: """
                !-d|--preview|--no-publish|--no-npm|--release-version|--changelog|--version"""
        },
    ),
    Program(
        "goreleaser",
        destroys={
            Effect.PUBLISH_PACKAGE: """release|publish, $,
                not --snapshot|--skip=*publish*|--skip-publish|--version"""
        },
    ),
    Program(
        "jreleaser release-plz",
        destroys={Effect.PUBLISH_PACKAGE: "release|full-release|publish|deploy"},
    ),
    Program("luarocks cabal", destroys={Effect.PUBLISH_PACKAGE: "upload"}),
    Program(
        "twine",
        destroys={Effect.PUBLISH_PACKAGE: "upload"},
        target=Target(
            "--repository-url",
            "TWINE_REPOSITORY_URL",
            also=Target("-r --repository", "TWINE_REPOSITORY"),
        ),
    ),
    Program("setup.py", destroys={Effect.PUBLISH_PACKAGE: "... upload|register"}),
    Program("choco buf", destroys={Effect.PUBLISH_PACKAGE: "push"}),
    Program("dart flutter", destroys={Effect.PUBLISH_PACKAGE: "pub publish !-n"}),
    Program("cpan-upload publish-module", destroys={Effect.PUBLISH_PACKAGE: ALWAYS}),
    Program("dzil", destroys={Effect.PUBLISH_PACKAGE: "release"}),
    Program("snapcraft charmcraft", destroys={Effect.PUBLISH_PACKAGE: "upload|release"}),
    Program("dput", destroys={Effect.PUBLISH_PACKAGE: "!-s|--simulate"}),
)
