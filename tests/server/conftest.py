import pytest

from tests.server.browsing import chromium, page
from tests.server.serving import TOKEN, serving

__all__ = ["api", "chromium", "page"]


@pytest.fixture
async def api(tmp_path):
    """The developer's client of a server that has a token."""
    async with serving(store=tmp_path / "souls.db", token=TOKEN) as client:
        yield client
