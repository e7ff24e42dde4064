"""The HookEngine: select, run, merge."""
