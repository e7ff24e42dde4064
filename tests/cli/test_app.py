import sys

import pytest

from hookd.cli.app import COMMANDS, SECTIONS
from tests.support.world import hook


def complete(world, line):
    """Return what bash offers at the end of `line`, with the script that hookd gives it."""
    script = """
        eval "$(hookd --show-completion)"
        read -ra COMP_WORDS <<< "$1"
        [[ $1 == *" " ]] && COMP_WORDS+=("")
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _hookd_completion hookd
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    return world.run("-c", script, "bash", line, program="bash").stdout.split()


def test_help_lists_each_command_whole_under_its_section(shared):
    shown = shared.run("--help").stdout

    assert "..." not in shown.partition("\n")[2]
    for title, names in SECTIONS.items():
        lines = shown.partition(f"{title}:\n")[2].partition("\n\n")[0].splitlines()
        assert [line.split()[0] for line in lines] == list(names)
    assert len(COMMANDS) == sum(map(len, SECTIONS.values()))


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("hookd un", ["uninstall", "undo", "untrust"]),
        ("hookd install co", ["codex", "copilot"]),
        ("hookd uninstall sy", ["systemd"]),
        ("hookd policy u", ["update"]),
        ("hookd allow --re", ["--reason", "--revoke"]),
        ("hookd fire pre_t", ["pre_tool_use"]),
        ("hookd disable li", ["lint"]),
    ],
)
def test_bash_completes_commands_flags_and_names_but_no_code(shared, line, offered):
    shared.configure(hook("lint", "true"), hook("li$(touch x)", "true"))

    assert complete(shared, line) == offered


@pytest.mark.parametrize("command", ["status", "why", "allow --yes"])
def test_the_everyday_commands_leave_the_engine_unloaded(world, command):
    world.configure('locked_packs = ["git"]\nbreak_glass = true')
    world.start()
    world.bash("git reset --hard")
    world.record_of(world.bash("git clean -fd"))
    words = command.split() + (["--reason", "x"] if "allow" in command else [])

    done = world.run("-X", "importtime", "-m", "hookd", *words, program=sys.executable)

    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"asyncio", "pydantic", "hookd.analysis.programs", "hookd.config.store"}
