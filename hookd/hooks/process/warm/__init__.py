"""Python hooks that are forked from an interpreter that has already started."""
