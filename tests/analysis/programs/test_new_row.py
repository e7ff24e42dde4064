"""The example under "Add a program" in docs/architecture.md, added to a copy of the package."""

import json
import re
import shutil
import subprocess
import sys

from tests.support.world import REPOSITORY

FIELDS_OF = """
import json, sys
from hookd.agents.calls import make_call
from hookd.analysis import analyze
from hookd_protocol import Event

def fields(line):
    event = Event("pre_tool_use", "/p", tool_name="Bash", tool_input={"command": line})
    last = analyze(make_call(event, 0)).commands[-1]
    return [last.name, *last.effects, *last.leaks, *last.target(lambda: None)]

print(json.dumps([fields(line) for line in sys.argv[1:]]))
"""
EXPECTED = {
    "ac --zone eu volumes shred db": ["acme", "delete-hosted", "eu"],
    "ACME_ZONE=us acme.exe users delete bob": ["acme", "delete-hosted", "us"],
    "ac auth token": ["acme", "show-credential"],
    "acme exec --app shop rm a": ["rm", "shop"],
    "acme volumes list": ["acme"],
}


def test_one_row_in_one_file_is_all_that_a_program_needs(tmp_path):
    page = (REPOSITORY / "docs" / "architecture.md").read_text(encoding="utf-8")
    section = page.partition("## Add a program")[2]
    module = re.search(r"`(hookd/analysis/programs/catalog/\w+\.py)`", section)[1]
    row = re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]
    shutil.copytree(REPOSITORY / "hookd", tmp_path / "hookd")
    source = (tmp_path / module).read_text(encoding="utf-8")
    (tmp_path / module).write_text(source.replace("ROWS = (\n", f"ROWS = (\n{row},"), "utf-8")

    command = [sys.executable, "-c", FIELDS_OF, *EXPECTED]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert done.stderr == ""
    assert json.loads(done.stdout) == list(EXPECTED.values())
