"""One reader per file format; all give the same specs."""
