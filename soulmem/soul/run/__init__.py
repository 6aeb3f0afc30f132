"""Runs a blueprint's functions on one perception and returns a draft. Nothing is stored here."""
