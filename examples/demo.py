"""Shows hookd at work: a scratch daemon on a copy of `basic/`. No command that it judges is run."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from hookd_protocol import Client, DaemonUnreachable, Decision

T = TypeVar("T")

HOOKD = [sys.executable, "-m", "hookd"]
WAIT_S = 20
LOG_FIELDS = ("level", "msg", "decision_id", "permission", "ms")
COLOURS = {"allow": "32", "deny": "31", "rewrite": "36", "no opinion": "33"}
NEW_HOOK = """
[[hooks]]
name = "offline"
trigger = "pre_tool_use"
matcher = "WebFetch"
command = "echo 'This project works offline.' >&2; exit 2"
"""


def styled(text: str, code: str) -> str:
    in_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return f"\033[{code}m{text}\033[0m" if in_colour else text


def wait_for(find: Callable[[], T | None], what: str) -> T:
    until = time.monotonic() + WAIT_S
    while time.monotonic() < until:
        with contextlib.suppress(DaemonUnreachable, FileNotFoundError):
            if found := find():
                return found
        time.sleep(0.005)
    sys.exit(f"demo: gave up waiting for {what}")


class Demo:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.project = shutil.copytree(Path(__file__).parent / "basic", root / "project")
        self.client = Client(root / "hookd.sock", timeout_s=WAIT_S)

    @contextlib.contextmanager
    def daemon(self) -> Iterator[None]:
        env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "HOME": str(self.root / "home"),
            "XDG_CONFIG_HOME": str(self.root / "config"),
            "XDG_STATE_HOME": str(self.root / "state"),
            "XDG_RUNTIME_DIR": str(self.root),
            "HOOKD_SOCKET": self.client.path,
        }
        quiet = subprocess.DEVNULL
        subprocess.run([*HOOKD, "trust", self.project], env=env, stdout=quiet, check=True)
        with subprocess.Popen([*HOOKD, "serve"], env=env, stderr=quiet) as process:
            try:
                wait_for(self.client.status, "the daemon")
                yield
            finally:
                self.client.close()
                process.terminate()

    def records(self, msg: str) -> list[dict[str, Any]]:
        lines = (self.root / "state/hookd/hookd.log").read_bytes().split(b"\n")[:-1]
        return [record for record in map(json.loads, lines) if record["msg"] == msg]

    def ask(self, tool: str, **tool_input: str) -> Decision:
        return self.client.fire(
            "pre_tool_use",
            cwd=self.project,
            session_id="demo",
            tool_name=tool,
            tool_input=tool_input,
        )

    def line(self, label: str, text: str) -> None:
        print(f"   {label:<9}{text.replace(f'{self.project}/', '')}")

    def show(self, tool: str, **tool_input: str) -> None:
        decision = self.ask(tool, **tool_input)
        outcome = decision.permission or ("rewrite" if decision.updated_input else "no opinion")
        self.line("agent", f"{tool}: {next(iter(tool_input.values()))}")
        self.line("hookd", f"{styled(outcome, COLOURS[outcome])} {decision.reason or ''}".rstrip())
        if decision.updated_input:
            self.line("becomes", decision.updated_input["command"])
        for message in decision.system_messages:
            self.line("for you", message)
        self.show_log_line(decision)

    def show_log_line(self, decision: Decision) -> None:
        def find() -> dict[str, Any] | None:
            return {r["decision_id"]: r for r in self.records("decision")}.get(decision.decision_id)

        record = wait_for(find, "the log")
        brief = {field: record[field] for field in LOG_FIELDS}
        brief["hooks"] = [
            {"name": run["name"], "outcome": run["outcome"]}
            for run in record["hooks"]
            if run["outcome"] != "ok"
        ]
        self.line("log", styled(json.dumps(brief, separators=(",", ":")), "2"))

    def edit_config(self) -> None:
        def loads() -> list[dict[str, Any]]:
            return self.records("config loaded")

        before = len(loads())
        started = time.monotonic()
        with open(self.project / ".hookd.toml", "a") as file:
            file.write(NEW_HOOK)
        wait_for(lambda: loads()[before:], "the reload")
        ms = (time.monotonic() - started) * 1000
        self.line("you", f'add the hook "offline" to .hookd.toml; it is live {ms:.0f} ms later')


def heading(text: str) -> None:
    print(f"\n{styled(text, '1')}")


def main() -> None:
    # A socket's path must be short, which rules out some systems' temporary directory.
    with tempfile.TemporaryDirectory(prefix="hookd-demo-", dir="/tmp") as scratch:
        demo = Demo(Path(scratch).resolve())
        with demo.daemon():
            print("A scratch daemon is serving a copy of examples/basic. Log lines are shortened.")
            heading("1. An allow, from a Python hook in .hookd.toml")
            demo.show("Bash", command="git status")
            heading("2. A deny, from a shell hook in .hooks.json")
            demo.show("Bash", command="rm -rf build")
            heading("3. A rewrite, from a script in .atomcode/hooks/hooks.toml")
            demo.show("Bash", command="git push --force origin main")
            heading("4. A timeout: the hook is ended, the edit goes on, and you are told")
            demo.show("Write", file_path="schema.sql", content="select 1;")
            heading("5. A config edit, with no restart")
            demo.show("WebFetch", url="https://example.com")
            demo.edit_config()
            demo.show("WebFetch", url="https://example.com")
    print("\nThe daemon and its files are gone. To write a hook of your own, see docs/hooks.md.")


if __name__ == "__main__":
    main()
