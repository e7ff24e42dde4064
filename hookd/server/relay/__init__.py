"""Events that arrive in an agent's own format."""
