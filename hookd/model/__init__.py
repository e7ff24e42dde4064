"""Calls, hook specs, results, sessions and settings."""
