"""The main token, and the token of one soul."""

import re

import pytest

from soulmem import InvalidOutputError
from soulmem.testing import FakeModel
from tests.server.serving import (
    THOUGHT,
    TOKEN,
    bearer,
    client_of,
    frames,
    items,
    ok,
    refusal,
    say,
    serving,
)

FOR_END_USERS = {
    "get_identity",
    "get_picture",
    "get_soul",
    "list_messages",
    "send_message",
    "regenerate",
    "undo",
    "edit_message",
    "list_alternatives",
    "choose_alternative",
    "hear_message",
    "interrupt",
    "list_failures",
    "get_zone",
    "set_zone",
    "list_blocks",
    "get_block",
    "get_block_by_id",
    "list_proposals",
    "approve_proposal",
    "reject_proposal",
    "follow_events",
    "why",
    "list_models",
    "get_model",
    "create_chat_completion",
}


def operations(api, **values):
    """Every route but /health, so that a new one is held to these tests too."""
    values = {"soul_id": "sam", "revision": "1", "label": "human"} | values
    for path, methods in api.app.openapi()["paths"].items():
        for method, operation in methods.items() if path != "/health" else ():
            filled = re.sub(r"{(\w+)}", lambda found: values.get(found[1], "x"), path)
            yield operation["operationId"], method.upper(), filled


async def token_of(api, soul="sam"):
    return ok(await api.post(f"/souls/{soul}/token"))["token"]


@pytest.fixture
async def user(api):
    """Sam's client. Sam's soul has thought, changed a block and made two proposals."""
    for text in ("jot: Likes tea", "note: Is quick", "share: For all"):
        await say(api, text)
    await say(api, "jot: Kim's secret", soul="kim")
    async with client_of(api.base_url, await token_of(api)) as client:
        yield client


@pytest.mark.parametrize(
    "token", [None, "wrong", "soul.c2Ft.AAAA", "soul.", "soul.AA.x", "soul.%.x"]
)
async def test_every_route_needs_a_valid_token(api, token):
    await say(api, "hi")
    async with client_of(api.base_url, token) as stranger:
        for _, method, path in operations(api):
            assert refusal(await stranger.request(method, path)) == (401, "invalid_api_key"), path
        assert ok(await stranger.get("/health")) == {"status": "ok"}


async def test_end_user_chats_and_settles_their_own_proposals(user):
    assert ok(await user.get("/me"))["soul"] == "sam"
    assert (await say(user, "hello"))["text"] == "You said hello"
    (proposal,) = await items(user, "/souls/sam/proposals")
    ok(await user.post(f"/souls/sam/proposals/{proposal['id']}/approve"))
    block = ok(await user.get("/souls/sam/blocks/student"))
    assert ok(await user.get(f"/blocks/{block['id']}"))["value"] == "New here.\nIs quick"


async def test_end_user_is_refused_all_other_routes(api, user):
    for name, method, path in operations(api):
        if name not in FOR_END_USERS:
            assert refusal(await user.request(method, path)) == (403, "forbidden"), path


@pytest.mark.parametrize("other", ["kim", "nobody"])
async def test_end_user_reaches_no_other_soul(api, user, other):
    for _, method, path in operations(api, soul_id=other):
        if path.startswith("/souls"):
            assert refusal(await user.request(method, path)) == (403, "forbidden"), path
    body = {"model": "Ada", "user": other, "messages": [{"role": "user", "content": "hi"}]}
    assert refusal(await user.post("/v1/chat/completions", json=body)) == (403, "forbidden")


async def test_end_user_reaches_no_shared_or_foreign_block(api, user):
    kims = ok(await api.get("/souls/kim/blocks/human"))["id"]
    for path in (f"/blocks/{kims}", "/blocks/school", "/souls/sam/blocks/school"):
        assert refusal(await user.get(path)) == (404, "block_not_found")
    assert "school" not in (await user.get("/souls/sam/blocks")).text
    shared = (await items(api, "/souls/sam/proposals"))[-1]["id"]
    for verb in ("approve", "reject"):
        response = await user.post(f"/souls/sam/proposals/{shared}/{verb}")
        assert refusal(response) == (404, "proposal_not_found")


async def test_end_user_reads_no_thought_anywhere(api, user):
    async def all_that_is_shown(client):
        shown = {}
        for name, method, path in operations(api):
            if method == "GET" and name != "follow_events":
                shown[name] = (await client.get(path, params={"q": "zebra"})).text
        async with client.stream("GET", "/souls/sam/feed?after=0") as response:
            async for frame in frames(response):
                shown["feed"] = shown.get("feed", "") + str(frame)
                if frame["data"].get("text") == "You said share: For all":
                    break
        return {name for name, text in shown.items() if THOUGHT in text}

    assert {"feed", "get_block_history", "export_soul"} <= await all_that_is_shown(api)
    assert await all_that_is_shown(user) == set()


async def test_end_user_is_not_told_what_a_failed_step_wrote():
    model = FakeModel([InvalidOutputError(THOUGHT)] * 20)
    async with serving(model=model, token=TOKEN) as api:
        send = {"url": "/souls/sam/messages", "json": {"content": "hi"}}
        assert THOUGHT in (await api.post(**send)).text
        response = await api.post(**send, headers=bearer(await token_of(api)))
        assert refusal(response) == (502, "model_error")
        assert response.json()["error"]["message"] == "Ada could not reply."


async def test_token_dies_with_its_soul_and_fits_no_copy(api, user):
    ok(await api.post("/souls/sam/fork", json={"id": "copy"}))
    own, copys = (await token_of(api)).split("."), (await token_of(api, "copy")).split(".")
    assert (await api.get("/me", headers=bearer(".".join([*copys[:2], own[2]])))).status_code == 401
    await api.delete("/souls/sam")
    await say(api, "I am another Sam")
    assert refusal(await user.get("/souls/sam/messages")) == (401, "invalid_api_key")


async def test_token_outlives_a_restart_but_not_the_main_token(tmp_path):
    async with serving(store=tmp_path / "s.db", token=TOKEN) as api:
        await say(api, "hi")
        headers = bearer(await token_of(api))
    for main, status in [(TOKEN, 200), ("changed", 401)]:
        async with serving(store=tmp_path / "s.db", token=main) as api:
            assert (await api.get("/me", headers=headers)).status_code == status


async def test_open_server_issues_no_token():
    async with serving() as api:
        await say(api, "hi")
        assert refusal(await api.post("/souls/sam/token")) == (409, "token_not_set")
