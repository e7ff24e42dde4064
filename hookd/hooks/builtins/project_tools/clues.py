"""Reads what a directory's own files say about its tools.

A clue is a file's name, `tool.NAME` or `tool.NAME.KEY` of pyproject.toml, an INI file's
`[section]`, `needs:PACKAGE`, `package:KEY` and `script:NAME` of package.json, a Makefile's
`target:test`, `edition:YEAR` of Cargo.toml, or `python-tests`.
"""

import fnmatch
import glob
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from hookd.hooks.builtins.project_tools import Obstacle
from hookd.model.settings import MIB
from hookd.util.files import open_regular

MAX_CONFIG_BYTES = 4 * MIB

_PYTHON_PROJECT = frozenset({"pyproject.toml", "setup.py", "setup.cfg"})
_PYTHON_TESTS = ("test_*.py", "*_test.py", "conftest.py")
_TEST_FOLDERS = ("", "tests/", "test/", "tests/*/")


def clues_in(directory: str, *, is_root: bool) -> set[str]:
    try:
        names = set(os.listdir(directory))
    except OSError:
        return set()
    clues = set(names)
    for pattern, read in _READERS.items():
        for name in fnmatch.filter(names, pattern):
            clues.update(_read(os.path.join(directory, name), read))
    for name in glob.glob("requirements/*.txt", root_dir=directory):
        clues.update(_read(os.path.join(directory, name), _requirements))
    if is_root or names & _PYTHON_PROJECT:
        patterns = (folder + name for folder in _TEST_FOLDERS for name in _PYTHON_TESTS)
        if any(glob.glob(pattern, root_dir=directory) for pattern in patterns):
            clues.add("python-tests")
    return clues


def _read(path: str, read: Callable[[str], Iterator[str]]) -> list[str]:
    try:
        with open_regular(path) as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
    except OSError:
        return []
    try:
        if len(content) > MAX_CONFIG_BYTES:
            raise ValueError(f"it is larger than {MAX_CONFIG_BYTES // MIB} MiB")
        return list(read(content.decode("utf-8-sig", "replace")))
    except (ValueError, RecursionError) as error:
        raise Obstacle(f"{path} cannot be read, so its tools are not known: {error}.") from None


def _table(value: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _requirements(text: str) -> Iterator[str]:
    return (f"needs:{name.lower()}" for name in re.findall(r"(?m)^[ \t]*(\w[\w.-]*)", text))


def _pyproject(text: str) -> Iterator[str]:
    document = tomllib.loads(text)
    for name in _table(document, "tool"):
        yield f"tool.{name}"
        yield from (f"tool.{name}.{key}" for key in _table(document, "tool", name))
    poetry = _table(document, "tool", "poetry")
    hatch_envs = _table(document, "tool", "hatch", "envs")
    lists = [
        _table(document, "project").get("dependencies"),
        *_table(document, "project", "optional-dependencies").values(),
        *_table(document, "dependency-groups").values(),
        _table(document, "tool", "uv").get("dev-dependencies"),
        *_table(document, "tool", "pdm", "dev-dependencies").values(),
        *(_table(env).get("dependencies") for env in hatch_envs.values()),
        _table(poetry, "dependencies"),
        _table(poetry, "dev-dependencies"),
        *(_table(group, "dependencies") for group in _table(poetry, "group").values()),
    ]
    for requirements in lists:
        if isinstance(requirements, list | dict):
            yield from _requirements("\n".join(map(str, requirements)))


def _package(text: str) -> Iterator[str]:
    document = _table(json.loads(text))
    yield from (f"package:{key}" for key in document)
    for key in ("dependencies", "devDependencies"):
        yield from (f"needs:{name}" for name in _table(document, key))
    for name, script in _table(document, "scripts").items():
        if "no test specified" not in str(script):  # What `npm init` writes.
            yield f"script:{name}"


def _cargo(text: str) -> Iterator[str]:
    document = tomllib.loads(text)
    for package in (_table(document, "package"), _table(document, "workspace", "package")):
        if re.fullmatch(r"\d{4}", edition := str(package.get("edition"))):
            yield f"edition:{edition}"
            return


def _sections(text: str) -> Iterator[str]:
    yield from re.findall(r"(?m)^\[[\w:.-]+\]", text)


def _pre_commit(text: str) -> Iterator[str]:
    return (f"needs:{name}" for name in re.findall(r"""(?m)^[ -]*id: *["']?([\w-]+)""", text))


def _makefile(text: str) -> Iterator[str]:
    for targets in re.findall(r"(?m)^([\w ./-]+)::?(?![:=])", text):
        if "test" in targets.split():
            yield "target:test"


_READERS: dict[str, Callable[[str], Iterator[str]]] = {
    "pyproject.toml": _pyproject,
    "*requirements*.txt": _requirements,
    "*requirements*.in": _requirements,
    "Pipfile": _requirements,
    "setup.cfg": _sections,
    "tox.ini": _sections,
    "package.json": _package,
    "Cargo.toml": _cargo,
    ".pre-commit-config.yaml": _pre_commit,
    "[Mm]akefile": _makefile,
    "GNUmakefile": _makefile,
}
