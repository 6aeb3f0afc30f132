"""Short ways to script the tool loop and to read what it did."""

import json

from soulmem import Memory, ToolCall, WorkingMemory, use_tools
from soulmem.testing import FakeModel


def mind(*script, blocks=None, **fake):
    """A memory with one user record, whose model follows a script."""
    model = FakeModel(script, **fake)
    return WorkingMemory("Ada", [Memory("user", "Hi")], blocks=blocks, model=model)


def results(memory):
    return [record.text for record in memory if record.role == "tool"]


async def call_once(name, arguments=None, *, blocks=None, **options):
    """The memory after the model made one call and replied, and that call's result."""
    memory = mind(ToolCall(name, arguments or {}), "Bye", blocks=blocks)
    memory, reply = await use_tools(memory, **options)
    assert reply == "Bye"
    (result,) = results(memory)
    return memory, result


def error_of(result):
    """The error in a result, which must have the shape of a failure."""
    answer = json.loads(result)
    assert answer.keys() == {"error", "suggestion"}
    assert answer["suggestion"]
    return answer["error"]


def assert_calls_are_whole(records):
    """Every call is followed at once by its result, and no result stands alone."""
    waiting = []
    for record in records:
        if record.role == "tool":
            assert waiting and waiting.pop(0) == record.tool_call_id
        else:
            assert not waiting
            waiting = [call.id for call in record.tool_calls]
    assert not waiting
