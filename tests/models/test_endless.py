"""A model that never stops is cut off, whichever part of its reply goes on."""

import pytest

from soulmem import Model, OpenAIModel, Reply, ToolCall, TruncatedError, WorkingMemory
from soulmem.core.step.ask import MAX_REPLY
from soulmem.models.transport.events import EventReader
from soulmem.models.transport.failures import Failure
from soulmem.steps import external_dialog
from soulmem.testing import FakeModel
from soulmem.tools import use_tools
from tests.support.wire_server import WireServer, delta

PIECE = "on and on " * 5000


class Endless(Model):
    def __init__(self, opening):
        self.opening, self.sent = opening, 0

    async def complete(self, request):
        raise NotImplementedError

    async def stream(self, request):
        yield self.opening
        while self.sent < 10 * MAX_REPLY:
            self.sent += len(PIECE)
            yield PIECE


def note(text: str) -> None:
    """Keep a note."""


def memory_with(model):
    return WorkingMemory("Ada", [{"role": "user", "content": "Hi"}], model=model)


async def read(stream):
    async with stream:
        async for _ in stream:
            pass


@pytest.mark.parametrize("opening", ["Well, ", "<think>", '"'])
async def test_endless_text_is_cut_off(opening):
    with pytest.raises(TruncatedError, match="1,000,000 characters"):
        await read(external_dialog.stream(memory_with(model := Endless(opening)), "Answer"))
    assert model.sent <= MAX_REPLY + len(PIECE)


async def test_endless_arguments_of_a_json_call_are_cut_off():
    model = Endless('{"tool": "note", "arguments": {"text": "')
    with pytest.raises(TruncatedError, match="1,000,000 characters"):
        await read(use_tools.stream(memory_with(model), tools=[note], json_calls=True))
    assert model.sent <= MAX_REPLY + len(PIECE)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(PIECE * 21),
        Reply("Yes.", reasoning=PIECE * 21),
        Reply(tool_calls=(ToolCall("note", {"text": PIECE * 21}),)),
        Reply(tool_calls=(ToolCall("note", {"text": "x"}),) * 257),
    ],
    ids=["text", "reasoning", "arguments", "calls"],
)
async def test_vast_reply_is_not_remembered(reply):
    with pytest.raises(TruncatedError, match="cut off at"):
        await use_tools(memory_with(FakeModel([reply])), tools=[note])


@pytest.mark.parametrize(
    "writes",
    [
        [delta(reasoning_content=PIECE)] * 200,
        [delta(tool_calls=[{"index": 0, "function": {"name": "note", "arguments": PIECE}}])] * 30,
        [delta(tool_calls=[{"index": n, "function": {"name": "note"}}]) for n in range(300)],
        ["data: ", *[PIECE] * 200],
    ],
    ids=["reasoning", "arguments", "calls", "one line"],
)
async def test_server_that_never_stops_is_hung_up_on(writes):
    with WireServer({"sse": writes, "then": "hang"}) as server:
        memory = memory_with(OpenAIModel("m", base_url=server.base_url))
        with pytest.raises(TruncatedError, match="cut off"):
            await read(use_tools.stream(memory, tools=[note]))


def test_long_stream_of_small_events_is_read_up_to_a_limit():
    reader, events = EventReader(), 0
    chunk = b'data: {"padding": "%b"}\n\n' % (b"x" * 350) * 1000
    with pytest.raises(Failure, match="cut off"):
        for _ in range(200):
            events += len(reader.feed(chunk))
    assert events > 128_000  # The longest replies of today's models, in tokens.
