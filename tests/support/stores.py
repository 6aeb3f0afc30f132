"""The `location` fixture, which runs a test once on each database."""

import pytest

from tests.support import postgres
from tests.support.needs import need


@pytest.fixture(scope="session")
def postgres_server():
    """The session's server. A test that stops a server starts its own."""
    need(postgres.installed(), "Postgres")
    with postgres.PostgresServer(**postgres.FAST) as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of a new, empty database."""
    with postgres_server.database() as url:
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def location(request, tmp_path):
    """Where a new, empty store is."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "souls.db")
