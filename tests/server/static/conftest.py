import pytest_asyncio

from tests.server.serving import TOKEN, serving
from tests.support.browser import browser, chromium, page

__all__ = ["api", "browser", "chromium", "page"]


@pytest_asyncio.fixture(loop_scope="session")
async def api(tmp_path):
    """The developer's client of a server that has a token, on the browser's event loop."""
    async with serving(store=tmp_path / "souls.db", token=TOKEN) as client:
        yield client
