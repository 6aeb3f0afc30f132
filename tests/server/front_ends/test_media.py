"""Photos and audio that a front end sends again with every message."""

import base64
import json

import pytest

from soulmem.server.front_ends.media import LEFT_OUT, RESENT_FACTOR, without_old_media
from tests.server.front_ends.chatting import front_end
from tests.server.serving import refusal

LIMIT = 20_000


def data(number, size=9_000):
    return base64.b64encode(b"\xff\xd8\xff" + bytes([255 - number]) * size).decode()


def photo(number, size=9_000):
    image = {"url": f"data:image/jpeg;base64,{data(number, size)}"}
    return [{"type": "text", "text": f"Photo {number}."}, {"type": "image_url", "image_url": image}]


async def test_chat_goes_on_and_the_soul_gets_each_photo_whole():
    async with front_end(max_body=LIMIT) as front:
        chat = await front.talk(*map(photo, range(5)))
        await front.send(*chat[:-1])
        assert await front.heard() == [f"Photo {number}." for number in range(5)]
        sent = str([record.to_message() for record in front.model.requests[-1].messages])
        assert data(4) in sent and LEFT_OUT not in sent


@pytest.mark.parametrize(
    "chat",
    [
        [photo(0, LIMIT)],
        [photo(0) + photo(1)],
        ["x " * LIMIT, "Hi.", "Hello."],
        [photo(0, LIMIT * RESENT_FACTOR), "Hi.", "Hello."],
    ],
    ids=["one photo", "two new photos", "text", "all"],
)
async def test_limit_still_holds_for_everything_else(chat):
    async with front_end(max_body=LIMIT) as front:
        assert refusal(await front.post(*chat)) == (413, "body_too_large")
        assert not front.model.requests


@pytest.mark.parametrize("size", [1, 7, 4096, 10**6])
@pytest.mark.parametrize("slash", ["/", "\\/"])
async def test_body_stays_json_however_it_is_split(size, slash):
    audio = {"type": "input_audio", "input_audio": {"data": data(0, 900), "format": "wav"}}
    raw = json.dumps([photo(0, 900), [audio], photo(1, 900)]).replace("/", slash).encode()
    limit = len(raw) - 1500 if slash == "/" else len(raw) - 3000
    starts = iter(range(0, len(raw), size))

    async def receive():
        end = (start := next(starts)) + size
        return {"type": "http.request", "body": raw[start:end], "more_body": end < len(raw)}

    body = (await without_old_media(receive, limit)())["body"]
    assert len(body) <= limit
    assert json.loads(body)[-1] == photo(1, 900)
