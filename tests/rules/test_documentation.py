"""The examples in docs/rules.md, packs.md and commands.md do what those pages say."""

import re
import shutil
from pathlib import Path

import pytest

from hookd.analysis.programs import WRAPPERS
from hookd.rules.packs import PACKS, pack_files
from hookd.rules.patterns import compiled
from tests.support.world import REPOSITORY

EXAMPLES = REPOSITORY / "examples" / "rules"
RULES_PAGE = (REPOSITORY / "docs" / "rules.md").read_text(encoding="utf-8")
PACKS_PAGE = (REPOSITORY / "docs" / "packs.md").read_text(encoding="utf-8")
COMMANDS_PAGE = (REPOSITORY / "docs" / "commands.md").read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_page_shows_the_example_files():
    files = [path.read_text() for path in EXAMPLES.iterdir()]

    assert sorted(blocks(RULES_PAGE, "markdown")) == sorted(files)


def test_every_example_passes_its_own_checks(world):
    shutil.copytree(EXAMPLES, world.project / ".claude")
    world.write(".claude/hookify.terraform.local.md", *blocks(COMMANDS_PAGE, "markdown"))
    world.run("-c", *blocks(RULES_PAGE, "sh"), program="/bin/sh")

    report = world.json("check")

    assert (len(report["hooks"]), report["diagnostics"]) == (10, [])


def test_the_page_names_every_pack_rule_and_wrapper():
    rules = {Path(path).name.split(".")[1] for pack in PACKS for path in pack_files(pack)}

    assert set(re.findall(rf"`((?:{'|'.join(PACKS)})-[\w-]+)`", PACKS_PAGE)) == rules
    assert [name for name in WRAPPERS if f"`{name}`" not in COMMANDS_PAGE] == []


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("pattern", "text"), [("[[:digit:]]", "1"), ("(?:cat){e<=1}", "cut"), (r"^\w+$", "e\u0301")]
)
def test_regex_differs_from_re_where_the_page_says(pattern, text):
    assert compiled(pattern).search(text)
    assert not re.search(pattern, text)
