"""Random trees and random real commands: undoing them in reverse gives each earlier tree."""

import os
import random
import shlex
import time

import pytest

SEEDS = range(int(os.environ.get("UNDO_SEEDS", "9")))
STEPS = 10
NAMES = ("a", "b.txt", "c d", "é", "x.log", "-n", "lib", "out", "*")


def random_path(rng):
    return "/".join(rng.choices(NAMES, k=rng.randint(1, 3)))


def grow(agent, rng, count):
    for _ in range(count):
        path, kind = agent.project / random_path(rng), rng.random()
        if any(one.is_symlink() or one.is_file() for one in path.parents):
            continue
        if path.is_symlink() or path.is_dir():
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if kind < 0.1 and not path.exists():
            path.symlink_to(rng.choice(NAMES))  # To a sibling, so it stays inside the project.
        elif kind < 0.2 and not path.exists():
            path.mkdir(rng.choice([0o755, 0o700]))
        else:
            content = rng.choice([b"", b"a line\r\n", b"a\n" + rng.randbytes(20)])
            agent.write(path, content, rng.choice([0o644, 0o644, 0o644, 0o755, 0o600]))


def random_command(agent, rng):
    def path(existing=True):
        names = [name for name in sorted(agent.tree()) if name != ".gitignore"]
        name = rng.choice(names) if existing and names else random_path(rng)
        agent.inside(name)
        return shlex.quote(f"{agent.project}/{name}")

    one, other = path(), path(rng.random() < 0.6)
    simple = (
        *(f"rm -rf {one}", f"rm -f {one}/*", f"mv {one} {other}", f"mv {one} {other}"),
        *(f"echo {rng.random()} > {other}", f"echo more >> {one}", f"sed -i s/a/b/ {one}"),
        *(f"git checkout -- {one}", "git checkout -- .", "git reset --hard"),
        *("git clean -fd", "git clean -fdx", "git clean -fX"),
        *(f"git rm -rf {one}", f"git rm -r --cached {one}", f"git mv {one} {other}"),
        *(f"git add {one}", "git commit -am more", "git stash -u"),
    )
    return "; ".join(rng.sample(simple, rng.choice([1, 1, 1, 2])))


@pytest.mark.parametrize("seed", SEEDS)
def test_undoing_in_reverse_gives_each_earlier_tree(agent, seed):
    rng = random.Random(seed)
    grow(agent, rng, 30)
    agent.commit({".gitignore": "*.log\nout/\n"})
    grow(agent, rng, 30)
    time.sleep(0.03)
    history = []
    for _ in range(STEPS):
        command, before = random_command(agent, rng), agent.tree()
        # In every third sequence, no after-event ever comes.
        history.append((agent.call(command, check=False, ends=seed % 3 != 2), command, before))

    assert agent.tree() != history[0][2]
    for call, command, before in reversed(history):
        said = agent.undo(call, "--yes", "--created")
        assert agent.tree() == before, (command, said)
