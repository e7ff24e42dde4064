"""A hook with no opinion."""
