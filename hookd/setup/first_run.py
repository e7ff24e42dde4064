"""What `hookd init` changes."""

import os

from msgspec.structs import replace

from hookd.agents.adapter import Adapter
from hookd.setup import install as agents
from hookd.setup.change import Change, Setup
from hookd.util import paths

STARTER = """\
# Your settings for every agent and project. A save applies at once; `hookd check` finds mistakes.

# Ready-made guards. `hookd packs` lists them; to choose, name some: ["git", "secrets"].
packs = ["all"]

# Saves files before a call can destroy them, so that `hookd undo` can bring them back.
[builtins.undo]
enabled = true
"""


def starter_settings() -> Setup:
    path = paths.settings_file()
    if os.path.lexists(path):
        return Setup([])
    return Setup([Change(path, None, STARTER)])


def connect(adapter: Adapter) -> Setup:
    """Plan the user's entry, keeping an earlier `--fail-open`."""
    site = agents.site_of(adapter, None)
    if agents.is_connected_for_all(adapter) and not agents.is_connected(site):
        return Setup([])  # A second entry could run every hook twice.
    return agents.install(replace(site, fail_closed=not agents.fails_open(site)))
