"""Run from the project's folder: pytest examples/test_group_chat.py"""

import asyncio
import itertools

import pytest

from examples.group_chat import Room, pip
from soulmem.testing import FakeModel

ids = map(str, itertools.count())


@pytest.fixture
def model():
    return FakeModel()


@pytest.fixture
def posts():
    return []


@pytest.fixture
async def room(model, posts):
    async def post(text):
        posts.append(text)

    async with pip.open("club", model=model) as soul:
        yield Room(soul, post, pause=0.01)


async def write(room, *lines):
    """Write lines to the chat in quick succession."""
    await asyncio.gather(*(room.on_message(next(ids), *line.split(": ")) for line in lines))


def read_by(request):
    return [f"{record.name}: {record.text}" for record in request.messages if record.role == "user"]


async def test_it_listens_without_a_word_or_a_model_call(room, model, posts):
    await write(room, "Mira: I brought cake.", "Joe: My pipe is leaking.")
    assert (posts, model.requests) == ([], [])
    assert len(room.soul.memory) == 2


async def test_it_answers_from_what_it_overheard(room, model, posts):
    model.add("Mira did!")
    await write(room, "Mira: I brought cake.")
    await write(room, "Joe: Pip, who brought the cake?")
    assert posts == ["Mira did!"]
    assert read_by(model.requests[0]) == [
        "Mira: I brought cake.",
        "Joe: Pip, who brought the cake?",
    ]


async def test_a_burst_gets_one_reply(room, model, posts):
    burst = ["Joe: hey pip", "Joe: quick question", "Joe: what should we read?"]
    model.add("Something short!")
    await write(room, *burst)
    assert posts == ["Something short!"]
    assert [read_by(request) for request in model.requests] == [burst]


async def test_it_goes_back_to_listening(room, model, posts):
    model.add("Hello, Joe!")
    await write(room, "Joe: Hi, Pip")
    await write(room, "Joe: Mira, are you coming?")
    assert posts == ["Hello, Joe!"]


async def test_a_message_that_is_delivered_twice_is_answered_once(room, model, posts):
    model.add("Hello, Joe!")
    for _ in range(2):
        await room.on_message("same", "Joe", "Hi, Pip")
    assert posts == ["Hello, Joe!"]
