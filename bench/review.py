"""`hookd review` and `hookd ui` on a long history, with no daemon."""

import json
import os
import pty
import termios
import time
from datetime import UTC, datetime
from unittest import mock

from bench.measure import Row, interleave, scratch
from hookd.undo import Deadline
from hookd.undo.changes import PathChange
from hookd.undo.records import PathState, SavedCall
from hookd.undo.store import Store
from tests.support.world import BIN

ROUNDS = 7
CALLS_PER_SESSION = 500
CALLS_PER_TURN = 25
SESSIONS_AT_ONCE = 4
EDIT_EVERY = 5
STOP_EVERY = 100
SECONDS_PER_CALL = 0.5
LOG_FILE_BYTES = 16 << 20
SOURCE = "".join(f"def function_{number}():\n    return {number}\n\n" for number in range(100))


class History:
    """Writes a log and a store as the daemon does, from one of its own records."""

    def __init__(self, world, sample, store):
        self.world, self.store = world, store
        self.sample = sample | {"project": str(world.project), "agent": "claude", "branch": "main"}
        self.files, self.log = [], None
        texts = (SOURCE.replace("return 5", f"return {n}").encode() for n in range(10, 20))
        self.versions = [
            PathState("file", 0o644, store.contents.put_bytes(text), (len(text), 0))
            for text in texts
        ]

    def record(self, moment, session, event, decision_id, **fields):
        if not self.log or self.log.tell() > LOG_FILE_BYTES:
            if self.log:
                self.log.close()
            self.files.append(self.world.state / f"part-{len(self.files)}")
            self.log = self.files[-1].open("wb")
        ts = datetime.fromtimestamp(moment, UTC).isoformat().replace("+00:00", "Z")
        own = {"ts": ts, "session_id": session, "event": event, "decision_id": decision_id}
        self.log.write(
            json.dumps(self.sample | own | fields, separators=(",", ":")).encode() + b"\n"
        )

    def call(self, moment, session, number):
        call_id, turn = f"{session}c{number}", f"{session}t{number // CALLS_PER_TURN}"
        if number % CALLS_PER_TURN == 0:
            prompt = {"prompt": f"Carry on with step {number}"}
            self.record(moment, session, "user_prompt_submit", turn, tool=None, input=prompt)
        call = {"input": {"command": f"make part{number}"}, "call_id": call_id}
        if number % STOP_EVERY == 1:
            run = {"name": "no", "outcome": "deny", "ms": 0, "source": "/rule", "kind": "rule"}
            stop = {"permission": "deny", "hooks": [run], "digest": call_id}
            self.record(moment, session, "pre_tool_use", call_id, **call, **stop)
            return
        self.record(moment, session, "pre_tool_use", call_id, **call)
        self.record(moment, session, "post_tool_use", f"{call_id}p", **call)
        if number % EDIT_EVERY == 0:
            root, timeline = self.store.root, self.store.timeline
            whose = {"agent": "claude", "session": session, "turn": turn, "worktree": root}
            timeline.write_call(SavedCall(id=call_id, started=moment, status="ended", **whose))
            path = root + b"/module_%d.py" % (number % CALLS_PER_TURN)
            before, after = (self.versions[(number + step) % 10] for step in (0, 1))
            states = {"path": path, "before": before, "after": after}
            timeline.write_changes([PathChange(call=call_id, certainty="sure", **states)])

    def close(self):
        self.log.close()
        for age, file in enumerate(reversed(self.files)):
            file.rename(file.with_name(f"hookd.log.{age}" if age else "hookd.log"))


def fill(world, sample, sessions):
    with mock.patch.dict(os.environ, world.env):
        store = Store.of_project(bytes(world.project))
        with store.locked(Deadline(60)):
            history = History(world, sample, store)
            moment = time.time() - sessions * CALLS_PER_SESSION * SECONDS_PER_CALL
            for first in range(0, sessions, SESSIONS_AT_ONCE):
                for number in range(CALLS_PER_SESSION):
                    for session in range(first, first + SESSIONS_AT_ONCE):
                        moment += SECONDS_PER_CALL
                        history.call(moment, f"s{session}", number)
            history.close()
        store.close()


def printing(world, command, expected):
    def run():
        started = time.perf_counter()
        assert expected in world.run(command).stdout
        return time.perf_counter() - started

    return run


def drawing(world):
    """From starting the program until its screen has the latest turn's diff."""

    def run():
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 80))
        started, screen = time.perf_counter(), b""
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        process = world.spawn([BIN / "hookd", "ui"], env={"TERM": "xterm-256color"}, **streams)
        os.close(theirs)
        while not (b"def function_5" in screen and b"Carry on" in screen):
            screen += os.read(ours, 1 << 16)
        seconds = time.perf_counter() - started
        process.kill()
        process.wait()
        os.close(ours)
        return seconds

    return run


def review():
    with scratch() as running, scratch() as long, scratch() as longer:
        sample = running.start().record_of(running.bash())
        fill(long, sample, 200)
        fill(longer, sample, 2000)
        status = printing(running, "status", "is running")
        for name, timer in (
            ("`hookd review` prints", lambda world: printing(world, "review", "module_5.py")),
            ("`hookd ui` draws", drawing),
        ):
            work = f"{name}, with 100,000 calls in 200 sessions"
            yield Row(work, "`hookd status`", interleave(timer(long), status, ROUNDS), at_most=5)
            pairs = interleave(timer(longer), timer(long), ROUNDS)
            yield Row(f"{name}, with ten times that history", "The same", pairs, at_most=2)
