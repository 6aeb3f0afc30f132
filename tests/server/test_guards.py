"""Host, Origin, the size of a body, and the address that is listened on."""

import asyncio

import httpx2
import pytest
from fastapi import FastAPI

from soulmem import UsageError
from soulmem.server import create_app, serve
from tests.server.serving import TOKEN, bearer, items, ok, refusal, say, serving, tutor, tutor_model


def in_process(app, url="http://localhost", peer="127.0.0.1"):
    """A client that calls the application with no socket."""
    return httpx2.AsyncClient(transport=httpx2.ASGITransport(app, client=(peer, 1)), base_url=url)


@pytest.mark.parametrize("token", [None, TOKEN])
async def test_unknown_host_is_refused(token):
    async with serving(token=token, allow_hosts=["Souls.example"]) as api:
        for host in ("other.example", "localhost.other.example", "127.0.0.1.example", "[", ""):
            response = await api.get("/souls", headers={"Host": host})
            assert refusal(response) == (403, "host_not_allowed")
        for host in ("localhost:1", "[::1]:1", "souls.example"):
            ok(await api.get("/souls", headers={"Host": host}))


async def test_another_site_cannot_send_a_message():
    async with serving() as api:
        for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
            headers = {"Origin": origin}
            response = await api.post(
                "/souls/sam/messages", json={"content": "hi"}, headers=headers
            )
            assert refusal(response) == (403, "origin_not_allowed")
        as_form = {"content": '{"content": "hi"}', "headers": {"Content-Type": "text/plain"}}
        assert (await api.post("/souls/sam/messages", **as_form)).status_code == 400
        own = {"Origin": str(api.base_url).rstrip("/")}
        assert ok(await api.get("/souls", headers=own))["items"] == []


async def test_allowed_site_gets_cors_headers():
    site = "https://app.example"
    async with serving(token=TOKEN, allow_origins=[site]) as api:
        asking = {"Origin": site, "Access-Control-Request-Method": "POST"}
        for response in (
            await api.options("/souls", headers=asking),
            await api.get("/souls", headers={"Origin": site}),
        ):
            assert response.status_code == 200
            assert response.headers["access-control-allow-origin"] == site


@pytest.mark.parametrize(("token", "status"), [(None, 403), (TOKEN, 200)])
async def test_other_machines_are_answered_only_with_a_token(token, status):
    app = create_app(tutor(), token=token)
    async with app.router.lifespan_context(app), in_process(app, peer="192.0.2.7") as api:
        assert (await api.get("/souls", headers=bearer(TOKEN))).status_code == status


async def test_open_address_needs_a_token():
    with pytest.raises(UsageError, match="--token"):
        await serve(create_app(tutor()), host="0.0.0.0", port=0)


@pytest.mark.parametrize("options", [{"token": ""}, {"token": "a b"}, {"allow_origins": ["*"]}])
def test_setting_that_would_guard_nothing_is_refused(options):
    with pytest.raises(UsageError):
        create_app(tutor(), **options)


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 999999999999\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n800\r\n" + b" " * 0x800 + b"\r\n",
    ],
    ids=["declared", "chunked"],
)
async def test_large_body_is_refused_before_it_has_all_come(rest):
    async with serving(max_body=1000) as api:
        reader, writer = await asyncio.open_connection("127.0.0.1", api.base_url.port)
        writer.write(b"POST /souls/sam/messages HTTP/1.1\r\nHost: localhost\r\n" + rest)
        answer = await reader.readuntil(b"}}")
        writer.close()
        assert answer.startswith(b"HTTP/1.1 413")
        assert b"1,000 bytes" in answer
        assert await items(api, "/souls") == []


async def test_pages_may_load_nothing_from_elsewhere_nor_be_framed(api):
    for path in ("/", "/docs"):
        policy = (await api.get(path)).headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
    for name in ("..%2Fapp.py", "%2E%2E/app.py", "lib", "%00", "x" * 5000):
        assert refusal(await api.get(f"/static/{name}")) == (404, "route_not_found")


async def test_application_can_be_mounted_in_another():
    souls = create_app(tutor(), model=tutor_model(), token=TOKEN)
    site = FastAPI(lifespan=souls.router.lifespan_context)
    site.mount("/ada", souls)
    async with in_process(site) as early:
        assert refusal(await early.get("/ada/health")) == (503, "not_started")
    async with site.router.lifespan_context(site), in_process(site, "http://localhost/ada") as api:
        api.headers.update(bearer(TOKEN))
        assert (await say(api, "hi", soul="a%2Fb"))["text"] == "You said hi"
        url = ok(await api.post("/souls/a%2Fb/token"))["url"]
        assert url.startswith("http://localhost/ada/#token=")
        assert (await api.get("/static/main.js")).status_code == 200
