"""Mirrors a soul's blocks to a git repository."""
