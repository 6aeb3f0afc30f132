"""Remembering more than a context holds: summaries, memory tools and insights."""
