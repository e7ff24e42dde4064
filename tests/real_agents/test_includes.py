"""One settings file and one plugin, run by Claude Code itself and then by hookd for it."""

import json
import shutil
from collections import Counter

import pytest

from tests.real_agents.run_agent import Edit, Read, Shell, Write

NOTE = """
    #!/bin/sh
    subject=$(jq -c '[.tool_name, (.tool_input | .command // .file_path)]?')
    echo "$* $subject" >> "$HOME/ran"
"""
FILTERS = [
    *("Edit", "Write", "Edit(*.ts)", "Write(*.ts)", "Read(*.ts)", "Write(A.ts)", "Write(src)"),
    *("Write(/tmp/**)", "Write(//tmp/**)", "Write(/src/**)", "Write(~/*.ts)", "Write(./src/*)"),
    *("Write(src/**)", "Write(deep/**)", "Write(**/deep/*.ts)", "Write(*.{ts,js})"),
    *("Bash(echo *)", "Bash(echo:*)", "Bash(echo*)", "Bash(echo one)", "Bash(* two)", "Bash()"),
    *("Bash(timeout *)", "Bash(pwd *)", "Bash(echo one && *)", "Bash(ECHO *)", "bash(echo *)"),
    *("Bash|Write", "B*"),
]
MATCHERS = [
    *("^(?!Bash$).*", "^(?!Write|Edit)", "bash", "Edit", "Edit.*", "Write, Read", "^Bash$|^Read$"),
    *("(?<name>Bash)", "Bash Write", "e_f.*", "Bash|", "[^]"),
]
STEPS = [
    *map(Shell, ["echo one && true two", "A=1 timeout 5 echo x", "ls $(pwd)", "ls $HOME"]),
    *(Write("a.ts", "1"), Edit("a.ts", "1", "2"), Read("a.ts"), Write("src/deep/a.ts", "1")),
    *(Write("src/b.js", "1"), Write("../home/c.ts", "1"), Shell("cd src")),
    Write("src/deep/d.ts", "1"),
]


def command(text, **keys):
    return {"type": "command", "command": text, **keys}


@pytest.mark.parametrize("agent", ["claude"])
def test_included_hooks_run_as_claude_code_runs_them(world, drive, need):
    need("jq")
    note = world.script(world.home / "note", NOTE)
    groups = [{"hooks": [command(f"{note} if '{one}'", **{"if": one}) for one in FILTERS]}]
    groups += [{"matcher": one, "hooks": [command(f"{note} on '{one}'")]} for one in MATCHERS]
    settings = world.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": groups}}))
    plugin = world.root / "my plugin"
    option = {"type": "string", "title": "Level", "description": "How strict."}
    manifest = {"name": "demo.x", "userConfig": {"level": option}}
    world.write(plugin / ".claude-plugin/plugin.json", json.dumps(manifest))
    words = ["${user_config.level}", "${CLAUDE_PLUGIN_DATA}", "${CLAUDE_PLUGIN_ROOT}", "$HOME"]
    handlers = [
        command(str(note), args=words),
        command(f'{note} "$CLAUDE_PLUGIN_OPTION_LEVEL" "$(ls -d "$CLAUDE_PLUGIN_DATA")"'),
        command(f'{note} "$CLAUDE_PLUGIN_ROOT" "$CLAUDE_PROJECT_DIR"'),
        command(f"{note} ${{user_config.level}}"),
    ]
    hooks = {"hooks": {"SessionStart": [{"hooks": handlers}]}}
    world.write(plugin / "hooks/hooks.json", json.dumps(hooks))
    user = world.home / ".claude/settings.json"
    saved = {"pluginConfigs": {"demo.x@inline": {"options": {"level": "very high"}}}}
    user.write_text(json.dumps(json.loads(user.read_text()) | saved))

    def ran(**options):
        drive(*STEPS, timeout_s=300, **options)
        lines = (world.home / "ran").read_text().splitlines()
        for path in (world.home / "ran", world.home / "c.ts", world.project / "a.ts"):
            path.unlink()
        shutil.rmtree(world.project / "src")
        return Counter(lines)

    by_claude_code = ran(agent_args=["--plugin-dir", str(plugin)])
    settings.rename(world.project / "moved.json")
    world.write(".hookd.toml", f'include = ["moved.json", "{plugin}"]')
    world.trust()

    assert len(by_claude_code) > 100
    by_hookd = ran()
    assert ([*(by_hookd - by_claude_code)], [*(by_claude_code - by_hookd)]) == ([], [])
