"""The allow-lists of options with which a program only reads. A row names its own in `reading`."""
