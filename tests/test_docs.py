"""The examples in the documentation work as written."""

import re
import sys
import textwrap

import pytest

from hookd.config.formats import atomcode_json, toml
from hookd.config.formats.parsed import Origin
from hookd.config.sources import parse_bytes
from hookd.model.specs import PROJECT, Scope
from hookd.util import paths
from hookd_protocol import EVENTS
from tests.support.answers import denies
from tests.support.world import REPOSITORY, hook

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
PROTOCOL = REPOSITORY / "protocol" / "README.md"
# Claude Code's hooks are lists, and a log record's too.
ATOMCODE_JSON = r'\A\s*\{\s*"hooks":\s*\{\s*"[^"]+":\s*\{'


def blocks(language, pages, pattern=""):
    for page in pages:
        text = page.read_text()
        for found in re.finditer(rf"(?ms)^ *```{language}\n(.*?)^ *```", text):
            if re.search(pattern, found[1]):
                line = text.count("\n", 0, found.start()) + 1
                yield pytest.param(textwrap.dedent(found[1]), id=f"{page.name}:{line}")


@pytest.mark.parametrize("text", list(blocks("toml", PAGES)))
def test_a_toml_example_loads_cleanly(text):
    # Settings count only in the global file, while relative paths are fine only in a project.
    origin = Origin(
        paths.settings_file(), scope=Scope(name="any", is_global=False, has_settings=True)
    )

    assert parse_bytes(text.encode(), origin, toml.parse).diagnostics == []


@pytest.mark.parametrize("text", list(blocks("json", PAGES, ATOMCODE_JSON)))
def test_an_atomcode_json_example_loads_cleanly(text):
    origin = Origin("/p/.hooks.json", "/p", PROJECT)
    parsed = parse_bytes(text.encode(), origin, atomcode_json.parse)

    assert parsed.hooks
    assert parsed.diagnostics == []


@pytest.mark.parametrize("source", list(blocks("python", [PROTOCOL])))
def test_a_client_example_gets_a_decision(daemon, source):
    daemon.configure(hook("h", denies(), "pre_tool_use, user_prompt_submit"))
    source = source.replace('"/tmp"', repr(str(daemon.project)))

    assert daemon.run("-c", source, program=sys.executable).stdout == "[h] No.\n"


def test_the_first_example_of_a_hook_denies(world, need):
    need("jq")
    world.configure(next(blocks("toml", [REPOSITORY / "docs" / "hooks.md"])).values[0])

    assert world.json("test", "no-force", "git push --force")["outcome"] == "deny"


def test_every_event_has_its_row():
    page = (REPOSITORY / "docs" / "events.md").read_text()

    assert tuple(re.findall(r"(?m)^\| `(\w+)` \|", page)[: len(EVENTS)]) == EVENTS
