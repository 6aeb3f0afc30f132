"""Writes a mind as a new revision, and reads it back."""
