"""Durable storage for webhook events that nobody waits for."""
