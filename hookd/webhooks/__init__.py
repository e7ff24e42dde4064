"""Webhooks: called inline, or delivered through the outbox."""
