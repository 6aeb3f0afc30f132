import pytest

from soulmem import (
    AnthropicModel,
    AuthError,
    InstructorModel,
    Memory,
    ToolCall,
    UsageError,
    create_cognitive_step,
)
from soulmem.models import model_from_name
from soulmem.models.providers import PROVIDERS
from tests.support.wire_server import completion

say = create_cognitive_step(command="Speak.")
OK = completion("Fine.")
PAST_CALL = [
    Memory("assistant", "", tool_calls=[ToolCall("ping", id="toolu_01AbC")]),
    Memory("tool", "Pong.", tool_call_id="toolu_01AbC"),
]


@pytest.fixture
def ask(serve, monkeypatch):
    """Send records to a provider's name, with its address set to a loopback server."""

    async def ask(provider, *records):
        server, memory = serve(OK)
        monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.base_url)
        monkeypatch.setenv(f"{provider.upper()}_API_KEY", f"key-of-{provider}")
        model = model_from_name(f"{provider}/org/name")
        assert server.url in repr(model)
        await say(memory.with_model(model) + records)
        return server

    return ask


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_each_provider_reads_its_own_variables(ask, provider):
    server = await ask(provider)
    assert (server.paths, server.bodies[0]["model"]) == (["/v1/chat/completions"], "org/name")
    assert server.headers[0]["Authorization"] == f"Bearer key-of-{provider}"


@pytest.mark.parametrize(
    ("provider", "url_variable", "key_variable", "path"),
    [
        ("groq", "GROQ_BASE_URL", "GROQ_API_KEY", "/openai/v1"),
        ("google", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "/v1beta/openai"),
        ("azure", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "/openai/v1"),
        ("azure", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_AD_TOKEN", "/openai/v1"),
    ],
)
async def test_the_variables_of_a_providers_own_sdk_keep_their_meaning(
    serve, monkeypatch, provider, url_variable, key_variable, path
):
    server, memory = serve(OK)
    monkeypatch.setenv(url_variable, f"{server.url}/")
    model = model_from_name(f"{provider}/m")
    monkeypatch.setenv(key_variable, "loaded-late")
    await say(memory.with_model(model))
    assert server.paths == [f"{path}/chat/completions"]
    assert server.headers[0]["Authorization"] == "Bearer loaded-late"


async def test_openais_key_goes_to_no_other_provider(serve, monkeypatch):
    server, memory = serve(OK)
    for name in ("OPENAI_BASE_URL", "VLLM_BASE_URL"):
        monkeypatch.setenv(name, server.base_url)
    monkeypatch.setenv("OPENAI_API_KEY", "openais-own")
    await say(memory.with_model(model_from_name("vllm/m")))
    assert "openais-own" not in str(server.headers[0])


async def test_a_missing_key_or_address_names_its_variable(serve):
    _, memory = serve(OK)
    with pytest.raises(AuthError, match="DEEPSEEK_API_KEY"):
        await say(memory.with_model("deepseek/m"))
    with pytest.raises(UsageError, match="AZURE_OPENAI_ENDPOINT"):
        model_from_name("azure/m")


def test_other_names_stay_with_instructor(serve):
    assert type(model_from_name("Anthropic/claude")) is AnthropicModel
    assert type(model_from_name("cohere/command")) is InstructorModel


async def test_mistral_gets_ids_of_nine_letters_and_no_user_after_a_tool(ask):
    _, asked, result, noted, _ = (await ask("mistral", *PAST_CALL)).bodies[0]["messages"]
    call_id = asked["tool_calls"][0]["id"]
    assert len(call_id) == 9 and call_id.isalnum() and result["tool_call_id"] == call_id
    assert noted["role"] == "assistant"


async def test_a_call_that_another_model_made_gets_what_the_provider_insists_on(ask):
    assert (await ask("deepseek", *PAST_CALL)).bodies[0]["messages"][1]["reasoning_content"] == ""
    (call,) = (await ask("google", *PAST_CALL)).bodies[0]["messages"][1]["tool_calls"]
    assert "thought_signature" in call["extra_content"]["google"]


async def test_groq_gets_a_speakers_name_only_in_the_text(ask):
    records = [
        Memory("assistant", "Yes?"),
        Memory("user", "Tea", name="Mira"),
        Memory("assistant", "Ok"),
    ]
    assert (await ask("groq", *records)).bodies[0]["messages"][2] == {
        "role": "user",
        "content": "Mira: Tea",
    }
