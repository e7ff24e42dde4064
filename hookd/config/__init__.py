"""Finding, reading, layering and watching config."""
