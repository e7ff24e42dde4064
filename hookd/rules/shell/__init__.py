"""Reads a shell line as the shell would, without running anything."""
