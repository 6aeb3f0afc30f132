import pytest

from soulmem.store import open_store


@pytest.fixture
async def store(location):
    async with open_store(location) as store:
        yield store


@pytest.fixture
def log(store):
    return store.event_log("sam")
