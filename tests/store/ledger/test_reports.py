from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import genai_prices
import pytest

from soulmem import AnthropicModel, InstructorModel, OpenAIModel, Usage, UsageError
from soulmem.models import model_from_name
from soulmem.models.metering import identify
from soulmem.store import Cost, open_store
from soulmem.testing import FakeClock
from tests.support.spending import spend, spender

START = datetime(2026, 12, 1, 18, 20, tzinfo=UTC)


@pytest.fixture
async def store(location):
    async with open_store(location, clock=FakeClock(START)) as store:
        await spend(store, "sam", "openai/gpt-4o", Usage(1000, 100, cached_tokens=600))
        store.clock.advance(timedelta(minutes=15))
        await spend(store, "sam", "own", Usage(20, 2, cache_write_tokens=5))
        store.clock.advance(timedelta(days=1))
        await spend(store, "kim", "openai/gpt-4o", Usage(3000, 300))
        yield store


def calls_by_key(report):
    return {key: usage.calls for key, usage in report.items()}


async def test_usage_adds_up_for_a_soul_and_for_all(store):
    sam = await store.usage("sam")
    assert (sam, sam.cached_tokens, sam.cache_write_tokens) == (Usage(1020, 102, 2), 600, 5)
    assert await store.usage() == Usage(4020, 402, 3)
    assert await store.usage(blueprint="Ada") == Usage(4020, 402, 3)
    assert await store.usage(blueprint="Bob") == Usage()


async def test_usage_is_grouped(store):
    assert calls_by_key(await store.usage(by="model")) == {"openai/gpt-4o": 2, "own": 1}
    assert calls_by_key(await store.usage(by="soul")) == {"kim": 1, "sam": 2}
    assert calls_by_key(await store.usage("kim", by="step")) == {"external_dialog": 1}
    assert calls_by_key(await store.usage(by="day")) == {"2026-12-01": 2, "2026-12-02": 1}


async def test_day_ends_at_midnight_in_the_zone(store):
    days = await store.usage(by="day", zone=ZoneInfo("Asia/Kolkata"))
    assert list(calls_by_key(days).items()) == [(f"2026-12-0{day}", 1) for day in (1, 2, 3)]


async def test_since_includes_its_time_and_until_does_not(store):
    second = START + timedelta(minutes=15)
    assert await store.usage("sam", since=second) == Usage(20, 2, 1)
    assert await store.usage(until=second) == Usage(1000, 100, 1)
    assert await store.usage(by="model", until=START) == {}


async def test_calls_are_listed_oldest_first(store):
    assert [call.model for call in await store.calls(limit=2)] == ["own", "gpt-4o"]
    (first,) = await store.calls("sam", revision=1)
    assert (first.time, first.provider, first.blueprint) == (START, "openai", "Ada")


def price(**tokens):
    usage = genai_prices.Usage(**tokens)
    return genai_prices.calc_price(usage, "gpt-4o", provider_id="openai").total_price


async def test_cost_is_the_list_price_and_leaves_out_unknown_models(store):
    cost = await store.cost("sam")
    assert cost.usd == price(input_tokens=1000, output_tokens=100, cache_read_tokens=600)
    assert cost.usd < price(input_tokens=1000, output_tokens=100)
    assert (cost.usage, cost.unpriced_calls) == (Usage(1020, 102, 2), 1)
    assert cost.seconds > 0
    assert sum((await store.cost(by="day")).values(), Cost()) == await store.cost()


async def test_each_call_is_priced_at_the_rate_for_its_own_size():
    sizes = [150_000, 150_000, 149_999, 300_000]
    async with open_store(clock=FakeClock(START)) as store:
        for size in sizes:
            await spend(store, "sam", "openai/gpt-6-luna", Usage(size, 7))
        cost = await store.cost()
    prices = [
        genai_prices.calc_price(
            genai_prices.Usage(input_tokens=size, output_tokens=7), "gpt-6-luna"
        ).total_price
        for size in sizes
    ]
    assert prices[-1] / sizes[-1] > prices[0] / sizes[0] * Decimal("1.5")
    assert cost.usd == sum(prices)


@pytest.mark.parametrize(
    ("model", "usage"),
    [
        ("gpt-4o", Usage(10, 1)),
        ("ollama/gpt-4o", Usage(10, 1)),
        ("openai/no-such-model", Usage(10, 1)),
        ("openai/gpt-4o", Usage()),
        ("openai/gpt-4o", Usage(10, 1, cached_tokens=50)),
    ],
)
async def test_no_price_is_guessed(model, usage):
    async with open_store() as store:
        await spend(store, "sam", model, usage)
        cost = await store.cost()
    assert (cost.usd, cost.unpriced_calls) == (0, 1)


def test_model_has_a_provider_only_at_that_providers_address(monkeypatch):
    for variable in "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL":
        monkeypatch.delenv(variable, raising=False)
    own = "http://127.0.0.1:9/v1"
    assert identify(OpenAIModel("m")) == ("openai", "m")
    assert identify(OpenAIModel("m", base_url=own)) == ("", "m")
    assert identify(OpenAIModel("m", base_url="https://api.x.ai/v1")) == ("xai", "m")
    assert identify(model_from_name("ollama/m")) == ("ollama", "m")
    assert identify(AnthropicModel("m")) == ("anthropic", "m")
    assert identify(AnthropicModel("m", base_url=own)) == ("", "m")
    assert identify(InstructorModel("cohere/m")) == ("cohere", "m")


async def test_rewind_fork_and_import_leave_the_ledger_as_it_is(store):
    before = await store.calls()
    async with spender.open("sam", store=store) as soul:
        await soul.fork("twin")
        await soul.rewind(0)
    await store.import_soul(await store.export_soul("sam"), "copy")
    assert await store.calls() == before
    assert await store.usage("twin") == await store.usage("copy") == Usage()


async def test_delete_keeps_the_totals_and_nothing_that_names_the_soul(store):
    total = await store.cost()
    await store.delete("kim")
    assert await store.cost() == total
    last = (await store.calls())[-1]
    assert (last.soul_id, last.perception_id, last.revision) == ("", None, None)
    await spend(store, "kim", "own", Usage(1, 1))
    assert await store.usage("kim") == Usage(1, 1, 1)
    assert calls_by_key(await store.usage(by="soul")) == {"": 1, "kim": 1, "sam": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"soul_id": "nobody"}, "no soul 'nobody'"),
        ({"by": "week"}, "by must be one of 'model'"),
        ({"since": datetime(2026, 1, 1)}, "since must be a datetime with a time zone"),
        ({"by": "day", "zone": 5}, "zone must be"),
        ({"after": START}, "no filter 'after'"),
    ],
)
async def test_bad_arguments_are_explained(arguments, message):
    async with open_store() as store:
        with pytest.raises(UsageError, match=message):
            await store.usage(**arguments)
