"""A shell script as it is written."""
