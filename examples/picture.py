"""Draws docs/ui.svg: `hookd ui` in the demo's project, with two agents at work in it."""

import asyncio
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from demo import GUARDS, Demo, wait_for

from hookd.cli.ui import make_screen

SIZE = 100, 26
LOGIN = """\
from app import sessions, users


def log_in(name, password):
    user = users.find(name)
    if user.password == password:
        return sessions.start(user)
    return None
"""
MENDED = LOGIN.replace(
    "    if user.password == password:\n",
    "    if user is None:\n        return None\n    if user.check_password(password):\n",
)
TEST = """\
def test_an_unknown_name_is_refused():
    assert log_in("nobody", "") is None
"""


class Agent:
    """Sends what an agent would, and changes the demo's files as its tools would."""

    def __init__(self, demo: Demo, name: str) -> None:
        self.demo = demo
        self.name = name

    def send(self, event: str, **fields: object) -> str:
        who = {"agent": self.name, "session_id": f"demo-{self.name}", "cwd": self.demo.project}
        return self.demo.client.fire(event, **who, **fields).decision_id

    def shell(self, event: str, command: str) -> None:
        self.send(event, tool_name="Bash", tool_input={"command": command})

    def write(self, name: str, content: str) -> None:
        path = self.demo.project / name
        call = {"tool_name": "Write", "tool_input": {"file_path": str(path), "content": content}}
        self.send("pre_tool_use", **call)
        path.write_text(content)
        self.send("post_tool_use", **call)


def play(demo: Demo) -> None:
    app = demo.root / "app"
    (app / "drafts").mkdir(parents=True)
    (app / ".hookd.toml").write_text(GUARDS)
    (app / "login.py").write_text(LOGIN)
    demo.enter(app)
    demo.run("git", "init", "--quiet", "--initial-branch=main")
    demo.run("git", "add", ".")
    demo.run("git", "-c", "user.name=Demo", "-c", "user.email=", "commit", "--quiet", "-m", "Start")
    (app / "drafts/plan.md").write_text("A day's work.\n")
    codex, claude = Agent(demo, "codex"), Agent(demo, "claude")

    codex.send("user_prompt_submit", prompt="Tidy up the repository")
    codex.shell("pre_tool_use", "./tidy.sh")
    shutil.rmtree(app / "drafts")  # What the script would do.
    codex.shell("post_tool_use", "./tidy.sh")
    codex.send("user_prompt_submit", prompt="Drop the old tables")
    codex.shell("pre_tool_use", """ssh db1 "psql -c 'drop table users'" """)

    claude.send("user_prompt_submit", prompt="Where are passwords checked?")
    claude.send("user_prompt_submit", prompt="Fix the crash on unknown names")
    claude.write("test_login.py", TEST)
    claude.shell("pre_tool_use", "pytest")
    claude.shell("post_tool_failure", "pytest")
    claude.write("login.py", MENDED)
    last = claude.send("stop")
    wait_for(lambda: last in (one["decision_id"] for one in demo.records("decision")), "the log")


async def draw(project: Path) -> str:
    screen = make_screen(str(project))
    async with screen.run_test(size=SIZE) as pilot:
        while "login.py" not in str(screen.page.content):
            await pilot.pause(0.05)
        await pilot.pause(0.2)
        picture = screen.export_screenshot()
    # Rich links to a web font. Without it, the reader's own fixed-width font is used.
    return re.sub(r"(?s)\s*@font-face \{.*?\}", "", picture)


def main() -> None:
    target = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "docs/ui.svg")
    with tempfile.TemporaryDirectory(prefix="hookd-demo-", dir="/tmp") as scratch:
        demo = Demo(Path(scratch).resolve())
        with demo.daemon():
            play(demo)
            os.environ.update(demo.env)
            target.write_text(asyncio.run(draw(demo.project)))


if __name__ == "__main__":
    main()
