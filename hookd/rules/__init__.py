"""Rules: conditions on an event, matched inside the daemon."""
