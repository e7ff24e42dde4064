"""Shows hookd at work, with a scratch daemon. No command that it judges is run."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from hookd_protocol import Client, DaemonUnreachable, Decision

T = TypeVar("T")

HOOKD = [sys.executable, "-m", "hookd"]
WAIT_S = 20
WIDTH = 96
LOG_FIELDS = ("level", "msg", "decision_id", "permission", "ms")
COLOURS = {"allow": "32", "deny": "31", "ask": "35", "rewrite": "36", "no opinion": "33"}
GUARDS = """
packs = ["all"]

[builtins.undo]
enabled = true
"""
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
        self.project = root
        self.client = Client(root / "hookd.sock", timeout_s=WAIT_S)
        self.env = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            "HOME": str(root / "home"),
            "XDG_CONFIG_HOME": str(root / "config"),
            "XDG_CONFIG_DIRS": str(root / "system"),
            "XDG_STATE_HOME": str(root / "state"),
            "XDG_RUNTIME_DIR": str(root),
            "HOOKD_SOCKET": self.client.path,
        }

    @contextlib.contextmanager
    def daemon(self) -> Iterator[None]:
        quiet = subprocess.DEVNULL
        with subprocess.Popen([*HOOKD, "serve"], env=self.env, stderr=quiet) as process:
            try:
                wait_for(self.client.status, "the daemon")
                yield
            finally:
                self.client.close()
                process.terminate()

    def run(self, *argv: str) -> str:
        return subprocess.check_output(argv, env=self.env, cwd=self.project, text=True)

    def enter(self, project: Path) -> None:
        self.project = project
        self.run(*HOOKD, "trust")
        self.client.reload()

    def type_in(self, *args: str) -> None:
        print(f"$ hookd {' '.join(args)}")
        print(self.run(*HOOKD, *args).replace(str(self.root), "~"), end="")

    def records(self, msg: str) -> list[dict[str, Any]]:
        lines = (self.root / "state/hookd/hookd.log").read_bytes().split(b"\n")[:-1]
        return [record for record in map(json.loads, lines) if record["msg"] == msg]

    def fire(self, event: str, tool: str, tool_input: dict[str, str], **more: str) -> Decision:
        place = {"cwd": self.project, "session_id": "demo"}
        return self.client.fire(event, tool_name=tool, tool_input=tool_input, **place, **more)

    def line(self, label: str, text: str) -> None:
        lead = f"{label:<9}"
        text = text.replace(f"{self.project}/", "")
        print(textwrap.fill(text, WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead)))

    def show(self, tool: str, **tool_input: str) -> Decision:
        decision = self.fire("pre_tool_use", tool, tool_input)
        outcome = decision.permission or ("rewrite" if decision.updated_input else "no opinion")
        self.line("agent", f"{tool}: {next(iter(tool_input.values()))}")
        self.line("hookd", f"{styled(outcome, COLOURS[outcome])} {decision.reason or ''}".rstrip())
        if decision.updated_input:
            self.line("becomes", decision.updated_input["command"])
        self.show_messages(decision)
        return decision

    def prompt(self, text: str) -> None:
        self.line("you", text)
        place = {"cwd": self.project, "session_id": "demo"}
        self.show_messages(self.client.fire("user_prompt_submit", prompt=text, **place))

    def finish(self, command: str, output: str = "") -> None:
        decision = self.fire("post_tool_use", "Bash", {"command": command}, tool_output=output)
        if decision.updated_output:
            self.line("output", output)
            self.line("becomes", decision.updated_output)
        self.show_messages(decision)

    def show_messages(self, decision: Decision) -> None:
        for message in decision.system_messages:
            self.line("for you", message)

    def show_with_log(self, tool: str, **tool_input: str) -> None:
        decision = self.show(tool, **tool_input)

        def find() -> dict[str, Any] | None:
            return {r["decision_id"]: r for r in self.records("decision")}.get(decision.decision_id)

        record = wait_for(find, "the log")
        brief = {field: record[field] for field in LOG_FIELDS}
        brief["hooks"] = [
            {"name": run["name"], "outcome": run["outcome"]}
            for run in record["hooks"]
            if run["outcome"] != "ok"
        ]
        print(f"{'log':<9}{styled(json.dumps(brief, separators=(',', ':')), '2')}")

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


def show_packs(demo: Demo) -> None:
    app = demo.root / "app"
    app.mkdir()
    (app / ".hookd.toml").write_text(GUARDS)
    demo.enter(app)
    (app / "app.py").write_text("print('Hello.')\n")
    demo.run("git", "init", "--quiet")
    demo.run("git", "add", "app.py")
    demo.run("git", "-c", "user.name=demo", "-c", "user.email=", "commit", "--quiet", "-m", "Begin")

    heading("1. A stop only when work would be lost, and the way past it")
    demo.prompt("Go back to the last commit")
    demo.show("Bash", command="git reset --hard")
    demo.finish("git reset --hard")
    (app / "app.py").write_text("print('Hello.')\nprint('Goodbye.')\n")
    demo.line("you", "(edit app.py, so that there is something to lose)")
    demo.show("Bash", command="git reset --hard")
    demo.prompt("hookd allow")
    demo.show("Bash", command="git reset --hard")
    demo.finish("git reset --hard")

    heading("2. A deletion that no guard foresaw, undone")
    (app / "drafts").mkdir()
    (app / "drafts/plan.md").write_text("A day's work.")
    demo.prompt("Tidy up the repository")
    demo.show("Bash", command="./tidy.sh")
    shutil.rmtree(app / "drafts")  # What the script would do.
    demo.finish("./tidy.sh")
    demo.type_in("undo", "--yes")
    demo.line("plan.md", (app / "drafts/plan.md").read_text())

    heading("3. Commands and scripts are read as the shell reads them")
    demo.show("Bash", command="""ssh db1 "psql -c 'drop table users'" """)
    demo.show("Bash", command="grep -rn 'drop table' migrations/")
    (app / "publish.sh").write_text("npm run build\ngit push --force origin main\n")
    demo.show("Bash", command="bash publish.sh")

    heading("4. A token in a command's output never reaches the model")
    demo.show("Bash", command="./deploy.sh --verbose")
    demo.finish("./deploy.sh --verbose", f"Signing in with ghp_{secrets.token_hex(18)}")

    heading("5. What happened while you were away")
    last = demo.client.fire("stop", cwd=app, session_id="demo").decision_id
    wait_for(lambda: last in (one["decision_id"] for one in demo.records("decision")), "the log")
    demo.type_in("review")


def show_hooks(demo: Demo) -> None:
    demo.enter(shutil.copytree(Path(__file__).parent / "basic", demo.root / "basic"))
    print("\nNow a copy of examples/basic, with hooks of its own. Log lines are shortened.")
    heading("6. An allow, from a Python hook in .hookd.toml")
    demo.show_with_log("Bash", command="git status")
    heading("7. A deny, from a shell hook in .hooks.json")
    demo.show_with_log("Bash", command="rm -rf build")
    heading("8. A rewrite, from a script in .atomcode/hooks/hooks.toml")
    demo.show_with_log("Bash", command="git push --force origin main")
    heading("9. A timeout: the hook is ended, the edit goes on, and you are told")
    demo.show_with_log("Write", file_path="schema.sql", content="select 1;")
    heading("10. A config edit, with no restart")
    demo.show_with_log("WebFetch", url="https://example.com")
    demo.edit_config()
    demo.show_with_log("WebFetch", url="https://example.com")


def main() -> None:
    # A socket's path must be short, which rules out some systems' temporary directory.
    with tempfile.TemporaryDirectory(prefix="hookd-demo-", dir="/tmp") as scratch:
        demo = Demo(Path(scratch).resolve())
        with demo.daemon():
            print("A scratch daemon is serving a project with every pack and undo on.")
            show_packs(demo)
            show_hooks(demo)
    print("\nThe daemon and its files are gone. To guard your own agents, see docs/start.md.")


if __name__ == "__main__":
    main()
