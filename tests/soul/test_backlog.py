"""The standard agent answers at once, however much was imported."""

import pytest

from soulmem import Memory, WorkingMemory
from soulmem.soul import Blueprint
from soulmem.store import open_store
from soulmem.testing import FakeModel


@pytest.mark.parametrize(("messages", "summaries"), [(40, 1), (200, 0)])
async def test_only_a_short_backlog_is_summarized_before_the_reply(messages, summaries):
    text = "We talked about the garden. " * 70
    chat = [Memory(["user", "assistant"][n % 2], f"n{n}x {text}") for n in range(messages)]
    model = FakeModel(auto=True)
    async with open_store() as store:
        await store.import_chat("sam", WorkingMemory("Ada", chat))
        async with Blueprint("Ada").open("sam", store=store, model=model) as soul:
            await soul.send("Hello again!")
            assert chat[-1] in soul.memory
            assert chat[0] not in soul.memory
            assert (await soul.events.search("n0x"))[0].event.text == chat[0].text
    assert [request.step for request in model.requests].count("compact") == summaries
