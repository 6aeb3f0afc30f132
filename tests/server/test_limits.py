"""What a soul's token may use: waiting turns, feeds, a rate and a daily budget. And revoking it."""

import asyncio
import re
import time
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from soulmem import Reply, Usage, UsageError
from soulmem.server import create_app, limits
from soulmem.soul import Blueprint
from soulmem.store import open_store
from soulmem.testing import FakeClock, FakeModel
from tests.server.serving import TOKEN, bearer, eventually, frames, ok, refusal, say, serving
from tests.support.souls import Gate, until

# The routes that an end user may write to, besides those that `limits` names.
PAID = {
    "send_message",
    "hear_message",
    "regenerate",
    "edit_message",
    "approve_call",
    "reject_call",
    "create_chat_completion",
}


@asynccontextmanager
async def served(blueprint=None, **options):
    """A client with the main token, and in `own` the headers of Sam's token."""
    options = {"model": FakeModel(auto=True), "token": TOKEN} | options
    async with serving(blueprint or Blueprint("Ada"), **options) as api:
        api.own = await new_token(api, "sam")
        yield api


async def new_token(api, soul):
    await api.post("/souls", json={"id": soul})
    return bearer(ok(await api.post(f"/souls/{soul}/token"))["token"])


def send(api, headers, soul="sam"):
    return api.post(f"/souls/{soul}/messages", json={"content": "Hi"}, headers=headers)


def held(gate):
    async def answer(request):
        await gate.wait()
        return "Yes."

    return FakeModel([answer] * 100)


def writing_routes(api):
    for path, methods in api.app.openapi()["paths"].items():
        for method, operation in methods.items():
            if method != "get":
                filled = re.sub(r"{\w+}", "1", path.replace("{soul_id}", "sam"))
                yield operation["operationId"], method, filled


async def test_eight_turns_may_wait_behind_the_running_one():
    async with served(model=held(gate := Gate())) as api:
        sent = [asyncio.create_task(send(api, api.own)) for _ in range(12)]
        await until(lambda: sum(task.done() for task in sent) == 3)
        others = [send(api, None), send(api, await new_token(api, "kim"), "kim")]
        others = list(map(asyncio.create_task, others))
        refused = next(task.result() for task in sent if task.done())
        gate.open()
        assert refusal(refused) == (429, "too_many_turns") and refused.headers["Retry-After"] == "5"
        assert [r.status_code for r in await asyncio.gather(*sent)].count(200) == 9
        assert all(response.is_success for response in await asyncio.gather(*others))
        ok(await send(api, api.own))


async def test_turn_counts_until_it_ends_though_its_client_has_left():
    ada, gate = Blueprint("Ada"), Gate()

    @ada.process
    async def answer(memory, turn):
        await turn.say("Let me see.")
        await gate.wait()
        return memory

    async with served(ada, max_waiting=0) as api:
        body = {"content": "Hi", "stream": True}
        async with api.stream("POST", "/souls/sam/messages", json=body, headers=api.own) as stream:
            await anext(frames(stream))
        await asyncio.sleep(0.05)
        assert refusal(await send(api, api.own)) == (429, "too_many_turns")
        assert ok(await api.post("/souls/sam/interrupt", headers=api.own))["interrupted"]
        gate.open()

        async def is_taken():
            return (await send(api, api.own)).is_success

        await eventually(is_taken)


async def test_request_that_fails_gives_its_place_back():
    async with served(max_waiting=0, model=FakeModel([UsageError("No."), "Yes."])) as api:
        for body, status in [({}, 400), ({"content": 5}, 400), ({"content": "Hi"}, 500)]:
            response = await api.post("/souls/sam/messages", json=body, headers=api.own)
            assert response.status_code == status
        ok(await send(api, api.own))


async def test_every_route_that_writes_is_accounted_for():
    """A new route for end users fails here, until it is listed as paid or named in `limits`."""
    async with served(user_approves=["*"], user_forgets=True, max_rate=1000) as api:
        routes = list(writing_routes(api))
        allowed = {
            name
            for name, method, path in routes
            if (await api.request(method, path, headers=api.own)).status_code != 403
        }
        assert allowed == PAID | limits.UNPAID | limits.NEVER_LIMITED

    async with served(model=held(gate := Gate()), max_waiting=0) as api:
        running = asyncio.create_task(send(api, api.own))
        await gate.reached.wait()
        statuses = {
            name: (await api.request(method, path, headers=api.own)).status_code
            for name, method, path in routes
            if name not in limits.NEVER_LIMITED
        }
        gate.open()
        await running
        assert statuses == dict.fromkeys(statuses, 429)


