"""Package and version managers, which run a command in an environment of their own."""

from hookd.analysis.programs.catalog.builds import SCRIPTS_DESTROY
from hookd.analysis.programs.catalog.interpreters import node_runs, node_runs_file, parsing_steps
from hookd.analysis.programs.catalog.shared import LOAD_OPTIONS, running_subcommands
from hookd.analysis.programs.credentials import or_setting
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.languages import JAVASCRIPT
from hookd.analysis.programs.launchers import runs_after, runs_operands
from hookd.analysis.programs.options import parse
from hookd.analysis.programs.patterns import Pattern
from hookd.analysis.programs.program import Invocation, Program, takes_names
from hookd.analysis.programs.scripts import packages
from hookd.analysis.programs.sources import Launch
from hookd.analysis.programs.targets import Target
from hookd.analysis.programs.traits import Trait

_UV_OPTIONS = (
    "! --cache-dir= --color= --allow-insecure-host= --directory= --project= --config-file="
)
_UV_RUN_OPTIONS = (
    f"{_UV_OPTIONS} -w/--with= --with-editable= --with-requirements= --env-file= "
    "-p/--python= --extra= --no-extra= --group= --no-group= --only-group= "
    "--no-editable-package= --package= "
    "--python-platform= --index= --default-index= -i/--index-url= --extra-index-url= "
    "-f/--find-links= --index-strategy= --keyring-provider= -P/--upgrade-package= "
    "--upgrade-group= --resolution= --prerelease= --prerelease-package= --fork-strategy= "
    "--exclude-newer= --exclude-newer-package= --no-sources-package= --reinstall-package= "
    "--link-mode= -C/--config-setting= --config-settings-package= --no-build-isolation-package= "
    "--no-build-package= --no-binary-package= --refresh-package= --from= -c/--constraints= "
    "-b/--build-constraints= --overrides= --torch-backend="
)
_NPM_OPTIONS = (
    "! -w/--workspace= --prefix= --registry= --cache= --userconfig= --loglevel= --tag= --otp= "
    "--access="
)
_PNPM_OPTIONS = "! -F/--filter= -C/--dir/--cwd= --registry= --reporter= --loglevel="
_PIPX_OPTIONS = (
    "! --spec= --python= -i/--index-url= --pip-args= --python-args= --with= --fetch-python= "
    "--cooldown= --backend="
)
_PIXI_OPTIONS = (
    "! -e/--environment= -m/--manifest-path= -w/--workspace= --color= --auth-file= "
    "--concurrent-downloads= --concurrent-solves= --pinning-strategy= --pypi-keyring-provider= "
    "--tls-root-certs="
)
_CONDA_OPTIONS = (
    "! -n/--name= -p/--prefix= -r/--root-prefix= --cwd= -a/--attach= -e/--env= --label= "
    "--rc-file= --log-level="
)
# Their own commands and the usual scripts, where a known program has the same name.
_NOT_A_PROGRAM = frozenset(
    {"install", "rm", "unlink", "patch", "env", "exec", "ls", "test", "watch"}
)
_uv_command = runs_operands(_UV_RUN_OPTIONS, directory=("--directory",))
_npx_runs = runs_operands(f"{_NPM_OPTIONS} -p/--package= -c/--call= --shell=", script=("-c",))
_pnpm_exec = runs_operands(f"{_PNPM_OPTIONS} -p/--package= -c/--shell-mode=", script=("-c",))
_POETRY_OPTIONS = "! -C/--directory= -P/--project="
_PDM_OPTIONS = "! -e/--env/--environment= -p/--project= --venv="
_VOLTA_OPTIONS = "! --node= --npm= --yarn= -c/--config="
_NPM_WITHDRAWS = """unpublish|deprecate, dist-tag|dist-tags|owner|author|tag rm|remove|del,
    npm tag remove, access|token revoke, access set status=*, access public|restricted"""
_NPM_PUBLISHES = """publish|pub, npm|recursive publish, workspace * publish,
    workspace * npm publish, workspaces foreach ... publish, dist-tag add"""


def _uv_run(args: list[str], stdin: str | None) -> list[Invocation]:
    """`uv run -` takes Python on its input."""
    if stdin and parse(args, _UV_RUN_OPTIONS, own_operands=0).operands[:1] == ["-"]:
        return [Invocation(["python", "-"])]
    return _uv_command(args, stdin)


