"""`hookd ui`, driven by Textual's pilot against a real daemon."""

import asyncio
import os
import subprocess
import sys
import time
from unittest import mock

import pytest

from hookd.cli.ui import make_screen
from hookd.ui import app as ui_app
from tests.review.person import HOSTILE, is_inert
from tests.support.terminal import converse
from tests.support.world import REPOSITORY, WAIT_S, hook


class Person:
    def __init__(self, pilot):
        self.pilot = pilot

    @property
    def screen(self):
        strips = self.pilot.app.screen._compositor.render_strips()
        return "\n".join(strip.text for strip in strips)

    async def waits_for(self, condition):
        until = time.monotonic() + WAIT_S
        while not condition():
            assert time.monotonic() < until, self.screen
            await self.pilot.pause(0.02)

    async def sees(self, *texts):
        await self.waits_for(lambda: all(text in self.screen for text in texts))

    async def loses_sight_of(self, text):
        await self.waits_for(lambda: text not in self.screen)

    async def presses(self, keys, *then_sees):
        await self.pilot.press(*keys.split())
        await self.sees(*then_sees)


def allowances(agent):
    every = agent.world.json("allow", "--list")
    return [one for one in every if one["project"] == str(agent.project)]


@pytest.fixture
def at_screen(agent, monkeypatch):
    monkeypatch.setattr(ui_app, "POLL_S", 0.05)

    def run(steps):
        async def drive():
            async with make_screen(str(agent.project)).run_test(size=(80, 24)) as pilot:
                await steps(Person(pilot))

        agent.logged()
        with mock.patch.dict(os.environ, agent.world.env):
            asyncio.run(drive())

    return run


def test_a_file_a_turn_and_a_session_are_undone_once_confirmed(agent, at_screen):
    agent.commit(dict.fromkeys("abc", "old\n"))
    agent.prompt("First")
    agent.edit("c", "new c\n")
    agent.prompt("Second")
    for name in ("a", "b", "d"):
        agent.edit(name, f"new {name}\n")
    agent.fire("stop")

    def on_disk():
        return [agent.inside(name).exists() and agent.read(name)[:3] for name in "abcd"]

    async def steps(person):
        await person.sees("done main", "+new a", "M b +1 -1", "u Undo", "/ Search", "q Quit")
        for declines in ("n", "escape"):
            await person.presses("u", "Undo this turn?", "restore  a")
            await person.presses(declines, "q Quit")
        assert on_disk() == ["new"] * 4

        await person.presses("j j")
        await person.loses_sight_of("+new a")
        await person.presses("u", "change to b?")
        await person.presses("y")
        await person.waits_for(lambda: on_disk() == ["new", "old", "new", "new"])

        await person.presses("k k u", "keep     d")
        await person.presses("c", "remove   d")
        await person.presses("y", "(undone)")
        assert on_disk() == ["old", "old", "new", False]

        await person.presses("enter")
        await person.loses_sight_of("M b +1 -1")
        await person.presses("up u", "Undo this session?", "restore  c")
        await person.presses("y")
        await person.waits_for(lambda: on_disk() == ["old", "old", "old", False])
        await person.pilot.press("q")
        assert person.pilot.app.return_code == 0

    at_screen(steps)


def test_new_stops_and_losses_appear_and_are_dealt_with(agent, at_screen):
    agent.guard("zap")
    agent.commit({})
    agent.write("notes", "A day's work.")

    async def steps(person):
        await person.sees("No agent has worked here yet.")
        await person.presses("u a")
        agent.prompt("Tidy up")
        agent.script("rm @/notes")
        assert agent.begin("zap it").is_denied
        await person.sees("lost ", "stop ", "Tidy up", "-A day's work.")

        await person.presses("a", "Allow this?", "zap it", "no-zap")
        await person.presses("n", "q Quit")
        assert allowances(agent) == []
        await person.presses("tab tab j", "hookd allow")
        await person.presses("a", "Allow this?")
        await person.presses("y")
        await person.loses_sight_of("zap it [")
        assert not agent.begin("zap it").is_denied

        await person.presses("u", "Undo this call?", "restore  notes")
        await person.presses("y")
        await person.loses_sight_of("Losses and stops")
        assert agent.read("notes") == "A day's work."

    at_screen(steps)


