"""A fast first pass that skips the rules that cannot match."""
