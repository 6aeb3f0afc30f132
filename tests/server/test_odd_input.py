"""No value in a path, a query or a body makes the server fail."""

import json
import re
from urllib.parse import quote

import pytest

from soulmem import UsageError
from soulmem.server import create_app
from tests.server.serving import items, refusal, say, serving, tutor

TEXTS = ["", "\0", "\ud800", "x" * 600, "-1", "9" * 30, "0001-01-01T00:00:00+14:00", "%", "a\r\nb"]
VALID = {"soul_id": "sam", "label": "human", "revision": "1", "name": "tidy", "model": "Ada"}
BODIES = {
    "send_message": {"content": "hi"},
    "edit_block": {"value": "x"},
    "create_chat_completion": {"model": "Ada", "messages": [{"role": "user", "content": "hi"}]},
}


def variations(spec):
    """Each route's request, with one parameter or field at a time made odd."""
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            if operation["operationId"] in ("follow_events", "delete_soul"):
                continue
            model = re.search(r"schemas/(\w+)", json.dumps(operation.get("requestBody")))
            fields = spec["components"]["schemas"][model[1]]["properties"] if model else {}
            places = [(p["in"], p["name"]) for p in operation.get("parameters", ())]
            for place, name in places + [("body", name) for name in fields]:
                for text in TEXTS if place != "header" else ():
                    parts = {"path": dict(VALID), "query": {"q": "x"}}
                    parts["body"] = dict(BODIES.get(operation["operationId"], {}))
                    parts[place][name] = text
                    yield method, url(path, parts), json.dumps(parts["body"])


def url(path, parts):
    def escaped(text):
        return quote(text, safe="", errors="surrogatepass")

    filled = re.sub(r"{(\w+)}", lambda found: escaped(parts["path"].get(found[1], "x")), path)
    return filled + "?" + "&".join(f"{k}={escaped(v)}" for k, v in parts["query"].items())


@pytest.mark.slow
async def test_odd_values_are_taken_or_refused_in_words(location):
    failed, headers = [], {"Content-Type": "application/json"}
    async with serving(store=location) as api:
        await say(api, "hi")
        for method, target, body in variations(api.app.openapi()):
            response = await api.request(method, target, content=body, headers=headers)
            if response.is_server_error or (response.is_error and "error" not in response.json()):
                failed.append((method, target[:80], body[:80], response.text[:200]))
    assert failed == []


async def test_soul_that_no_url_can_reach_is_not_created(api):
    await say(api, "hi")
    for id in ".", "..":
        for route, body in [
            ("/souls", {"id": id}),
            ("/souls/sam/fork", {"id": id}),
            ("/v1/chat/completions", BODIES["create_chat_completion"] | {"user": id}),
        ]:
            assert refusal(await api.post(route, json=body)) == (400, "invalid_request")
    assert [soul["id"] for soul in await items(api, "/souls")] == ["sam"]


async def test_missing_thing_has_one_code_on_every_route(api):
    await say(api, "hi")
    for route, body, code in [
        ("/souls/sam/rewind", {"revision": 9}, "revision_not_found"),
        ("/souls/sam/fork", {"id": "copy", "revision": 9}, "revision_not_found"),
        ("/souls/kim/undo", None, "soul_not_found"),
        ("/jobs/tidy/run", {"souls": ["sam", "kim"]}, "soul_not_found"),
    ]:
        assert refusal(await api.post(route, json=body)) == (404, code)


async def test_wrong_content_is_named_as_the_client_wrote_it(api):
    chat = {"model": "Ada", "messages": [{"role": "user", "content": ["hi"]}]}
    for route, body, param in [
        ("/souls/sam/messages", {"content": 5}, "content"),
        ("/v1/chat/completions", chat, "messages.0.content"),
    ]:
        error = (await api.post(route, json=body)).json()["error"]
        assert error["param"] == param
        assert "text, or a list of content parts" in error["message"]


def test_wrong_argument_is_refused_before_any_request():
    with pytest.raises(UsageError, match="takes a Blueprint"):
        create_app("tutor:ada")
    with pytest.raises(UsageError, match="max_body"):
        create_app(tutor(), max_body="4MB")
