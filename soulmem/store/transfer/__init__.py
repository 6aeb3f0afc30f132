"""Exports, imports and forks a whole soul."""
