"""Command and script hooks, run as supervised processes."""
