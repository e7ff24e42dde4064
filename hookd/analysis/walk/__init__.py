"""Follows a script as the shell would."""
