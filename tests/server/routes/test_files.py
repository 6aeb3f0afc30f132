from soulmem.formats import load_character
from tests.formats.files import ELIZA, as_bytes, card, chatgpt, file, lines, png, tavern, zipped
from tests.server.serving import items, ok, refusal, say, serving, transcript


async def test_a_cards_greeting_and_picture_are_served():
    async with serving(load_character(file(png(chara=card())), user="Sam")) as api:
        me = ok(await api.get("/me"))
        assert (me["greeting"], me["picture"]) == ("Come in, Sam.", True)
        picture = await api.get("/picture")
        assert (picture.content, picture.headers["content-type"]) == (png(), "image/png")
        ok(await api.post("/souls", json={"id": "sam"}))
        assert await transcript(api) == ["Come in, Sam."]


async def test_another_blueprint_has_neither(api):
    me = ok(await api.get("/me"))
    assert (me["greeting"], me["picture"]) == (None, False)
    assert refusal(await api.get("/picture")) == (404, "picture_not_found")


async def test_an_upload_is_added_once(api):
    body = zipped({"conversations.json": [chatgpt()]})
    counts = {"format": "a ChatGPT export", "chats": 1, "messages": 2}
    assert ok(await api.post("/souls/sam/chats", content=body)) == counts | {"added": 2}
    assert ok(await api.post("/souls/sam/chats", content=body)) == counts | {"added": 0}
    await say(api, "hi")
    assert await transcript(api) == ["I have a dog.", "Dogs are welcome.", "hi", "You said hi"]


async def test_times_with_no_zone_are_in_the_one_given(api):
    body = lines(*tavern("March 1, 2026 6:30pm", None))
    ok(await api.post("/souls/sam/chats", params={"zone": "Asia/Tokyo"}, content=body))
    assert (await items(api, "/souls/sam/messages"))[0]["time"].startswith("2026-03-01T09:30")


async def test_a_refused_upload_makes_no_soul(api):
    response = await api.post("/souls/sam/chats?name=eve.json", content=as_bytes(ELIZA))
    assert refusal(response) == (400, "invalid_request")
    assert "eve.json is an elizaOS character" in response.text
    assert await items(api, "/souls") == []
