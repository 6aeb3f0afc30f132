"""Chooses a soul's next work, claims it, runs it and commits the result."""
