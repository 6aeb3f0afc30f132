from typing import Literal

import pytest
from pydantic import BaseModel

from soulmem import (
    ContextOverflowError,
    ImagePart,
    Memory,
    UsageError,
    create_cognitive_step,
    use_tools,
)
from soulmem.soul import Blueprint
from tests.support.wire_formats import OLLAMA, Call, Text
from tests.support.wire_server import completion

say = create_cognitive_step(command="Speak.")
OK = OLLAMA.whole(Text("Fine."))
TOO_LONG = OLLAMA.error(400, "", "the input length exceeds the context length")
INFO = {"general.architecture": "llama", "llama.context_length": 12_000}


def shown(**fields):
    return {"/api/show": {"capabilities": ["tools"], "model_info": INFO, **fields}}


async def test_ollama_is_told_to_drop_nothing_and_gets_options_where_it_reads_them(serve):
    server, memory = serve(OK, format="ollama")
    extra = {"top_p": 0.5, "stop": "END", "reasoning_effort": "none", "keep_alive": "1h"}
    await say.with_options(temperature=0, max_tokens=7, extra=extra)(memory)
    (body,) = server.bodies
    assert server.paths == ["/api/chat"]
    assert body.items() >= {"truncate": False, "shift": False, "think": False}.items()
    assert body["keep_alive"] == "1h"
    options = {"num_ctx": 4096, "num_predict": 7, "temperature": 0, "top_p": 0.5, "stop": ["END"]}
    assert body["options"] == options


async def test_a_model_is_loaded_to_learn_its_context(serve):
    def loaded():
        running = [{"name": "m:latest", "context_length": 32768}]
        return {"models": running if "/api/generate" in server.asked else []}

    pages = {"/api/ps": loaded, "/api/generate": {"done": True}}
    server, memory = serve(OK, format="ollama", pages=pages)
    await memory.model.prepare()
    assert memory.model.context_window == 32768


async def test_the_context_grows_after_an_overflow_as_far_as_the_model_was_trained(serve):
    server, memory = serve(TOO_LONG, format="ollama", pages=shown())
    with pytest.raises(ContextOverflowError):
        await say(memory)
    assert [body["options"]["num_ctx"] for body in server.bodies] == [4096, 8192, 12_000]


@pytest.mark.parametrize("chosen_in", ["modelfile", "model", "extra"])
async def test_a_context_that_the_user_chose_never_grows(serve, chosen_in):
    pages = shown(parameters="num_ctx    2048" if chosen_in == "modelfile" else "")
    options = {"context_window": 2048} if chosen_in == "model" else {}
    server, memory = serve(TOO_LONG, format="ollama", pages=pages, **options)
    extra = {"options": {"num_ctx": 2048}} if chosen_in == "extra" else {}
    with pytest.raises(ContextOverflowError):
        await say.with_options(extra=extra)(memory.with_memory(Memory("user", "word " * 999)))
    assert [body["options"]["num_ctx"] for body in server.bodies] == [2048]


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_a_route_that_would_drop_messages_is_not_sent_too_many(serve, api):
    server, memory = serve(completion("Fine."), format="ollama", api=api)
    with pytest.raises(ContextOverflowError, match="would drop"):
        await say(memory.with_memory(Memory("user", "word " * 4000)))
    assert not server.bodies


async def test_the_standard_agent_summarizes_what_does_not_fit(serve):
    def answer(body):
        fits = len(str(body["messages"]) + str(body.get("tools"))) < 4 * 4096
        return OLLAMA.whole(Text("It rained a lot.")) if fits else TOO_LONG

    server, memory = serve(answer, format="ollama", pages=shown(parameters="num_ctx 4096"))
    past = [Memory(("user", "assistant")[n % 2], f"Day {n}. " + "Rain. " * 80) for n in range(60)]
    async with Blueprint("Ada", memories=past).open(model=memory.model) as soul:
        await soul.send("And today?")
        assert soul.memory[0].step == "compact"
    assert all(f"Day {n}." in str(server.bodies) for n in range(60))


async def test_a_nested_argument_is_inlined_and_a_call_goes_back_with_its_result(serve):
    class Place(BaseModel):
        kind: Literal["inn"]

    def book(place: Place | None) -> str:
        """Book a room."""
        return "Booked."

    call = Call("book", ['{"place": {"kind": "inn"}}'])
    server, memory = serve(OLLAMA.streamed(call), OK, format="ollama")
    await use_tools(memory, tools=[book])
    (tool,) = server.bodies[0]["tools"]
    kind = tool["function"]["parameters"]["properties"]["place"]["anyOf"][0]["properties"]["kind"]
    assert kind["enum"] == ["inn"]
    asked, result = server.bodies[1]["messages"][-2:]
    assert asked["tool_calls"][0]["function"]["arguments"] == {"place": {"kind": "inn"}}
    assert (result["tool_name"], result["content"]) == ("book", "Booked.")


async def test_an_image_goes_as_base64_and_an_address_is_refused(serve):
    server, memory = serve(OK, format="ollama")
    await say(memory.replace([Memory("user", ["Look", ImagePart("data:image/png;base64,AAAA")])]))
    assert server.bodies[0]["messages"][0]["images"] == ["AAAA"]
    with pytest.raises(UsageError, match="data: URL"):
        await say(memory.replace([Memory("user", [ImagePart("https://example.com/a.png")])]))
