"""Keeps a chat within the size limit, although a front end resends all its photos each time."""

import re

from starlette.types import Message, Receive

RESENT_FACTOR = 64
"""How many times the limit a chat may be before its earlier photos and audio are left out."""

LEFT_OUT = "LeftOutBySoulmem" * 16
"""Stands in for base64 data. It is base64 too, so data that arrives after it is found with it."""

_DATA = re.compile(rb'(?:;base64,|"data":\s?")([A-Za-z0-9+/=\\]{256,}[A-Za-z0-9+/=])')


def without_old_media(receive: Receive, limit: int) -> Receive:
    """Return a `receive` that reads a JSON body, and drops its oldest base64 data to fit `limit`.

    It holds little more than `limit` bytes, and stops reading when nothing is left to drop.
    """

    async def receive_body() -> Message:
        body, start = bytearray(), 0
        while (message := await receive())["type"] == "http.request":
            body += message.get("body", b"")
            while len(body) > limit and (data := _DATA.search(body, start)):
                start = data.start()
                body[data.start(1) : data.end(1)] = LEFT_OUT.encode()
            if len(body) > limit or not message.get("more_body"):
                return {**message, "body": bytes(body)}
        return message

    return receive_body
