"""One project's config, however costly or odd, holds up no other project."""

import itertools
import os
import select
import sys
import time

import pytest

from hookd.config import watcher
from hookd.config.formats import front_matter, markdown, toml
from hookd.config.formats.parsed import BadFile, Origin
from hookd.config.sources import parse_bytes
from hookd.config.store import ConfigStore
from hookd.rules.index.widen import regex_pieces
from tests.support.answers import told
from tests.support.world import hook, rule, wait_for

RULE = ".claude/hookify.{}.local.md"


def listing(count, start=0):
    return ", ".join(f"**/d{n}*/**/*x{n}" for n in range(start, start + count))


def rules(count, make):
    return {RULE.format(n): make(n) for n in range(count)}


REFUSED = {
    "dotted key": ({".hookd.toml": "a." * 10_000 + "a = 1"}, "at most 32 parts"),
    "dotted heading": ({".hookd.toml": "[" + '"a" . ' * 10_000 + "a]"}, "at most 32 parts"),
    "dotted inline key": ({".hookd.toml": "x = {" + "a." * 10_000 + "a = 1}"}, "at most 32 parts"),
    "large file": ({".hookd.toml": "a = [" + "1," * 400_000 + "]"}, "131072 bytes"),
    "brackets": (rules(1, lambda n: rule(pattern="[" * 5000)), "bad regex"),
    "matcher": (rules(1, lambda n: rule(pattern="a", tool_matcher="[" * 9000)), "255 characters"),
    "paths": ({".hookd.toml": hook("h", "true", paths="[" * 9000)}, "255 characters"),
    "many keys": (rules(1, lambda n: rule(**{f"k{n}": 1 for n in range(9000)})), "2000 lines"),
    "one long list": (
        rules(1, lambda n: rule(conditions=[("path", "path_match", listing(400))] * 12)),
        "50000 characters",
    ),
    "many lists": (
        rules(40, lambda n: rule(conditions=[("path", "path_match", listing(300, n * 300))])),
        "1000 path globs",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_costly_config_is_refused_at_a_stated_limit(shared, name):
    files, words = REFUSED[name]
    for path, text in files.items():
        shared.write(path, text)
    started = time.monotonic()

    assert words in told(shared.bash())
    assert time.monotonic() - started < 3


def test_small_projects_load_while_a_large_one_does(shared):
    for number in range(600):
        pattern = "|".join(f"w{number}x{n}" for n in range(20))
        shared.write(f"large/{RULE.format(number)}", rule(pattern=pattern))
    answered = 0

    with shared.connect() as large:
        large.sendall(shared.request(cwd=str(shared.project / "large")))
        while not select.select([large], [], [], 0)[0]:
            small = shared.project / str(answered)
            shared.write(small / RULE.format("r"), rule(pattern="ls", action="block"))
            assert shared.bash(cwd=str(small)).is_denied
            answered += 1

    assert answered > 2


def test_a_very_deep_directory_keeps_the_guards_above_it(daemon):
    daemon.add_rule("r", pattern="ls", action="block")

    decision = daemon.bash(cwd=str(daemon.project) + "/a" * 1500)

    assert decision.is_denied and "100 directories deep" in told(decision)


def goes_live(world, directory, word):
    world.write(directory / RULE.format("r"), rule(word, pattern="ls", action="block"))
    return wait_for(lambda: world.bash(cwd=str(directory)).reason == f"[r] {word}", 3)


def test_names_that_are_not_utf8_stop_neither_the_daemon_nor_its_watching(daemon):
    odd = daemon.project / os.fsdecode(b"caf\xe9")
    assert goes_live(daemon, daemon.project, "a")
    (daemon.project / "link").symlink_to(odd.name)

    for word in "bcd":
        daemon.write(f"{odd}.txt", word).read_text()
        daemon.write(RULE.format(odd.name), rule(pattern="zap"))
        assert goes_live(daemon, daemon.project, word)
    odd.mkdir()
    daemon.add_rule("r", root=daemon.project, pattern="nothing")
    assert goes_live(daemon, daemon.project / "link", "e")
    assert goes_live(daemon, daemon.project / "link", "f")
    assert daemon.client.status().watching == "file events"


def test_on_macos_no_ancestor_is_watched(world, monkeypatch):
    monkeypatch.setattr(watcher.sys, "platform", "darwin")
    world.add_rule("r", pattern="ls")
    store = ConfigStore()
    store.load((str(world.project),) * 2)

    watch_list = watcher.WatchList.of(store)

    assert str(world.project / ".claude") in watch_list.watched
    assert watch_list.watched.isdisjoint([*map(str, world.project.parents), os.environ["HOME"]])
    assert str(world.root / ".hookd.toml") in watch_list.polled


def test_on_macos_a_change_in_an_ancestor_goes_live(world):
    as_macos = (
        "import types, hookd.config.watcher as w, hookd.server.daemon as d;"
        "w.sys = types.SimpleNamespace(platform='darwin'); d.serve()"
    )
    world.start([sys.executable, "-c", as_macos]).bash()

    for word in "ab":
        world.write(world.root / RULE.format("r"), rule(word, pattern="ls", action="block"))
        assert wait_for(lambda word=word: world.bash().reason == f"[r] {word}", 3)


def test_a_crash_in_one_entry_is_that_entrys_error(monkeypatch):
    noun, read = toml.ARRAYS["hooks"]
    crashing = lambda entry: read(entry) if entry.line > 1 else 1 / 0  # noqa: E731
    monkeypatch.setitem(toml.ARRAYS, "hooks", (noun, crashing))
    text = hook("bad", "true") + hook("good", "true")

    parsed = parse_bytes(text.encode(), Origin("/p/.hookd.toml"), toml.parse)

    assert [one.name for one in parsed.hooks] == ["good"]
    (problem,) = parsed.diagnostics
    assert problem.line == 1 and 'hook "bad"' in problem.message
    assert "ZeroDivisionError" in problem.message


FRAMES = (
    "description: {}",
    "name: '{}",
    'must_match: "{}',
    "conditions:\n  - {}",
    "conditions:\n  - field: a, operator: one_of, pattern: {}",
    "conditions:\n  - field: a, operator: contains, pattern: {}",
    "pattern: {}",
    "{}",
)
PUMPS = (" ", "''", '\\"', ", ", " #", "[", "{", "(?#", "\\.", "a", "{1", "a: ", "|", "\n- ")


def cost(text):
    def once():
        started = time.thread_time()
        try:
            markdown.parse(text, Origin("/hookify.r.local.md"))
        except BadFile:
            front_matter.quoted(text)
        return time.thread_time() - started

    return min(once() for _ in range(3))


@pytest.mark.filterwarnings("ignore:Possible")
@pytest.mark.parametrize("frame", FRAMES)
def test_ten_times_the_front_matter_costs_about_ten_times_the_time(frame):
    for pump, size in itertools.product(PUMPS, (900, 4000)):
        small, large = (
            "---\npattern: a\n" + frame.format(f"x{pump * (chars // len(pump))}x") + "\n---\n"
            for chars in (size, size * 10)
        )
        # A busy machine can spoil one measurement, but hardly three.
        assert any(cost(large) < 12 * cost(small) + 0.003 for _ in range(3)), (pump, size)


def test_a_pattern_of_many_classes_is_widened_to_little():
    pieces = regex_pieces("x" + r"[^a]\b\W" * 1000)

    assert 0 < sum(len(piece.source) for piece in pieces) < 5000
