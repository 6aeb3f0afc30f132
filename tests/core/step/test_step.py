import enum
import inspect
import math
from dataclasses import dataclass
from typing import Literal

import anyio
import pytest
from pydantic import BaseModel

from soulmem import (
    ChatMemory,
    InvalidOutputError,
    Memory,
    ModelTimeoutError,
    RateLimitError,
    Reply,
    Retry,
    StepSpec,
    TruncatedError,
    Usage,
    UsageError,
    WorkingMemory,
    create_cognitive_step,
    observe,
    override_model,
    use_tools,
)
from soulmem.steps import StripPrefix, best_of, compact, decision
from soulmem.testing import FakeModel, Raw
from tests.support.loops import on_both_loops


class Person(BaseModel):
    name: str
    age: float = math.inf


@dataclass
class Point:
    x: int


class Mood(enum.Enum):
    CALM = "calm"


speak = create_cognitive_step(command="Speak.", name="speak")
who = create_cognitive_step(command="Who?", schema=Person, name="who")


def mind(*replies):
    return WorkingMemory("Bobby", [Memory("user", "hi")], model=FakeModel(replies))


def hooked(post_process):
    return create_cognitive_step(command="Speak.", post_process=post_process, name="hooked")


@on_both_loops
async def test_the_command_is_sent_last_and_only_the_reply_is_stored():
    before = mind("Hello").with_blocks(ChatMemory(persona="I garden.", human=""))
    after, text = await speak(before)
    (request,) = before.model.requests
    assert "I garden." in request.messages[0].text
    assert [(m.role, m.text) for m in request.messages[1:]] == [
        ("user", "hi"),
        ("system", "Speak."),
    ]
    assert (text, after[:1], request.step) == ("Hello", before, "speak")
    assert [(m.role, m.text, m.step) for m in after[1:]] == [("assistant", "Hello", "speak")]


@on_both_loops
async def test_a_decorated_function_gives_its_arguments_name_and_docstring():
    @create_cognitive_step
    def ideas(topic, *, mark="!"):
        """Lists ideas."""

        async def remember(memory, reply):
            return Memory("assistant", ", ".join(reply)), len(reply)

        return StepSpec(
            lambda m: f"{m.soul_name}: {topic}{mark}", schema=list[str], post_process=remember
        )

    memory, count = await ideas(mind(["a", "b"]), "{moths}", mark="?")
    assert memory.model.requests[0].messages[-1].text == "Bobby: {moths}?"
    assert (count, memory[-1].text, memory[-1].step) == (2, "a, b", "ideas")
    assert ideas.__doc__ == "Lists ideas."


@on_both_loops
async def test_a_short_form_command_gets_the_memory_and_the_arguments():
    ask = create_cognitive_step(command=lambda m, topic: Memory("user", f"{m.soul_name}, {topic}?"))
    memory, _ = await ask(mind("Yes"), "tea")
    sent = memory.model.requests[0].messages[-1]
    assert (sent.role, sent.text) == ("user", "Bobby, tea?")


@on_both_loops
async def test_a_step_does_not_alias_its_command_or_options():
    command, extra = {"role": "user", "content": "Go"}, {"stop": ["a"]}
    step = create_cognitive_step(command=command).with_options(extra=extra)
    command["content"] = "Stop"
    extra["stop"].append("b")
    memory, _ = await step(mind("ok"))
    (request,) = memory.model.requests
    assert (request.messages[-1].text, request.options.extra) == ("Go", {"stop": ["a"]})


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (Person, Person(name="Sam", age=36)),
        (Point, Point(1)),
        (Mood, Mood.CALM),
        (Literal["a", "b"], "b"),
        (bool, False),
        (str, 'a "b"'),
        (list[str], []),
        (int | None, None),
    ],
)
@on_both_loops
async def test_the_value_is_of_the_callers_own_type(schema, value):
    _, got = await create_cognitive_step(command="?", schema=schema)(mind(value))
    assert (got, type(got)) == (value, type(value))


@on_both_loops
async def test_a_hook_may_remember_nothing_or_give_a_whole_new_memory():
    before = mind("a", "b")
    same, _ = await hooked(lambda memory, text: (None, text))(before)
    new, _ = await hooked(lambda m, text: (WorkingMemory("Ada").with_monologue(text), 0))(same)
    assert same == before
    assert (new.soul_name, new[0].text, new[0].step) == ("Ada", "b", "hooked")
    assert (new.model, new.usage.calls) == (before.model, 2)


