"""Which tool a project's config names, and what `hookd check` shows of it."""

import os

import pytest
from msgspec.structs import replace

from hookd.hooks.builtins import command_setting, default_hook
from hookd.hooks.builtins.project_tools.changes import ChangedFile
from hookd.hooks.builtins.project_tools.runs import Planner
from hookd.hooks.builtins.project_tools.table import TOOLS, jobs_in
from tests.support.world import table

SCRIPTS = '{"scripts": {"test": "vitest"}}'
DEV = "[dependency-groups]\ndev = ['{}>=1', {{include-group = 'a'}}]\n"
CARGO = {"Cargo.toml": "[workspace.package]\nedition = '2021'\n"}
CRATE = CARGO | {"a/Cargo.toml": "[package]\nedition.workspace = true\n"}
RUFF = "ruff format --force-exclude"

# The built-in, the project's files, the changed file, and how the line starts, in which directory.
CASES = [
    ("format", {"ruff.toml": ""}, "src/a.py", f"{RUFF} ./src/a.py", "."),
    ("format", {"ruff.toml": ""}, "A.PY", f"{RUFF} ./A.PY", "."),
    ("format", {"ruff.toml": ""}, "a.js", None, None),
    ("format", {"ruff.toml": ""}, ".venv/lib/a.py", None, None),
    ("format", {"pyproject.toml": "\ufeff[tool.ruff]\r\n\r\n"}, "a.py", RUFF, "."),
    ("format", {"pyproject.toml": "[tool.isort]\nprofile='black'"}, "a.py", None, None),
    ("format", {"pyproject.toml": "[tool.ruff]\n" + DEV.format("Black")}, "a.py", "black", "."),
    ("format", {"pyproject.toml": "[tool.black]\n[tool.ruff.format]\n"}, "a.py", RUFF, "."),
    ("format", {"requirements-dev.txt": "# black\r\nruff==1\r\n"}, "a.py", RUFF, "."),
    ("format", {".pre-commit-config.yaml": "hooks:\n  - id: black\n"}, "a.py", "black", "."),
    ("format", {"requirements/dev.txt": "black==24\n"}, "a.py", "black", "."),
    ("format", {"Pipfile": '[dev-packages]\nblack = "*"\n'}, "a.py", "black", "."),
    ("format", {"pyproject.toml": "[tool.pdm.dev-dependencies]\na = ['ruff']"}, "a.py", RUFF, "."),
    ("format", {"pyproject.toml": "[tool.hatch.envs.a]\ndependencies=['ruff']"}, "a.py", RUFF, "."),
    ("format", {"pyproject.toml": "[tool.poetry.dependencies]\nruff = '*'"}, "a.py", RUFF, "."),
    ("format", {"setup.cfg": "[yapf]\n"}, "a.py", "yapf", "."),
    ("format", {"ruff.toml": "", "b/pyproject.toml": "[tool.black]"}, "b/a.py", "black", "b"),
    ("format", {".prettierignore": "", "web/.prettierrc": ""}, "web/a.ts", "prettier", "."),
    ("format", {".prettierrc.json": ""}, "pnpm-lock.yaml", None, None),
    ("format", {"biome.json": ""}, "a.tsx", "biome format", "."),
    ("format", {"biome.json": "", ".prettierignore": ""}, "a.tsx", "biome format", "."),
    ("format", {"go.mod": ""}, "a.go", "gofmt -w ./a.go", "."),
    ("format", CRATE, "a/src/lib.rs", "rustfmt --edition 2021", "a"),
    ("lint", {"tox.ini": "[flake8]\r\n"}, "a.py", "flake8 ./a.py", "."),
    ("lint", {"pyproject.toml": "[tool.pylint.main]"}, "a.py", "pylint", "."),
    ("lint", {"eslint.config.mjs": ""}, "a.vue", "eslint --max-warnings=0", "."),
    ("lint", {"package.json": '{"eslintConfig": {}}'}, "a.js", "eslint --quiet", "."),
    ("lint", {"go.mod": ""}, "pkg/a.go", "go vet ./pkg", "."),
    ("lint", {"go.mod": "", ".golangci.yml": ""}, "pkg/a.go", "golangci-lint run ./pkg", "."),
    ("lint", CARGO, "src/a.rs", "cargo clippy", "."),
    ("test", {"pyproject.toml": DEV.format("pytest")}, "data.json", "pytest -q", "."),
    ("test", {"tests/conftest.py": ""}, "tests/test_a.py", "pytest -q", "."),
    ("test", {"manage.py": ""}, "a.py", "python3 manage.py test", "."),
    ("test", {"package.json": SCRIPTS, "pytest.ini": ""}, "a.ts", "npm test", "."),
    ("test", {"package.json": SCRIPTS, "yarn.lock": ""}, "a.ts", "yarn test", "."),
    ("test", {"a/package.json": SCRIPTS, "pnpm-lock.yaml": ""}, "a/a.ts", "pnpm test", "a"),
    ("test", {"package.json": SCRIPTS.replace("vitest", "no test specified")}, "a.js", None, None),
    ("test", {"go.mod": ""}, "a.go", "go test ./...", "."),
    ("test", CRATE, "a/src/lib.rs", "cargo test", "a"),
    ("test", {"Makefile": "lint test: all\r\n"}, "a.c", "make test", "."),
    ("test", {"Makefile": ".PHONY: test\ntest := 1\nunit-test:\n"}, "a.c", None, None),
]  # fmt: skip


