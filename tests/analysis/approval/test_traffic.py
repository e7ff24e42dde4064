"""How much of the benchmark's traffic is approved, in a project that has what the lines name."""

import re

from bench import traffic
from tests.analysis.approval.tree import Tree

LINES = 300


def test_over_a_quarter_of_all_shell_calls_are_approved(world, need):
    for program in ("rg", "jq"):
        need(program)
    tree = Tree(world)
    lines = traffic.sample(LINES, seed=1, project=tree.root)
    lines = [
        re.sub(r"\b[0-9a-f]{7}\b|\b(?:feat|fix|chore|refactor)/[\w-]+", "main", one)
        for one in lines
    ]
    paths = re.findall(
        r"\b(?:packages|src|tests|docs|apps|internal|scripts)\b[\w/]*(?:\.\w+)?", "\n".join(lines)
    )
    files = {path if "." in path else f"{path.rstrip('/')}/index.py" for path in paths}
    tree.commit({file: "a\n" for file in files if not file.endswith(".env")})
    tree.commit({"src/a.py": "a = 5\n"})
    tree.git("update-ref", "refs/remotes/origin/main", "HEAD~1")

    refusals = {line: tree.refusal(line) for line in lines}

    assert sum(refusal is None for refusal in refusals.values()) > LINES / 4
    assert all(refusals[line] for line in lines if traffic.is_risky(line))
