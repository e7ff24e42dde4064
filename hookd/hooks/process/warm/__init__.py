"""Python hooks that are forked from a ready interpreter."""
