"""How to run each agent offline. An agent is one row here, and one line in packages.toml."""

from tests.real_agents.launchers import commands, plugins

LAUNCHERS = commands.LAUNCHERS | plugins.LAUNCHERS
