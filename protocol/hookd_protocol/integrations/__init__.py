"""Guards for agents built on a Python framework. Each module imports its own framework only."""
