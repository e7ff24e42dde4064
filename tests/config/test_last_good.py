"""A guard stays on, or you are told, whatever happens to its file."""

import gzip
import json
import os
import random
import shutil
import signal
import stat
import subprocess

import pytest

from hookd.config.formats import toml
from hookd.config.formats.parsed import Origin
from hookd.config.sources import SourceReader
from hookd.config.stamps import FileStamps
from tests.support.answers import denies, told
from tests.support.shared import trust
from tests.support.world import BIN, World, hook, rule, table, wait_for

RESET = "git reset --hard"
LOCKED = 'locked_packs = ["git"]\n'
GUARD = rule(name="guard", event="bash", pattern="zap", action="block", locked="true")


def serve_unprivileged():
    """Root ignores permissions, unless it gives up the capabilities for that."""
    drop = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    return [*drop, BIN / "hookd", "serve"]


@pytest.fixture(scope="module")
def unprivileged():
    world = World()
    yield world.start(serve_unprivileged())
    world.close()


@pytest.fixture
def tree(unprivileged):
    yield unprivileged
    clear(unprivileged)


def clear(world):
    subprocess.run(["chmod", "-R", "u+rwx", world.home, world.project], check=True)
    for path in [*world.home.iterdir(), *world.project.iterdir()]:
        if path.name != ".local":
            remove(path)
    world.reload()
    world.fire("session_end")


def remove(path):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def break_link(path):
    """Make `path` a link whose target has moved."""
    path.rename(f"{path}.moved")
    path.symlink_to(f"{path}.gone")


def loop(path):
    remove(path)
    path.symlink_to(path)


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (break_link, "does not exist"),
        (loop, "circle"),
        (lambda path: path.chmod(0o600), "Permission denied"),
        (lambda path: path.chmod(0), "Permission denied"),
    ],
)
@pytest.mark.parametrize(
    ("folder", "command"),
    [(".config", RESET), (".config/hookd", RESET), (".claude", "zap"), ("plugin", "boom")],
)
def test_a_directory_out_of_reach_is_not_deleted(tree, harm, words, folder, command):
    handler = {"hooks": [{"command": f"if grep -q boom; then {denies()}; fi"}]}
    tree.write(tree.home / "plugin/hooks/hooks.json", json.dumps({"PreToolUse": [handler]}))
    tree.write(tree.home / ".claude/hookify.guard.local.md", GUARD)
    tree.configure(LOCKED, 'include = ["~/plugin"]\n')
    assert tree.bash(command).is_denied

    harm(tree.home / folder)

    (message,) = wait_for(lambda: tree.bash("ls").system_messages)
    assert tree.bash(command).is_denied
    assert words in message and "last good version" in message and folder in message


def test_a_directory_that_is_lost_part_way_through_a_read_is_not_called_off(world):
    world.configure(LOCKED)
    reader = SourceReader(max_bytes=1000)
    reader.read(Origin(str(world.settings)), toml.parse)
    break_link(world.settings.parent)
    reader.stamps = FileStamps()  # It looks again, as it does when it may not enter.

    behind = reader.read(Origin(str(world.settings.with_name("env"))), toml.parse)

    assert behind.problem.file == str(world.settings.parent)
    assert "stays in force" in behind.problem.message


@pytest.mark.parametrize(
    "harm",
    [lambda path: path.write_text(LOCKED + "[[hooks"), lambda path: break_link(path.parent)],
)
def test_the_last_good_version_survives_a_restart(world, harm):
    world.configure(LOCKED)
    world.write(world.settings.with_name("env"), "TOKEN=hunter22\n")
    world.add_rule("guard", event="bash", pattern="zap", action="block")
    assert world.start().bash("zap").is_denied
    world.stop(signal.SIGKILL)
    harm(world.settings)
    world.write(".claude/hookify.guard.local.md", "oops")

    world.start()

    assert world.bash(RESET).is_denied and world.bash("zap").is_denied
    assert "last good version" in told(world.prompt())
    assert "last good version" in told(world.prompt())
    assert world.run("check", code=1).stdout.count("last good version") == 2
    stored = list((world.state / "last-good").iterdir())
    assert [stat.S_IMODE(path.stat().st_mode) for path in stored] == [0o600] * 2
    for text in (gzip.decompress(path.read_bytes()) for path in stored):
        assert json.loads(text)["version"] == 1 and b"hunter22" not in text


@pytest.mark.parametrize(
    "stored", [b"", b"\x1f\x8b\x08 torn", gzip.compress(b'{"version": 99}', mtime=0)]
)
def test_without_a_usable_stored_version_a_broken_file_says_that_it_is_off(world, stored):
    world.configure(LOCKED)
    world.start().stop()
    (path,) = (world.state / "last-good").iterdir()
    path.write_bytes(stored)
    world.configure("[[hooks")

    assert "Nothing in it is in force" in world.run("check", code=1).stdout


def test_trust_does_not_reach_back_to_a_version_that_nobody_read(shared):
    shared.write(".hookd.toml", hook("h", "touch ran"))
    shared.bash()
    shared.write(".hookd.toml", "[[looks harmless")
    shared.reload()

    trust(shared)

    assert "Nothing in it is in force" in told(shared.bash())
    assert not (shared.project / "ran").exists()


