"""Leaves that every other package may use."""
