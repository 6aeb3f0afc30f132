import pytest

from soulmem import (
    AuthError,
    ContextOverflowError,
    FallbackModel,
    Memory,
    ProviderError,
    RateLimitError,
    RefusalError,
    UsageError,
    WorkingMemory,
    create_cognitive_step,
    use_tools,
)
from soulmem.testing import FakeModel, ToolCall
from tests.support.wire_cases import call, calls
from tests.support.wire_formats import MESSAGES, OLLAMA, RESPONSES, Call, Text, Thought
from tests.support.wire_server import completion, delta, event, failure

say = create_cognitive_step(command="Speak.")
CRASH = event({"error": {"message": "It broke."}})


def ping() -> str:
    """Check the line."""
    return "Pong."


def on(*models):
    return WorkingMemory("Bob", [Memory("user", "Hi")], model=FallbackModel(*models))


async def heard(memory, step=say):
    async with step.stream(memory) as stream:
        return "".join([piece async for piece in stream])


@pytest.mark.parametrize("error", [ProviderError, RateLimitError, AuthError])
async def test_the_next_model_answers_and_the_first_is_tried_again_later(error, caplog):
    memory = on(FakeModel([error("It is down."), "First."]), FakeModel(["Second."]))
    assert [await heard(memory), (await say(memory))[1]] == ["Second.", "First."]
    assert "It is down." in caplog.text


@pytest.mark.parametrize("error", [RefusalError, ContextOverflowError])
async def test_a_refusal_or_an_overflow_is_not_passed_on(error):
    second = FakeModel(["Second."])
    with pytest.raises(error):
        await say(on(FakeModel([error("No.")]), second))
    assert not second.requests


async def test_it_moves_on_after_a_thought_but_never_after_speech(serve):
    _, first = serve({"sse": [delta("\n<think>Hm"), CRASH]}, {"sse": [delta("Hel"), CRASH]})
    memory = on(first.model, FakeModel(["Second."]))
    assert await heard(memory) == "Second."
    with pytest.raises(ProviderError, match="It broke"):
        await heard(memory)


async def test_a_model_that_hangs_leaves_time_for_the_next(serve):
    _, first = serve(completion("Warm."), {"sse": [": wait\n\n"], "then": "hang"})
    await say(first)
    memory = on(first.model, FakeModel(["Second."]))
    assert await heard(memory, say.with_options(timeout=1)) == "Second."


async def test_a_named_model_does_not_wait_out_a_rate_limit(serve, monkeypatch):
    server, _ = serve(failure(429, "Slow down", {"retry-after": "60"}))
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    assert await heard(on("openai/m", FakeModel(["Second."]))) == "Second."
    assert len(server.bodies) == 1


async def test_when_all_fail_the_last_error_names_the_others(serve):
    with pytest.raises(RateLimitError) as raised:
        await say(on("anthropic/claude", FakeModel([RateLimitError("Busy.")])))
    assert "ANTHROPIC_API_KEY" in raised.value.__notes__[0]


async def test_a_model_with_no_tools_can_finish_what_one_with_tools_began():
    first = FakeModel([ToolCall("ping"), ProviderError("Down.")])
    second = FakeModel(["It works."], native_tools=False)
    assert (await use_tools(on(first, second), tools=[ping]))[1] == "It works."
    assert first.requests[0].tools and not second.requests[0].tools
    assert second.requests[0].messages[-1].text == "Result of ping: Pong."


def test_the_smallest_known_context_counts(serve):
    models = [serve(context_window=size)[1].model for size in (9000, None, 4000)]
    assert FallbackModel(*models).context_window == 4000


@pytest.mark.parametrize("models", [(), (None,), ("gpt",), (["openai/a", "openai/b"],)])
def test_bad_arguments_are_refused_at_once(models):
    with pytest.raises(UsageError):
        FallbackModel(*models)


SIGNED = {"google": {"thought_signature": "sealed"}}
CALLING = {
    "chat": calls(
        delta(reasoning_details=[{"data": "sealed"}]),
        call("{}", "ping", id="a.b:0", extra_content=SIGNED),
    ),
    **{
        f.name: f.streamed(Thought("Hm."), Call("ping", ["{}"], "x" * 60))
        for f in (RESPONSES, MESSAGES)
    },
}
DONE = {
    "chat": completion("Done."),
    **{f.name: f.whole(Text("Done.")) for f in (RESPONSES, MESSAGES, OLLAMA)},
}


@pytest.mark.parametrize("second", DONE)
@pytest.mark.parametrize("first", CALLING)
async def test_one_providers_signatures_and_ids_never_reach_another(serve, first, second):
    server, memory = serve(CALLING[first], DONE[first], format=first)
    memory, _ = await use_tools(memory, tools=[ping])
    assert "sealed" in str(server.bodies[1])

    server, other = serve(DONE[second], format=second)
    await use_tools(
        memory.with_model(other.model).with_memory(Memory("user", "Again")), tools=[ping]
    )
    sent = str(server.bodies[0])
    assert "Pong." in sent and "sealed" not in sent and "origin" not in sent
    assert second == "ollama" or "x" * 41 not in sent
