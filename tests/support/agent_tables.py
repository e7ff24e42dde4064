"""The manual's tables of agents. `python -m tests.support.agent_tables` writes them anew."""

import os
import re

from hookd.agents import ADAPTERS
from tests.support.world import REPOSITORY

# What works only within a limit, which docs/agent-notes.md gives.
PARTLY = {
    "Rewrite input": "cursor",
    "Rewrite output": "claude cursor",
    "Block a prompt": "hermes",
    "Block a stop": "hermes kilo openclaw opencode",
}
OTHER_EVENTS = ("session", "permission", "subagent", "compact", "notification")


def version_run(name):
    """The last number on its line, where a comment can correct the package's own."""
    packages = (REPOSITORY / "tests/real_agents/packages.toml").read_text()
    found = re.search(rf"(?m)^{name} = .*?([\d.]+)\D*?$", packages)
    return found[1] if found else "[Not run](agent-notes.md#not-run)"


def abilities(adapter):
    events = set(adapter.events.values())
    blocks = events - adapter.ignores_block_on
    row = {"Name": f"`{adapter.name}`", "Agent": adapter.title}
    row["Version run"] = version_run(adapter.name)
    for column, can in {
        "Ask": adapter.can_ask,
        "Rewrite input": adapter.can_rewrite,
        "Rewrite output": adapter.takes_mcp_output or not adapter.keeps_output,
        "Block a prompt": "user_prompt_submit" in blocks,
        "Block a stop": "stop" in blocks,
    }.items():
        has_limit = adapter.name in PARTLY.get(column, "").split()
        row[column] = "No" if not can else "Partly" if has_limit else "Yes"
    others = [kind for kind in OTHER_EVENTS if any(kind in event for event in events)]
    return row | {"Other events": ", ".join(others)}


def files(adapter):
    def inside(folder, installers):
        """The first file, or the folder that it shares with the next."""
        first, *others = [installer.file for installer in installers]
        shared = os.path.commonpath([first, *others[:1]])
        return f"`{folder}/{shared}/`" if shared not in ("", first) else f"`{folder}/{first}`"

    home, managed = adapter.home, adapter.managed
    return {
        "Name": f"`{adapter.name}`",
        "Your entry": inside(f"~/{home.user}", adapter.installers),
        "Moved by": f"`${home.variable}`" if home.variable else "",
        "`--project`": f"`{home.project}/`" if home.project else "",
        "`--managed`, on Linux": inside(managed.linux, managed.installers) if managed else "",
    }


PAGES = {"docs/agents.md": abilities, "docs/agent-notes.md": files}


def with_new_table(page):
    rows = [PAGES[page](adapter) for adapter in ADAPTERS.values()]
    heading, *lines = (f"| {' | '.join(row)} |\n" for row in [rows[0], *map(dict.values, rows)])
    table = "".join([heading, "|---" * len(rows[0]) + "|\n", *lines])
    before, after = re.split(r"(?m)^\| Name \|.*\n(?:\|.*\n)*", (REPOSITORY / page).read_text())
    return before + table + after


if __name__ == "__main__":
    for page in PAGES:
        (REPOSITORY / page).write_text(with_new_table(page))
