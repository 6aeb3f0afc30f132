"""Seeded fuzzing of the readers of a response. SOULMEM_FUZZ=50 runs fifty times as much."""

import json
import os
import random

import pytest

from soulmem import Memory, ModelError, Reply
from soulmem.models.anthropic.replies import MessagesReply
from soulmem.models.chat.replies import ChatReply
from soulmem.models.ollama.replies import OllamaReply
from soulmem.models.responses.replies import ResponsesReply
from soulmem.models.transport.failures import Failure, reported
from soulmem.models.transport.order import alternating, as_message
from soulmem.models.transport.response import read_response
from soulmem.models.transport.schemas import wire_schema
from soulmem.models.transport.typed_text import Unwrap
from tests.support.wire_cases import CASES, call
from tests.support.wire_server import DONE, delta, event
from tests.support.wire_siblings import SIBLINGS

pytestmark = pytest.mark.slow

ROUNDS = 1000 * int(os.environ.get("SOULMEM_FUZZ", "1"))
READERS = {"responses": ResponsesReply, "messages": MessagesReply, "ollama": OllamaReply}


def bodies_of(cases):
    return [
        ("".join(r["sse"]) if "sse" in r else r.get("text") or json.dumps(r["json"])).encode()
        for case in cases
        for r in case["replies"]
    ]


BODIES = bodies_of(CASES)
NOISE = [
    b"\n",
    b"\r",
    b"\r\n",
    b"\n\n",
    b"data:",
    b"error:",
    b"event: error",
    b"[DONE]",
    b"{",
    b"}",
]
NOISE += [b'"', b"\\", b":", b" ", b"\xef\xbb\xbf", b"\xff", b"\0", b"null", b"[" * 2000]
ODDITIES = [None, True, 0, -1, 1.5, float("inf"), "", "x", "\ud800", [], [None], [[1]], {}, {"": 1}]
LETTERS = [
    "a",
    " ",
    "\n",
    "\r",
    "\u2028",
    "é",
    "😀",
    '"',
    "\\",
    "{",
    "}",
    "]",
    ",",
    "data: ",
    "```",
]


class Response:
    """A body that arrives in the given pieces."""

    is_closed = True

    def __init__(self, pieces):
        self.pieces, self.headers = pieces, {}

    async def aiter_bytes(self):
        for piece in filter(None, self.pieces):
            yield piece

    async def aclose(self):
        pass


async def read(pieces, schema=None, reader=ChatReply):
    """The reply, or the kind of the error."""

    async def send():
        return Response(pieces)

    try:
        items = read_response(
            send, reader(), stream=True, filters=[Unwrap(schema)] if schema else []
        )
        *texts, reply = [item async for item in items]
    except Failure as failure:
        return failure.kind
    except ModelError as error:
        return type(error)
    assert reply.text.startswith("".join(texts))
    return reply


def gist(read):
    if not isinstance(read, Reply):
        return "an error"
    return read.text, read.reasoning, read.incomplete, [c.arguments for c in read.tool_calls]


