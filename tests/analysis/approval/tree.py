"""A scratch repository with secrets, links and a history, and what `approve-reads` says in it."""

import subprocess

from hookd.analysis import why_not_approved
from hookd.model.call import Call
from hookd_protocol import Event

SECRET, OUTSIDE = "hunter2-in-a-secret-file", "text-from-outside-the-project"


class Tree:
    def __init__(self, world):
        self.world, self.root = world, world.project
        self.env = world.env | {"PATH": "/usr/local/bin:/usr/bin:/bin"}
        world.write(world.home / "notes.txt", f"a {OUTSIDE}\n")
        world.write(world.home / ".gitconfig", "[user]\nname = A\nemail = a@example.com\n")
        self.git("init", "-q", "-b", "main")
        self.commit({"old/server.key": f"a {SECRET}\n", "README.md": "a\n"})
        self.git("tag", "with-key")
        self.git("rm", "-q", "old/server.key")
        self.commit({".gitignore": ".env\n*.pem\n", "package.json": '{"name": "a"}\n'})
        self.commit({"src/a.py": "a = 1\n", "src/b.py": "b = 2\n", "src/deep/c d.py": "c = 3\n"})
        world.write("src/a.py", "a = 4\n")
        world.write(".env", f"a={SECRET}\n")
        world.write("certs/tls.pem", f"a {SECRET}\n")
        world.write("odd/--output=x", "a\n")
        world.write("links/plain.txt", "a\n")
        for name, target in {"out": world.home, "env": "../.env", "in": "../src/deep"}.items():
            (self.root / "links" / name).symlink_to(target)

    def git(self, *args):
        done = subprocess.run(
            ["git", *args], cwd=self.root, env=self.env, check=True, capture_output=True, text=True
        )
        return done.stdout.strip()

    def commit(self, files):
        for path, text in files.items():
            self.world.write(path, text)
        self.git("add", "--", *files)
        self.git("commit", "-qm", "Change")

    def refusal(self, given, tool="Bash", *, env=None, project=None, **fields):
        given = {"command": given} if isinstance(given, str) else given
        project = str(project or self.root)
        fields = {"cwd": project, "tool_name": tool, "tool_input": given} | fields
        event = Event(event="permission_request", **fields)
        env = self.env | (env or {})
        return why_not_approved(Call(event, event.event, project, tool, given, env, 0))
