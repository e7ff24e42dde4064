"""What admin tools destroy."""
