"""The hookd daemon. Its modules are private; programs use `hookd_protocol`."""

__version__ = "0.3.0"
