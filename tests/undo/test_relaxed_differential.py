"""Random git commands on random repositories, run for real, against what the guards said.

Each edit adds a line that no other edit has, so a loss is a line that is nowhere any more.
`make soak` runs more of it. With `-s`, it prints the counts.
"""

import collections
import os
import random
import re

from tests.undo.guarded import OTHER, Guarded, guards

SEEDS = int(os.environ.get("HOOKD_TESTS_SEEDS", "2"))
FIRST_SEED = int(os.environ.get("HOOKD_TESTS_FIRST_SEED", "0"))
ROUNDS = 6
TRACKED = ("a.py", "b.py", "src/c.py")
FILES = (*TRACKED, "new.md", "src/new.py", "notes/plan.md", "kept.local")
WORK = (
    *("git add {file}", "git add -A", "git add -A; git commit -qm work", "git commit -qam work"),
    *("git stash -q", "git stash -qu", "git stash apply -q", "git switch -q {branch}"),
    *("git switch -qc {branch}", "git branch {branch}", "git switch -q --detach"),
    *("git merge -q --squash {branch} && git commit -qm squash", "git merge -q {branch} -m merge"),
    *("git update-ref refs/remotes/origin/{branch} {branch}", "git reset -q HEAD~1"),
    *("git update-index --assume-unchanged {file}", "git update-index --skip-worktree {file}"),
    *("git worktree add -q --detach tree.local", "git rm -q --cached {file}", "mv {file} {file}"),
)
DISCARDS = (
    *("git reset --hard", "git reset --hard {commit}", "git reset --merge {commit}"),
    *("git checkout -- {path}", "git checkout {commit} -- {path}", "git checkout -f {commit}"),
    *("git restore {path}", "git restore -SW {path}", "git restore -s {commit} {path}"),
    *("git clean -f", "git clean -fd", "git clean -fdx", "git clean -fX", "git clean -ffdx"),
    *("git stash drop", "git stash drop 1", "git stash clear", "git rm -rf {path}"),
    *(
        "git branch -D {branch}",
        "git branch -D {branch} {branch}",
        "git branch -M {branch} {branch}",
    ),
    *("git branch -f {branch} {commit}", "git checkout -B {branch} {commit}"),
    *("git switch -C {branch}", "git switch --discard-changes {branch}"),
    *("git update-ref -d refs/heads/{branch}", "git update-ref refs/heads/{branch} {commit}"),
    *("git worktree remove --force tree.local", "git read-tree --reset -u {commit}"),
    *("git checkout-index -af", "git diff | git apply -R"),
    *("git checkout --theirs {file}", "git fetch -q; git reset --hard origin/{branch}"),
)
BESIDE = (
    *DISCARDS,
    *("git stash", "git stash -u", "git stash pop", "git add -A", "git commit -am x", "git reset"),
    *("git checkout {branch}", "git branch -d {branch}", "git branch -rD origin/{branch}"),
    *("git status", "git gc -q", "mv {file} {file}", "rm {file}", "git reset --soft HEAD~1"),
    *("git fetch -q . {branch}:new && git checkout new {path}", "git checkout {commit} {file}"),
)
# All that a ref, the stash, an index or a file has. The reflog does not count.
EVERYTHING = """
git log -p -m --all $(git stash list --format=%H) || true
git diff --cached; git grep --cached -h line-
if test -e tree.local/.git; then git -C tree.local grep --cached -h line-; fi
"""


class Trial:
    def __init__(self, world, seed):
        self.random = random.Random(seed)
        self.repo = Guarded(world)
        self.repo.commit(dict.fromkeys(TRACKED, "start\n") | {".gitignore": "*.local\n"})
        self.repo.sh("git commit -q --allow-empty -m second; git branch one; git branch two")
        self.steps = []
        # Some repositories are mostly the session's, or few calls would pass.
        self.actors = ["mine"] * self.random.choice([1, 4, 12]) + ["person", "other"]

    def filled(self, template):
        choices = {
            "file": FILES,
            "path": (*FILES[:5], ".", "src", "'*.py'"),
            "branch": ("main", "one", "two"),
            "commit": ("HEAD", "HEAD~1", "main", "one", "two"),
        }
        return re.sub(r"\{(\w+)\}", lambda name: self.random.choice(choices[name[1]]), template)

    def work(self):
        repo, actor = self.repo, self.random.choice(self.actors)
        session = {"session_id": OTHER if actor == "other" else repo.session}
        if self.random.random() < 0.55:
            path = self.random.choice(FILES)
            if repo.inside("tree.local/.git").exists() and self.random.random() < 0.3:
                path = f"tree.local/{path}"
            old = repo.read(path) if repo.inside(path).exists() else ""
            self.steps.append(f"{actor}: edit {path}")
            content = f"{old}line-{actor}-{len(self.steps)}\n"
            repo.write(path, content) if actor == "person" else repo.edit(path, content, **session)
            return
        command = self.filled(self.random.choice(WORK)) + " || git merge --abort"
        self.steps.append(f"{actor}: {command}")
        if actor == "person":
            repo.sh(command, check=False)
        else:
            repo.call(command, check=False, **session)

    def lines(self):
        files = (content or b"" for _, content in self.repo.tree().values())
        text = self.repo.sh(f"set +e; {EVERYTHING}", check=False) + b"".join(files).decode()
        return set(re.findall(r"line-\w+-\d+", text))

    def discard(self):
        """Run one line whatever the guards say, and return what came of it."""
        repo, chosen = self.repo, [self.random.choice(DISCARDS)]
        if self.random.random() < 0.3:
            chosen.insert(self.random.randrange(2), self.random.choice(BESIDE))
        command = self.filled(self.random.choice([" && ", "; "]).join(chosen))
        before, call_id = self.lines(), f"discard-{len(self.steps)}"
        decision = repo.begin(command, call_id=call_id)
        self.steps.append(f"{command}: {decision.reason}")
        assert "internal error" not in str(decision.reason)
        repo.sh(f"set +e; {command}", check=False)
        lost = before - self.lines()
        of_others = {line for line in lost if "mine" not in line}
        if decision.permission:
            why = "unknown" if "cannot tell" in decision.reason else "named"
            return f"stopped ({why}), " + ("loses work" if of_others else "loses nothing")
        repo.end(command, call_id=call_id)
        if "recoverable" not in repo.outcomes(decision).values():
            return "met no rule"
        assert not of_others, "\n".join(self.steps)
        if not lost:
            return "passed, loses nothing"
        repo.undo(decision.decision_id, "--yes")
        assert before <= self.lines(), "\n".join(self.steps)
        return "passed, and undone"


def test_a_call_that_passes_loses_nothing_of_others_and_the_rest_comes_back(world):
    world.configure(guards())
    world.start()
    counts = collections.Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + SEEDS):
        trial = Trial(world, seed)
        trial.steps.append(f"seed {seed}")
        for _ in range(ROUNDS):
            for _ in range(trial.random.randint(1, 5)):
                trial.work()
            counts[outcome := trial.discard()] += 1
            if outcome.endswith("), loses nothing"):
                print(trial.steps[-1])
    print(dict(counts))
    assert counts["passed, and undone"] and counts["stopped (named), loses work"]
