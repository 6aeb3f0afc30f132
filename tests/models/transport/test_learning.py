"""What a model learns about its server, from the server's pages and from its errors."""

import pytest

from soulmem import (
    ContextOverflowError,
    Memory,
    ProviderError,
    RateLimitError,
    TruncatedError,
    create_cognitive_step,
)
from tests.support.wire_formats import MESSAGES, OLLAMA, RESPONSES, Text
from tests.support.wire_server import completion, delta, failure, streamed

say = create_cognitive_step(command="Speak.")
ask = create_cognitive_step(command="Yes?", schema=bool)
FINE = {"chat": completion("Fine.")} | {
    f.name: f.whole(Text("Fine.")) for f in (RESPONSES, MESSAGES, OLLAMA)
}


@pytest.mark.parametrize(
    "pages",
    [
        {"/props": {"default_generation_settings": {"n_ctx": 4096}}},
        {
            "/v1/models": {
                "data": [{"id": "other", "max_model_len": 1}, {"id": "m", "max_model_len": 4096}]
            }
        },
        {"/v1/models": [{"id": "m", "context_length": 4096}]},
    ],
    ids=["llama-server", "vllm", "together"],
)
async def test_the_context_window_is_asked_for_once(serve, pages):
    server, memory = serve(pages=pages)
    assert memory.model.context_window is None
    await memory.model.prepare()
    asked = len(server.asked)
    await memory.model.prepare()
    assert (memory.model.context_window, len(server.asked)) == (4096, asked)


@pytest.mark.parametrize("odd", ["text", [1], {"data": 3, "version": 1, "chat_template_caps": 2}])
async def test_pages_of_any_shape_do_no_harm(serve, odd):
    _, memory = serve(
        completion("Fine."), pages=dict.fromkeys(["/props", "/api/version", "/v1/models"], odd)
    )
    await memory.model.prepare()
    assert (await say(memory))[1] == "Fine."


async def test_a_short_request_asks_the_server_nothing_else(serve):
    server, memory = serve(completion("Fine."))
    await say(memory)
    assert not server.asked


@pytest.mark.parametrize(
    "reply",
    [
        failure(400, "This model's maximum context length is 6000 tokens."),
        failure(
            413, "Request too large on tokens per minute: Limit 6000, Requested 7000. Try again."
        ),
        failure(429, "Rate limit on tokens per min: Limit 6000, Requested 7000. Try again in 9s."),
    ],
)
async def test_an_overflow_teaches_the_limit(serve, reply):
    server, memory = serve(reply)
    with pytest.raises(ContextOverflowError):
        await say(memory)
    assert (memory.model.context_window, len(server.bodies)) == (6000, 1)


async def test_a_request_that_fits_a_rate_limit_later_is_no_overflow(serve):
    _, memory = serve(failure(429, "Tokens per minute: Limit 6000, Used 5000, Requested 2000."))
    with pytest.raises(RateLimitError):
        await say(memory)
    assert memory.model.context_window is None


@pytest.mark.parametrize("form", ["chat", "responses", "messages"])
@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 0.2."),
        ("temperature", "`temperature` is deprecated for this model."),
        ("top_k", "top_k: Extra inputs are not permitted"),
    ],
)
async def test_a_refused_sampling_option_is_left_out_with_one_warning(
    serve, caplog, form, option, complaint
):
    server, memory = serve(
        lambda b: failure(400, complaint) if option in b else FINE[form], format=form
    )
    for _ in range(2):
        await say.with_options(temperature=0.2, extra={"top_k": 3})(memory)
    assert len(server.bodies) == 3
    assert len({"temperature", "top_k"} & server.bodies[-1].keys()) == 1
    (warning,) = caplog.messages
    assert option in warning


async def test_a_value_out_of_range_is_an_error(serve):
    _, memory = serve(failure(400, "temperature must be at most 2."))
    with pytest.raises(ProviderError, match="at most 2"):
        await say.with_options(temperature=9)(memory)


@pytest.mark.parametrize(
    "outage",
    [
        "The structured output backend is restarting.",
        "The grammar worker died.",
        "stream_options: panic",
    ],
)
async def test_a_500_changes_no_later_request(serve, outage):
    server, memory = serve(failure(500, outage), streamed('{"value": true}'))
    for _ in range(2):
        async with ask.stream(memory) as stream:
            await stream.result()
    assert server.bodies[-1] == server.bodies[0]


@pytest.mark.parametrize("form", FINE)
async def test_names_in_any_script_reach_the_model(serve, form):
    server, memory = serve(FINE[form], format=form)
    talk = [
        Memory("user", "Tea.", name="Алёна"),
        Memory("assistant", "Ok."),
        Memory("user", "Me?", name="美\n咲"),
    ]
    await say(memory.replace(talk))
    assert "Алёна: Tea." in str(server.bodies) and "美 咲: Me?" in str(server.bodies)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("reply", "reasoning"),
    [
        (streamed(*"Be kind.</think>\n\nHello!"), "Be kind."),
        (streamed(*"<think>Be kind.</think>Hello!"), "Be kind."),
        (streamed(*"Hello!"), None),
        ({"sse": [delta(reasoning="Be kind."), *streamed(*"Hello!")["sse"]]}, "Be kind."),
    ],
    ids=["closing tag", "both tags", "no thought", "parsed by the server"],
)
async def test_starts_thinking_keeps_the_reasoning_out_of_the_answer(
    serve, reply, reasoning, stream
):
    _, memory = serve(reply, starts_thinking=True)
    if stream:
        async with say.stream(memory) as pieces:
            assert "".join([piece async for piece in pieces]) == "Hello!"
            memory, _ = await pieces.result()
    else:
        memory, _ = await say(memory)
    assert (memory[-1].text, memory[-1].reasoning) == ("Hello!", reasoning)


async def test_starts_thinking_reads_objects_and_never_speaks_a_cut_thought(serve):
    replies = (
        completion('Not {"value": false}.</think>{"value": true}'),
        completion("First", "length"),
    )
    _, memory = serve(*replies, starts_thinking=True)
    assert (await ask(memory))[1] is True
    with pytest.raises(TruncatedError):
        await say(memory)
