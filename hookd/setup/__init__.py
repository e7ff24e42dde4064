"""Wiring hookd into systemd and into agents."""
