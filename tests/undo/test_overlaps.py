"""Two sessions and a person edit, delete and run git at random, and their calls overlap."""

import contextlib
import itertools
import os
import random
from dataclasses import dataclass, field

import pytest

from tests.support.acting_agent import Agent
from tests.support.world import World

SEEDS = range(int(os.environ.get("UNDO_FIRST_SEED", "0")), int(os.environ.get("UNDO_SEEDS", "2")))
STEPS = 60
FILES = ("a", "b", "c", "d/e", "d/f", "d/g/h", "new", "d/new", "n/new", "x.log", "d/y.log")
SETUP = """
    for n in 1 2 3; do echo $n >> a; git commit -qam $n; done
    git switch -qc upstream; for n in 1 2; do echo u$n > c; echo u > u$n; git add -A
    git commit -qm u$n; done; git switch -qc one main~; echo one > b; git commit -qam one
    git switch -q main; git tag v0; for n in 1 2; do echo s$n > d/e; git stash -q; done
    echo edit > d/f; echo new > new; echo log > x.log
"""
GC = "git reflog expire --expire=now HEAD refs/heads/main; git gc -q --prune=now"
STATE = """
    git for-each-ref --format='%(refname) %(objectname)' refs/heads refs/tags
    git stash list --format='stash/%H %H'
    echo HEAD $(git rev-parse HEAD)/$(git branch --show-current)
"""


def random_command(rng, text):
    file, branch = rng.choice(FILES), rng.choice(["one", "two"])
    return rng.choice(
        [
            *[f"mkdir -p $(dirname {file}); echo {text} > {file}"] * 4,
            *(f"rm -f @/{file}", f"rm -f @/{file}", "rm -rf @/d", f"mv @/{file} @/new"),
            *("git checkout -q -- .", "git clean -qfd", "git clean -qfdx", f"git add {file}"),
            *(f"git stash push -qum {text}", "git stash drop -q", "git stash pop -q"),
            *(f"git commit -qam {text}", f"git commit -q --amend -m {text}"),
            *("git reset -q --hard", "git reset -q --hard HEAD~", "git reset -q HEAD~"),
            *(f"git switch -q {branch}", "git switch -q main", "git merge -q --ff-only upstream"),
            f"git branch -f {branch} $(git commit-tree -p HEAD -m {text} upstream^{{tree}})",
            *(f"git branch -D {branch}", "git tag -d v0", "git tag -f v0"),
        ]
    )


@dataclass
class OpenCall:
    tool: dict
    command: str
    named: str | None
    state: dict  # As it began.
    id: str = ""
    has_run: bool = False
    destroyed: list = field(default_factory=list)


