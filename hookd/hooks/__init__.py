"""Running hooks: one module per kind."""
