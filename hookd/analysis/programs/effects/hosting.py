"""What is lost or made public on package registries, code hosts and app hosts."""

from hookd.analysis.programs.effects import http
from hookd.analysis.programs.effects.containers import ENGINES
from hookd.analysis.programs.patterns import Table

_NPM = "npm pnpm yarn bun cnpm"
_DELETE_BY_API = "api -X=[Dd][Ee][Ll]*|--method=[Dd][Ee][Ll]*"
_FIELD = ("-f", "-F", "--field", "--raw-field")
_EXPOSES = "|".join(
    f"{flag}={change}"
    for flag in _FIELD
    for change in ("private=false", "visibility=public", "archived=true", "new_owner=*")
)

PUBLISHING: Table = {
    "withdraw-package": {
        _NPM: """unpublish|deprecate, dist-tag|dist-tags|owner|author|tag rm|remove|del,
            npm tag remove, access|token revoke, access set status=*, access public|restricted""",
        "cargo": "yank !--undo, +* yank !--undo, owner -r|--remove",
        "gem": "yank, owner -r|--remove",
        "dotnet": "nuget delete",
        "nuget": "delete",
        "pod": "trunk delete|deprecate|remove-owner",
        "mix": "hex.retire !--unretire, hex.publish --revert, hex.owner remove|transfer",
        "rebar3 gleam": "hex retire|revert",
        "vsce @vscode/vsce ovsx apm": "unpublish",
        "conan": "remove -r|--remote",
        "anaconda binstar": "remove",
        "ansible-galaxy": "delete, role delete",
        "cosign": "clean",
        "devpi": "remove, index --delete",
        "crane gcrane skopeo oras regctl hub-tool cloudsmith package_cloud": "DELETE, yank|untag",
        "aptly reprepro": "DELETE, removesrc|removefilter",
        "jf jfrog": "rt del|delete|rdel|repo-delete|bdi|build-discard",
        "hf huggingface-cli": "repo|repos|repo-files|tag DELETE",
    },
    "publish-package": {
        _NPM: """publish|pub, npm|recursive publish, workspace * publish, workspace * npm publish,
            workspaces foreach ... publish, dist-tag add""",
        """lerna changeset @changesets/cli rush jsr deno vsce @vscode/vsce ovsx apm cargo poetry
        flit hatch pdm uv rye maturin gleam elm spago wasm-pack wally beachball
        vlt pkg-pr-new opam opam-publish nimble expo alr scarb forc""": "publish, not -n",
        "npm pnpm yarn bun": "run|run-script publish|release",
        "make just task": "publish, not -n",
        "cargo-workspaces tfx aptly": "publish, extension publish",
        "clean-publish": "!--without-publish",
        "web-ext": "sign",
        "haxelib wingetcreate": "submit, --submit",
        "ko": "build|publish|apply !-L|--local|--push=false",
        "pack": "--publish",
        "ollama cog apptainer singularity butler": "push",
        "chrome-webstore-upload": "publish, $",
        "fastlane": "deliver|supply|upload_to_*, pilot upload",
        "skopeo": "copy|sync ... docker://* $",
        "cargo-release cargo": "release|smart-release -e|-x|--execute, workspaces|ws|+* publish",
        "nx": "release !-d, not release version|changelog|plan, not --skip-publish",
        "semantic-release": "$, publish, not -d|--noop|--version",
        "np release-it": """!-d|--preview|--no-publish|--no-npm|--release-version|--changelog|
            --version""",
        "goreleaser": """release|publish, $,
            not --snapshot|--skip=*publish*|--skip-publish|--version""",
        "jreleaser release-plz": "release|full-release|publish|deploy",
        "twine anaconda binstar conan devpi luarocks cabal stack": "upload",
        "setup.py": "... upload|register",
        "gem nuget choco cloudsmith package_cloud buf oras crane gcrane buildah": "push",
        "rake": "release|release:rubygem_push, not -T|--tasks|-D|-n",
        "dotnet": "nuget push",
        "mvn mvnw mvnd": """... deploy|deploy:deploy*|release:perform|nexus-staging:release,
            not -DdryRun=true|-Dmaven.deploy.skip=true""",
        "gradle gradlew": """... publish|*:publish|*publish*to*|*publishplugin*|*publish*bundle|
            *publish*apk|*publishand*|uploadarchives|closeandrelease*|bintrayupload|jib,
            not ... *tomavenlocal*, not -m, not help|tasks""",
        "sbt mill lein": """... publish|+publish|publishsigned|+publishsigned|*.publish|
            sonatype*release|deploy""",
        "mix": "hex.publish",
        "rebar3": "hex publish",
        "dart flutter": "pub publish !-n",
        "pod": "trunk|repo push",
        "swift": "package-registry publish",
        "ansible-galaxy": "collection publish",
        "helm": "push|cm-push",
        "cpan-upload publish-module": "",
        "eas eas-cli": "submit",
        "dzil": "release",
        "snapcraft charmcraft": "upload|release",
        "dput": "!-s|--simulate",
        "hf huggingface-cli": "upload|upload-large-folder",
        ENGINES: "push, image|manifest|compose push, build|buildx --push",
    },
}