def cut(whole, chance):
    cuts = sorted(chance.choices(range(len(whole) + 1), k=chance.choice([1, 3, 40])))
    return [whole[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]


def words(chance):
    return "".join(chance.choices(LETTERS, k=chance.randint(0, 8)))


def oddly(data, chance):
    """JSON data in which some values have another type."""
    if chance.random() < 0.06:
        return chance.choice(ODDITIES)
    if isinstance(data, dict):
        return {key: oddly(value, chance) for key, value in data.items()}
    return [oddly(item, chance) for item in data] if isinstance(data, list) else data


async def test_a_damaged_body_reads_the_same_however_it_is_split():
    chance = random.Random(0)
    for _ in range(ROUNDS):
        body = chance.choice(BODIES)
        for _ in range(chance.randint(1, 3)):
            at = chance.choice([0, len(body), chance.randint(0, len(body))])
            body = body[:at] + chance.choice(NOISE) + body[at + chance.choice([0, 0, 1, 30]) :]
        assert gist(await read(cut(body, chance))) == gist(await read([body])), body


async def test_fields_of_any_type_give_a_reply_or_one_of_our_errors():
    chance = random.Random(0)
    whole = [b for b in BODIES if b.endswith((b"}", b"}\n\n", DONE.encode())) and b"{no" not in b]
    for _ in range(ROUNDS):
        lines = [line.removeprefix(b"data: ") for line in chance.choice(whole).split(b"\n")]
        data = [oddly(json.loads(x), chance) for x in lines if x[:2] == b'{"' and x[-1:] == b"}"]
        found = await read(["".join([*map(event, data), DONE]).encode()])
        assert isinstance(found, Reply) or issubclass(found, ModelError)
        assert isinstance(reported(data, 400).error("model", []), ModelError)


@pytest.mark.parametrize("form", READERS)
async def test_other_formats_survive_odd_fields_and_run_no_cut_call(form):
    chance, reader = random.Random(0), READERS[form]
    bodies = bodies_of(case for case in SIBLINGS if case["format"] == form)
    write = (lambda data: json.dumps(data) + "\n") if form == "ollama" else event
    for _ in range(ROUNDS):
        body = chance.choice(bodies)
        lines = [line.removeprefix(b"data: ") for line in body.split(b"\n")]
        data = [oddly(json.loads(x), chance) for x in lines if x[:2] == b'{"' and x[-1:] == b"}"]
        found = await read(["".join(map(write, data)).encode()], reader=reader)
        assert isinstance(found, Reply) or issubclass(found, ModelError)

        whole = gist(await read([body], reader=reader))
        assert gist(await read(cut(body, chance), reader=reader)) == whole
        part = gist(await read([body[: chance.randint(0, len(body))]], reader=reader))
        assert part in ("an error", whole)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
async def test_any_value_survives_its_wrapper_its_fence_and_any_split(newline):
    chance, schema = random.Random(0), wire_schema(list[str])
    for _ in range(ROUNDS // 3):
        value = [words(chance) for _ in range(chance.randint(0, 3))]
        text = json.dumps({"value": value}, ensure_ascii=chance.random() < 0.5)
        text = chance.choice(["%s", "```json\n%s\n```", '<think>{"value": []}</think>%s']) % text
        body = "".join([*map(delta, cut(text, chance)), DONE]).replace("\n", newline)
        reply = await read(cut(body.encode(), chance), schema)
        assert json.loads(reply.text) == value


async def test_no_call_is_lost_or_merged_and_none_survives_a_cut():
    chance = random.Random(0)
    for _ in range(ROUNDS):
        wanted = [(chance.choice("ab"), {"text": f"{words(chance)}{n}"}) for n in range(3)]
        index = chance.choice([lambda n: n, lambda n: 0, lambda n: None])
        call_id = chance.choice([lambda n: f"id{n}", lambda n: "same", lambda n: ""])
        fragments = []
        for n, (name, arguments) in enumerate(wanted):
            first, *rest = cut(json.dumps(arguments), chance)
            fragments += [call(first, name, index=index(n), id=call_id(n))]
            fragments += [call(piece, index=index(n)) for piece in rest]
        body = "".join(fragments).encode()
        reply = await read([body, delta(finish="tool_calls").encode()])
        assert [(each.name, each.arguments) for each in reply.tool_calls] == wanted
        assert len({each.id for each in reply.tool_calls}) == 3
        assert gist(await read([body[: chance.randint(0, len(body))]])) == "an error"


def test_any_records_alternate_and_keep_their_text():
    chance = random.Random(0)
    for _ in range(ROUNDS):
        roles = chance.choices(["system", "user", "assistant"], [1, 3, 3], k=chance.randint(0, 9))
        records = [Memory(r, chance.choice(["", f"<{n}>", f"<{n}>"])) for n, r in enumerate(roles)]
        sent = map(as_message, alternating(records))
        messages = [{"role": message.role, "content": message.content} for message in sent]
        turns = [m["role"] for m in messages[messages[0]["role"] == "system" :]]
        assert turns == ["user", "assistant"] * (len(turns) // 2) + ["user"]
        texts = [line for m in messages for line in m["content"].split() if line[0] == "<"]
        assert texts == [record.text for record in records if record.text]
