"""An agent that really runs its commands, on files that the test made in its scratch directory."""

import contextlib
import io
import itertools
import json
import os
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from hookd.cli import app
from tests.support.world import table

IDENTITY = {
    f"GIT_{who}_{what}": "a@example.com"
    for who in ("AUTHOR", "COMMITTER")
    for what in ("NAME", "EMAIL")
}


def tree(root):
    """Return every path below `root` but `.git`, with its mode and content."""
    found = {}
    for directory, folders, files in os.walk(os.fsencode(root)):
        folders[:] = [name for name in folders if name != b".git"]
        for path in (os.path.join(directory, name) for name in folders + files):
            mode, content = os.lstat(path).st_mode, None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                content = Path(os.fsdecode(path)).read_bytes()
            found[os.fsdecode(os.path.relpath(path, os.fsencode(root)))] = oct(mode), content
    return found


class Agent:
    def __init__(self, world):
        self.world = world
        self.area = Path(tempfile.mkdtemp(dir=world.root))
        self.project = self.area / "project"
        self.project.mkdir()
        self.session = self.area.name
        self.told = []
        self._ids = itertools.count()

    def inside(self, path):
        """Return an absolute path, which is sure to be one of this test's own."""
        path = Path(os.path.normpath(self.project / path))
        assert Path(os.path.realpath(path.parent)).is_relative_to(self.area), path
        return path

    def write(self, path, content, mode=None):
        return self.world.write(self.inside(path), content, mode=mode)

    def read(self, path):
        return self.inside(path).read_text()

    def line(self, command):
        """`@` stands for the project's absolute path."""
        assert ".." not in command
        return command.replace("@/", f"{self.project}/").replace("@ ", f"{self.project} ")

    def sh(self, command, check=True):
        # git must not find a repository above the scratch directory.
        env = self.world.env | IDENTITY | {"GIT_CEILING_DIRECTORIES": str(self.area)}
        argv = ["bash", "-ec", self.line(command)]
        done = subprocess.run(argv, cwd=self.project, env=env, capture_output=True)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.decode(errors="replace")

    def commit(self, files):
        for path, content in files.items():
            self.write(path, content)
        self.sh("git init -qb main; git add -A; git commit -qm files --allow-empty")
        time.sleep(0.03)  # Younger files are copied, not read from the commit.

    def configure(self, *more, **options):
        self.world.configure(table("[builtins.undo]", enabled=True, **options), *more)

    def fire(self, event, **fields):
        fields = {"cwd": str(self.project), "session_id": self.session} | fields
        decision = self.world.fire(event, **fields)
        self.told += decision.system_messages
        return decision

    def begin(self, command, event="pre_tool_use", **fields):
        return self.fire(
            event, tool_name="Bash", tool_input={"command": self.line(command)}, **fields
        )

    def end(self, command, **fields):
        return self.begin(command, "post_tool_use", **fields)

    def call(self, command, *, really=None, ends=True, check=True, **fields):
        """Make a whole call, and return its decision id."""
        fields.setdefault("call_id", f"call-{next(self._ids)}")
        decision = self.begin(command, **fields)
        assert not decision.is_denied, decision.reason
        self.sh(really or command, check)
        if ends:
            self.end(command, **fields)
        return decision.decision_id

    def script(self, commands, **fields):
        """Make a call that hookd cannot see into."""
        return self.call("./tidy.sh", really=commands, **fields)

    def edit(self, path, content, *, tool="Edit", **fields):
        """Make a whole call of a file tool, and return its decision id."""
        given = {"tool_name": tool, "tool_input": {"file_path": str(self.inside(path))}}
        given["call_id"] = f"call-{next(self._ids)}"
        decision = self.fire("pre_tool_use", **given | fields)
        self.write(path, content)
        self.fire("post_tool_use", **given | fields)
        return decision.decision_id

    def undo(self, *args, code=0):
        """Run the command in this process, which is many times faster, and return its output."""
        out = io.StringIO()
        argv = ["hookd", "undo", "--dir", str(self.project), *args]
        with (
            mock.patch.dict(os.environ, self.world.env),
            mock.patch.object(sys, "argv", argv),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(out),
        ):
            status = app.run()
        assert status == code, out.getvalue()
        return out.getvalue()

    def json(self, *args, **options):
        return json.loads(self.undo(*args, "--json", **options))

    def actions(self, *args):
        """Return what an undo would do, by relative path."""
        files = self.json(*args, "--dry-run")["files"]
        return {os.path.relpath(one["path"], self.project): one["action"] for one in files}

    def tree(self):
        return tree(self.project)
