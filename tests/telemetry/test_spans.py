"""The spans, as the real OpenTelemetry SDK exports them."""

import asyncio
import json

import pytest
from opentelemetry import trace
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes
from opentelemetry.trace import SpanKind, StatusCode

from soulmem import (
    FallbackModel,
    ImagePart,
    Memory,
    ProviderError,
    Reply,
    ToolCall,
    Usage,
    UsageError,
    WorkingMemory,
    telemetry,
)
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog, internal_monologue, mental_query
from soulmem.testing import FakeModel, Raw
from tests.support.souls import Gate, blueprint
from tests.support.spans import Recorder


@pytest.fixture
def spans():
    with Recorder() as recorder:
        yield recorder


def memory_with(*replies):
    return WorkingMemory("Ada", [Memory("user", "Hi")], model=FakeModel(replies))


async def shop_turn(spans):
    def look_up(order: str) -> str:
        """Find an order."""
        with spans.tracer.start_as_current_span("database"):
            return "walrus result"

    def refund(order: str) -> str:
        """Pay an order back."""
        raise ValueError("walrus error")

    calls = [ToolCall(name, {"order": "walrus"}) for name in ("look_up", "refund", "walrus")]
    model = FakeModel([calls, Reply("A walrus!", usage=Usage(90, 5, cached_tokens=64))])
    model.provider, model.name = "xai", "mini"
    ada = Blueprint("Ada", tools=[look_up, refund], instructions="Mind the walrus.")
    async with ada.open("sam", model=model) as soul:
        with spans.tracer.start_as_current_span("request"):
            await soul.send(["My walrus", ImagePart("data:,x")], name="Walrus", conversation="c1")
        assert (await soul.store.usage(by="model"))["xai/mini"].calls == 2


async def test_turn_holds_its_steps_and_they_hold_their_calls_and_tools(spans):
    await shop_turn(spans)
    assert spans.outline() == [
        "request",
        "  invoke_agent Ada",
        "    step compact",
        "    step use_tools",
        "      chat mini",
        "      execute_tool look_up",
        "        database",
        "      execute_tool refund",
        "      chat mini",
    ]
    assert dict(spans.named("invoke_agent Ada")[0].attributes) == {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "Ada",
        "gen_ai.agent.id": "sam",
        "gen_ai.conversation.id": "c1",
        "soulmem.turn.kind": "message",
        "soulmem.revision": 1,
    }
    chat = spans.named("chat mini")[1]
    assert chat.kind is SpanKind.CLIENT
    assert dict(chat.attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "x_ai",
        "gen_ai.request.model": "mini",
        "gen_ai.output.type": "text",
        "gen_ai.response.finish_reasons": ("stop",),
        "gen_ai.usage.input_tokens": 90,
        "gen_ai.usage.output_tokens": 5,
        "gen_ai.usage.cache_read.input_tokens": 64,
        "gen_ai.usage.cache_creation.input_tokens": 0,
        "soulmem.step": "use_tools",
    }
    (refund,) = spans.named("execute_tool refund")
    assert (refund.status.status_code, refund.attributes["error.type"]) == (
        StatusCode.ERROR,
        "failed",
    )


async def test_spans_hold_no_conversation_text_unless_asked(spans):
    await shop_turn(spans)
    with pytest.raises(ProviderError):
        await external_dialog(memory_with(ProviderError("walrus")), "walrus")
    assert spans.named("chat FakeModel")[0].attributes["error.type"] == "ProviderError"
    assert not any("walrus" in span.to_json().lower() for span in spans.finished)


async def test_content_follows_the_conventions(spans):
    telemetry.instrument(spans.provider, content=True)
    await shop_turn(spans)
    chat = spans.named("chat mini")[1].attributes
    system, *_, user, calls, result, _, _ = json.loads(chat["gen_ai.input.messages"])
    assert "Mind the walrus." in system["parts"][0]["content"]
    assert user["parts"] == [{"type": "text", "content": "My walrus"}, {"type": "image"}]
    assert calls["parts"][0]["arguments"] == {"order": "walrus"}
    assert result["parts"] == [
        {"type": "tool_call_response", "id": calls["parts"][0]["id"], "response": "walrus result"}
    ]
    said = [{"type": "text", "content": "A walrus!"}]
    assert json.loads(chat["gen_ai.output.messages"]) == [
        {"role": "assistant", "parts": said, "finish_reason": "stop"}
    ]
    assert "refund" in [tool["name"] for tool in json.loads(chat["gen_ai.tool.definitions"])]
    tool = spans.named("execute_tool look_up")[0].attributes
    assert tool["gen_ai.tool.call.arguments"] == '{"order": "walrus"}'
    assert tool["gen_ai.tool.call.result"] == "walrus result"
    used = {name for span in spans.finished for name in span.attributes if "gen_ai" in name}
    assert used <= {value for value in vars(gen_ai_attributes).values() if isinstance(value, str)}