def test_a_locked_guard_that_went_while_no_daemon_ran_is_named_once(world):
    world.configure(LOCKED)
    world.start().stop()
    world.settings.unlink()

    assert 'the locked pack "git" has been removed' in told(world.start().bash())
    assert told(world.prompt()) == ""


def test_a_locked_rule_that_goes_into_shadow_is_named(shared):
    path = shared.write(shared.home / ".claude/hookify.guard.local.md", GUARD)
    shared.reload()

    path.write_text(GUARD.replace("block", "log"))
    shared.reload()

    assert 'locked rule "guard" has been removed, switched off' in told(shared.bash("zap"))


def test_a_policy_that_is_pointed_elsewhere_is_named(shared):
    for name, text in {"strict": LOCKED, "empty": ""}.items():
        shared.write(f"{name}/hookd.toml", text)
        shared.configure(table("[[policies]]", name="team", path=shared.project / name))

    assert 'the policy "team" has been changed' in told(shared.bash(RESET))


def edit(path, rng):
    text = path.read_text()
    start = rng.randrange(len(text))
    typed = rng.choice(["", "", "x", "#", '"', "\n", "\0", "[", " "])
    path.write_text(text[:start] + typed + text[start + rng.choice([0, 1, 5, 1000]) :])


HARMS = {
    "move": lambda path, rng: path.rename(f"{path}{rng.choice(['.bak', '2'])}"),
    "delete": lambda path, rng: remove(path),
    "chmod": lambda path, rng: path.chmod(rng.choice([0, 0o100, 0o200, 0o400, 0o600])),
    "break": lambda path, rng: break_link(path),
    "loop": lambda path, rng: loop(path),
    "swap": lambda path, rng: (remove(path), rng.choice([os.mkdir, os.mkfifo])(path)),
}


@pytest.mark.parametrize("seed", range(48))
def test_whatever_happens_to_the_tree_a_locked_guard_denies_or_you_are_told(tree, seed):
    rng = random.Random(seed)
    root = rng.choice([tree.home, tree.project])
    settings = tree.settings if root == tree.home else root / ".hookd.toml"
    file, text, command = rng.choice(
        [
            (settings, LOCKED, RESET),
            (root / ".claude/hookify.guard.local.md", GUARD, "zap"),
            (root / ".atomcode/hooks/hooks.toml", hook("guard", denies(), locked=True), "ls"),
        ]
    )
    tree.write(file, text)
    steps = [path for path in (file, *file.parents) if root in path.parents]
    if rng.random() < 0.5:  # As a dotfile manager lays it out.
        linked = rng.choice(steps)
        linked.symlink_to(linked.rename(root / "dotfiles"))
        steps.append(root / "dotfiles")
    trust(tree)
    assert tree.bash(command).is_denied

    if seed % 3:
        HARMS[rng.choice(list(HARMS))](rng.choice(steps), rng)
    else:
        edit(file, rng)
    tree.reload()

    decision = tree.bash(command)
    assert decision.is_denied or "hookd: " in told(decision)


def git(world, *args):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.com"]
    return world.run(*identity, *args, program=shutil.which("git"))


def test_a_guard_stays_while_git_is_between_two_branches(shared):
    """A filter holds the checkout after it has removed one file, and before it writes the other."""
    git(shared, "init", "-qb", "one")
    first = shared.write(".claude/hookify.a.local.md", GUARD)
    shared.write(".gitattributes", "hookify.b.* filter=slow\n")
    git(shared, "add", ".")
    git(shared, "commit", "-qm", "one")
    git(shared, "checkout", "-qb", "two")
    git(shared, "mv", first, first.with_name("hookify.b.local.md"))
    git(shared, "commit", "-qm", "two")
    git(shared, "checkout", "-q", "one")
    assert shared.bash("zap").is_denied
    smudge = "filter.slow.smudge=touch began; until [ -e go ]; do sleep 0.01; done; cat"
    checkout = shared.spawn(["git", "-c", smudge, "checkout", "-q", "two"])
    wait_for((shared.project / "began").exists)

    shared.reload()

    assert not first.exists() and shared.bash("zap").is_denied
    assert shared.bash("zap", cwd=str(shared.project / "new")).is_denied
    shared.write("go", "")
    assert checkout.wait() == 0
    wait_for(lambda: "git is at work" not in str(shared.client.status().diagnostics), 5)
    assert shared.bash("zap").reason == "[guard] No."


@pytest.mark.parametrize("end", [os.unlink, lambda lock: os.utime(lock, (0, 0))])
def test_a_guard_that_git_removed_goes_when_git_is_done_or_long_dead(shared, end):
    path = shared.write(".claude/hookify.a.local.md", GUARD)
    lock = shared.write(".git/index.lock", "")
    assert shared.bash("zap").is_denied
    path.unlink()
    shared.reload()
    assert shared.bash("zap").is_denied

    end(lock)

    wait_for(lambda: not shared.bash("zap").is_denied, 5)
