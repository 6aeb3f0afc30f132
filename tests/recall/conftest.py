from datetime import UTC, datetime

import pytest

from soulmem.store import open_store
from soulmem.testing import FakeClock


@pytest.fixture
def clock():
    return FakeClock(datetime(2030, 1, 10, 12, tzinfo=UTC))


@pytest.fixture
async def store(location, clock):
    async with open_store(location, clock=clock) as opened:
        yield opened


@pytest.fixture
def log(store):
    return store.event_log("sam")
