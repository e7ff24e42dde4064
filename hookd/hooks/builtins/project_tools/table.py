"""The usual formatters, linters and test runners, and what shows that a project uses each."""

import re
from collections.abc import Mapping
from typing import Literal

import msgspec

from hookd.hooks.builtins.project_tools import FORMAT, LINT, TEST


class Tool(msgspec.Struct, frozen=True):
    """Each text is a list of words. In one directory, the first row with a clue wins."""

    command: str  # `{edition}` is Rust's edition.
    suffixes: str  # Of the files that it is for.
    # Globs on what `clues.py` finds in a directory. `a&b` needs both, and `**/a` may be above it.
    clues: str
    takes: Literal["files", "directories", "nothing"] = "files"
    # The exit statuses that say that the code is at fault. With none listed, all do.
    findings: tuple[int, ...] = ()
    passes: tuple[int, ...] = (0,)
    variables: Mapping[str, str] = {}
    ignore_file: str = ""  # It reads this only in the directory where it runs.

    @property
    def program(self) -> str:
        return self.command.split()[0]


_PYTHON = ".py .pyi"
_SCRIPT = ".js .jsx .mjs .cjs .ts .tsx .mts .cts"
_COMPONENT = f"{_SCRIPT} .vue .svelte .astro"
_BIOME_FILES = f"{_SCRIPT} .json .jsonc .css"

_RUFF = "ruff.toml .ruff.toml tool.ruff needs:ruff"
_BIOME = "biome.json biome.jsonc"
_DENO = "deno.json deno.jsonc"
_SKIP_IGNORED = "--no-errors-on-unmatched --files-ignore-unknown=true"
# Without `CI`, some test runners would watch for changes and never end.
_NODE = {"CI": "1"}

# For every tool and `command`: plain text, and no download of a toolchain or a package.
VARIABLES = {
    "NO_COLOR": "1",
    "COREPACK_ENABLE_NETWORK": "0",
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "CARGO_NET_OFFLINE": "true",
    "RUSTUP_AUTO_INSTALL": "0",
}

_FORMATTERS = (
    Tool("ruff format --force-exclude", _PYTHON, "tool.ruff.format needs:ruff-format"),
    Tool("black --quiet", _PYTHON, "tool.black needs:black"),
    Tool("yapf --in-place", _PYTHON, ".style.yapf tool.yapf [[]yapf] needs:yapf"),
    Tool("ruff format --force-exclude", _PYTHON, _RUFF),
    Tool(
        "prettier --write --ignore-unknown",
        f"{_COMPONENT} .json .jsonc .css .scss .less .html .md .mdx .yaml .yml .graphql",
        ".prettierrc* prettier.config.* package:prettier needs:prettier",
        ignore_file=".prettierignore",
    ),
    Tool(f"biome format --write {_SKIP_IGNORED}", _BIOME_FILES, _BIOME),
    Tool("deno fmt --quiet", f"{_SCRIPT} .json .jsonc .md", _DENO),
    Tool("gofmt -w", ".go", "go.mod"),
    # Without `skip_children`, it would also format each module that a file declares.
    Tool("rustfmt --edition {edition} --config skip_children=true", ".rs", "Cargo.toml"),
)

_LINTERS = (
    Tool(
        "ruff check --force-exclude --no-fix --quiet --output-format=concise",
        _PYTHON,
        f"{_RUFF} needs:ruff-check",
        findings=(1,),
    ),
    Tool("flake8", _PYTHON, ".flake8 [[]flake8] needs:flake8", findings=(1,)),
    Tool("pylint --score=n", _PYTHON, "pylintrc .pylintrc tool.pylint needs:pylint"),
    Tool("eslint --max-warnings=0 --no-warn-ignored", _COMPONENT, "eslint.config.*", findings=(1,)),
    # Before flat config, only `--quiet` keeps it from warning of an ignored file.
    Tool("eslint --quiet", _COMPONENT, ".eslintrc* package:eslintConfig", findings=(1,)),
    Tool(f"biome lint --error-on-warnings --colors=off {_SKIP_IGNORED}", _BIOME_FILES, _BIOME),
    Tool("oxlint --deny-warnings", _COMPONENT, ".oxlintrc.json needs:oxlint"),
    Tool("deno lint --quiet", _SCRIPT, _DENO),
    Tool("golangci-lint run", ".go", ".golangci.*", "directories", findings=(1,)),
    Tool("go vet", ".go", "go.mod", "directories"),
    Tool(
        "cargo clippy --quiet --no-deps --message-format=short -- -D warnings",
        ".rs",
        "Cargo.toml",
        "nothing",
        findings=(101,),
    ),
)


def _pytest(clues: str) -> Tool:
    """It finds the project's modules as `python -m pytest` would. 5 means that it has no tests."""
    return Tool(
        "pytest -q", _PYTHON, clues, "nothing", passes=(0, 5), variables={"PYTHONPATH": "."}
    )


_TEST_RUNNERS = (
    _pytest("pytest.ini pytest.toml .pytest.* tool.pytest [[]pytest] [[]tool:pytest] needs:pytest"),
    Tool("python3 manage.py test", _PYTHON, "manage.py", "nothing"),
    Tool("pnpm test", _COMPONENT, "script:test&**/pnpm-lock.yaml", "nothing", variables=_NODE),
    Tool("yarn test", _COMPONENT, "script:test&**/yarn.lock", "nothing", variables=_NODE),
    Tool("bun run test", _COMPONENT, "script:test&**/bun.lock*", "nothing", variables=_NODE),
    Tool("npm test", _COMPONENT, "script:test", "nothing", variables=_NODE),
    Tool("go test ./...", ".go", "go.mod", "nothing"),
    Tool("cargo test --quiet", ".rs", "Cargo.toml", "nothing"),
    Tool("make test", "", "target:test", "nothing"),
    _pytest("python-tests"),
)

TOOLS = {FORMAT: _FORMATTERS, LINT: _LINTERS, TEST: _TEST_RUNNERS}
# Their package managers write these, in a layout of their own.
LOCK_FILES = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml")


def jobs_in(line: str) -> set[str]:
    """Return the built-ins whose work a shell line seems to do."""
    jobs = set()
    for job, tools in TOOLS.items():
        for tool in tools:
            words = map(re.escape, re.split(r" [-.]", tool.command)[0].split())
            if re.search(r"(?<![\w.-])" + r"\s+(?:run\s+)?".join(words) + r"(?![\w./-])", line):
                jobs.add(job)
    return jobs
