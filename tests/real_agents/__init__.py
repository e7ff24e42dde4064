"""Drives the real agents offline. `make test-agents` runs these."""