@on_both_loops
async def test_an_invalid_reply_is_asked_for_again_with_the_reason_and_leaves_only_usage():
    replies = [Reply(text, usage=Usage(10, 1)) for text in ("{}", '{"name": "Sam"}')]
    memory, person = await who(mind(*replies))
    assert "name: Field required" in memory.model.requests[1].messages[-1].text
    assert (person.name, len(memory), memory.usage) == ("Sam", 2, Usage(20, 2, 2))


@pytest.mark.parametrize(("options", "calls"), [({}, 3), ({"retries": 0}, 1)])
@on_both_loops
async def test_a_hook_that_keeps_asking_for_a_retry_ends_in_an_error(options, calls):
    def refuse(memory, text):
        raise Retry("Too dull")

    memory = mind("a", "a", "a", "a")
    with pytest.raises(InvalidOutputError, match=r'"hooked".*Too dull') as caught:
        await hooked(refuse).with_options(**options)(memory)
    assert (len(memory.model.requests), caught.value.reply.text) == (calls, "a")


@on_both_loops
async def test_a_hooks_own_error_is_not_retried_or_wrapped():
    with pytest.raises(ZeroDivisionError):
        await hooked(lambda memory, text: 1 / 0)(mind("a"))


@on_both_loops
async def test_options_add_up_and_leave_the_original_step_alone():
    memory = mind("a", "b")
    await speak.with_options(temperature=0).with_options(max_tokens=5)(memory)
    await speak(memory)
    options = [(r.options.temperature, r.options.max_tokens) for r in memory.model.requests]
    assert options == [(0, 5), (None, None)]


@on_both_loops
async def test_an_override_beats_the_option_which_beats_the_memory():
    memory, step = mind("memory"), speak.with_options(model=FakeModel(["option"]))
    with override_model(FakeModel(["override"])):
        assert (await step(memory))[1] == "override"
    assert (await step(memory))[1] == "option"
    assert (await speak(memory))[1] == "memory"


@on_both_loops
async def test_a_model_of_ones_own_needs_only_complete():
    class Echo:
        async def complete(self, request):
            return Reply(request.messages[-1].text)

    async with speak.stream(WorkingMemory("Bobby", model=Echo())) as stream:
        assert [text async for text in stream] == ["Speak."]


@on_both_loops
async def test_a_slow_model_times_out():
    with pytest.raises(ModelTimeoutError, match="Raise the timeout"):
        await speak.with_options(timeout=0.01)(mind(lambda request: anyio.sleep_forever()))


@on_both_loops
async def test_cut_text_is_marked_incomplete_even_through_a_hook():
    for step in speak, hooked(lambda memory, text: (Memory("assistant", text), text)):
        memory, text = await step(mind(Raw("Once upon", incomplete=True)))
        assert (text, memory[-1].incomplete) == ("Once upon", True)


@pytest.mark.parametrize(
    ("step", "text"), [(who, '{"name": "S"}'), (speak, " "), (speak, "<think>H")]
)
@on_both_loops
async def test_a_cut_object_or_a_cut_that_leaves_no_text_is_an_error(step, text):
    with pytest.raises(TruncatedError, match="Raise max_tokens"):
        await step(mind(Raw(text, incomplete=True)))


@on_both_loops
async def test_reasoning_and_fences_are_kept_out_of_the_value():
    memory, person = await who(mind(Raw('<think>Hm.</think>\n```json\n{"name": "`S`"}\n```')))
    assert (person.name, memory[-1].reasoning) == ("`S`", "Hm.")


@on_both_loops
async def test_observers_get_each_finished_step_in_their_block_once():
    traces, error = [], RateLimitError("slow down")
    memory = mind(Raw("?"), Person(name="Sam", age=1), error, "unseen")
    with observe(traces.append):
        await who(memory)
        with pytest.raises(RateLimitError):
            await speak(memory)
    await speak(memory)
    done, failed = traces
    assert (done.name, done.value.name, done.usage.calls, done.error) == ("who", "Sam", 2, None)
    assert (done.request, done.reply.text) == (memory.model.requests[1], '{"name":"Sam","age":1.0}')
    assert done.seconds > 0
    assert (failed.name, failed.error) == ("speak", error)


