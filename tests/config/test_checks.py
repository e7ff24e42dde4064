"""`hookd check` finds what would be off in silence, and agrees with the daemon."""

import json
import runpy

import pytest

from hookd.cli import local
from tests.support.answers import outcomes, told
from tests.support.world import REPOSITORY, hook, rule, webhook


def problems(world, **options):
    return world.json("check", code=None, **options)["diagnostics"]


def test_valid_config_under_a_name_that_is_not_loaded_is_named(world):
    strays = [
        *(f".claude/{name}" for name in ("no-zap.local.md", "zap.md", "hookify.a.local.md.txt")),
        *(".claude/rules/zap.md", ".claude/hookify/zap.md", "hookify.zap.local.md"),
        world.home / ".claude/zap.local.md",
        world.settings.parent / "rules/zap.md",
    ]
    found = [world.write(path, rule(pattern="zap")) for path in strays]
    for path in (".claude/hookd.toml", ".hookd.toml.txt", world.settings.with_name("config.toml")):
        found.append(world.write(path, 'packs = ["git"]'))
    world.write(".claude/plugin.local.md", "---\nenabled: true\n---\nA plugin's settings.")
    world.write(".claude/hookify.old.local.md.bak", rule(pattern="zap"))
    world.add_rule("loaded", pattern="zap")

    named = problems(world)

    assert sorted(one["file"] for one in named) == sorted(map(str, found))
    assert all("not loaded" in one["message"] for one in named)


MISSING = {
    "nope --fix": "nope is not on PATH",
    "A=1 nope": "nope is not on PATH",
    'cat | nope "$HOOKD_FILE" > /dev/null': "nope is not on PATH",
    "/no/such --x": "/no/such does not exist",
    "~/gone.sh": "gone.sh does not exist",
    'sh "$HOME/gone.sh" && true': "gone.sh does not exist",
    "./plain.sh": "not executable",
    "./odd.py": "nope is not on PATH",
}
SOUND = [
    "command -v nope && nope",
    "nope 2>/dev/null || true",
    "cd /usr && bin/env",
    "if [ -x nope ]; then nope; fi",
    "echo 'a; nope' >&2; exit 2",
    '"$TOOL" --x',
    "PATH=/opt/x nope",
    "> /dev/null cat",
]


def test_check_and_doctor_name_a_program_that_does_not_exist(world):
    world.write(world.settings.with_name("plain.sh"), "true")
    world.script(world.settings.with_name("odd.py"), "#!/usr/bin/env nope\n")
    commands = [*MISSING, *SOUND]
    world.configure(*(hook(f"h{n}", command, "stop") for n, command in enumerate(commands)))

    messages = [one["message"] for one in problems(world)]

    assert len(messages) == len(MISSING)
    for message, words in zip(messages, MISSING.values(), strict=True):
        assert words in message
    said = world.run("doctor", code=1).stdout
    assert all(message in said for message in messages)


def test_check_judges_variables_by_the_daemons_environment(world, receiver):
    world.configure(webhook(receiver.url, headers={"X-User": "${USER}"}))

    (problem,) = problems(world, env={"USER": "me"})
    assert "USER is not set in the daemon" in problem["message"]

    assert "USER is not set" in told(world.start().bash())
    assert len(problems(world, env={"USER": "me"})) == 1
    world.stop()
    assert told(world.start(env={"USER": "me"}).bash()) == ""
    assert problems(world) == []


def test_check_knows_which_variables_an_autostarted_daemon_keeps():
    assert runpy.run_path(str(REPOSITORY / "protocol/relay/relay.py"))["KEPT"] == local.KEPT


@pytest.mark.parametrize(
    ("keys", "field", "example", "passes"),
    [
        ({"event": "bash"}, "envv", "AWS_PROFILE=prod aws s3 ls", False),
        ({}, "envv", "AWS_PROFILE=prod aws s3 ls", False),
        ({"event": "bash"}, "description", "prod", False),
        (
            {"event": "bash"},
            "description",
            json.dumps({"command": "x", "description": "prod"}),
            True,
        ),
        ({}, "url", "https://prod.example.com", True),
        ({"tool_matcher": "mcp__db__*"}, "statement", "drop prod", True),
    ],
)
def test_an_example_passes_only_if_a_real_call_would(world, keys, field, example, passes):
    world.add_rule("r", conditions=[(field, "contains", "prod")], must_match=example, **keys)

    assert world.run("check", code=None).returncode == (0 if passes else 1)


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (r'log\(f"{e}"\)', 'log(f"{e}")', 'log(f"hello")'),
        (r"a{i}b{s,d}", "a{i}b{s,d}", "ab"),
        (r"x{e:[a-z]}", "x{e:q}", "y"),
        (r"^(?:kubectl){e<=1}$", "kubctl", "kbctl"),
        (r"^\N{digit one}\p{digit}$", "12", "1x"),
    ],
)
def test_braces_are_fuzzy_only_with_a_bound(shared, pattern, matching, other):
    shared.add_rule("r", event="bash", pattern=pattern)

    assert outcomes(shared.bash(matching)) == {"r": "warn"}
    assert outcomes(shared.bash(other)) == {}


def test_explain_puts_what_matched_first_and_folds_the_rest(shared):
    shared.configure('packs = ["git", "filesystem"]\n', hook("quiet", "true"))
    for number in range(30):
        shared.write(f".claude/hookify.r{number}.local.md", rule(event="stop", pattern="x"))
    shared.add_rule("near", event="bash", pattern="git reset --soft")
    shared.add_rule("hit", event="bash", pattern="git status")
    call = ("fire", "pre_tool_use", "--tool", "Bash", "--input", '{"command": "git status"}')

    lines = shared.run(*call, "--explain").stdout.partition("matched:\n")[2].splitlines()

    assert [line.split()[0] for line in lines[:2]] == ["hit", "quiet"]
    assert lines[lines.index("did not run:") + 1].split()[0] == "near"
    assert len(lines) < 24 and "of the git pack" in "\n".join(lines)