class Scene:
    def __init__(self, agent, seed):
        self.agent, self.rng, self.numbers = agent, random.Random(seed), itertools.count()
        agent.commit({name: f"{name}\n" for name in FILES[:6]} | {".gitignore": "*.log\n"})
        agent.sh(SETUP)
        self.sessions = [f"{agent.session}-{name}" for name in "ab"]
        self.open, self.ended, self.story = {}, [], []
        self.now = self.state()
        # For each session, the files and refs that were changed while it had a call open.
        self.within = {session: set() for session in self.sessions}
        for _ in range(STEPS):
            self.step(self.rng.choice([*self.sessions * 2, None]))
        for session in self.sessions:
            while session in self.open:
                self.step(session)
        agent.sh(GC)

    def state(self, after="git"):
        files = {path: text for path, (_, text) in self.agent.tree().items() if text is not None}
        if "git" in after:
            self.refs = dict(line.split() for line in self.agent.sh(STATE).splitlines())
        return files | self.refs

    def step(self, session):
        call = self.open.get(session)
        if session is None:
            is_gc = self.rng.random() < 0.1
            self.run(None, GC if is_gc else random_command(self.rng, f"p{next(self.numbers)}"))
        elif call is None:
            self.begin(session)
        elif not call.has_run:
            call.has_run = True
            self.run(session, call.command)
        else:
            self.story.append(f"{session[-1]} ends {call.id}")
            self.agent.fire("post_tool_use", session_id=session, **call.tool)
            self.ended.append(self.open.pop(session))

    def begin(self, session):
        text, kind, named = f"s{next(self.numbers)}", self.rng.random(), None
        command = random_command(self.rng, text)
        tool, given = "Bash", {"command": self.agent.line(command) if kind < 0.7 else "./tidy.sh"}
        if kind < 0.2:
            named = self.rng.choice(FILES)
            command = f"mkdir -p $(dirname {named}); echo {text} > {named}"
            tool, given = "Write", {"file_path": str(self.agent.inside(named)), "content": text}
        fields = {"tool_name": tool, "tool_input": given, "call_id": text}
        call = self.open[session] = OpenCall(fields, command, named, self.now)
        decision = self.agent.fire("pre_tool_use", session_id=session, **fields)
        assert not decision.permission, decision.reason
        call.id = decision.decision_id
        self.story.append(f"{session[-1]} begins {call.id}: {tool} {given}")

    def run(self, session, command):
        before = self.now
        self.agent.sh(command, check=False)
        self.now = self.state(command)
        changed = {key for key in before | self.now if before.get(key) != self.now.get(key)}
        self.story.append(f"{session[-1] if session else 'person'}: {command} {sorted(changed)}")
        for other, call in self.open.items():
            self.within[other] |= changed & {call.named} if call.named else changed
            if session is None:  # The person would have destroyed it anyway.
                call.destroyed = [item for item in call.destroyed if item[0] not in changed]
        if call := self.open.get(session):
            # A version that came and went within one call is never seen.
            known = (key for key in changed if key in before and call.state.get(key) == before[key])
            call.destroyed = [(k, before[k]) for k in known if self.is_destroyed(k, before)]

    def is_destroyed(self, key, before):
        """Not if a branch only advanced, or if a file is as some commit has it."""
        if key.startswith("refs/heads/") and key in self.now:
            return bool(self.agent.sh(f"git rev-list {before[key]} ^{key}", check=False))
        if isinstance(before[key], bytes):
            commit = before["HEAD"].partition("/")[0]
            return self.agent.sh(f"git show {commit}:{key}", check=False) != before[key].decode()
        return key != "HEAD"

    def has(self, item):
        """A branch that is ahead of a commit has it too."""
        key, value = item
        if key.startswith("refs/heads/") and key in self.now:
            command = f"git merge-base --is-ancestor {value} {key} && echo yes"
            return bool(self.agent.sh(command, check=False))
        return self.now.get(key) == value

    def undo(self, *args):
        said = self.agent.undo(*args, "--yes")
        self.story.append(f"undo {args}\n{said}")
        self.now = self.state()
        return said

    def check(self, wrong):
        assert not wrong, "\n".join([*self.story, f"wrong: {wrong}"])
        self.agent.sh("git fsck --strict")


@pytest.fixture(scope="module", params=[True, False], ids=["watched", "walked"])
def daemon(request):
    with contextlib.closing(World()) as world:
        Agent(world).configure(watch=request.param)
        yield world.start()


@pytest.mark.parametrize("seed", SEEDS)
def test_undoing_one_session_leaves_what_others_changed(daemon, seed):
    scene = Scene(Agent(daemon), seed)
    session, before = scene.sessions[0], scene.now

    scene.undo("--session", session, "--created")

    changed = {key for key in before | scene.now if before.get(key) != scene.now.get(key)}
    scene.check(changed - scene.within[session])


@pytest.mark.parametrize("seed", SEEDS)
def test_undoing_all_in_reverse_gives_back_what_was_destroyed(daemon, seed):
    scene = Scene(Agent(daemon), seed + 1000)
    wanted = {item for call in scene.ended for item in call.destroyed}

    listed = {call["decision_id"] for call in scene.agent.json("--list")}
    for call in (call for call in reversed(scene.ended) if call.id in listed):
        said = scene.undo(call.id)
        wanted = set(itertools.filterfalse(scene.has, wanted))
        if "--force" in said:  # Somebody has changed it since.
            scene.undo(call.id, "--force")
            wanted = set(itertools.filterfalse(scene.has, wanted))

    scene.check(wanted)


@pytest.mark.parametrize("command", ["git checkout -q -- .", "rm @/a"])
def test_a_discard_is_not_taken_for_a_write_that_ends_first(agent, command):
    agent.commit({"a": "committed"})
    write = "echo written > @/a; true"
    agent.call(write, ends=False, session_id="writer", call_id="write")
    discard = agent.call(command, ends=False, call_id="discard")
    agent.end(write, session_id="writer", call_id="write")
    agent.end(command, call_id="discard")

    agent.undo(discard, "--yes")

    assert agent.read("a") == "written\n"