def _uv_runs_file(launch: Launch) -> list[Invocation]:
    """`uv run` hands a script to Python, and any other command to the system."""
    given = parse(launch.args, _UV_RUN_OPTIONS, own_operands=1)
    command, *words = given.operands or [""]
    if command == "run" and words and (words[0].endswith(".py") or given.has("--script")):
        return [Invocation(["python", *words], directories=given.given("--directory"))]
    return [Invocation(["python", "-m", *words])] if words and given.has("-m") else []


def _bun_runs_files(launch: Launch) -> list[Invocation]:
    return packages.runs_scripts(launch) or node_runs_file(launch)


def _local_program(args: list[str], _: str | None) -> list[Invocation]:
    """`pnpm NAME` runs a package's program, unless the project has a script of that name."""
    words = parse(args, _PNPM_OPTIONS, own_operands=0).operands
    if words[:1] == ["workspace"]:
        workspace = [f"{packages.WORKSPACE_VARIABLE}={name}" for name in words[1:2]]
        return [Invocation(["yarn", *words[2:]], assignments=workspace)]
    words = words[1:] if words[:1] == ["run"] else words
    return [Invocation(words, is_guess=True)] if words and words[0] not in _NOT_A_PROGRAM else []


def _nix_runs(args: list[str], stdin: str | None) -> list[Invocation]:
    return runs_after("--command")(args, stdin) or runs_after("-c")(args, stdin)


_NPM_DESTROYS = {
    **SCRIPTS_DESTROY,
    Effect.WITHDRAW_PACKAGE: _NPM_WITHDRAWS,
    Effect.PUBLISH_PACKAGE: (_NPM_PUBLISHES, "run|run-script publish|release"),
}
_NPM_ADDS = "add|remove|rm|uninstall|un|update|up|upgrade|version, install|i *"
_NPM_MAINTAINS = {
    "package.json": f"{_NPM_ADDS}, pkg set|delete",
    "package-lock.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb": f"""{_NPM_ADDS},
        install|i|dedupe, audit fix, $, not --frozen-lockfile|--immutable|--no-save|-g|--global""",
}


def _python_project(lock_file: str, also_locks: str = "") -> dict[str, Pattern]:
    locks = f"add|remove|lock|sync|install|update{also_locks}, not --frozen|--locked|--check"
    return {"pyproject.toml": "add|remove", lock_file: locks}