async def test_step_outside_a_soul_has_a_call_for_each_try(spans):
    assert (await mental_query(memory_with(Raw("Perhaps"), True), "It rains"))[1] is True
    assert spans.outline() == ["step mental_query", "  chat FakeModel", "  chat FakeModel"]


async def test_call_is_named_for_the_fallback_that_answered(spans):
    backup = FakeModel(["Hello"])
    backup.name = "backup"
    model = FallbackModel(FakeModel([ProviderError]), backup)
    await external_dialog.with_options(model=model, temperature=0.5)(memory_with(), "Greet")
    (chat,) = spans.named("chat backup")
    assert chat.attributes["gen_ai.request.model"] == "backup"
    assert chat.attributes["gen_ai.request.temperature"] == 0.5
    assert chat.status.is_ok


async def test_span_is_current_for_the_model_and_not_for_the_streams_reader(spans, caplog):
    def reply(request):
        spans.tracer.start_span("http").end()
        return "A reply in several pieces."

    async with external_dialog.stream(memory_with(reply), "Greet") as stream:
        await asyncio.create_task(stream.__anext__())
        async for _ in stream:
            assert not trace.get_current_span().is_recording()
    assert spans.outline() == ["step external_dialog", "  chat FakeModel", "    http"]
    assert not any("soulmem.cancelled" in span.attributes for span in spans.finished)
    assert not caplog.records


async def test_stream_that_is_left_ends_its_spans_without_an_error(spans):
    async with external_dialog.stream(memory_with("A long reply. " * 9), "Greet") as stream:
        await anext(stream)
    ends = [(span.attributes["soulmem.cancelled"], span.status.is_ok) for span in spans.finished]
    assert ends == [(True, True)] * 2


async def test_turns_that_overlap_keep_their_own_spans(spans):
    gate = Gate()

    async def process(memory, turn):
        await gate.wait() if turn.soul_id == "sam" else gate.open()
        return (await internal_monologue(memory))[0]

    ada, model = blueprint(process), FakeModel(auto=True)
    async with ada.open("sam", model=model) as sam, ada.open("kim", model=model) as kim:
        sending = asyncio.create_task(sam.send("Hi"))
        await gate.reached.wait()
        await asyncio.gather(sending, kim.send("Hi"))
    turn = ["invoke_agent Ada", "  step internal_monologue", "    chat FakeModel"]
    assert spans.outline() == turn * 2


async def test_subprocess_has_a_trace_of_its_own_which_shows_its_failure(spans):
    ada = blueprint()

    @ada.subprocess
    async def reflect(memory, turn):
        raise KeyError("walrus")

    with spans.tracer.start_as_current_span("request"):
        async with ada.open("sam") as soul:
            await soul.send("Hi")
            await soul.idle()
    assert spans.outline() == ["request", "  invoke_agent Ada", "invoke_agent Ada"]
    failed = spans.named("invoke_agent Ada")[1].attributes
    assert (failed["soulmem.turn.name"], failed["error.type"]) == ("reflect", "KeyError")


async def test_instrumenting_twice_makes_each_span_once_and_uninstrumenting_makes_none(spans):
    telemetry.instrument(spans.provider)
    await external_dialog(memory_with("Hello"), "Greet")
    telemetry.uninstrument()
    await shop_turn(spans)
    assert spans.outline() == ["step external_dialog", "  chat FakeModel", "request", "  database"]


def test_bad_arguments_are_explained():
    with pytest.raises(UsageError, match="must be an OpenTelemetry TracerProvider"):
        telemetry.instrument("http://127.0.0.1:4318")
    with pytest.raises(UsageError, match="content must be one of True, False"):
        telemetry.instrument(content="no")