@on_both_loops
async def test_a_broken_observer_is_logged_and_the_step_stands(caplog):
    with observe(lambda trace: 1 / 0):
        assert (await speak(mind("Hi")))[1] == "Hi"
    assert "ZeroDivisionError" in caplog.text


class Wordy:
    async def complete(self, request):
        return "Hi"


async def not_plain(argument): ...


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: speak(WorkingMemory("Bobby")), r"No model is set.*with_options.*override_model"),
        (lambda: speak((mind(), "Hi")), "memory, value = await step"),
        (lambda: speak(WorkingMemory("Bobby", model=Wordy())), r"Return Reply\(text\)"),
        (
            lambda: hooked(lambda m, text: text)(mind("ab")),
            "\"hooked\" returned 'ab'. Return a tuple",
        ),
        (lambda: hooked(lambda m, text: (text, m))(mind("a")), "what to remember"),
        (lambda: hooked(lambda m, text: m)(mind("a")), "Return a tuple"),
        (lambda: create_cognitive_step(lambda: "Hi")(mind()), "returns StepSpec"),
        (lambda: create_cognitive_step(lambda memory: StepSpec("?")), 'named "memory". Rename'),
        (lambda: create_cognitive_step("Hi"), "with keywords alone"),
        (lambda: StepSpec(not_plain), "A command is a plain function"),
        (lambda: StepSpec("?", schema={"type": "object"}), "cannot be a schema. Use a type"),
        (lambda: StepSpec("?", schema=Wordy), "cannot be a schema. Use a type"),
        (lambda: StepSpec("?", text_filter=StripPrefix("B")), "text_filter=lambda memory"),
        (lambda: StepSpec("?", schema=int, text_filter=StripPrefix), "Use post_process"),
        (lambda: speak.with_options(top_p=1), r"extra=\{'top_p'"),
        (lambda: speak.with_options(retries=-1), "retries must be a whole number, 0 or more"),
        (lambda: observe(not_plain).__enter__(), "observe takes a plain function"),
    ],
)
@on_both_loops
async def test_bad_input_names_the_cause_and_the_fix(mistake, message):
    with pytest.raises(UsageError, match=message):
        await mistake()


async def test_an_option_passed_as_an_argument_points_to_with_options():
    with pytest.raises(TypeError, match=r"with_options\(temperature="):
        await create_cognitive_step(command="Go.")(WorkingMemory("Bobby"), temperature=0)


def test_a_hook_must_be_a_function():
    with pytest.raises(UsageError, match="post_process is a function"):
        create_cognitive_step(command="Go.", post_process="remember")


def test_options_that_may_hold_a_key_are_not_in_the_repr():
    step = create_cognitive_step(command="Go.")
    step = step.with_options(headers={"x-api-key": "hunter2"}, extra={"api_key": "hunter2"})
    assert "hunter2" not in repr(step.options)


@pytest.mark.parametrize(
    ("step", "own"),
    [
        (speak, []),
        (create_cognitive_step(command=lambda state, topic: topic), ["topic"]),
        (create_cognitive_step(command=lambda *given: "Go."), ["given"]),
        (create_cognitive_step(command="{0.soul_name}".format), ["args", "kwargs"]),
        (create_cognitive_step(lambda topic, /: StepSpec(topic)), ["topic"]),
        (decision.with_options(retries=0), ["question", "choices"]),
        (best_of, ["candidates", "criterion"]),
        (compact, ["max_tokens"]),
    ],
)
def test_a_signature_is_the_memory_and_then_the_steps_own_parameters(step, own):
    assert list(inspect.signature(step).parameters) == ["memory", *own]


def test_the_tool_loop_shows_its_keywords():
    assert {"memory", "tools", "max_steps"} <= inspect.signature(use_tools).parameters.keys()


@pytest.mark.parametrize("step", [speak, use_tools])
async def test_the_memory_can_be_passed_by_keyword(step):
    assert (await step(memory=mind("Hi")))[1] == "Hi"
    async with step.stream(memory=mind("Hi")) as stream:
        assert (await stream.result())[1] == "Hi"
