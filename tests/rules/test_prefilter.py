"""The index changes no decision: whatever is ruled out early would not have matched."""

import random
import re

import pytest

from bench import traffic
from hookd.agents.calls import make_call
from hookd.analysis.line import Line
from hookd.analysis.paths import globs, matching
from hookd.analysis.paths.context import PathContext
from hookd.config.formats import markdown
from hookd.config.formats.parsed import Origin
from hookd.rules.conditions import all_hold, applies_to_tool
from hookd.rules.index.index import Prefilter
from hookd.rules.packs import PACKS, pack_files
from hookd.rules.search import Search
from hookd_protocol import Event
from tests.rules.packs.test_corpus import DESTRUCTIVE, HARMLESS, VARIABLES

CORPUS = [command for _, command in DESTRUCTIVE + HARMLESS]
ENV = VARIABLES | {"HOME": "/home/dev", "CODEX_HOME": "/srv/codex"}
JOINS = ("{} && {}", "{}; {}", "{} | {}", "{}\n{}", "{1} || {0}", "echo $({0}) > $({1})")
DIRECTORIES = (traffic.PROJECT, "/home/dev", "/home/dev/.ssh", "/etc", "/tmp/x", "/")
READS = (
    *("cat {}/{}", "cd {} && head {}/{}", "cd {}; cd {}; cat {}", "git -C {} show HEAD:{}/{}"),
    *("grep -r x {} --include='{}'", "ls {} | sort {} 2>/dev/null", "cat '{}'/\"{}\" | wc {}"),
    *("echo {}\nsed -n 1p {}/{}", "cd {} && X=1 cat {} && rg -g '{}' x"),
    *("# it's {}\n\ncd ''{}; grep \"\" {}", "ls |\n # a\n cat {}/{};#{}\n"),
)
NAMES = """. .. ~ ~/.config /etc /proc/1 src .ssh .aws .kube gh config hosts.yml credentials .env
    .ENV id_rsa shadow environ a.py a.pem * .* *.py *.yml *.PEM .e* *s .s*h s*w ? [c]onfig"""


def pack_rules():
    for path in (path for pack in PACKS for path in pack_files(pack)):
        with open(path, encoding="utf-8") as file:
            yield from markdown.parse(file.read(), Origin(path)).hooks


RULES = [rule for rule in pack_rules() if "bash" in rule.categories and rule.action != "mask"]


def lines(seed, count):
    """Real-looking lines and risky ones, alone, joined, and with one's word put in the other."""
    rng = random.Random(seed)
    for usual in traffic.sample(count, seed):
        risky, words = rng.choice(CORPUS), usual.split(" ")
        words[rng.randrange(len(words))] = rng.choice(risky.split(" "))
        yield rng.choice(READS).format(*rng.choices(NAMES.split(), k=3))
        yield from (usual, risky, " ".join(words), rng.choice(JOINS).format(usual, risky))


def call_of(line, cwd):
    event = Event(event="pre_tool_use", cwd=cwd, project_dir=traffic.PROJECT, env=ENV)
    event.tool_name, event.tool_input = "Bash", {"command": line}
    return make_call(event, len(line))


@pytest.mark.parametrize("seed", range(4))
def test_a_rule_that_is_ruled_out_does_not_match(seed):
    rng, prefilter, search = random.Random(seed), Prefilter("bash", RULES), Search(10)
    matched = ruled_out = 0
    for line in lines(seed, 150):
        cwd = rng.choice(DIRECTORIES)
        line = rng.choice([""] * 30 + ["ls a b c; " * 80]) + line  # Too long to be read at once.
        found = prefilter.candidates(call_of(line, cwd), may_block=rng.random() < 0.5)
        candidates, call = set(found), call_of(line, cwd)
        matches = {
            rule
            for rule in RULES
            if applies_to_tool(rule, call) and all_hold(rule, call, "bash", search)
        }

        assert not {rule.name for rule in matches - candidates}, (line, cwd)
        matched += bool(matches)
        ruled_out += not candidates
    assert min(matched, ruled_out) > 100


@pytest.mark.parametrize("seed", range(2))
def test_a_glob_that_is_passed_over_does_not_match(seed):
    conditions = (one for rule in RULES for one in rule.conditions if one.operator == "path_match")
    entries = {entry for one in conditions for entry in globs.entries(one.pattern)}
    entries |= {entry for listed in globs.LISTS.values() for entry in globs.entries(listed)}
    entries = sorted(entry for entry in entries if re.match(r"[^!$]|\$(HOME|PROJECT)", entry))
    rng, place = random.Random(seed), PathContext(traffic.PROJECT, traffic.PROJECT, ENV)
    hits = 0
    for _ in range(300):
        chosen = rng.sample(entries, 10)
        paths, each = globs.PathList(", ".join(chosen)), list(map(matching.Glob, chosen))
        for entry in chosen:
            word = re.sub(r"\*+", lambda _: rng.choice(("", "a", "a/b", "*", ".")), entry)
            word = re.sub(r"\w", lambda one: rng.choice([*one[0] * 30, *"?*Xé"]), word)
            for path in Line(f"ls {word}", place).read()[0].paths:
                is_absolute = str(path).startswith("/")
                expected = any(
                    glob.matches(names, place, surely=False, is_absolute=is_absolute)
                    for names in matching.spellings_of(path.marked)
                    for glob in each
                )

                assert paths.matches(path, place) == expected, (path, chosen)
                hits += expected
    assert hits > 1000
