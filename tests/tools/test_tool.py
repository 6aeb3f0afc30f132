"""`Tool`: its settings, its context, approval outside a soul, and tools made from a schema."""

import pickle
from typing import Annotated

import pytest

from soulmem import Reply, ToolCall, UsageError, use_tools
from soulmem.soul import Turn
from soulmem.tools import Tool, ToolContext, ToolEnded, ToolStarted
from tests.support.tools import call_once, error_of, mind


def pay(amount: int, currency: str = "EUR") -> str:
    """Pay someone."""
    return f"Paid {amount} {currency}"


async def test_name_and_description_replace_the_functions():
    tool = pickle.loads(pickle.dumps(Tool(pay, name="send_money", description="Send it.")))
    memory, result = await call_once("send_money", {"amount": 5}, tools=[tool])
    assert (result, memory.model.requests[0].tools[0].description) == ("Paid 5 EUR", "Send it.")
    assert (await call_once("other", {"amount": 5}, tools={"other": tool}))[1] == "Paid 5 EUR"


def leading(context: ToolContext[str], n: int, /):
    return f"{context.deps} {n}"


async def trailing(n: int, *, context: "Annotated[ToolContext, 1] | None" = None):
    return f"{context.deps} {n}"


@pytest.mark.parametrize("function", [leading, trailing])
async def test_context_is_filled_by_the_program_and_never_by_the_model(function):
    options = {"tools": {"f": function}, "deps": "shop"}
    memory, result = await call_once("f", {"n": 1}, **options)
    assert result == "shop 1"
    assert list(memory.model.requests[0].tools[0].parameters["properties"]) == ["n"]
    _, forged = await call_once("f", {"n": 1, "context": {"deps": "mine"}}, **options)
    assert "Bad arguments" in error_of(forged)


async def test_tool_reads_the_id_of_its_call():
    def which(context: ToolContext):
        return context.call_id

    memory, result = await call_once("which", tools=[which])
    assert result == memory[-2].tool_call_id


async def is_large(amount):
    return amount > 100


@pytest.mark.parametrize(
    "confirm",
    [
        is_large,
        lambda amount, currency: amount > 100 and currency == "EUR",
        lambda arguments: arguments["amount"] > 100,
        lambda **all: all["amount"] > 100,
        lambda amount: amount > 100 and 1 / 0,  # A rule that fails asks, to be safe.
    ],
)
async def test_confirm_function_decides_on_the_validated_arguments(confirm):
    asked = []
    options = {"tools": [Tool(pay, confirm=confirm)], "approve": asked.append}
    assert (await call_once("pay", {"amount": "100"}, **options))[1] == "Paid 100 EUR"
    assert "rejected" in error_of((await call_once("pay", {"amount": "101"}, **options))[1])
    assert [call.arguments for call in asked] == [{"amount": "101"}]


async def test_call_that_is_approved_outside_a_soul_runs_at_once():
    async def approve(call):
        return True

    _, result = await call_once(
        "pay", {"amount": 5}, tools=[Tool(pay, confirm=True)], approve=approve
    )
    assert result == "Paid 5 EUR"


def needs_a_soul(turn: Turn): ...


@pytest.mark.parametrize(
    ("tool", "message"),
    [
        (lambda: Tool(pay, confirm=True), "approve="),
        (lambda: Tool(pay, confirm="yes"), "True, False or a function"),
        (lambda: Tool(pay, confirm=lambda amout: False), '"amout".*amount, currency'),
        (lambda: Tool(pay, timeout=0), "timeout"),
        (lambda: needs_a_soul, "only in a soul"),
        (lambda: Tool.from_schema("f", "", {"type": "array"}, pay), '"type": "object"'),
        (lambda: Tool.from_schema("f", "", {"required": "a"}, pay), r"\$.required"),
        (lambda: Tool.from_schema("a b", "", {}, pay), "cannot be a tool's name"),
    ],
)
async def test_a_mistake_of_the_callers_fails_before_any_request(tool, message):
    memory = mind("Bye")
    with pytest.raises(UsageError, match=message):
        await use_tools(memory, tools=[tool()])
    assert not memory.model.requests


SCHEMA = {
    "type": "object",
    "properties": {
        "from": {"type": "integer", "minimum": 1},
        "tags": {"type": "array", "items": {"$ref": "#/$defs/tag"}},
    },
    "required": ["from"],
    "$defs": {"tag": {"enum": ["new", "old"]}},
}


async def test_tool_from_a_schema_gets_only_arguments_that_fit():
    tools = [Tool.from_schema("find", "Find.", SCHEMA, lambda **arguments: arguments)]
    memory, result = await call_once("find", {"from": 2, "tags": '["new"]'}, tools=tools)
    assert result == '{"from":2,"tags":["new"]}'
    assert memory.model.requests[0].tools[0].parameters == SCHEMA
    error = error_of((await call_once("find", {"from": 0, "tags": ["odd"]}, tools=tools))[1])
    assert "from: 0 is less than" in error and "tags.0: 'odd'" in error


@pytest.mark.parametrize("rule", [{"pattern": r"\p{L}+"}, {"$ref": "other.json"}])
async def test_rule_that_cannot_be_checked_here_is_left_to_the_tool(rule):
    tools = [Tool.from_schema("f", "", {"properties": {"a": rule}}, lambda a: a)]
    assert (await call_once("f", {"a": "é"}, tools=tools))[1] == "é"


async def test_stream_tells_of_each_call_before_it_runs_and_after():
    ran = []
    calls = [ToolCall("note", {}, "a"), ToolCall("missing", {}, "b")]
    tools = {"note": lambda: ran.append(1)}
    async with use_tools.stream(mind(Reply("Wait.", calls), "Done."), tools=tools) as stream:
        seen = [(item, len(ran)) async for item in stream.items(tools=True)]
    assert "".join(item for item, _ in seen if isinstance(item, str)) == "Wait.\n\nDone."
    progress = [(type(i), i.id, getattr(i, "status", ""), n) for i, n in seen if type(i) is not str]
    assert progress == [
        (ToolStarted, "a", "", 0),
        (ToolEnded, "a", "done", 1),
        (ToolStarted, "b", "", 1),
        (ToolEnded, "b", "failed", 1),
    ]
    async with use_tools.stream(mind(calls, "Done."), tools=tools) as stream:
        assert "".join([item async for item in stream.items()]) == "Done."
