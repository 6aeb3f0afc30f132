import httpx2
import pytest
from openai import AsyncOpenAI

from soulmem import (
    AudioPart,
    ImagePart,
    Memory,
    OpenAIModel,
    ProviderError,
    TruncatedError,
    WorkingMemory,
    create_cognitive_step,
    use_tools,
)
from tests.support.wire_formats import RESPONSES, Call, Text, Thought
from tests.support.wire_server import completion, failure

say = create_cognitive_step(command="Speak.")
OK = RESPONSES.whole(Text("Fine."))
CALLS = RESPONSES.streamed(Thought("Hm."), Text("Wait."), Call("ping", ["{}"]))
USE_RESPONSES = failure(400, "To use function tools, use /v1/responses.", param="reasoning_effort")


def ping() -> str:
    """Check the line."""
    return "Pong."


async def test_a_request_stores_nothing_and_carries_images_limits_and_a_schema(serve):
    server, memory = serve(RESPONSES.whole(Text('{"value": true}')), format="responses")
    step = create_cognitive_step(command="Cat?", schema=bool)
    step = step.with_options(max_tokens=50, extra={"text": {"verbosity": "low"}})
    memory, value = await step(memory.replace([Memory("user", [ImagePart("data:,", "low")])]))
    (body,) = server.bodies
    assert (value, body["store"], body["max_output_tokens"]) == (True, False, 50)
    assert body["input"][0]["content"][0] == {
        "type": "input_image",
        "image_url": "data:,",
        "detail": "low",
    }
    assert body["text"]["verbosity"] == "low" and body["text"]["format"]["strict"] is True
    usage = memory.usage
    assert (usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens) == (9, 5, 2)


async def test_reasoning_and_phase_go_back_in_their_places(serve):
    phased = [w.replace('"role": "assistant"', '"phase": "commentary"') for w in CALLS["sse"]]
    server, memory = serve({"sse": phased}, OK, format="responses")
    memory, text = await use_tools(memory, tools=[ping])
    _, reasoning, said, call, result = server.bodies[1]["input"]
    assert reasoning == RESPONSES.item(Thought("Hm."))
    assert (said["phase"], said["content"][0]["text"]) == ("commentary", "Wait.")
    assert (call["id"], call["call_id"], result["call_id"], result["output"]) == (
        "fc_2",
        "a",
        "a",
        "Pong.",
    )
    assert (text, memory[1].reasoning) == ("Wait.\n\nFine.", "Hm.")


async def test_reasoning_that_the_server_cannot_read_is_left_out(serve):
    stale = failure(400, "The encrypted content could not be verified.")
    server, memory = serve(CALLS, stale, OK, format="responses")
    await use_tools(memory, tools=[ping])
    kinds = [item.get("type") for item in server.bodies[2]["input"]]
    assert kinds == [None, "message", "function_call", "function_call_output"]


async def test_a_reply_that_reaches_its_limit_is_cut_whatever_its_status_says(serve):
    _, memory = serve(RESPONSES.whole(Call("ping", ["{}"])), format="responses")
    with pytest.raises(TruncatedError):
        await use_tools.with_options(max_tokens=4)(memory, tools=[ping])


async def test_auto_moves_to_responses_when_the_server_says_so_and_stays(serve):
    server, memory = serve(USE_RESPONSES, OK)
    for _ in range(2):
        await use_tools(memory, tools=[ping])
    assert server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]


async def test_a_model_that_was_set_to_chat_stays_there(serve):
    server, memory = serve(USE_RESPONSES, api="chat")
    with pytest.raises(ProviderError, match="/v1/responses"):
        await use_tools(memory, tools=[ping])
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    ("content", "extra", "path"),
    [
        ("Hi", {"top_p": 0.5}, "/v1/responses"),
        ("Hi", {"stop": ["."]}, "/v1/chat/completions"),
        ("Hi", {"reasoning_effort": "none"}, "/v1/chat/completions"),
        ([AudioPart("AA==")], {}, "/v1/chat/completions"),
    ],
)
async def test_openai_gets_responses_unless_only_chat_can_take_the_call(content, extra, path):
    paths = []

    def answer(request):
        paths.append(request.url.path)
        reply = OK if "responses" in request.url.path else completion("Fine.")
        return httpx2.Response(200, json=reply["json"])

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    base_url = "https://api.openai.com/v1"  # Answered in this process, with no connection.
    async with AsyncOpenAI(base_url=base_url, api_key="k", http_client=http) as client:
        model = OpenAIModel("gpt-6-luna", client=client)
        await model.prepare()
        await say.with_options(extra=extra)(
            WorkingMemory("Bob", [Memory("user", content)], model=model)
        )
    assert paths == [path]