ROWS = (
    # Python
    Program("pip pip3 venv virtualenv", files=takes_names),
    Program(
        "uv",
        options=LOAD_OPTIONS,
        global_options=_UV_OPTIONS,
        subcommands=(
            Program("run", runs=_uv_run),
            Program("tool", subcommands=(Program("run", runs=_uv_command),)),
        ),
        runs_files=_uv_runs_file,
        chdir=("--directory",),
        maintains=_python_project("uv.lock", also_locks="|run"),
        prints_secret="auth token",
        destroys={Effect.PUBLISH_PACKAGE: "publish, not -n"},
    ),
    Program("uvx", options=LOAD_OPTIONS, runs=_uv_command),
    Program(
        "poetry",
        global_options=_POETRY_OPTIONS,
        subcommands=running_subcommands("run", _POETRY_OPTIONS),
        maintains=_python_project("poetry.lock"),
        prints_secret="config pypi-token.*|http-basic.* $ !--unset",
        destroys={Effect.PUBLISH_PACKAGE: "publish, not -n"},
    ),
    Program(
        "pipenv pipx",
        global_options=_PIPX_OPTIONS,
        subcommands=running_subcommands("run", _PIPX_OPTIONS),
        maintains={"Pipfile Pipfile.lock": "install|uninstall|update|lock"},
    ),
    Program(
        "rye",
        global_options=_PIPX_OPTIONS,
        subcommands=running_subcommands("run", _PIPX_OPTIONS),
        destroys={Effect.PUBLISH_PACKAGE: "publish, not -n"},
    ),
    Program(
        "pdm hatch",
        global_options=_PDM_OPTIONS,
        subcommands=running_subcommands("run", _PDM_OPTIONS),
        maintains=_python_project("pdm.lock"),
        destroys={Effect.PUBLISH_PACKAGE: "publish, not -n"},
    ),
    Program(
        "pixi",
        global_options=_PIXI_OPTIONS,
        subcommands=running_subcommands("run exec", _PIXI_OPTIONS),
        maintains={"pixi.toml": "add|remove", "pixi.lock": "add|remove|install|update|lock"},
    ),
    Program(
        "conda mamba micromamba",
        global_options=_CONDA_OPTIONS,
        subcommands=running_subcommands("run", _CONDA_OPTIONS),
    ),
    # JavaScript
    Program(
        "npm",
        global_options=_NPM_OPTIONS,
        files=takes_names,
        runs_files=packages.runs_scripts,
        subcommands=(Program("exec x", runs=_npx_runs),),
        traits=Trait.RUNS_TOOLS | Trait.NEEDS_RUN_WORD,
        prints_secret=or_setting("token create", "config get, get"),
        maintains=_NPM_MAINTAINS,
        destroys=_NPM_DESTROYS,
        target=Target("--registry"),
    ),
    Program(
        "pnpm yarn",
        global_options=_PNPM_OPTIONS,
        files=takes_names,
        runs=_local_program,
        runs_files=packages.runs_scripts,
        subcommands=(Program("exec dlx", runs=_pnpm_exec),),
        chdir=("-C",),
        traits=Trait.RUNS_TOOLS,
        prints_secret=or_setting("token create", "config get, get"),
        maintains=_NPM_MAINTAINS,
        destroys=_NPM_DESTROYS,
        target=Target("--registry"),
    ),
    Program(
        "bun",
        options=LOAD_OPTIONS,
        runs=node_runs,
        runs_files=_bun_runs_files,
        subcommands=(Program("x", runs=_npx_runs), Program("run", runs=_local_program)),
        steps=parsing_steps(JAVASCRIPT),
        traits=Trait.RUNS_TOOLS,
        maintains=_NPM_MAINTAINS,
        destroys=_NPM_DESTROYS,
        target=Target("--registry"),
    ),
    Program("npx bunx pnpx", runs=_npx_runs, traits=Trait.RUNS_TOOLS),
    Program("npm-run-all npm-run-all2 run-s run-p", runs_files=packages.runs_all),
    Program("shx corepack", runs=runs_operands()),
    Program("nodemon", runs=runs_operands("-x/--exec=", None, ("-x",))),
    Program(
        "env-cmd",
        options="-f/--file=",
        files=takes_names,
        runs=runs_operands("-f/--file= -e/--environments="),
    ),
    # Others
    Program(
        "bundle",
        subcommands=running_subcommands("exec"),
        maintains={"Gemfile": "add|remove", "Gemfile.lock": "add|remove|install|update|lock, $"},
    ),
    Program("asdf pyenv rbenv nodenv", subcommands=running_subcommands("exec")),
    Program(
        "opam",
        subcommands=running_subcommands("exec"),
        destroys={Effect.PUBLISH_PACKAGE: "publish, not -n"},
    ),
    Program(
        "stack",
        subcommands=running_subcommands("exec"),
        destroys={Effect.PUBLISH_PACKAGE: "upload"},
    ),
    Program(
        "direnv",
        subcommands=running_subcommands("exec", own_operands=1),
        traits=Trait.ONLY_USES_FILES,
    ),
    Program("nvm", subcommands=running_subcommands("exec", own_operands=1)),
    Program(
        "fnm", global_options="! --using=", subcommands=running_subcommands("exec", "! --using=")
    ),
    Program(
        "volta devbox",
        global_options=_VOLTA_OPTIONS,
        subcommands=running_subcommands("run", _VOLTA_OPTIONS),
    ),
    Program("rustup", subcommands=running_subcommands("run", own_operands=1)),
    Program("nix", runs=_nix_runs),
    Program("nix-shell", runs=runs_operands("--run/--command=", None, ("--run",))),
    Program(
        "cnpm",
        destroys={Effect.WITHDRAW_PACKAGE: _NPM_WITHDRAWS, Effect.PUBLISH_PACKAGE: _NPM_PUBLISHES},
    ),
)
