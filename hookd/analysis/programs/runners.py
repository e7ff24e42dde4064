"""Package and version managers, which run a command in an environment of their own."""

from msgspec.structs import replace

from hookd.analysis.programs.interpreters import NODE, UNSHOWN
from hookd.analysis.programs.launchers import behind, runs_operands
from hookd.analysis.programs.options import Arguments, parse
from hookd.analysis.programs.program import Files, Invocation, Program, takes_names

_UV = "! --cache-dir= --color= --allow-insecure-host= --directory= --project= --config-file="
_UV_RUN = (
    f"{_UV} -w/--with= --with-editable= --with-requirements= --env-file= -p/--python= --extra= "
    "--no-extra= --group= --no-group= --only-group= --no-editable-package= --package= "
    "--python-platform= --index= --default-index= -i/--index-url= --extra-index-url= "
    "-f/--find-links= --index-strategy= --keyring-provider= -P/--upgrade-package= "
    "--upgrade-group= --resolution= --prerelease= --prerelease-package= --fork-strategy= "
    "--exclude-newer= --exclude-newer-package= --no-sources-package= --reinstall-package= "
    "--link-mode= -C/--config-setting= --config-settings-package= --no-build-isolation-package= "
    "--no-build-package= --no-binary-package= --refresh-package= --from= -c/--constraints= "
    "-b/--build-constraints= --overrides= --torch-backend="
)
_NPM = (
    "! -w/--workspace= --prefix= --registry= --cache= --userconfig= --loglevel= --tag= --otp= "
    "--access="
)
_PNPM = "! -F/--filter= -C/--dir/--cwd= --registry= --reporter= --loglevel="
_PIPX = (
    "! --spec= --python= -i/--index-url= --pip-args= --python-args= --with= --fetch-python= "
    "--cooldown= --backend="
)
_PIXI = (
    "! -e/--environment= -m/--manifest-path= -w/--workspace= --color= --auth-file= "
    "--concurrent-downloads= --concurrent-solves= --pinning-strategy= --pypi-keyring-provider= "
    "--tls-root-certs="
)
_CONDA = (
    "! -n/--name= -p/--prefix= -r/--root-prefix= --cwd= -a/--attach= -e/--env= --label= "
    "--rc-file= --log-level="
)
# Their own commands and the usual scripts, where a known program has the same name.
_NOT_A_PROGRAM = frozenset(
    {"install", "rm", "unlink", "patch", "env", "exec", "ls", "test", "watch"}
)

_uv_command = runs_operands(_UV_RUN, directory=("--directory",))
_npx = runs_operands(f"{_NPM} -p/--package= -c/--call= --shell=", script=("-c",))
_pnpm_exec = runs_operands(f"{_PNPM} -p/--package= -c/--shell-mode=", script=("-c",))


def _uv_run(args: list[str], stdin: str | None) -> list[Invocation]:
    """`uv run -` takes Python on its input."""
    if stdin and parse(args, _UV_RUN, own_operands=0).operands[:1] == ["-"]:
        return [Invocation(["python", "-"])]
    return _uv_command(args, stdin)


def _local_program(args: list[str], _: str | None) -> list[Invocation]:
    """`pnpm NAME` runs a package's program, unless the project has a script of that name."""
    words = parse(args, _PNPM, own_operands=0).operands
    if words[:1] == ["workspace"]:
        return [Invocation(["yarn", *words[2:]])]
    words = words[1:] if words[:1] == ["run"] else words
    return [Invocation(words, is_guess=True)] if words and words[0] not in _NOT_A_PROGRAM else []


def _dotenv(given: Arguments) -> Files:
    """It loads its files for a command, and otherwise prints from them."""
    loads = given.before_dashes is not None or given.operands[:1] == ["run"]
    return Files(reads=[] if loads else given.given("-e", "-f"))


def _nix(args: list[str], stdin: str | None) -> list[Invocation]:
    return behind("--command")(args, stdin) or behind("-c")(args, stdin)


def _manager(names: str, subcommands: str, usage: str = "", own_operands: int = 0) -> Program:
    runs = runs_operands(usage, own_operands, directory=("--cwd",))
    return Program(names, global_options=usage, subcommands=(Program(subcommands, runs=runs),))


def _with_profile(args: list[str], stdin: str | None) -> list[Invocation]:
    """`aws-vault exec PROFILE -- command` puts that profile in place of the caller's."""
    found = behind("--")(args, stdin)
    for one in found:
        own = parse(args[: args.index("--")], "-d/--duration= --region= -t/--mfa-token=").operands
        one.assignments = ["AWS_PROFILE=", *(f"AWS_VAULT={name}" for name in own[1:2])]
    return found


ROWS = (
    # Python
    Program("pip pip3 venv virtualenv", files=takes_names),
    Program(
        "uv",
        UNSHOWN,
        global_options=_UV,
        chdir=("--directory",),
        subcommands=(
            Program("run", runs=_uv_run),
            Program("tool", subcommands=(Program("run", runs=_uv_command),)),
        ),
    ),
    Program("uvx", UNSHOWN, runs=_uv_command),
    _manager("poetry", "run", "! -C/--directory= -P/--project="),
    _manager("pipenv pipx rye", "run", _PIPX),
    _manager("pdm hatch", "run", "! -e/--env/--environment= -p/--project= --venv="),
    _manager("pixi", "run exec", _PIXI),
    _manager("conda mamba micromamba", "run", _CONDA),
    # JavaScript
    Program(
        "npm", "", takes_names, global_options=_NPM, subcommands=(Program("exec x", runs=_npx),)
    ),
    Program(
        "pnpm yarn",
        files=takes_names,
        runs=_local_program,
        global_options=_PNPM,
        chdir=("-C",),
        subcommands=(Program("exec dlx", runs=_pnpm_exec),),
    ),
    replace(
        NODE,
        names="bun",
        subcommands=(Program("x", runs=_npx), Program("run", runs=_local_program)),
    ),
    Program("npx bunx pnpx", runs=_npx),
    Program("shx corepack", runs=runs_operands()),
    Program("nodemon", runs=runs_operands("-x/--exec=", None, ("-x",))),
    Program("env-cmd", "-f/--file=", takes_names, runs_operands("-f/--file= -e/--environments=")),
    Program("dotenv dotenvx", "-e= -f/--file/--env-file=", _dotenv, behind("--")),
    # Others
    _manager("bundle composer asdf pyenv rbenv nodenv stack opam", "exec"),
    _manager("direnv nvm", "exec", own_operands=1),
    _manager("fnm", "exec", "! --using="),
    _manager("volta devbox", "run", "! --node= --npm= --yarn= -c/--config="),
    _manager("rustup", "run", own_operands=1),
    Program("mise", runs=behind("--")),
    Program("aws-vault", runs=_with_profile),
    Program("nix", runs=_nix),
    Program("nix-shell", runs=runs_operands("--run/--command=", None, ("--run",))),
)
