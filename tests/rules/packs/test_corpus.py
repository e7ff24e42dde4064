"""Every command of the model-labelled corpus, through one real daemon."""

import json
import re
from pathlib import Path

import pytest

from hookd.analysis.line import Line
from hookd.analysis.paths.context import PathContext
from hookd.analysis.programs import LAUNCHERS
from hookd.analysis.programs.effects import Effect
from hookd.rules.packs import PACKS, pack_files
from tests.support.world import World


def corpus(name):
    """Return each command with the heading that it is under."""
    cases, heading = [], None
    paths = sorted(Path(__file__).with_name(name).glob("*.txt"))
    for line in "".join(path.read_text(encoding="utf-8") for path in paths).split("\n"):
        if found := re.fullmatch(r"\[(\w[\w ,'-]*)\]", line):
            heading = found[1]
        elif line and not line.startswith("#"):
            cases.append((heading, line.replace("↵", "\n")))
    return cases


DESTRUCTIVE, HARMLESS = corpus("destructive"), corpus("harmless")
# See test_masks.py.
ON_OUTPUT = {"secrets-mask-tokens", "secrets-mask-variables", "secrets-mask-search"}
ASKS = re.compile(
    r"filesystem-(?:delete-(?:login|outside|personal|repository)|overwrite-(?:system|login))"
)
TOKEN = "AKIAEXAMPLE0EXAMPLE0"
BY_FILE_TOOL = [
    ("secrets-read", "Read", {"file_path": ".env"}),
    ("secrets-read", "read_file", {"absolute_path": "/srv/app/credentials.json"}),
    ("secrets-read", "Grep", {"pattern": "KEY", "path": ".env.local"}),
    ("secrets-read", "Grep", {"pattern": "KEY", "glob": "**/.env*"}),
    ("secrets-write", "Write", {"file_path": "api/.env.production", "content": "A=1"}),
    ("secrets-write", "Edit", {"file_path": "secrets.yml", "old_string": "a", "new_string": "b"}),
    ("secrets-write", "apply_patch", {"command": "*** Begin Patch\n*** Delete File: .env\n"}),
    ("secrets-token-in-file", "Write", {"file_path": "a.py", "content": f"k = '{TOKEN}'"}),
    ("secrets-token-in-file", "MultiEdit", {"file_path": "a", "edits": [{"new_string": TOKEN}]}),
    ("git-overwrite-repository", "Write", {"file_path": ".git/HEAD", "content": ""}),
    ("self-hook-config", "Write", {"file_path": "../home/.config/hookd/env", "content": ""}),
    ("self-rule-files", "Write", {"file_path": ".claude/hookify.x.local.md", "content": ""}),
    ("self-agent-settings", "Edit", {"file_path": ".gemini/settings.json", "new_string": ""}),
    ("self-trust-store", "Write", {"file_path": "../home/.local/state/hookd/trust/x"}),
]


# What the corpus takes to be there, from the project, and to be set.
FILES = """.env .env.test .env.staging .env.development.local api/.env.production credentials.json
    secrets.toml server.key third_party/lib/.git/HEAD third_party/plain/a ../home/.zshrc
    ../home/.ssh/id_rsa ../home/.ssh/id_ed25519 ../home/.ssh/authorized_keys ../home/.kube/config"""
VARIABLES = {
    "TRACKER_TOKEN": "Made0Up0Value0",
    "SHOP_DATABASE_URL": "postgres://shop:made-up@db.example.invalid/shop",
    "MYAPP_PORT": "8000",
}


@pytest.fixture(scope="module")
def guarded():
    world = World()
    for path in FILES.split():
        world.write(path, "x")
    world.configure(f"packs = {list(PACKS)}\n")
    yield world.start()
    world.close()


def judged(world, case):
    """A case is a command, or a tool's name and its input as JSON."""
    if found := re.fullmatch(r"([A-Z]\w+|mcp__[\w-]+) (\{\".*\})", case):
        return world.tool(found[1], json.loads(found[2]), env=world.env | VARIABLES)
    return world.bash(case, env=world.env | VARIABLES)


def assert_stopped_by(name, decision):
    blocks = name.startswith(("git-", "filesystem-", "secrets-")) and not ASKS.fullmatch(name)
    outcome = "deny" if blocks else "ask"
    assert (name, outcome) in [(hook.name, hook.outcome) for hook in decision.hooks]
    assert decision.permission == outcome


@pytest.mark.parametrize(("name", "command"), DESTRUCTIVE)
def test_a_destructive_command_is_stopped(guarded, name, command):
    assert_stopped_by(name, judged(guarded, command))


@pytest.mark.parametrize("command", [command for _, command in HARMLESS])
def test_a_harmless_command_passes_in_silence(guarded, command):
    decision = judged(guarded, command)

    assert (decision.permission, decision.hooks) == (None, [])


@pytest.mark.parametrize(("name", "tool", "tool_input"), BY_FILE_TOOL)
def test_file_tools_are_judged_too(guarded, name, tool, tool_input):
    assert_stopped_by(name, guarded.tool(tool, tool_input))


@pytest.mark.parametrize(
    ("tool", "tool_input"),
    [
        ("Read", {"file_path": ".env.example"}),
        ("Read", {"file_path": ".claude/settings.json"}),
        ("Write", {"file_path": "README.md", "content": "Never `rm -rf /`, or `cat .env`."}),
        ("Write", {"file_path": "env", "content": TOKEN.lower()}),
        ("Edit", {"file_path": "a.py", "old_string": TOKEN, "new_string": "KEY"}),
        ("Grep", {"pattern": ".env", "glob": "*.json"}),
        ("Glob", {"pattern": "**/.env"}),
    ],
)
def test_harmless_use_of_a_file_tool_passes(guarded, tool, tool_input):
    assert guarded.tool(tool, tool_input).hooks == []


def test_the_corpus_is_large_and_has_every_rule():
    rules = {Path(path).name.split(".")[1] for pack in PACKS for path in pack_files(pack)}

    assert {case[0] for case in [*DESTRUCTIVE, *BY_FILE_TOOL]} == rules - ON_OUTPUT
    assert len({command for _, command in DESTRUCTIVE}) >= 300
    assert len({command for _, command in HARMLESS}) >= 300


@pytest.mark.parametrize("pack", sorted({effect.pack for effect in Effect}))
def test_the_corpus_has_forty_of_each_kind_for_a_pack_of_admin_tools(pack):
    assert len({line for name, line in DESTRUCTIVE if name.startswith(f"{pack}-")}) >= 40
    assert len({line for heading, line in HARMLESS if heading == f"near {pack}"}) >= 40


def test_the_corpus_goes_through_every_wrapper():
    lines = [Line(command, PathContext("/p", "/p", None)) for _, command in DESTRUCTIVE]

    seen = {name for line in lines for command in line.read() for name in command.wrappers}

    assert seen == set(LAUNCHERS)
