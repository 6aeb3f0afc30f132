"""A client that sends the whole chat each time, as a front end does."""

import itertools
import json
from contextlib import asynccontextmanager

from soulmem.soul import Blueprint
from soulmem.testing import FakeModel
from tests.server.serving import items, ok, serving


def numbering():
    """A model whose replies all differ."""
    numbers = itertools.count(1)
    return FakeModel([lambda request: f"Reply {next(numbers)}, in full."] * 100)


def system(text):
    return {"role": "system", "content": text}


def in_chat(id, *, first=False):
    """Open WebUI's headers. With `first`, those that say that a message begins its chat."""
    marks = {"X-OpenWebUI-User-Message-Id": "m1", "X-OpenWebUI-User-Message-Parent-Id": ""}
    return {"X-OpenWebUI-Chat-Id": id} | (marks if first else {})


class FrontEnd:
    def __init__(self, api, model):
        self.api, self.model = api, model

    async def post(self, *chat, headers=None, **fields):
        """Contents are the user's and the soul's in turn. A dict is sent as it is."""
        roles = itertools.cycle(("user", "assistant"))
        messages = [m if isinstance(m, dict) else {"role": next(roles), "content": m} for m in chat]
        body = {"model": "Ada", "messages": messages, **fields}
        return await self.api.post("/v1/chat/completions", json=body, headers=headers)

    async def send(self, *chat, **options):
        response = await self.post(*chat, **options)
        if not options.get("stream"):
            return ok(response)["choices"][0]["message"]["content"]
        *chunks, end = [line[6:] for line in response.text.splitlines() if line.startswith("data")]
        assert end == "[DONE]"
        return "".join(json.loads(c)["choices"][0]["delta"].get("content", "") for c in chunks)

    async def talk(self, *texts, after=(), **options):
        """Send each text in turn, and return the whole chat."""
        chat = list(after)
        for text in texts:
            chat += [text, await self.send(*chat, text, **options)]
        return chat

    def read(self):
        """All that the model read for its last reply."""
        return "\n".join(record.text for record in self.model.requests[-1].messages)

    async def heard(self, soul="default", field="text"):
        messages = await items(self.api, f"/souls/{soul}/messages")
        return [message[field] for message in reversed(messages) if message["role"] == "user"]


@asynccontextmanager
async def front_end(blueprint=None, model=None, **options):
    model = model or numbering()
    async with serving(blueprint or Blueprint("Ada"), model=model, **options) as api:
        yield FrontEnd(api, model)
