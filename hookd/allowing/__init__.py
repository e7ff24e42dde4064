"""Letting a stopped call through: what the command and the prompt `hookd allow` share."""
