"""A policy's repository, and the system layer that names it."""

import shutil

from tests.support.answers import denies
from tests.support.world import hook, rule, table

RESET = "git reset --hard"
LOCKED = 'locked_packs = ["git"]\n'
ZAP = rule(event="bash", pattern="zap", action="block", locked="true")
FILES = {"hookd.toml": LOCKED, "rules/no-zap.md": ZAP}


def system_file(world):
    """Give a world that has no daemon yet a system layer, and return its `hookd.toml`."""
    world.env["XDG_CONFIG_DIRS"] = str(world.root / "etc")
    return world.root / "etc/hookd/hookd.toml"


def policies(**keys):
    return table("[[policies]]", **keys)


class Repository:
    """A policy whose rule and script both deny `zap`, with the name of the revision."""

    def __init__(self, world):
        self.world, self.path = world, world.root / f"{world.project.name}-remote" / "team"
        self.path.mkdir(parents=True)
        self.commits = 0
        self.git("init", "-qb", "main")
        self.key = self.new_key("lead")
        self.signers = world.write(f"{self.key}.allowed", f"* {self.public(self.key)}")

    def public(self, key):
        return key.with_suffix(".pub").read_text()

    def move(self, old, new, *, key=None):
        return self.change({old: None, new: (self.path / old).read_text()}, key=key)

    def new_key(self, name):
        key = self.path.parent / name
        self.world.run("-qt", "ed25519", "-N", "", "-f", key, program=shutil.which("ssh-keygen"))
        return key

    def git(self, *args):
        settings = ("user.name=T", "user.email=t@example.com", "gpg.format=ssh")
        options = [word for setting in settings for word in ("-c", setting)]
        return self.world.run(*options, *args, cwd=self.path, program="git").stdout.strip()

    def commit(self, word, *, key=None, files=None):
        for path in self.path.glob("[!.]*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        guard = rule(word, name="rule", event="bash", pattern="zap", action="block", locked="true")
        self.world.write(self.path / f"rules/{word}.md", guard)
        self.world.script(self.path / f"{word}.sh", f"#!/bin/sh\n{denies(word)}\n")
        self.world.write(self.path / "hookd.toml", hook("script", f"./{word}.sh", matcher="Bash"))
        return self.change(files or {}, key=key)

    def change(self, files, *options, key=None):
        """Commit these files; None deletes one."""
        for name, text in files.items():
            if text is None:
                (self.path / name).unlink(missing_ok=True)
            else:
                self.world.write(self.path / name, text)
        self.commits += 1
        self.git("add", "-A")
        signing = [f"-S{key}"] if key else []
        self.git("commit", "--allow-empty", "-qm", self.commits, *signing, *options)
        return self.git("rev-parse", "HEAD")


def judged_by(word):
    return f"[script] {word}\n[rule] {word}"
