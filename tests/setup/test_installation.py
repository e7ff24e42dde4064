"""hookd as a user installs it, outside the checkout."""

import json
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.world import REPOSITORY, hook, is_alive, wait_for

GUARD = "import json, sys\nif 'drop' in json.load(sys.stdin)['tool_args']: print('deny: No drops.')"
CLIENTS = """
import anyio, hookd_protocol as p
call = dict(tool_name="Bash", tool_input={"command": "drop"})
print(p.__file__, p.Client().fire("pre_tool_use", **call).permission)
print(anyio.run(lambda: p.AsyncClient().fire("pre_tool_use", **call)).permission)
"""


class Installation:
    """A new environment that borrows only the dependencies, so it needs no network."""

    def __init__(self, world):
        self.world, self.root = world, world.root / "venv"
        self.bin = self.root / "bin"
        world.run("-m", "venv", "--without-pip", self.root, program=sys.executable)
        (packages,) = self.root.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def install(self, source, env=None):
        flags = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
        self.world.run("-m", "pip", "install", *flags, source, program=self.bin / "python", env=env)
        return self


@pytest.fixture
def sources(world, need):
    """A git repository of the files as they are now."""
    git, copy = need("git"), world.root / "sources"
    names = [
        "hookd",
        "protocol",
        "systemd",
        "pyproject.toml",
        "hatch_build.py",
        "README.md",
        ".gitignore",
    ]
    copy.mkdir()
    for name in names:
        (shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy)(
            REPOSITORY / name, copy / name
        )
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for args in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Start"]):
        world.run(*args, program=git, cwd=copy)
    return copy


def build(world, sources):
    world.run("-m", "build", "--no-isolation", program=sys.executable, cwd=sources)
    return next((sources / "dist").glob("*.whl"))


def relay(world, installation):
    event = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "drop"},
    }
    return world.run(
        "claude", program=installation.bin / "hookd-relay", input=json.dumps(event)
    ).stdout


@pytest.mark.parametrize("way", ["wheel", "git without a compiler"])
def test_an_installed_hookd_serves_socat_both_clients_and_the_relay(world, sources, need, way):
    if way == "wheel":
        need("cc")
        installed = Installation(world).install(build(world, sources))
    else:
        installed = Installation(world).install(f"git+file://{sources}", {"CC": "no-such-compiler"})
    script = world.write("guard.py", GUARD)
    world.configure(
        hook("sh", "grep -q 'rm ' && exit 2; true"),
        hook("py", script=script, timeout_secs=20, warm=True),
    )
    world.add_rule("unused", pattern="x^")
    world.start([installed.bin / "hookd", "serve"])

    request = world.request(command="rm x").decode()
    reply = world.run(
        "-t", "30", "-", f"UNIX-CONNECT:{world.socket}", program=need("socat"), input=request
    )
    path, *permissions = world.run("-c", CLIENTS, program=installed.bin / "python").stdout.split()

    assert json.loads(reply.stdout)["result"]["permission"] == "deny"
    assert Path(path).is_relative_to(installed.root)
    assert permissions == ["deny", "deny"]
    assert "No drops." in relay(world, installed)
    assert (
        (installed.bin / "hookd-relay")
        .read_bytes()
        .startswith(b"\x7fELF" if way == "wheel" else b"#!")
    )
    world.write(".hookd.toml", 'packs = ["git"]')
    wait_for(lambda: world.bash("git reset --hard").is_denied)
    for target, file in (
        ("systemd", ".config/systemd/user/hookd.service"),
        ("claude", ".claude/commands/hookd/rule.md"),
    ):
        world.run("install", target, program=installed.bin / "hookd")
        assert str(installed.bin) in (world.home / file).read_text()


def test_an_upgraded_daemon_finishes_its_work_and_hands_over(world, sources):
    installed = Installation(world).install(sources)
    world.configure(hook("slow", "until [ -e go ]; do sleep 0.02; done; exit 2", timeout_secs=100))
    world.run("--start", program=installed.bin / "hookd-relay")
    old = world.client.status().pid
    waiting = world.connect()
    waiting.sendall(world.request())
    version = sources / "hookd/__init__.py"
    version.write_text(version.read_text().replace('= "', '= "9', 1))

    installed.install(sources)
    world.write("go", "")

    assert b'"deny"' in waiting.recv(9999)
    wait_for(lambda: not is_alive(old))
    assert '"deny"' in relay(world, installed)
    assert world.client.status().version.startswith("9")
