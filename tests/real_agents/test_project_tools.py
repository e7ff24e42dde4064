"""The real ruff, prettier, eslint and pytest at work on a real agent's edits."""

import pytest

from tests.real_agents.install import DIRECTORY
from tests.real_agents.run_agent import Edit, Read, Shell
from tests.support.acting_agent import Agent
from tests.support.world import table, wait_for

FILES = {
    ".gitignore": ".venv\nnode_modules\n__pycache__\n",
    "pyproject.toml": "[tool.ruff.lint]\nselect = ['F']\n\n[tool.pytest.ini_options]\n",
    "price.py": "PRICE = 1\nTAX = 0\n",
    "tests/test_price.py": "import price\n\n\ndef test_price():\n    assert price.PRICE == 1\n",
    "package.json": '{"type": "module", "devDependencies": {"prettier": "*"}}\n',
    "eslint.config.js": 'export default [{ rules: { "no-undef": "error" } }];\n',
    "web/[id].js": "export const id = 1;\n",
    "tidy.sh": "echo 'export const id=noSuchName' > 'web/[id].js'\n",
}


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_edits_are_formatted_linted_tested_and_undone(world, agent, drive):
    person = Agent(world)
    world.project = person.project
    person.commit(FILES)
    person.inside(".venv").symlink_to(DIRECTORY / "python-tools")
    person.inside("node_modules").symlink_to(DIRECTORY / "javascript-tools/node_modules")
    person.configure(table("[builtins.desktop-notify]", enabled=True, command="cat >> ~/notes"))
    for name in ("auto-format", "auto-lint", "auto-test"):
        world.run("enable", name)
    world.trust()

    outcome = drive(
        Read("price.py"), Edit("price.py", "PRICE = 1", "PRICE=2;import os"), Shell("sh tidy.sh")
    )

    assert person.read("price.py") == "PRICE = 2\nimport os\n\nTAX = 0\n"
    assert person.read("web/[id].js") == "export const id = noSuchName;\n"
    assert outcome.model_saw("price.py:2:8: F401")
    assert outcome.model_saw("'noSuchName' is not defined")
    assert outcome.model_saw("assert 2 == 1")
    wait_for(lambda: len([r for r in world.records("decision") if r["event"] == "stop"]) == 2)
    stops = [record for record in world.records("decision") if record["event"] == "stop"]
    assert [stop["permission"] for stop in stops] == ["deny", None]
    notes = world.home / "notes"
    wait_for(lambda: notes.exists() and stops[1]["decision_id"] in notes.read_text())

    world.run("undo", "--turn", "--yes")
    assert person.sh("git status --porcelain") == ""
