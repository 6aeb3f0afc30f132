"""No value in a path, a query or a body makes the server fail."""

import json
import re
from urllib.parse import quote

from tests.server.serving import say, serving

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


async def test_odd_values_are_taken_or_refused_in_words(location):
    failed, headers = [], {"Content-Type": "application/json"}
    async with serving(store=location) as api:
        await say(api, "hi")
        for method, target, body in variations(api.app.openapi()):
            response = await api.request(method, target, content=body, headers=headers)
            if response.is_server_error or (response.is_error and "error" not in response.json()):
                failed.append((method, target[:80], body[:80], response.text[:200]))
    assert failed == []
