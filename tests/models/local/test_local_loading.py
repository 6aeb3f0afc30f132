"""The precision at which a model is loaded, and the cache of quantized weights."""

import pytest

from soulmem import LocalModel, Memory, Options, Request
from tests.support.local import END_EARLY, edit_json

pytestmark = pytest.mark.real_model

HI = Request((Memory("user", "Hi"),), options=Options(max_tokens=3, temperature=0))


@pytest.fixture
def large(folder):
    """A model that counts as large, because of a sparse file that the engine does not read."""
    with (folder / "padding.safetensors").open("wb") as file:
        file.truncate(1_000_000_000)
    return folder


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "assets"


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"hidden_size": 2048}, "Q6K"),
        ({"hidden_size": 1152}, "Q8_0"),
        ({"text_config": {"hidden_size": 2560}}, "Q6K"),
        ({"hidden_size": 2048, "quantization_config": {}}, None),
    ],
)
def test_large_model_gets_the_quantization_that_suits_its_width(large, config, expected):
    from soulmem.models.local.loading import quantization_for

    edit_json(large / "config.json", **config)
    assert quantization_for(large) == expected


async def test_tiny_model_is_not_quantized(folder, cache):
    await LocalModel(folder).load()
    assert not cache.exists()


async def test_quantized_copy_is_reused_until_it_is_stale_or_damaged(large, cache, capfd):
    async def answer():
        reply = await LocalModel(large).complete(HI)
        [copy] = cache.rglob("*.uqff")
        return reply.text, copy.stat().st_mtime_ns

    text, made = await answer()
    assert await answer() == (text, made)
    assert capfd.readouterr().err.count(f"quantizing {large}") == 1

    edit_json(large / "config.json", rms_norm_eps=1e-6)
    assert (await answer())[1] > made

    (copy := next(cache.rglob("*.uqff"))).write_bytes(b"damaged")
    assert (await answer())[0] == text
    assert copy.stat().st_size > 1000


async def test_large_model_loads_where_the_cache_cannot_be_written(large, cache):
    cache.write_text("A file is in the way.")
    reply = await LocalModel(large).complete(
        Request(HI.messages, bool, options=Options(extra=END_EARLY))
    )
    assert reply.text in ("true", "false")
