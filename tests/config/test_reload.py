import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from hookd.config import rereading, store
from hookd.config.layer import LayerKey
from hookd.model.specs import POLICY, Policy
from tests.support.answers import denies, replies, told, waits_for
from tests.support.shared import trust
from tests.support.world import hook, rule, wait_for

# Less than the ten seconds after which the daemon rereads everything anyway.
SLACK_S = 3
FILE = ".atomcode/hooks/hooks.toml"


def guard(word):
    return hook("guard", denies(word))


def becomes(world, word, **fields):
    wanted = word and f"[guard] {word}"
    return wait_for(lambda: world.bash(**fields).reason == wanted, SLACK_S)


@pytest.fixture
def live(shared):
    trust(shared)
    shared.bash()
    return shared


def test_edits_and_rename_saves_go_live_again_and_again(live):
    for word in "abc":
        path = live.write(".hookd.toml", guard(word))
        assert becomes(live, word)
        live.write("draft", guard(word.upper())).replace(path)
        assert becomes(live, word.upper())


@pytest.mark.parametrize("is_global", [False, True])
def test_a_new_directory_and_one_made_anew_go_live(live, is_global):
    root = live.home if is_global else live.project
    for word in "abc":
        shutil.rmtree(root / ".atomcode", ignore_errors=True)
        live.write(root / FILE, guard(word))
        assert becomes(live, word)
        live.write(root / FILE, guard(word.upper()))
        assert becomes(live, word.upper())


def test_a_symlinks_target_is_watched_and_so_is_the_link(live):
    link = live.project / ".hookd.toml"
    link.symlink_to(live.write("dotfiles/one.toml", guard("a")))
    assert becomes(live, "a")

    live.write("dotfiles/one.toml", guard("b"))
    assert becomes(live, "b")

    link.unlink()
    link.symlink_to(live.write("other/two.toml", guard("c")))
    assert becomes(live, "c")


def test_a_deleted_file_unloads(live):
    path = live.write(".hookd.toml", guard("a"))
    assert becomes(live, "a")

    path.unlink()

    assert becomes(live, None)


def test_a_change_of_trust_goes_live_unasked(live):
    live.write(".hookd.toml", guard("a"))
    assert becomes(live, "a")

    live.write(live.state / "trust/trusted.json", '{"version": 1, "trusted": []}')

    assert becomes(live, None)


def test_a_broken_edit_keeps_the_last_good_guard_and_says_so_once(live):
    live.write(".hookd.toml", guard("a"))
    assert becomes(live, "a")

    live.write(".hookd.toml", "[[hooks")

    decision = wait_for(lambda: told(one := live.bash()) and one, SLACK_S)
    assert decision.is_denied
    assert ".hookd.toml:1" in told(decision) and "last good version" in told(decision)
    assert told(live.prompt()) == ""
    live.write(".hookd.toml", guard("b"))
    assert becomes(live, "b")
    assert live.client.status().diagnostics == []


def test_a_guard_is_never_off_while_its_file_is_being_saved(live):
    path = live.write(".hookd.toml", guard("first"))
    assert becomes(live, "first")

    for number in range(40):
        if number % 2:
            path.rename(live.project / "backup")  # As Vim saves.
        path.write_text(guard(str(number)))
        assert all(live.bash().is_denied for _ in range(3))

    assert becomes(live, "39")


@pytest.mark.parametrize("begin_save", [Path.unlink, lambda path: path.write_text("")])
def test_a_guard_stays_on_when_the_editor_stalls_in_a_save(world, monkeypatch, begin_save):
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "ATOMCODE_HOME"):
        monkeypatch.setenv(name, str(world.home))
    path = world.write(".hookd.toml", guard("old"))
    config, location = store.ConfigStore(), (str(world.project),) * 2
    config.load(location)
    waits = []

    def wait(seconds):
        waits.append(seconds)
        if len(waits) == 3:
            path.write_text(guard("new"))

    monkeypatch.setattr(rereading, "time", SimpleNamespace(sleep=wait))
    begin_save(path)

    hooks = config.load(location).layers[-1].hooks
    assert [(one.name, one.command) for one in hooks] == [("guard", denies("new"))]


def test_one_directory_in_shadow_and_in_force_is_saved_by_one_thread_at_a_time(world):
    world.write("team/hookd.toml", guard("a"))
    both, overlaps = threading.Barrier(2), []

    def save(layer, last_good):
        try:
            both.wait(0.5)
            overlaps.append(True)
        except threading.BrokenBarrierError:
            overlaps.append(False)

    config, team = store.ConfigStore(save), str(world.project / "team")
    policy = Policy("team", None, "")
    keys = [[LayerKey(POLICY, team, shadow=one, policy=policy)] for one in (False, True)]
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(config.update, keys))

    assert overlaps == [False, False]


def test_eviction_never_drops_the_last_good_version(live):
    live.configure("max_projects = 2\n")
    live.write(".hookd.toml", guard("a"))
    assert becomes(live, "a")
    live.write(".hookd.toml", "[[hooks")
    live.reload()

    for number in range(4):
        live.bash(cwd=str(live.home / str(number)))

    assert str(live.project) not in live.client.status().projects
    assert live.bash().reason == "[guard] a"


def test_an_event_finishes_on_the_config_that_it_began_with(live):
    live.configure(hook("slow", f"touch began; {waits_for('go')}", priority=-1), guard("old"))
    with live.connect() as connection:
        connection.sendall(live.request())
        wait_for((live.project / "began").exists)
        live.configure(guard("new"))
        live.write("go", "")

        assert next(replies(connection))["result"]["reason"] == "[guard] old"


def test_many_projects_reload_at_once(shared):
    projects = [shared.write(f"p{n}/file", "").parent for n in range(60)]
    for project in projects:
        shared.bash(cwd=str(project))

    for project in projects:
        text = rule(project.name, event="bash", pattern="ls", action="block")
        shared.write(project / ".claude/hookify.guard.local.md", text)

    assert all(becomes(shared, project.name, cwd=str(project)) for project in projects)
    assert shared.client.status().watching == "file events"


def test_idle_projects_are_forgotten(world):
    world.configure("project_idle_secs = 0.3\n")
    world.start().bash()

    assert wait_for(lambda: world.client.status().projects == [], SLACK_S)
