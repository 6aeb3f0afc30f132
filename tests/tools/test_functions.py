import argparse
import enum
import json
import sqlite3
import threading
from datetime import date
from functools import partial
from typing import Annotated, Literal

import anyio
import pytest
from pydantic import BaseModel, Field

from soulmem import (
    LogEntry,
    Memory,
    StepSpec,
    ToolCall,
    UsageError,
    WorkingMemory,
    create_cognitive_step,
    use_tools,
)
from soulmem.steps import best_of, compact, decision, mental_query
from soulmem.testing import FakeModel
from tests.support.tools import assert_calls_are_whole, call_once, error_of, mind, results


class Unit(enum.Enum):
    C = "celsius"
    F = "fahrenheit"


class Place(BaseModel):
    city: str


def forecast(
    place: Place, day: "date", unit: Unit = Unit.C, hours: Annotated[int, Field(le=24)] = 1
):
    """Look up the weather.

    Args:
        place: Where.
        day: Which day,
            in local time.

    Returns:
        A forecast.
    """
    return {"city": place.city, "weekday": day.isoweekday(), "unit": unit, "hours": hours}


async def offered(*tools):
    memory = mind("Bye")
    await use_tools(memory, tools=tools)
    return memory.model.requests[0].tools


async def test_schema_comes_from_signature_and_docstring():
    (spec,) = await offered(forecast)
    assert (spec.name, spec.description) == ("forecast", "Look up the weather.")
    assert spec.parameters["required"] == ["place", "day"]
    assert spec.parameters["properties"]["day"] == {
        "type": "string",
        "format": "date",
        "description": "Which day, in local time.",
    }
    assert spec.parameters["properties"]["hours"]["maximum"] == 24


@pytest.mark.parametrize(
    "doc", ["Add.\n\n:param a: First.", "Add.\n\nParameters\n----------\na : int\n    First."]
)
async def test_rest_and_numpy_docstrings_are_read(doc):
    def add(a: int): ...

    add.__doc__ = doc
    (spec,) = await offered(add)
    assert (spec.description, spec.parameters["properties"]["a"]["description"]) == (
        "Add.",
        "First.",
    )


async def test_arguments_arrive_as_their_declared_types():
    arguments = {"place": {"city": "Tromsø"}, "day": "2026-01-05", "unit": "fahrenheit"}
    _, result = await call_once("forecast", arguments, tools=[forecast])
    assert json.loads(result) == {"city": "Tromsø", "weekday": 1, "unit": "fahrenheit", "hours": 1}


async def test_parameters_may_have_any_name_and_kind():
    def odd(a: int, /, schema: str, _b: int, *args, memory: str, n: int = Field(7), **kwargs):
        return [a, schema, _b, memory, n]

    _, result = await call_once("odd", {"a": 1, "schema": "s", "_b": 2, "memory": "m"}, tools=[odd])
    assert json.loads(result) == [1, "s", 2, "m", 7]


async def test_what_a_partial_fills_in_is_hidden_from_the_model():
    def search(query: str, key: str, db: sqlite3.Connection | None = None):
        """Search."""
        return key

    tool = partial(search, key="secret")
    (spec,) = await offered(tool)
    assert (spec.description, list(spec.parameters["properties"])) == ("Search.", ["query"])
    assert (await call_once("search", {"query": "x"}, tools=[tool]))[1] == "secret"
    _, result = await call_once("search", {"query": "x", "key": "mine"}, tools=[tool])
    assert "key" in error_of(result)


async def test_methods_and_callable_objects_are_tools():
    class Shop:
        """Tell a price."""

        def __init__(self, price):
            self.price = price

        async def __call__(self, size: Literal["s", "l"]):
            return self.price

        def stock(self):
            return self.price

    assert (await offered(Shop(1)))[0].description == "Tell a price."
    assert (await call_once("price", {"size": "s"}, tools={"price": Shop(3)}))[1] == "3"
    for price in (1, 2):
        assert (await call_once("stock", tools=[Shop(price).stock]))[1] == str(price)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (ToolCall("forecats"), "forecats"),
        (ToolCall("forecast", {"day": "2026-01-05"}), "place: Field required"),
        (ToolCall("forecast", {"place": {"city": "x"}, "day": "soon"}), "day: "),
        (ToolCall("forecast", {"place": {"city": "x"}, "day": "2026-01-05", "z": 1}), "z: "),
        (ToolCall("forecast", malformed='{"place": '), '{"place": '),
        (ToolCall("multi_tool_use.parallel"), "multi_tool_use.parallel"),
    ],
)
async def test_a_bad_call_goes_back_to_the_model_and_the_loop_goes_on(call, cause):
    memory, reply = await use_tools(mind(call, "Sorry"), tools=[forecast])
    (result,) = results(memory)
    assert cause in error_of(result)
    assert "forecast" in json.loads(result)["suggestion"]
    assert reply == "Sorry"
    resent = memory.to_messages()[1]["tool_calls"][0]["function"]
    assert resent["name"].isidentifier()
    assert isinstance(json.loads(resent["arguments"]), dict)


async def test_an_exception_goes_back_to_the_model_and_to_the_log(caplog):
    memory, result = await call_once("divide", tools={"divide": lambda: 1 / 0})
    assert error_of(result) == "ZeroDivisionError: division by zero"
    assert memory[2].metadata == {"error": True}
    assert "ZeroDivisionError" in caplog.text


