import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from soulmem import AuthError, InvalidOutputError, ProviderError, UsageError
from soulmem.models.transport.guard import SWITCH
from soulmem.store import LocalEmbedder, OpenAIEmbedder, open_store
from tests.support.events import by_topic, found, note
from tests.support.needs import need
from tests.support.wire_server import WireServer, failure

KEY = "secret-key-123456"


async def finds(embedder, query="dog"):
    async with open_store(embedder=embedder) as store:
        log = store.event_log("sam")
        await note(log, "My puppy is ill", "I live in Oslo", "The bus was late")
        await log.embedded()
        return await found(log, query)


async def awaited(texts):
    return by_topic(texts)


def serve(body):
    data = [{"index": i, "embedding": v} for i, v in enumerate(by_topic(body["input"]))]
    return {"json": {"data": data[::-1]}}


@cache
def minilm():
    need(find_spec("fastembed"), "The embeddings extra")
    return LocalEmbedder()


@pytest.mark.parametrize(
    "embedder",
    [
        by_topic,
        awaited,
        lambda texts: awaited(texts),
        lambda texts: (tuple(vector) for vector in by_topic(texts)),
        SimpleNamespace(embed=by_topic),
        SimpleNamespace(embed=awaited),
        SimpleNamespace(embed_documents=by_topic),
        SimpleNamespace(encode=by_topic),
    ],
)
async def test_function_or_object_is_an_embedder(embedder):
    assert await finds(embedder) == ["My puppy is ill"]


async def test_query_goes_to_embed_query_where_there_is_one():
    embedder = SimpleNamespace(embed=by_topic, embed_query=lambda text: by_topic(["oslo"])[0])
    assert await finds(embedder) == ["I live in Oslo"]


@pytest.mark.parametrize("embedder", [5, True, "", "minilm", "openai/", LocalEmbedder])
async def test_what_is_no_embedder_is_refused_before_a_file_is_made(embedder, tmp_path):
    with pytest.raises(UsageError, match="openai/NAME"):
        async with open_store(tmp_path / "souls.db", embedder=embedder):
            pass
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("result", [None, [], [[]], [0.5], [["a"]], [[float("nan")]], [[1], [2]]])
async def test_what_is_no_vector_is_explained(result):
    with pytest.raises(InvalidOutputError, match="finite numbers for each text"):
        await finds(lambda texts: result)


@pytest.mark.real_model
@pytest.mark.parametrize("provider", ["openai", "ollama"])
async def test_endpoint_is_reached_by_name(provider, monkeypatch):
    with WireServer(serve) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        assert await finds(f"{provider}/org/small") == ["My puppy is ill"]
    assert set(server.paths) == {"/v1/embeddings"}
    assert server.bodies[-1]["model"] == "org/small"


@pytest.mark.real_model
async def test_endpoint_gets_its_key_and_options_and_its_vectors_are_put_in_order():
    with WireServer(failure(503, "Busy"), serve) as server:
        embedder = OpenAIEmbedder("small", base_url=server.base_url, api_key=KEY, dimensions=4)
        assert await embedder.embed(["dog", "tea"]) == by_topic(["dog", "tea"])
    assert server.headers[-1]["Authorization"] == f"Bearer {KEY}"
    assert server.bodies[-1]["dimensions"] == 4


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("reply", "error", "says"),
    [
        (failure(401, f"Incorrect API key {KEY}"), AuthError, "Incorrect API key"),
        ({"json": {"error": "No model is loaded"}}, ProviderError, "No model is loaded"),
        ({"text": "<html>Welcome</html>"}, ProviderError, "Welcome"),
    ],
)
async def test_endpoints_failure_is_a_model_error_without_the_key(reply, error, says):
    with WireServer(reply) as server, pytest.raises(error, match=says) as caught:
        await finds(OpenAIEmbedder("small", base_url=server.base_url, api_key=KEY))
    assert KEY not in str(caught.value)


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("name", "query", "passage"),
    [
        ("intfloat/e5-small-v2", "query: ", "passage: "),
        ("me/Multilingual-E5-Large:f16", "query: ", "passage: "),
        ("intfloat/multilingual-e5-large-instruct", "", ""),
        ("/models/face5-small", "", ""),
    ],
)
async def test_only_e5_models_get_prefixes(name, query, passage):
    with WireServer(serve) as server:
        embedder = OpenAIEmbedder(name, base_url=server.base_url)
        await embedder.embed(["A dog", "passage: The caller added one"])
        await embedder.embed_query("Any pets?")
    assert [body["input"] for body in server.bodies] == [
        [f"{passage}A dog", "passage: The caller added one"],
        [f"{query}Any pets?"],
    ]


@pytest.mark.real_model
@pytest.mark.parametrize(("name", "again"), [("e5-small-v2", True), ("bge-small", False)])
async def test_vectors_stored_without_prefixes_are_made_again_only_for_e5(name, again, tmp_path):
    async with open_store(tmp_path / "ada.db", embedder=by_topic) as store:
        await note(store.event_log("sam"), "My puppy is ill")
        await store.event_log("sam").embedded()
    with WireServer(serve) as server:  # It gives the same vectors, with a prefix or without.
        embedder = OpenAIEmbedder(name, base_url=server.base_url)
        async with open_store(tmp_path / "ada.db", embedder=embedder) as store:
            await store.event_log("sam").embedded()
            assert await found(store.event_log("sam"), "dog") == ["My puppy is ill"]
    assert any("puppy" in text for body in server.bodies for text in body["input"]) == again


@pytest.mark.real_model
async def test_local_model_that_is_named_e5_gets_prefixes(tmp_path):
    query, passage = await minilm().embed(["query: A dog", "passage: A dog"])
    from huggingface_hub import hf_hub_download

    config = hf_hub_download(minilm().name, "config.json", local_files_only=True)
    (tmp_path / "e5-small").symlink_to(Path(config).parent)
    embedder = LocalEmbedder(tmp_path / "e5-small")
    assert await embedder.embed_query("A dog") == pytest.approx(query, abs=1e-4)
    assert (await embedder.embed(["A dog"]))[0] == pytest.approx(passage, abs=1e-4)


async def test_switch_against_real_models_covers_embedders(monkeypatch):
    monkeypatch.setenv(SWITCH, "1")
    with WireServer(serve) as server:
        for embedder in OpenAIEmbedder("small", base_url=server.base_url), minilm():
            with pytest.raises(UsageError, match=SWITCH):
                await embedder.embed(["dog"])
    assert server.bodies == []


@pytest.mark.real_model
async def test_minilm_finds_what_shares_no_word_with_the_query(location):
    async with open_store(location, embedder=minilm()) as store:
        log = store.event_log("sam")
        await note(log, "I adopted a puppy", "The train was late", "I work as a nurse", "x " * 5000)
        await log.embedded()
        assert (await found(log, "any pets?"))[0] == "I adopted a puppy"
        assert (await found(log, "hospital job"))[0] == "I work as a nurse"


@pytest.mark.real_model
async def test_folder_without_a_model_is_explained(tmp_path):
    minilm()
    with pytest.raises(UsageError, match="ONNX weights"):
        await finds(f"local/{tmp_path}")
    with pytest.raises(UsageError, match="no folder"):
        await finds(f"local/{tmp_path / 'absent'}")


async def test_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastembed", None)
    with pytest.raises(UsageError, match=r"soulmem\[embeddings\]"):
        await finds("local")