HOSTING: Table = {
    "change-repository": {
        "gh": f"""repo delete|archive|rename, repo edit --visibility,
            repo create --public --push, api */transfer, api {_EXPOSES}""",
        "glab": f"""repo|project delete|archive|transfer, repo|project update --archive,
            api {_EXPOSES}""",
        "tea": "repo|repos delete|rm",
        "hub": "delete",
        http.HTTP_CLIENTS: http.exposes_repository,
    },
    "delete-hosted": {
        "gh glab": f"""release|secret|variable|gist|ssh-key|gpg-key|deploy-key|issue|codespace|cs|
                project|run|snippet|schedule|token|ci|pipeline|milestone|securefile|ruleset|label|runner
                delete|delete-asset|*-delete|remove|rm|revoke|del,
            repo deploy-key|autolink delete, cache delete -a|--all, workflow disable,
            release upload --clobber,
            {_DELETE_BY_API}, api graphql -f=*mutation*{{*delete[A-Z]*|-F=*mutation*{{*delete[A-Z]*,
            not api */comments/*|*/reactions/*|*/issues/*/labels*|*/assignees|*/requested_reviewers|
                *user/starred/*|*notifications/*""",
        "tea gitlab gitea forgejo bb hut": "DELETE",
        "deno": "deploy ... delete",
        "p4": "obliterate -y, depot|stream -d",
        "svn": "rm|del|delete|remove *://*",
        "heroku": """DELETE, pg:backups:unschedule,
            config:unset|config:remove|pg:reset|domains:clear|pg:backups:restore|
            pg:copy|pg:push|addons:detach|apps:transfer, ps:scale|scale ... *=0,
            not buildpacks*|git:*""",
        "dokku": "DELETE, config:unset|config:clear|domains:clear",
        "vercel vc now": "DELETE, alias rm|remove",
        "netlify ntl netlify-cli": "DELETE, env:unset, api delete*",
        "fly flyctl": """DELETE, secrets unset, ips release, pg|postgres detach,
            scale count 0|*=0""",
        "railway @railway/cli": "DELETE, down",
        "supabase": "DELETE, secrets unset, not db|migration",
        "firebase firebase-tools": "DELETE, hosting:disable|ext:uninstall|functions:config:unset",
        "wrangler": "DELETE !--local",
        "cf": "DELETE, d|ds|unset-env, not app|service|env|events|org|space",
        "modal": "app stop",
        "dokploy faas-cli wsk fission spin clasp": "DELETE",
        """render koyeb northflank platform upsun clever scalingo aptible convox porter qovery
        caprover coolify deployctl eas eas-cli appwrite convex modal zeabur terminus acli begin
            nhost
        encore beam shuttle cerebrium sanity contentful shopify vapor""": (
            "DELETE, env|secrets|secret|variables unset"
        ),
        "surge": "teardown",
    },
}
