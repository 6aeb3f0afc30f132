import pytest

from soulmem.soul import Action
from soulmem.soul.reply import Listener
from tests.support.souls import blueprint

OUTPUT = (Action("wave"), "Hello.", Action("sit"), "Bye.")
STREAMED = [Action("wave"), "Hello.", Action("sit"), "\n\n", "Bye."]


async def test_a_resent_id_streams_what_the_first_send_streamed(location):
    async def perform(memory, turn):
        for item in OUTPUT:
            turn.emit(item.name) if isinstance(item, Action) else await turn.say(item)
        return memory

    for _ in range(2):
        async with blueprint(perform).open(store=location) as soul, soul.stream("Hi", id="1") as s:
            assert [item async for item in s.items()] == STREAMED
            assert (await s.result()).revision == 1


@pytest.mark.parametrize(
    ("characters", "actions", "rest"),
    [(3, 1, ["lo.", *STREAMED[2:]]), (7, 2, ["\n", "Bye."]), (12, 2, [])],
)
async def test_a_listener_that_missed_the_end_gets_only_the_rest(characters, actions, rest):
    received = []

    class Collecting(Listener):
        emit = received.append

        async def say(self, piece):
            received.append(piece.text)

    await Collecting().replay(OUTPUT, characters, actions)
    assert received == rest
