"""The C relay, the same under the sanitizers, and the Python stand-in."""

import json
import subprocess
import sys

import pytest

from tests.support.world import BIN, REPOSITORY

SOURCES = REPOSITORY / "protocol" / "relay"
WARNINGS = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
SANITIZERS = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture(scope="session")
def relays(tmp_path_factory, need):
    def build(kind):
        folder = tmp_path_factory.mktemp("relay with space")
        (folder / "hookd").symlink_to(BIN / "hookd")
        program = folder / "hookd-relay"
        if kind == "python":
            source = (SOURCES / "relay.py").read_text()
            program.write_text(source.replace("#!python", f"#!{sys.executable}", 1))
            program.chmod(0o755)
        else:
            flags = WARNINGS + SANITIZERS * (kind == "sanitized")
            subprocess.run([need("cc"), *flags, SOURCES / "relay.c", "-o", program], check=True)
        return program

    return {kind: build(kind) for kind in ("c", "sanitized", "python")}


@pytest.fixture(params=["c", "sanitized", "python"])
def relay(request, relays):
    return relays[request.param]


def event(world, command="rm x"):
    fields = {"hook_event_name": "PreToolUse", "cwd": str(world.project), "tool_name": "Bash"}
    return json.dumps(fields | {"tool_input": {"command": command}}, ensure_ascii=False)


def reason(stdout):
    return json.loads(stdout)["hookSpecificOutput"]["permissionDecisionReason"]


def call(world, command="rm x", program=BIN / "hookd-relay", **options):
    """Make one call as Claude Code would."""
    text = event(world, command)
    return world.run("claude", "--fail-closed", program=program, input=text, **options)


def begin_call(world, command="rm x", program=BIN / "hookd-relay", **options):
    process = world.spawn([program, "claude", "--fail-closed"], **PIPES, text=True, **options)
    process.stdin.write(event(world, command))
    process.stdin.close()
    return process
