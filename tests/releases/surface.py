"""Lists the public names of an installed hookd, each as a line of text."""

import json
import shutil
import subprocess
from pathlib import Path

from tests.support.world import wait_for

HERE = Path(__file__).parent
# Where each file of `config/` belongs in the home, if not beside `hookd.toml`.
FOLDERS = {"hooks.json": ".atomcode", "hookify.keys.local.md": ".claude"}
BASH = ("--tool", "Bash", "--input")
# In an order in which each has something to show.
JSON_COMMANDS = {
    "fire": ("fire", "pre_tool_use", *BASH, '{"command": "git reset --hard"}', "--explain"),
    "status": ("status",),
    "reload": ("reload",),
    "check": ("check",),
    "list": ("list",),
    "paths": ("paths",),
    "test hook": ("test", "script"),
    "test rule": ("test", "keys", "zap > out"),
    "test webhook": ("test", "queued"),
    "rules new": ("rules", "new", "new", "--event", "bash", "--pattern", "x", "--message", "No."),
    "rules edit": ("rules", "edit", "new", "--action", "block"),
    "disable": ("disable", "new"),
    "enable": ("enable", "new"),
    "replay": ("replay",),
    "rules rm": ("rules", "rm", "new"),
    "trust": ("trust",),
    "untrust": ("untrust",),
    "install": ("install", "claude"),
    "doctor": ("doctor",),
    "uninstall": ("uninstall", "claude"),
    "why": ("why",),
    "stats": ("stats",),
    "webhooks": ("webhooks",),
    "webhooks dead": ("webhooks", "dead"),
    "webhooks drop": ("webhooks", "drop"),
    "webhooks retry": ("webhooks", "retry"),
    "stop": ("stop",),
}


def configure(world, url):
    for path in (HERE / "config").glob("*.*"):
        folder = world.home / FOLDERS.get(path.name, ".config/hookd")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    world.write(world.settings.with_name("env"), f"URL={url}\n")


def names(world, receiver, programs):
    """`programs` is the directory that holds `hookd` and its `python`."""
    hookd = programs / "hookd"
    receiver.reply = (400, b"")  # So that there is a dead letter to show.
    configure(world, receiver.url)
    world.write(".hookd.toml", '[[hooks]]\nname = "own"\ntrigger = "stop"\ncommand = ":"\nodd = 1')
    world.start([hookd, "serve"]).bash("echo x")
    inspected = subprocess.run(
        [programs / "python", "-I", HERE / "inspect_installed.py"], capture_output=True, check=True
    )
    found = {*inspected.stdout.decode().splitlines(), *_methods(world)}
    for label, args in JSON_COMMANDS.items():
        shown = json.loads(world.run(*args, "--json", code=None, program=hookd).stdout)
        found.update(_keys(f"json {label}: ", shown))
        if label == "fire":
            wait_for(lambda: world.records("dead letters"))
            found.update(_keys("webhook body: ", receiver.requests[0].body))
            found.update(f"webhook header: {name}" for name in receiver.requests[0].headers)
        elif label == "list":
            found.update(f"name: {entry['kind']} {entry['name']}" for entry in shown["hooks"])
    for record in world.records():
        found.update(_keys(f"log {record['msg']}: ", record))
    return found


def _methods(world):
    for method in ("fire", "status", "reload", "relay", "unheard-of"):
        with world.connect() as connection:
            connection.sendall(b'{"jsonrpc": "2.0", "id": 1, "method": "%s"}\n' % method.encode())
            reply = json.loads(connection.makefile().readline())
        if reply.get("error", {}).get("code") != -32601:
            yield f"method: {method}"


def _keys(path, value):
    if isinstance(value, list):
        for item in value:
            yield from _keys(path, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield path + key
            yield from _keys(f"{path}{key}.", item)