async def test_no_route_that_reads_calls_a_model():
    async with served(model=(model := FakeModel(auto=True))) as api:
        await say(api, "Hi")
        for path, methods in api.app.openapi()["paths"].items():
            if methods.get("get", {}).get("operationId") not in (None, *limits.FEEDS):
                filled = re.sub(r"{\w+}", "1", path.replace("{soul_id}", "sam"))
                assert (await api.get(filled, headers=api.own)).status_code < 500
    assert len(model.requests) == 1


async def test_feeds_are_limited_until_one_closes():
    async with served(max_feeds=2) as api, AsyncExitStack() as stack:

        def follow(headers):
            return stack.enter_async_context(api.stream("GET", "/souls/sam/feed", headers=headers))

        async def is_taken():
            return (await follow(api.own)).is_success

        first, second, third = [await follow(api.own) for _ in range(3)]
        await third.aread()
        assert second.is_success and refusal(third) == (429, "too_many_feeds")
        assert (await follow(None)).is_success
        ok(await send(api, api.own))
        await first.aclose()
        await eventually(is_taken)


async def test_rate_allows_a_burst_and_then_a_steady_pace(monkeypatch):
    now = time.monotonic()
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: now))
    async with served(max_rate=3) as api:
        for _ in range(3):
            ok(await send(api, api.own))
        refused = await send(api, api.own)
        assert refusal(refused) == (429, "too_many_messages")
        assert refused.headers["Retry-After"] == "20"
        ok(await api.get("/souls/sam/messages", headers=api.own))
        ok(await send(api, None))
        now += 20
        assert [(await send(api, api.own)).status_code for _ in range(2)] == [200, 429]


async def test_daily_budget_lasts_until_the_blueprints_midnight(location):
    clock = FakeClock(datetime(2030, 1, 1, 22, tzinfo=UTC))
    model = FakeModel([Reply("Yes.", usage=Usage(500, 100))] * 9)
    async with (
        open_store(location, clock=clock) as store,
        served(
            Blueprint("Ada", zone="Europe/Oslo"), store=store, model=model, daily_tokens=1000
        ) as api,
    ):
        assert [(await send(api, api.own)).status_code for _ in range(3)] == [200, 200, 429]
        ok(await api.post("/souls/sam/undo", headers=api.own))
        ok(await api.put("/souls/sam/zone", json={"zone": "Asia/Tokyo"}, headers=api.own))
        for name, method, path in writing_routes(api):
            if name in PAID:
                refused = await api.request(method, path, headers=api.own)
                assert refusal(refused) == (429, "daily_budget_spent"), name
                assert refused.headers["Retry-After"] == "3600"
        ok(await send(api, await new_token(api, "kim"), "kim"))
        ok(await send(api, None))
        clock.advance(timedelta(hours=1))
        ok(await send(api, api.own))


async def test_revoked_token_stays_revoked_and_its_feed_ends(location):
    async with served(store=location) as api:
        kims = await new_token(api, "kim")
        await say(api, "Hi")
        async with api.stream("GET", "/souls/sam/feed", headers=api.own) as feed:
            assert (await api.delete("/souls/sam/token")).status_code == 204
            await say(api, "A secret")
            assert b"secret" not in await feed.aread()
        ok(await api.post("/souls/sam/rewind", json={"revision": 0}))
        export = ok(await api.get("/souls/sam/export"))
        renewed = await new_token(api, "sam")
        await api.delete("/souls/sam")
        await api.app.state.host.store.import_soul(export)
        assert refusal(await send(api, api.own)) == (401, "invalid_api_key")
        ok(await send(api, renewed))
        ok(await send(api, kims, "kim"))
        assert refusal(await api.delete("/souls/nobody/token")) == (404, "soul_not_found")


@pytest.mark.parametrize(
    "field, most, over",
    [
        ("data", {"a": [0] * 19_999}, {"a": [{"b": 0}] * 10_000}),
        ("content", [{"type": "text", "text": "a"}] * 1000, [{"type": "text", "text": "a"}] * 1001),
    ],
    ids=["data", "content"],
)
async def test_message_of_too_many_pieces_is_refused(field, most, over):
    async with served() as api:
        ok(await api.post("/souls/sam/hear", json={"content": "Hi", field: most}))
        refused = await api.post("/souls/sam/messages", json={"content": "Hi", field: over})
        assert refused.status_code == 400 and refused.json()["error"]["param"] == field


@pytest.mark.parametrize("name", ["max_waiting", "max_feeds", "max_rate", "daily_tokens"])
def test_limit_must_be_a_count(name):
    with pytest.raises(UsageError, match=name):
        create_app(Blueprint("Ada"), **{name: -1})
