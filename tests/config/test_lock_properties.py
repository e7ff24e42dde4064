"""Locks under random commits, outages, restarts and layers. `make soak` tries more seeds."""

import os
import random
import re

import pytest

from tests.config.remotes import FILES, LOCKED, RESET, ZAP, policies
from tests.support.answers import told
from tests.support.shared import trust
from tests.support.world import table

SEEDS = int(os.environ.get("HOOKD_TESTS_SEEDS", 2))
# Each command, and how a notice names the lock that stops it. A renamed rule has its file's name.
GUARDS = {RESET: 'locked pack "git"', "zap": 'locked rule "(no-zap|other)"'}
EXCUSED = table("[[exceptions]]", rule="*", runs="*", reason="Mine.")
WAYS_ROUND = ["", EXCUSED, *(table("[pack_actions]", git=word) for word in ("log", "warn", "ask"))]
PLACES = {
    "hookd.toml": [".hookd.toml", "hookd.toml.bak", "config/hookd.toml", "docs/hookd.toml"],
    "rules/no-zap.md": ["rules/x/no-zap.md", "rules/no-zap.txt", "no-zap.md", "rules/other.md"],
}


class Story:
    """Each public method is something that may happen next."""

    def __init__(self, machine, rng):
        self._machine, self._remote, self._rng = machine, machine.remote, rng
        self._commits = [self._remote.change(FILES, key=self._remote.key)]
        self._table = policies(git=self._remote.path, allowed_signers=self._remote.signers)
        machine.administer(self._table)
        machine.update()

    def _commit(self, files, key):
        everything = {str(p.relative_to(self._remote.path)): None for p in self._files()}
        self._commits.append(self._remote.change(everything | FILES | files, key=key))
        self._machine.update()

    def _files(self):
        paths = self._remote.path.rglob("*")
        return [path for path in paths if path.is_file() and ".git" not in path.parts]

    def _signed(self, files):
        self._commit(files, self._remote.key)

    def mend(self):
        self._signed({})

    def move(self):
        name = self._rng.choice(list(FILES))
        self._signed({name: None, self._rng.choice(PLACES[name]): FILES[name]})

    def typo(self):
        name, text = self._rng.choice(list(FILES.items()))
        place = self._rng.randrange(len(text))
        self._signed({name: text[:place] + self._rng.choice(["", "x", "#"]) + text[place + 1 :]})

    def soften(self):
        edits = [{"hookd.toml": LOCKED + way} for way in WAYS_ROUND]
        edits += [{"rules/no-zap.md": None}, {"rules/no-zap.md": ZAP.replace("block", "warn")}]
        self._signed(self._rng.choice(edits))

    def bad_signature(self):
        stranger = self._remote.new_key(f"stranger-{len(self._commits)}")
        files = {"hookd.toml": "packs = 'cloud'", "rules/no-zap.md": None}
        self._commit(files, self._rng.choice([None, stranger]))

    def rewind(self):
        self._remote.git("reset", "--hard", self._rng.choice(self._commits))
        self._machine.update()

    def outage(self):
        away = self._remote.path.rename(self._remote.path.with_name("away"))
        self._machine.update()
        away.rename(self._remote.path)

    def restart(self):
        self._machine.restart()

    def spoil_the_table(self):
        self._machine.administer(self._table, self._rng.choice(["", "refresh_minutes = 0", "[["]))

    def lock_it_too(self):
        way = self._rng.choice(WAYS_ROUND)
        self._machine.configure(LOCKED, way, policies(git=self._remote.path, name="mine"))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_guard_that_was_locked_still_denies_or_the_person_has_been_told(machine, seed):
    rng = random.Random(seed)
    story, steps = Story(machine, rng), [name for name in vars(Story) if not name.startswith("_")]
    is_relied_on, done = dict.fromkeys(GUARDS, True), []

    for _ in range(6):
        for step in rng.choices(steps, k=rng.choice([1, 1, 2, 3])):
            done.append(step)
            getattr(story, step)()
        decisions = {command: machine.bash(command) for command in GUARDS}
        said = "".join(map(told, decisions.values()))
        for command, notice in GUARDS.items():
            by_lock = decisions[command].is_denied
            assert by_lock or not is_relied_on[command] or re.search(notice, said), (done, said)
            is_relied_on[command] = by_lock


@pytest.mark.parametrize("seed", range(5 * SEEDS))
def test_adding_a_lock_never_lets_a_call_through(machine, seed):
    rng = random.Random(seed)
    team, theirs = (machine.project / name / "hookd.toml" for name in ("team", "theirs"))
    names = {machine.system: team, machine.project / ".hookd.toml": theirs}
    rest = {}
    for path in (*names, *names.values(), machine.settings):
        rest[path] = rng.choice(["", 'packs = ["git"]\n']) + rng.choice(WAYS_ROUND)
        rest[path] += policies(path=names[path].parent) if path in names else ""
        machine.write(path, rest[path])
    if rng.random() < 0.3:
        machine.add_rule("git-reset-hard", root=machine.home, enabled="false")
    trust(machine)

    def strictness():
        machine.reload()
        return [None, "ask", "deny"].index(machine.bash(RESET).permission)

    seen = [strictness()]
    for path in rng.sample(list(rest), len(rest)):
        machine.write(path, LOCKED + rest[path])
        seen.append(strictness())

    assert seen == sorted(seen)
