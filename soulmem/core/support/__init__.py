"""Helpers for the core's values: text, templates, schemas, regions and views."""
