"""Prints pip constraints that hold each dependency at its declared lower bound."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"]:
    bound = re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement)
    assert bound, f"{requirement} has no lower bound"
    print(f"{bound[1]}=={bound[2]}")
