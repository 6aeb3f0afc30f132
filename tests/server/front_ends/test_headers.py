"""Which soul a request reaches."""

import json
from base64 import urlsafe_b64encode

import pytest

from tests.server.front_ends.chatting import front_end
from tests.server.serving import bearer, items, ok, refusal


def plain(user):
    return {"X-OpenWebUI-User-Id": user}


def signed(user):
    claims = urlsafe_b64encode(json.dumps({"sub": user}).encode()).decode().rstrip("=")
    return {"X-OpenWebUI-User-Jwt": f"e30.{claims}.signature"}


@pytest.mark.parametrize("forward", [plain, signed])
async def test_each_forwarded_user_has_a_soul(front, forward):
    await front.send("My locker is 4711.", headers=forward("sam"))
    await front.send("Hello.", headers=forward("kim"), user="sam")
    assert "4711" not in front.read()
    assert (await front.heard("sam"), await front.heard("kim")) == (
        ["My locker is 4711."],
        ["Hello."],
    )


async def test_forwarded_user_counts_on_a_server_with_no_token():
    async with front_end() as front:
        await front.send("Hello.", headers=plain("sam"))
        assert await front.heard("sam") == ["Hello."]


@pytest.mark.parametrize("forward", [plain, signed])
async def test_souls_token_stays_with_its_soul(front, forward):
    await front.send("My locker is 4711.", user="sam")
    await front.send("Hello.", user="kim")
    kim = bearer(ok(await front.api.post("/souls/kim/token"))["token"])
    await front.send("Which locker?", headers=kim | forward("sam"))
    assert "4711" not in front.read()
    assert await front.heard("kim") == ["Hello.", "Which locker?"]
    for task in ({}, {"X-OpenWebUI-Task": "title_generation"}):
        response = await front.post("Hi.", headers=kim | task | forward("kim"), user="sam")
        assert refusal(response) == (403, "forbidden")


@pytest.mark.parametrize(
    "headers",
    [
        plain(""),
        plain("{{USER_ID}}"),
        plain("x" * 501),
        signed(None),
        {"X-OpenWebUI-User-Jwt": "not.a.jwt"},
        {"X-OpenWebUI-User-Jwt": "nodots"},
    ],
)
async def test_user_who_is_not_named_does_not_get_the_shared_soul(front, headers):
    assert refusal(await front.post("Hello.", headers=headers)) == (400, "invalid_request")
    assert await items(front.api, "/souls") == []
