"""The agents that take a plugin."""

LAUNCHERS = {}
