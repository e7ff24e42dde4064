"""The manual's links and lists keep up with the code."""

import re

import pytest

from hookd.model.settings import KIB, MIB, Settings
from tests.support import agent_tables
from tests.support.world import REPOSITORY

PAGES = [
    *REPOSITORY.glob("*.md"),
    *REPOSITORY.glob("docs/*.md"),
    REPOSITORY / "protocol/README.md",
]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())

    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_every_setting_is_listed_with_its_default():
    text = (REPOSITORY / "docs/operating.md").read_text()
    units = {"": 1, "KiB": KIB, "MiB": MIB}

    rows = re.findall(r"(?m)^\| `(\w+)` \| (\d+) ?(\w*) \|", text)

    listed = {name: int(number) * units[unit] for name, number, unit in rows}
    limits = set(Settings.__struct_fields__) - {"labels", "heartbeat_secs", "metrics_listen"}
    assert listed == {name: getattr(Settings(), name) for name in limits}


@pytest.mark.parametrize("page", agent_tables.PAGES)
def test_a_table_of_agents_says_what_the_adapters_do(page):
    assert (REPOSITORY / page).read_text() == agent_tables.with_new_table(page)
