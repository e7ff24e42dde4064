"""An acting agent, and the commands with which a person looks at its work."""

import contextlib
import io
import json
import os
import sys
from unittest import mock

from hookd.cli import app
from tests.support.acting_agent import Agent
from tests.support.world import rule

HOSTILE = "[bold red]x[/] [@click=app.quit]y[/nothing] \x1b[2J\x1b]0;t\x07\x9b\u202e"


def is_inert(text):
    return not set(text) & set("\x1b\x07\x9b\u202e")


class Reviewed(Agent):
    def prompt(self, text="Go on.", **fields):
        return self.fire("user_prompt_submit", prompt=text, **fields).decision_id

    def guard(self, word, action="block"):
        text = rule(event="bash", action=action, pattern=word)
        self.write(f".claude/hookify.no-{word}.local.md", text)
        self.world.reload()

    def logged(self):
        """Wait until the log has every event so far."""
        self.world.record_of(self.world.fire("pre_compact", session_id="hookd-doctor"))

    def hookd(self, *args, code=0):
        """Run a command in this process, which is many times faster. Return both its outputs."""
        self.logged()
        out, err = io.TextIOWrapper(io.BytesIO()), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.world.env),
            mock.patch.object(sys, "argv", ["hookd", *args, "--dir", str(self.project)]),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            assert app.run() == code, err.getvalue()
        out.flush()
        return out.buffer.getvalue(), err.getvalue()

    def text(self, *args):
        return self.hookd(*args)[0].decode()

    def review(self, *args):
        return json.loads(self.text("review", "--json", *args))
