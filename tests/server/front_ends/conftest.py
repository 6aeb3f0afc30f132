import pytest

from tests.server.front_ends.chatting import front_end
from tests.server.serving import TOKEN


@pytest.fixture
async def front():
    async with front_end(token=TOKEN) as client:
        yield client
