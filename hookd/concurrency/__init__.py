"""Keeps one project's work from holding up another's."""
