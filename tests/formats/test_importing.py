"""`import_chats`."""

import pytest

from soulmem.formats import import_chats, importing, load_character, load_chats
from soulmem.soul import Blueprint
from soulmem.store import open_store
from soulmem.testing import FakeModel
from tests.formats.files import NOON, card, chatgpt, file, lines, tavern


@pytest.fixture
async def store(location):
    async with open_store(location) as opened:
        yield opened


def days(count):
    return load_chats(file([chatgpt(f"c{n}", NOON + n, f"Topic t{n}x.") for n in range(count)]))


async def count(soul):
    return await soul.events.count(types="conversation")


async def test_each_chat_is_a_conversation_and_the_soul_goes_on_from_the_last(store):
    assert await import_chats(store, "sam", days(3)) == 6
    model = FakeModel(["Yes."])
    async with Blueprint("Ada").open("sam", store=store, model=model) as soul:
        assert [each.events for each in await soul.events.conversations()].count(2) == 3
        found = (await soul.events.search("t0x"))[0].event
        assert (found.text, found.time.timestamp()) == ("Topic t0x.", NOON)
        await soul.send("Hello")
        assert [r.text for r in soul.memory] == ["Topic t2x.", "Dogs are welcome.", "Hello", "Yes."]


async def test_an_interrupted_import_is_finished_by_repeating_it(store, monkeypatch):
    def stop(done):
        raise KeyError(done)

    monkeypatch.setattr(importing, "_PIECE", 500)
    with pytest.raises(KeyError, match="3"):
        await import_chats(store, "sam", days(5), progress=stop)
    assert await import_chats(store, "sam", days(5)) == 7
    assert await import_chats(store, "sam", days(6)) == 2
    texts = [event.text for event in await store.event_log("sam").list(types="conversation")]
    assert texts == [record.text for chat in days(6) for record in chat]


async def test_a_soul_from_a_card_takes_its_old_chat_and_learns_nothing_from_it(store):
    model = FakeModel(auto=True)
    async with load_character(file(card())).open("sam", store=store, model=model) as soul:
        await import_chats(store, "sam", load_chats(file(lines(*tavern()))))
        for text in "abcd":
            await soul.send(text)
        await soul.idle()
        assert [record.text for record in soul.memory][:3] == [
            "I have a dog.",
            "Dogs are welcome.",
            "a",
        ]
    learning = [request for request in model.requests if request.step != "use_tools"]
    assert learning
    assert "I have a dog" not in repr(learning)


async def test_a_rewind_takes_an_import_back_and_undoing_a_turn_does_not(store):
    async with Blueprint("Ada").open("sam", store=store, model=FakeModel(auto=True)) as soul:
        before = (await soul.send("Hello")).revision
        await import_chats(store, "sam", days(2))
        await soul.regenerate()
        assert (len(soul.memory), await count(soul)) == (2, 6)
        await soul.choose(before)
        assert await count(soul) == 6
        await soul.undo()
        assert await count(soul) == 4
        await soul.fork("copy")
        assert await store.event_log("copy").count(types="conversation") == 4
        await soul.rewind(before)
        assert await count(soul) == 2
        assert await import_chats(store, "sam", days(2)) == 4
