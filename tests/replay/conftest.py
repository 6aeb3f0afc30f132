import pytest

from soulmem.store import open_store
from soulmem.testing import FakeClock


@pytest.fixture
async def store():
    async with open_store(clock=FakeClock()) as opened:
        yield opened
