import re

import openai
import pytest

from soulmem import (
    AuthError,
    ImagePart,
    Memory,
    OpenAIModel,
    ProviderError,
    UsageError,
    create_cognitive_step,
)
from soulmem.models import model_from_name
from tests.support.wire_server import completion, failure, streamed

say = create_cognitive_step(command="Speak.")
OK = completion("Fine.")
KEY = "private-0123456789"


def sent(server):
    return [(message["role"], message["content"]) for message in server.bodies[-1]["messages"]]


async def test_by_default_one_system_message_leads_and_roles_alternate(serve):
    server, memory = serve(OK)
    said = ["system", "system", "assistant", "assistant", "user", "system", "assistant"]
    await say(memory.replace([Memory(role, str(n)) for n, role in enumerate(said)]))
    assert sent(server) == [
        ("system", "0\n\n1"),
        ("user", "(The conversation begins.)"),
        ("assistant", "2\n\n3"),
        ("user", "4\n\n5"),
        ("assistant", "6"),
        ("user", "Speak."),
    ]


async def test_roles_can_be_sent_as_they_are_or_with_no_system(serve):
    server, memory = serve(OK, roles="any")
    await say(memory)
    assert sent(server) == [("user", "Hi"), ("system", "Speak.")]
    server, memory = serve(OK, roles="no_system")
    await say(memory.prepend([Memory("system", "Be Bob.")]))
    assert sent(server) == [("user", "Be Bob.\n\nHi\n\nSpeak.")]


async def test_joined_messages_keep_their_speakers_and_images(serve):
    server, memory = serve(OK)
    image = ImagePart("data:image/png;base64,AAAA")
    records = [Memory("user", "Hi", name="Zoë"), Memory("user", [image], name="Sam")]
    await say(memory.replace(records))
    ((_, parts),) = sent(server)
    assert [part.get("text", "image") for part in parts] == ["Zoë: Hi", "Sam: ", "image", "Speak."]


@pytest.mark.parametrize("name", ["C++ (bot)", "小明", "a" * 99, 'x"\n'])
async def test_any_name_is_made_legal(serve, name):
    server, memory = serve(OK)
    await say(memory.with_memory(Memory("assistant", "Hello", name=name)))
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", server.bodies[0]["messages"][1]["name"])


