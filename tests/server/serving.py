"""A real server on a free port, a client for it, and a tutor to serve."""

import asyncio
import json
from contextlib import asynccontextmanager

import anyio
import httpx2
from pydantic import BaseModel

from soulmem import Block, ChatMemory
from soulmem.server import create_app, serve
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog, internal_monologue, mental_query
from soulmem.testing import FakeModel

TOKEN = "main-token"
THOUGHT = "A private zebra of a thought."


class Lesson(BaseModel):
    topic: str = "fractions"


def tutor():
    """Thinks, then replies. "note: X" proposes an addition, and "swap: X" a replacement."""
    blocks = ChatMemory(
        Block("student", "New here.", limit=200, edits="approval"),
        Block("school", "Staff only.", shared=True, id="school", edits="approval"),
        persona="I am Ada.",
        human="",
    )
    ada = Blueprint("Ada", blocks=blocks)

    @ada.process(state=Lesson)
    async def teach(memory, turn):
        memory, _ = await internal_monologue(memory, "What is the misconception?")
        memory, _ = await mental_query(memory, "The student is ready")
        verb, _, rest = turn.perception.text.partition(": ")
        if verb in ("note", "swap", "share"):
            blocks, _ = memory.blocks.propose(
                "school" if verb == "share" else "student",
                rest,
                strategy="replace" if verb == "swap" else "append",
                reasoning="It will help next time.",
            )
            memory = memory.with_blocks(blocks)
        if verb == "jot":
            memory = memory.with_blocks(memory.blocks.append("human", rest))
        if verb == "remind":
            turn.schedule(nudge, after=float(rest), key="reminder")
        memory, _ = await turn.say(external_dialog.stream(memory, "Give one hint"))
        return memory

    @ada.process
    async def nudge(memory, turn):
        await turn.say("Still there?")
        return memory

    @ada.job(cron="0 3 * * *")
    async def tidy(memory, turn):
        """Tidy the notes."""
        return memory.with_blocks(memory.blocks.append("human", "Tidied."))

    return ada


def tutor_model():
    def reply(request):
        heard = [record.text for record in request.messages if record.role == "user"]
        answers = {"internal_monologue": THOUGHT, "mental_query": True}
        return answers.get(request.step, f"You said {heard[-1]}")

    return FakeModel([reply] * 1000)


@asynccontextmanager
async def serving(blueprint=None, **options):
    """A client of a running server, with its main token if it has one."""
    app = create_app(blueprint or tutor(), **{"model": tutor_model()} | options)
    url = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(serve(app, port=0, ready=url.set_result))
    await asyncio.wait([url, task], return_when=asyncio.FIRST_COMPLETED)
    if task.done():
        await task
    try:
        async with client_of(url.result(), options.get("token")) as client:
            client.app = app
            yield client
    finally:
        task.cancel()
        await asyncio.wait([task])


def client_of(url, token=None):
    headers = bearer(token) if token else {}
    return httpx2.AsyncClient(
        base_url=url,
        headers=headers,
        timeout=120,
        trust_env=False,
        verify=False,  # It is plain HTTP, and loading certificates takes longer than most tests.
        # On a busy machine, the server may close an idle connection just as it is used again.
        limits=httpx2.Limits(max_keepalive_connections=0),
    )


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def ok(response):
    assert response.is_success, response.text
    return response.json()


def refusal(response):
    """The status and code of an error, which must have OpenAI's shape."""
    error = response.json()["error"]
    assert error.keys() == {"message", "type", "code", "param"}
    return response.status_code, error["code"]


async def say(api, text, soul="sam", **fields):
    return ok(await api.post(f"/souls/{soul}/messages", json={"content": text, **fields}))


async def items(api, path, **query):
    return ok(await api.get(path, params=query))["items"]


async def transcript(api, soul="sam"):
    return [m["text"] for m in reversed(await items(api, f"/souls/{soul}/messages", limit=200))]


async def frames(response):
    """A response's server-sent events, each as a mapping of its fields."""
    fields = {}
    async for line in response.aiter_lines():
        name, _, value = line.partition(": ")
        if name:
            fields[name] = json.loads(value) if name == "data" else value
        elif fields:
            yield fields
            fields = {}


async def eventually(probe):
    """The first true result of an async function."""
    with anyio.fail_after(120):
        while not (result := await probe()):
            await anyio.sleep(0.05)
    return result
