import pytest

from tests.server.serving import TOKEN, serving


@pytest.fixture
async def api(tmp_path):
    """The developer's client of a server that has a token."""
    async with serving(store=tmp_path / "souls.db", token=TOKEN) as client:
        yield client
