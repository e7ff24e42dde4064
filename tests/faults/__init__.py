"""The daemon under load and faults."""
