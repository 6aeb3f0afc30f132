"""The ledger and stored requests over HTTP. test_access.py shows that they need the main token."""

from datetime import UTC, datetime

import pytest

from soulmem import FallbackModel, ProviderError, Reply, Usage
from soulmem.soul import Blueprint
from soulmem.store import open_store
from soulmem.testing import FakeClock, FakeModel
from tests.server.serving import items, ok, refusal, say, serving
from tests.support.spending import spend, spender

MILLION = Usage(1_000_000, 0, 1)


async def test_usage_adds_up_by_step_and_by_soul_and_outlives_undo_and_delete(api):
    for soul in ("sam", "sam", "kim"):
        await say(api, "hi", soul=soul)
    ok(await api.post("/souls/sam/undo"))
    await api.delete("/souls/kim")
    report = ok(await api.get("/souls/sam/usage", params={"by": "step"}))
    assert {row["key"]: row["usage"]["calls"] for row in report["items"]} == {
        "external_dialog": 2,
        "internal_monologue": 2,
        "mental_query": 2,
    }
    assert report["total"]["usage"]["calls"] == report["total"]["unpriced_calls"] == 6
    rows = await items(api, "/usage", by="soul")
    assert [(row["key"], row["usage"]["calls"]) for row in rows] == [("", 3), ("sam", 6)]


async def test_usage_has_prices_and_days_in_a_zone_within_a_period():
    async with open_store(clock=FakeClock(datetime(2026, 3, 1, 23, 30, tzinfo=UTC))) as store:
        await spend(store, "sam", "openai/gpt-4o-mini", MILLION)
        async with serving(spender, store=store) as api:
            (day,) = await items(api, "/usage", by="day", zone="Europe/Oslo")
            assert (day["key"], day["usd"]) == ("2026-03-02", 0.15)
            assert [row["key"] for row in await items(api, "/usage")] == ["openai/gpt-4o-mini"]
            later = ok(await api.get("/usage", params={"since": "2026-03-02T00:00:00Z"}))
            assert (later["items"], later["total"]["usage"]["calls"]) == ([], 0)


async def test_usage_leaves_out_the_souls_of_other_blueprints():
    async with open_store() as store:
        await spend(store, "sam", "mine", MILLION)
        async with serving(Blueprint("Other"), store=store) as api:
            assert await items(api, "/usage") == []
            assert refusal(await api.get("/souls/sam/usage")) == (404, "soul_not_found")


@pytest.mark.parametrize("query", ["by=colour", "zone=Mars", "zone=../x", "since=2026-01-01T00:00"])
async def test_usage_refuses_a_bad_query(api, query):
    assert refusal(await api.get(f"/usage?{query}")) == (400, "invalid_request")


async def test_request_is_what_was_sent_with_its_model_tokens_and_cached_share():
    model = FakeModel([Reply("Hm.", usage=Usage(200, 5, 1, 150))])
    model.provider, model.name = "acme", "big"
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    content = [{"type": "text", "text": "Look"}, image]
    async with serving(spender, model=model) as api:
        revision = (await say(api, content))["revision"]
        request = ok(await api.get(f"/souls/sam/history/{revision}/requests/0"))
        assert await items(api, f"/souls/sam/history/{revision}/requests") == [request]
    sent = [(record.role, record.text) for record in model.requests[0].messages]
    assert [(record["role"], record["text"]) for record in request["messages"]] == sent
    assert content in [record["content"] for record in request["messages"]]
    assert [request[key] for key in ("step", "provider", "model", "cached_share")] == [
        "external_dialog",
        "acme",
        "big",
        0.75,
    ]
    assert (request["usage"]["input_tokens"], request["usage"]["output_tokens"]) == (200, 5)


async def test_request_names_the_model_that_a_fallback_reached():
    first, second = FakeModel([ProviderError("Down.")]), FakeModel(["Hi."])
    first.name, second.name = "first", "second"
    async with serving(spender, model=FallbackModel(first, second)) as api:
        await say(api, "hi")
        (request,) = await items(api, "/souls/sam/history/1/requests")
    assert request["model"] == "second"


async def test_requests_are_paged_and_a_fork_has_them_without_their_cost(api):
    await say(api, "hi")
    path = "/souls/sam/history/1/requests"
    first = ok(await api.get(path, params={"limit": 2}))
    rest = ok(await api.get(path, params={"offset": first["next"]}))
    both = first["items"] + rest["items"]
    assert [r["step"] for r in both] == ["internal_monologue", "mental_query", "external_dialog"]
    assert rest["next"] is None
    ok(await api.post("/souls/sam/fork", json={"id": "copy"}))
    copied = await items(api, "/souls/copy/history/1/requests")
    assert [(r["messages"], r["usage"]) for r in copied] == [(r["messages"], None) for r in both]


async def test_missing_request_is_not_found(api):
    await say(api, "hi")
    assert await items(api, "/souls/sam/history/0/requests") == []
    for path, code in {
        "sam/history/0/requests/0": "request_not_found",
        "sam/history/1/requests/3": "request_not_found",
        f"sam/history/{10**30}/requests": "revision_not_found",
        "kim/history/1/requests/0": "soul_not_found",
    }.items():
        assert refusal(await api.get(f"/souls/{path}")) == (404, code)
