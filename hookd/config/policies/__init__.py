"""Policies that come through git: what is in force, how it is fetched, and when."""