async def test_a_tool_cannot_exit_the_program():
    def parse():
        argparse.ArgumentParser().parse_args(["--nope"])

    assert "exit" in error_of((await call_once("parse", tools=[parse]))[1])


async def test_sync_tools_run_off_the_event_loop():
    _, result = await call_once("where", tools={"where": lambda: threading.get_ident()})
    assert int(result) != threading.get_ident()


async def test_slow_tools_time_out():
    release = threading.Event()
    tools = {"sync": lambda: release.wait(), "async": anyio.sleep_forever}
    try:
        for name in tools:
            _, result = await call_once(name, tools=tools, tool_timeout=0.05)
            assert "timed out after 0.05 s" in error_of(result)
    finally:
        release.set()


async def test_long_results_and_errors_are_cut():
    def fail():
        raise ValueError("x" * 50_000)

    tools = {"big": lambda: "x" * 50_000, "fail": fail}
    memory, result = await call_once("big", tools=tools, max_result_chars=500)
    assert len(result) == 500
    assert "50,000" in result
    assert memory[2].incomplete
    assert len(error_of((await call_once("fail", tools=tools, max_result_chars=500))[1])) == 500


@pytest.mark.parametrize(
    ("value", "text"),
    [(None, "null"), (date(2026, 1, 5), '"2026-01-05"'), (b"\xff", r"b'\xff'"), ("a\0", "a\ufffd")],
)
async def test_any_result_becomes_text(value, text):
    assert (await call_once("get", tools={"get": lambda: value}))[1] == text


async def test_a_tool_of_a_steps_shape_changes_the_mind():
    async def note(memory: WorkingMemory, text: str) -> tuple[WorkingMemory, dict]:
        noted = memory.with_memory(Memory("system", text))
        return noted.with_log_entry(LogEntry("memory.note", text)), {"saved": True}

    memory, result = await call_once("note", {"text": "tea"}, tools=[note])
    assert json.loads(result) == {"saved": True}
    assert [entry.text for entry in memory.outbox] == ["tea"]
    assert memory[1].text == "tea"
    assert_calls_are_whole(memory)


async def test_a_tool_that_drops_every_record_still_gets_its_answer():
    def forget(memory: WorkingMemory):
        return memory[:0], "forgotten"

    memory, _ = await call_once("forget", tools=[forget])
    assert [record.text for record in memory] == ["", "forgotten", "Bye"]


@create_cognitive_step
def rhyme(word: str) -> StepSpec[str]:
    """Find a rhyme."""
    return StepSpec(f"Rhyme with {word}.")


short = create_cognitive_step(command=lambda memory, word: f"Rhyme with {word}.", name="rhyme")
oddly_named = create_cognitive_step(command=lambda now, word: f"Rhyme with {word}.", name="rhyme")


@pytest.mark.parametrize("step", [rhyme, short, oddly_named])
async def test_a_step_is_a_tool_that_uses_the_loops_model(step):
    model = mind(ToolCall("rhyme", {"word": "cat"}), "hat", "Hat!").model
    memory, reply = await use_tools.with_options(model=model)(WorkingMemory("Ada"), tools=[step])
    assert list(model.requests[0].tools[0].parameters["properties"]) == ["word"]
    assert model.requests[1].messages[-1].text == "Rhyme with cat."
    assert (results(memory), reply, memory.usage.calls, memory.model) == (["hat"], "Hat!", 3, None)


@pytest.mark.parametrize(
    ("step", "arguments"),
    [
        (partial(use_tools, tools=[rhyme]), {"instructions": "Go."}),
        (partial(best_of, candidates=[partial(rhyme, word="hat")]), {"criterion": "Short"}),
        (compact, {"max_tokens": 500}),
    ],
)
async def test_a_step_of_many_requests_is_a_tool(step, arguments):
    model = FakeModel([ToolCall("inner", arguments)], auto=True)
    memory, _ = await use_tools(WorkingMemory("Ada", model=model), tools={"inner": step})
    assert model.requests[0].tools[0].parameters["properties"].keys() == arguments.keys()
    assert memory[-2].role == "tool" and not memory[-2].metadata


async def test_standard_steps_are_tools():
    calls = [
        ToolCall("mental_query", {"statement": "It rains"}),
        ToolCall("decision", {"question": "Which?", "choices": ["tea", "milk"]}),
    ]
    memory, _ = await use_tools(mind(calls, True, "tea", "Bye"), tools=[mental_query, decision])
    assert results(memory) == ["true", "tea"]


def needs_a_connection(db: sqlite3.Connection): ...
def names_nothing(value: "Missing"): ...  # noqa: F821
def generates():
    yield


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tools": forecast}, r"tools=\[my_tool\]"),
        ({"tools": ["forecast"]}, "function or a step"),
        ({"tools": [lambda: 1]}, "cannot be a tool's name"),
        ({"tools": [forecast, forecast]}, "Two tools"),
        ({"tools": [needs_a_connection]}, '"db"'),
        ({"tools": [names_nothing]}, "Missing"),
        ({"tools": [generates]}, "generator"),
        ({"instructions": [forecast]}, "by keyword"),
        ({"first_tool": "nope", "tools": [forecast]}, "forecast"),
        ({"max_steps": 0}, "max_steps"),
        ({"tool_timeout": -1}, "tool_timeout"),
        ({"max_result_chars": 5}, "max_result_chars"),
    ],
)
async def test_a_mistake_of_the_callers_fails_before_any_request(options, message):
    memory = mind("Bye")
    with pytest.raises(UsageError, match=message):
        await use_tools(memory, **options)
    assert not memory.model.requests
