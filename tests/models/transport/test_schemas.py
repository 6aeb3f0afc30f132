import json
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from soulmem import InvalidOutputError, TruncatedError, create_cognitive_step
from tests.support.wire_server import DONE, completion, delta, failure, streamed


class Pet(BaseModel):
    name: str


class Owner(BaseModel):
    pet: Pet = Field(description="The best one")
    nickname: str | None = None


class Defaults(BaseModel):
    mood: str = "calm"


class Scores(BaseModel):
    scores: dict[str, int]


class Tree(BaseModel):
    children: list["Tree"]


def ask(schema):
    return create_cognitive_step(command="Go.", schema=schema)


def obeys_strict_mode(node):
    if isinstance(node, list):
        return all(map(obeys_strict_mode, node))
    if not isinstance(node, dict):
        return True
    closed = node.get("additionalProperties") is False and node["required"] == [*node["properties"]]
    plain = not {"default", "$ref"} & node.keys() and (closed or node.get("type") != "object")
    return plain and obeys_strict_mode(list(node.values()))


@pytest.mark.parametrize(
    ("schema", "text", "value", "strict"),
    [
        (Owner, '{"pet": {"name": "Rex"}, "nickname": null}', Owner(pet=Pet(name="Rex")), True),
        (list[Pet], '{"value": [{"name": "Rex"}]}', [Pet(name="Rex")], True),
        (Literal["a", "b"], '{"value": "b"}', "b", True),
        (Defaults, "{}", Defaults(), False),
        (Scores, '{"scores": {"a": 1}}', Scores(scores={"a": 1}), False),
        (dict[str, int], '{"value": 1}', {"value": 1}, False),
        (Tree, '{"children": [{"children": []}]}', Tree(children=[Tree(children=[])]), False),
        (tuple[int, str], '{"value": [1, "a"]}', (1, "a"), False),
    ],
)
async def test_a_schema_is_an_object_and_strict_only_if_it_can_be(
    serve, schema, text, value, strict
):
    server, memory = serve(completion(text))
    assert (await ask(schema)(memory))[1] == value
    sent = server.bodies[0]["response_format"]["json_schema"]
    assert sent["schema"]["type"] == "object"
    assert sent["strict"] is strict is obeys_strict_mode(sent["schema"])


TRICKY = ['}"],{', "\\", '\\"', "```", "<think>"]


@pytest.mark.parametrize("size", [1, 2, 3, 1000])
@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        (list[str], json.dumps({"value": TRICKY}), TRICKY),
        (list[str], json.dumps(TRICKY), TRICKY),
        (bool, '<think>{"value": false}</think>```json\n{ "value" : true }\n```', True),
        (bool, "true", True),
        (int, '{"value": 36, "why": "so"}', 36),
        (int, '{"why": "so", "value": 36}', 36),
        (Pet | None, '{"name": "Rex"}', Pet(name="Rex")),
        (Pet | None, '{"value": null}', None),
    ],
)
async def test_a_bare_type_is_unwrapped_however_it_is_chunked(serve, schema, text, value, size):
    _, memory = serve(streamed(*(text[at : at + size] for at in range(0, len(text), size))))
    async with ask(schema).stream(memory) as stream:
        shown = "".join([piece async for piece in stream])
        memory, result = await stream.result()
    assert result == value
    assert shown == memory[-1].text


async def test_partials_of_a_list_are_lists_that_grow(serve):
    _, memory = serve(streamed('{"value": ["te', 'a", "che', 'ss"]}'))
    async with ask(list[str]).stream(memory) as stream:
        seen = [partial async for partial in stream.partials()]
    assert seen == [["te"], ["tea", "che"], ["tea", "chess"]]


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (streamed('{"value": 3', finish="length"), TruncatedError),
        ({"sse": [delta('{"value": 3'), DONE]}, TruncatedError),
        (streamed('{"value": 3'), InvalidOutputError),
        (streamed('{"value": 3,6}'), InvalidOutputError),
    ],
)
async def test_a_number_in_a_broken_wrapper_is_no_value(serve, reply, error):
    _, memory = serve(reply)
    with pytest.raises(error):
        await ask(int)(memory)


@pytest.mark.parametrize(("takes", "requests"), [("json_object", 3), (None, 4)])
async def test_a_server_that_rejects_schemas_gets_them_in_the_prompt(serve, takes, requests):
    def old(body):
        if body.get("response_format", {}).get("type") not in (takes, None):
            return failure(400, "This response_format type is unavailable now")
        assert "JSON Schema" in body["messages"][-1]["content"]
        return completion('{"name": "Rex"}')

    server, memory = serve(old)
    assert (await ask(Pet)(memory))[1] == Pet(name="Rex")
    assert (await ask(Defaults)(memory))[1] == Defaults()
    assert len(server.bodies) == requests


async def test_a_server_that_ignores_schemas_gets_them_in_the_prompt(serve):
    def deaf(body):
        return completion('{"name": "Rex"}' if "JSON Schema" in str(body["messages"]) else "Rex!")

    server, memory = serve(deaf)
    for _ in range(2):
        assert (await ask(Pet)(memory))[1] == Pet(name="Rex")
    assert len(server.bodies) == 3


async def test_one_rejected_schema_does_not_weaken_the_others(serve):
    rejection = failure(400, "Invalid schema for response_format 'Tree'")
    server, memory = serve(rejection, completion('{"children": [], "name": "Rex"}'))
    await ask(Tree)(memory)
    await ask(Pet)(memory)
    kinds = [body["response_format"]["type"] for body in server.bodies]
    assert kinds == ["json_schema", "json_object", "json_schema"]


async def test_the_prompt_form_can_be_chosen_from_the_start(serve):
    server, memory = serve(completion('{"name": "Rex"}'), structured="prompt")
    await ask(Pet)(memory)
    assert "response_format" not in server.bodies[0]
    assert '"name"' in server.bodies[0]["messages"][-1]["content"]
