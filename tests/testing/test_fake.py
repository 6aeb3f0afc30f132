import pytest
from pydantic import BaseModel, Field

from soulmem import Memory, RateLimitError, UsageError, WorkingMemory, steps, use_tools
from soulmem.testing import FakeModel, Raw, ToolCall


class Guest(BaseModel):
    full_name: str = Field(validation_alias="fullName")
    age: int = Field(exclude=True)


def weather(city: str) -> str:
    """Tell the weather."""
    return f"Rain in {city}"


def mind(model):
    return WorkingMemory("Bobby", [Memory("user", "hi")], model=model)


async def say(model):
    return (await steps.external_dialog(mind(model)))[1]


async def test_a_steps_own_script_is_read_before_the_shared_one():
    model = FakeModel(["shared"], by_step={"external_dialog": ["own"], "decision": ["unused"]})
    assert [await say(model), await say(model)] == ["own", "shared"]


async def test_replies_can_be_added_later_and_the_callers_list_is_left_alone():
    script = ["a"]
    model = FakeModel(script)
    model.add("b")
    model.add("first", step="external_dialog")
    assert [await say(model) for _ in range(3)] == ["first", "a", "b"]
    assert script == ["a"]


async def test_any_callable_is_a_function_of_the_request():
    class Echo:
        def __call__(self, request):
            return request.messages[0].text

    async def later(request):
        return Raw(request.step)

    model = FakeModel([Echo(), later])
    assert [await say(model), await say(model)] == ["hi", "external_dialog"]


@pytest.mark.parametrize("error", [RateLimitError, RateLimitError("x"), lambda _: RateLimitError])
async def test_an_exception_or_its_class_is_raised(error):
    with pytest.raises(RateLimitError):
        await steps.decision(mind(FakeModel([error])), "Which?", ["a", "b"])


async def test_a_value_passes_through_the_real_validation():
    memory, value = await steps.extract(mind(FakeModel(["many", 3])), "How many?", int)
    assert (value, memory.usage.calls) == (3, 2)


async def test_a_model_that_dumps_differently_than_it_reads_can_be_scripted():
    guests = [Guest(fullName="Sam Lee", age=36)]
    assert (await steps.extract(mind(FakeModel([guests])), "Who?", list[Guest]))[1] == guests


async def test_a_reply_streams_in_pieces_of_the_chunk_size():
    async with steps.instruction.stream(mind(FakeModel(["abcde"], chunk_size=2)), "Go") as stream:
        assert [text async for text in stream] == ["ab", "cd", "e"]


@pytest.mark.parametrize("native", [True, False])
async def test_one_script_drives_the_tool_loop_with_native_calls_or_json(native):
    model = FakeModel([ToolCall("weather", {"city": "Oslo"}), "Take a coat."], native_tools=native)
    async with use_tools.stream(mind(model), tools=[weather]) as stream:
        pieces = [text async for text in stream]
        memory, _ = await stream.result()
    assert ("".join(pieces), memory[-2].text) == ("Take a coat.", "Rain in Oslo")
    assert len(pieces) > 1
    assert bool(model.requests[0].tools) is native


@pytest.mark.parametrize("native", [True, False])
async def test_a_made_up_reply_ends_the_tool_loop(native):
    model = FakeModel(auto=True, native_tools=native)
    memory, reply = await use_tools(mind(model), tools=[weather])
    assert (bool(reply), memory.usage.calls) == (True, 1)


async def test_running_out_names_the_step_and_shows_a_refused_reply():
    with pytest.raises(UsageError, match=r'no reply left for step "mental_query".*valid boolean'):
        await steps.mental_query(mind(FakeModel(["perhaps"])), "It rains")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: FakeModel("Hello"), r"list of replies. Write \['Hello'\]"),
        (lambda: FakeModel(by_step={"decision": "quiz"}), r"Write \['quiz'\]"),
        (lambda: FakeModel(True), r"Write \[True\]"),
        (lambda: FakeModel(by_step={steps.decision: ["quiz"]}), "Name the step with a str"),
        (lambda: FakeModel(chunk_size=0), "chunk_size must be"),
        (
            lambda: say(FakeModel([True])),
            '"external_dialog" wants text, but the next reply is True',
        ),
        (lambda: steps.mental_query(mind(FakeModel([object()])), "?"), "wants JSON"),
    ],
)
async def test_bad_input_names_the_cause_and_the_fix(mistake, message):
    with pytest.raises(UsageError, match=message):
        await mistake()
