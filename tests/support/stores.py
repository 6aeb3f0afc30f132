"""The `location` fixture, which runs a test once on each database."""

import pytest


@pytest.fixture(params=["sqlite"])
def location(tmp_path):
    """Where a new, empty store is."""
    return str(tmp_path / "souls.db")