def test_a_locked_guard_needs_a_reason(agent, at_screen):
    agent.world.configure(
        "break_glass = true\n", hook("keeper", "echo No. >&2; exit 2", locked=True)
    )
    assert agent.begin("deploy").is_denied

    async def steps(person):
        await person.presses("a", "Why allow it?")
        await person.presses("q u a y enter", "Allow this?")
        await person.presses("y")
        await person.loses_sight_of("Losses and stops")

    at_screen(steps)

    assert [one["reason"] for one in allowances(agent)] == ["quay"]
    assert not agent.begin("deploy").is_denied


def test_search_finds_prompts_and_files(agent, at_screen):
    agent.commit({})
    agent.prompt("Quick fix")
    agent.edit("Parser.py", "1\n")
    agent.prompt("Write docs")

    async def steps(person):
        await person.presses("slash p a r s")
        await person.loses_sight_of("Write docs")
        await person.sees("Quick fix")
        await person.presses("z", "No turn matches.")
        await person.presses("escape", "Write docs", "Quick fix")
        await person.presses("slash q u enter")
        await person.loses_sight_of("Write docs")
        await person.presses("u", "Undo this turn?")

    at_screen(steps)


def test_the_rest_of_a_long_log_comes_after_the_first_drawing(agent, at_screen, monkeypatch):
    monkeypatch.setattr(ui_app, "FIRST_READ_BYTES", 1)
    agent.prompt("Long ago")
    for _ in range(100):
        agent.prompt("x" * 6000, cwd=str(agent.world.project))

    at_screen(lambda person: person.sees("Long ago"))


def test_text_stays_text(agent, at_screen):
    agent.guard("zap")
    agent.commit({})
    agent.prompt(HOSTILE)
    agent.edit("[b]\x1b[2J", HOSTILE)
    agent.edit(".env", "DB=hunter2\n")
    agent.begin(f"zap {HOSTILE}")

    async def steps(person):
        screens = []
        for keys, text in [
            ("", "+[bold red]x[/]"),
            ("u", "[b]\\x1b[2J"),
            ("n a", "call   Bash zap [bold red]x[/]"),
            ("n tab tab", "hookd allow"),
        ]:
            await person.presses(keys, text)
            screens.append(person.screen)
        assert all(is_inert(screen) and "hunter2" not in screen for screen in screens)
        assert "secret file" in screens[0] and "zap [bold red]x[/]" in screens[0]

    at_screen(steps)


def test_it_runs_at_a_terminal_and_nowhere_else(agent):
    agent.prompt("Hello there")
    agent.logged()

    status, _ = converse(agent.world, ["ui", "--dir", agent.project], ("Hello there", "q"))

    assert status == 0
    assert "needs a terminal" in agent.world.run("ui", code=1).stderr


@pytest.mark.parametrize(
    "command", ["hookd ui", "script -qc 'hookd ui --all'", "tmux new 'hookd ui'"]
)
def test_an_agent_may_not_open_it(agent, command):
    assert agent.begin(command).is_denied
    assert not agent.begin("hookd review").is_denied


def test_no_other_command_imports_textual():
    source = "import sys; from hookd.cli.app import make_app; make_app(); print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", source], text=True).split()

    assert "hookd.cli.ui" in loaded and "textual" not in loaded


def test_the_readmes_picture_can_be_drawn_again(world):
    world.run(REPOSITORY / "examples/picture.py", "ui.svg", program=sys.executable)

    for picture in (world.project / "ui.svg", REPOSITORY / "docs/ui.svg"):
        assert "check_password" in picture.read_text() and "@font-face" not in picture.read_text()


def test_new_files_do_not_crowd_out_what_an_undo_changes(agent, at_screen):
    agent.commit({"z": "old\n"})
    agent.prompt("Generate")
    agent.script("touch $(seq 210); echo new > z")

    async def steps(person):
        await person.sees("Generate")
        await person.presses("u", "restore  z", "and 200 more")

    at_screen(steps)