def runs(root, job, files, changed, path=""):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode())
        (root / name).chmod(0o755)
    hook = replace(default_hook(f"auto-{job}"), enabled=True)
    return Planner(hook, {"PATH": path}).runs([ChangedFile(str(root / changed), str(root), True)])


@pytest.mark.parametrize(("job", "files", "changed", "line", "directory"), CASES)
def test_the_config_names_the_tool(tmp_path, job, files, changed, line, directory):
    found = runs(tmp_path, job, files, changed)

    shown = [
        (run.line[: len(line or "")], os.path.relpath(run.directory, tmp_path)) for run in found
    ]
    assert shown == ([(line, directory)] if line else [])


def test_the_projects_own_program_comes_first(tmp_path):
    files = {"web/.prettierrc": "", "node_modules/.bin/prettier": "", "bin/prettier": ""}

    (run,) = runs(tmp_path, "format", files, "web/a.js", path=str(tmp_path / "bin"))

    assert run.line.startswith("../node_modules/.bin/prettier ")


def test_make_runs_the_tests_whose_runner_is_not_in_reach(tmp_path):
    files = {"p/pytest.ini": "", "p/Makefile": "test:\n", "bin/make": ""}

    (run,) = runs(tmp_path, "test", files, "p/a.py", path=str(tmp_path / "bin"))

    assert run.line.endswith("make test")


@pytest.mark.parametrize(("job", "tool"), [(job, tool) for job in TOOLS for tool in TOOLS[job]])
def test_each_row_is_recognised_in_a_hand_written_hook(job, tool):
    assert jobs_in(f"cd web && {tool.command} x") == {job}


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("fmt -w\n", "fmt -w './a b'"),
        ("$HOME/fmt --say 'a;b'", "$HOME/fmt --say 'a;b' './a b'"),
        ('fmt "$@" -w', """/bin/sh -c 'fmt "$@" -w' sh './a b'"""),
        ("make fmt;", "/bin/sh -c 'make fmt;' sh './a b'"),
        ("make fmt # all", "/bin/sh -c 'make fmt # all' sh './a b'"),
    ],
)
def test_no_file_ends_up_as_a_command(command, line):
    assert command_setting.shell_line(command, ["./a b"]) == line


def test_check_shows_what_each_would_run(world):
    world.write("ruff.toml", "")
    world.write("packages/web/eslint.config.js", "")
    for name in ("auto-format", "auto-lint", "auto-test"):
        world.run("enable", name)

    assert f"hookd trust {world.project}`" in world.run("check").stdout
    world.trust()
    formatter, ruff, eslint, tests, _ = world.run("check").stdout.splitlines()

    assert formatter == f"auto-format: would run `{RUFF} FILES` (*.py *.pyi)."
    assert ruff.startswith("auto-lint: would run `ruff check")
    assert "FILES` in packages/web (*.js" in eslint
    assert eslint.endswith("eslint is not installed.")
    assert tests == "auto-test: The project's config names no test command; you can set `command`."
    assert world.json("check")["would_run"][0]["command"] == f"{RUFF} FILES"


@pytest.mark.parametrize("command", [" ", 'fmt "$HOOKD_FILE"', "fmt 'a", "fmt \\"])
def test_a_command_that_cannot_work_is_refused(world, command):
    world.configure(table("[builtins.auto-format]", enabled=True, command=command))

    done = world.run("check", code=1)

    assert 'built-in "auto-format": `command`' in done.stdout + done.stderr
