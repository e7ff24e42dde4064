"""Which files, names and texts are secret."""
