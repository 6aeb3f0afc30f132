"""Calls that wait, and tool progress, over HTTP."""

from contextlib import asynccontextmanager

import pytest

from soulmem import ToolCall
from soulmem.testing import FakeModel
from tests.server.serving import TOKEN, client_of, frames, items, ok, refusal, say, serving
from tests.support.shop import REFUND, clerk, refund

CALLS = "/souls/sam/calls"


@asynccontextmanager
async def shop(*script, tool=refund, **options):
    """The developer's client, Sam's client, the call that waits, and the refunds made."""
    paid = []
    model = FakeModel([REFUND, "I have asked.", *script])
    blueprint = clerk(tool, deps=lambda _: paid)
    async with serving(blueprint, model=model, token=TOKEN, **options) as api:
        await say(api, "Refund order 17.")
        (call,) = await items(api, CALLS)
        async with client_of(api.base_url, ok(await api.post("/souls/sam/token"))["token"]) as user:
            yield api, user, call, paid


async def decisions(api):
    found = await items(api, "/souls/sam/events", limit=200)
    return [e["source"] for e in found if e["type"].endswith(("tool.approved", "tool.rejected"))]


async def test_developer_approves_a_call_once_and_gets_the_reply():
    async with shop("It is paid.") as (api, _, call, paid):
        assert (call["name"], call["arguments"]) == ("refund", {"order": 17})
        path = f"{CALLS}/{call['id']}/approve"
        assert ok(await api.post(path, json={"author": "Kim"}))["text"] == "It is paid."
        assert refusal(await api.post(path)) == (404, "call_not_found")
        assert (len(paid), await items(api, CALLS), await decisions(api)) == (1, [], ["Kim"])


async def test_developer_rejects_a_call():
    async with shop("I am sorry.") as (api, _, call, paid):
        reply = ok(await api.post(f"{CALLS}/{call['id']}/reject", json={"reason": "Too late"}))
        assert (reply["text"], paid, await decisions(api)) == ("I am sorry.", [], ["developer"])


async def test_end_user_can_neither_see_nor_decide_a_call_by_default():
    async with shop() as (api, user, call, paid):
        assert refusal(await user.get(CALLS)) == (403, "forbidden")
        for verb in ("approve", "reject"):
            assert refusal(await user.post(f"{CALLS}/{call['id']}/{verb}")) == (403, "forbidden")
            as_proposal = await user.post(f"/souls/sam/proposals/{call['id']}/{verb}")
            assert refusal(as_proposal) == (404, "proposal_not_found")
        assert (paid, await items(api, CALLS)) == ([], [call])


async def test_end_user_decides_only_the_tools_that_the_operator_named():
    async with shop(user_approves=["book"]) as (_, user, call, paid):
        assert await items(user, CALLS) == []
        assert refusal(await user.post(f"{CALLS}/{call['id']}/approve")) == (404, "call_not_found")
    async with shop("It is paid.", user_approves=["refund"]) as (api, user, call, paid):
        path = f"{CALLS}/{call['id']}/approve"
        for more in ({"author": "The boss"}, {"again": True}, {"tools": True}):
            assert refusal(await user.post(path, json=more)) == (403, "forbidden")
        ok(await user.post(path))
        assert (len(paid), await decisions(api)) == (1, ["user"])


async def test_call_of_unknown_outcome_is_listed_and_needs_again():
    def flaky(order: int):
        raise ConnectionResetError

    async with shop("Hm.", "Hm again.", tool=flaky, user_approves="*") as (api, user, call, _):
        path = f"{CALLS}/{call['id']}"
        ok(await api.post(f"{path}/approve"))
        assert await items(api, CALLS, status="unknown") == [call]
        assert refusal(await api.post(f"{path}/approve")) == (409, "conflict")
        assert refusal(await user.post(f"{path}/reject")) == (403, "forbidden")
        assert ok(await api.post(f"{path}/approve", json={"again": True}))["text"] == "Hm again."


@pytest.mark.parametrize("tools", [False, True])
async def test_stream_has_tool_progress_only_when_the_developer_asks(tools):
    async with shop(ToolCall("refund", {"order": 18}), "Asked.") as (api, user, _, _):
        body = {"content": "And 18.", "stream": True, "tools": tools}
        if tools:
            assert refusal(await user.post("/souls/sam/messages", json=body)) == (403, "forbidden")
        async with api.stream("POST", "/souls/sam/messages", json=body) as response:
            seen = {frame["event"]: frame["data"] async for frame in frames(response)}
    assert list(seen) == ["tool_started", "tool_ended"] * tools + ["text", "done"]
    if tools:
        assert seen["tool_started"].items() < seen["tool_ended"].items()
        assert seen["tool_ended"]["status"] == "waiting"
