"""One hook file, run by Copilot itself and then by hookd for it."""

import json

import pytest

from tests.real_agents.run_agent import Edit, Read, Shell, Write

NOTE = """
    #!/bin/sh
    echo "$1 ${PWD##*/} $MODE $(jq -cS 'del(.timestamp, .sessionId, .session_id, .toolResult,
      .tool_result, .transcriptPath)')" >> "$HOME/ran"
"""
GUARD = """
    #!/bin/sh
    case "$(jq -r .toolArgs.command)" in
      *denied) echo '{"permissionDecision": "deny", "permissionDecisionReason": "No."}' ;;
      *status2) exit 2 ;;
      *crash) exit 1 ;;
      *noise) echo Fine ;;
      *rewrite) echo '{"modifiedArgs": {"command": "touch out/rewritten", "description": "x"}}' ;;
    esac
"""
FILES = [Write("a.txt", "1\n"), Edit("a.txt", "1", "2"), Read("a.txt")]
TOUCHES = [
    Shell(f"touch out/{name}") for name in ("denied", "status2", "crash", "noise", "rewrite")
]


@pytest.mark.parametrize("agent", ["copilot"])
def test_included_hooks_run_as_copilot_runs_them(world, drive, need):
    need("jq")
    note, guard = world.script(world.home / "note", NOTE), world.script(world.home / "guard", GUARD)
    events = ("preToolUse", "PreToolUse", "postToolUse", "PostToolUse")
    hooks = {
        event: [
            {"type": "command", "bash": f"{note} '{event}:{matcher}'", "matcher": matcher}
            for matcher in ("edit|create", "Edit", "vie", "view", "Read|Write")
        ]
        for event in events
    }
    for event in ("userPromptSubmitted", "agentStop"):
        hooks[event] = [{"bash": f"{note} {event}", "cwd": "out", "env": {"MODE": "$HOME"}}]
    hooks["preToolUse"].append({"type": "command", "bash": str(guard)})
    file = world.write(".github/hooks/team.json", json.dumps({"version": 1, "hooks": hooks}))
    (out := world.project / "out").mkdir()
    world.run("init", "-q", program=need("git"))

    def ran():
        drive(*FILES, *TOUCHES)
        lines, made = (world.home / "ran").read_text().splitlines(), sorted(out.iterdir())
        for path in (world.home / "ran", world.project / "a.txt", *made):
            path.unlink()
        return sorted(lines), [path.name for path in made]

    by_copilot = ran()
    file.rename(world.project / "moved.json")
    world.write(".hookd.toml", 'include = ["moved.json"]')
    world.trust()

    assert len(by_copilot[0]) > 15 and by_copilot[1] == ["noise", "rewritten"]
    assert ran() == by_copilot
