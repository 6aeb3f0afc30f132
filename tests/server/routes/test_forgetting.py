from tests.server.serving import (
    THOUGHT,
    TOKEN,
    bearer,
    items,
    ok,
    refusal,
    say,
    serving,
    transcript,
)


async def own_token(api):
    return bearer(ok(await api.post("/souls/sam/token"))["token"])


def forget(api, headers=None, **body):
    return api.post("/souls/sam/forget", json=body, headers=headers)


async def test_developer_asks_why_and_forgets():
    async with serving() as api:
        await say(api, "jot: Lives in Oslo")
        await say(api, "Hello")
        (belief,) = await items(api, "/souls/sam/why", q="oslo")
        assert (belief["label"], belief["sources"][0]["text"]) == ("human", "jot: Lives in Oslo")

        planned = ok(await forget(api, text="Oslo", dry_run=True))
        assert THOUGHT in str(planned) and planned["revision"] is None
        assert ok(await forget(api, events=[belief["sources"][0]["id"]]))["revision"] == 3
        assert await transcript(api) == ["Hello", "You said Hello"]
        assert refusal(await forget(api, text="")) == (400, "too_broad")
        assert refusal(await forget(api)) == (400, "invalid_request")


async def test_end_user_may_ask_why_but_not_forget_by_default():
    async with serving(token=TOKEN) as api:
        await say(api, "jot: Lives in Oslo", data={"internal": "x"})
        own = await own_token(api)
        shown = ok(await api.get("/souls/sam/why", headers=own))
        assert "Lives in Oslo" in str(shown) and not shown["can_forget"]
        assert "Staff only" not in str(shown) and "internal" not in str(shown)
        assert refusal(await forget(api, own, text="Oslo", dry_run=True)) == (403, "forbidden")


async def test_end_user_who_may_forget_sees_no_thought_and_cannot_erase_the_persona():
    async with serving(token=TOKEN, user_forgets=True) as api:
        await say(api, "jot: Ada is kind")
        own = await own_token(api)
        (thought,) = [e for e in await items(api, "/souls/sam/events") if e["text"] == THOUGHT]
        assert refusal(await forget(api, own, events=[thought["id"]])) == (400, "invalid_request")
        assert refusal(await forget(api, own, text="Ada", force=True)) == (403, "forbidden")

        report = ok(await forget(api, own, text="Ada"))

        assert THOUGHT not in str(report) and report["revision"] and await transcript(api) == []
        assert [b["text"] for b in await items(api, "/souls/sam/why", q="Ada")] == ["I am Ada."]
