"""Paths, files, text and masking, with no knowledge of hooks."""
