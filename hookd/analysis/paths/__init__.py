"""Turns words into paths, without looking at the disk."""