@pytest.mark.parametrize(
    ("offends", "complaint"),
    [
        ("'stream_options'", "Unrecognized request argument: stream_options"),
        ("'max_tokens'", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("'system'", "System role not supported"),
        ("'name'", "messages.1.user.name: Extra inputs are not permitted"),
    ],
)
async def test_a_rejected_habit_is_dropped_once_and_for_all(serve, offends, complaint):
    def picky(body):
        return failure(400, complaint) if offends in str(body) else streamed("Fine.")

    server, memory = serve(picky)
    memory = memory.replace([Memory("system", "Be Bob."), Memory("user", "Hi", name="Sam")])
    for _ in range(2):
        async with say.with_options(max_tokens=5).stream(memory) as stream:
            assert (await stream.result())[1] == "Fine."
    assert len(server.bodies) == 3


async def test_options_reach_the_server_and_usage_comes_back(serve):
    server, memory = serve(OK)
    options = {"temperature": 0, "max_tokens": 7, "extra": {"top_k": 3}, "headers": {"X-A": "b"}}
    memory, _ = await say.with_options(**options)(memory)
    assert server.bodies[0].items() >= {"temperature": 0, "max_tokens": 7, "top_k": 3}.items()
    assert server.headers[0]["X-A"] == "b"
    assert (memory.usage.input_tokens, memory.usage.output_tokens, memory.usage.calls) == (9, 4, 1)


@pytest.mark.slow
async def test_retry_after_is_honoured(serve):
    server, memory = serve(failure(429, "Slow down", {"retry-after": "0.7"}), OK)
    await say(memory)
    assert server.times[1] - server.times[0] >= 0.7


@pytest.mark.parametrize("query", ["", "?api-version=1"])
async def test_an_azure_client_is_sent_to_its_deployment(serve, query):
    server, memory = serve(OK)
    deployment = {"azure_deployment": "gpt"} if query else {}
    async with openai.AsyncAzureOpenAI(
        azure_endpoint=server.url, api_key=KEY, api_version="1", **deployment
    ) as client:
        await say.with_options(max_tokens=7, model=OpenAIModel("gpt", client=client))(memory)
    assert server.paths == ["/openai/deployments/gpt/chat/completions?api-version=1"]
    assert server.headers[0]["api-key"] == KEY
    assert server.bodies[0]["max_completion_tokens"] == 7
    assert sent(server)[-1] == ("system", "Speak.")


async def test_openai_variables_go_only_to_the_server_they_are_for(serve, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Token: {KEY}\nauthorization: {KEY}")
    server, memory = serve(OK)
    await say(memory)
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
    await say(memory.with_model(model_from_name("ollama/llama3.2:1b")))
    assert KEY not in "".join(map(str, server.headers))
    assert server.bodies[1]["model"] == "llama3.2:1b"

    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    await say(memory.with_model(model_from_name("openai/org/model")))
    assert server.headers[2]["Authorization"] == f"Bearer {KEY}"
    assert server.bodies[2]["model"] == "org/model"


async def test_keys_appear_in_no_repr_log_or_error(serve, caplog):
    caplog.set_level("DEBUG")
    _, memory = serve(failure(401, f"\x1b[2JBad key {KEY} or header-secret"), api_key=KEY + "\n")
    with pytest.raises(AuthError, match="Bad key") as raised:
        await say.with_options(headers={"X-Token": "header-secret"})(memory)
    hidden = OpenAIModel("m", base_url=f"http://me:{KEY}@127.0.0.1:1/v1?key={KEY}")
    shown = f"{raised.value} {memory.model!r} {vars(memory.model)} {hidden!r} {caplog.text}"
    assert not re.search(f"{KEY}|header-secret|\x1b", shown)
    assert raised.value.__context__ is raised.value.__cause__ is None


async def test_a_password_in_the_address_is_sent_but_not_logged(serve, caplog):
    caplog.set_level("DEBUG")
    server, memory = serve(OK)
    url = server.base_url.replace("//", "//me:hush@") + "/chat/completions"
    await say(memory.with_model(OpenAIModel("m", base_url=url)))
    assert server.headers[0]["Authorization"] == "Basic bWU6aHVzaA=="
    assert server.paths == ["/v1/chat/completions"]
    assert "HTTP Request" in caplog.text and "hush" not in caplog.text


async def test_a_server_that_is_down_is_named(serve):
    server, memory = serve(OK, max_retries=0)
    server.__exit__()
    with pytest.raises(ProviderError, match=f"{server.base_url}.*could not be reached"):
        await say(memory)


async def test_the_switch_forbids_a_request(serve, monkeypatch):
    server, memory = serve(OK)
    monkeypatch.setenv("SOULMEM_NO_REAL_MODELS", "1")
    with pytest.raises(UsageError, match="real request"):
        await say(memory)
    assert not server.bodies


@pytest.mark.parametrize(
    ("make", "fix"),
    [
        (lambda: model_from_name("gpt-4o"), "PROVIDER/NAME"),
        (lambda: OpenAIModel(""), "name of a model"),
        (lambda: OpenAIModel("m", base_url="localhost:8000"), "http://"),
        (lambda: OpenAIModel("m", api_key="a\nb"), "one line"),
        (lambda: OpenAIModel("m", roles="strict"), "alternating"),
        (lambda: OpenAIModel("m", client=object()), "AsyncOpenAI"),
    ],
)
def test_bad_settings_name_their_fix(make, fix):
    with pytest.raises(UsageError, match=fix):
        make()
