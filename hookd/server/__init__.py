"""The daemon: socket, methods and lifecycle."""
