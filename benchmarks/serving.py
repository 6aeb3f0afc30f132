"""Holds 200 streaming conversations at once with `soulmem serve`, on a fake model.

    python benchmarks/serving.py [--conversations 200] [--turns 5] [--store PATH_OR_URL]

The peer is a bare FastAPI route that streams the same model and keeps nothing. Every reply is
checked word by word, and afterwards every soul's stored conversation. A fault fails the run.
"""

import argparse
import asyncio
import json
import os
import ssl
import statistics
import sys
import tempfile
import time
import uuid
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import httpx2

from soulmem import ChatMemory
from soulmem.core.model import Model, Reply
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog
from soulmem.store import open_store

WORDS = 20
SECONDS_A_WORD = 0.02
ROUNDS = 3
TARGET = 0.5


def answer(heard):
    return [f"{heard}.{n} " for n in range(WORDS)]


class PacedModel(Model):
    """Its first replies wait until all conversations are in the middle of one."""

    def __init__(self):
        self.everyone = asyncio.Barrier(int(os.environ.get("CONVERSATIONS", "1")))

    async def words(self, heard):
        for n, word in enumerate(answer(heard)):
            if n == 1 and heard.endswith("/0"):
                await self.everyone.wait()
            await asyncio.sleep(SECONDS_A_WORD)
            yield word

    async def stream(self, request):
        heard = next(m.text for m in reversed(request.messages) if m.role == "user")
        async for word in self.words(heard):
            yield word
        yield await self.complete(request)

    async def complete(self, request):
        heard = next(m.text for m in reversed(request.messages) if m.role == "user")
        return Reply("".join(answer(heard)))


ada = Blueprint("Ada", blocks=ChatMemory(persona="I am Ada.", human=""), model=PacedModel())


@ada.process
async def talk(memory, turn):
    memory, _ = await turn.say(external_dialog.stream(memory, "Reply."))
    return memory


def run_peer():
    import socket

    import uvicorn
    from fastapi import FastAPI
    from fastapi.responses import StreamingResponse

    app = FastAPI()

    @app.post("/souls/{soul}/messages")
    async def send(soul: str, body: dict):
        async def frames():
            async for word in ada.model.words(body["content"]):
                yield f"event: text\ndata: {json.dumps({'text': word})}\n\n"
            yield "event: done\ndata: {}\n\n"

        return StreamingResponse(frames(), media_type="text/event-stream")

    listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


@asynccontextmanager
async def server(arguments, conversations):
    """Run a server, and give its URL."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("SOULMEM_")}
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        *arguments,
        env=env | {"CONVERSATIONS": str(conversations)},
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        yield (await process.stdout.readline()).decode().split()[-1]
    finally:
        process.terminate()
        await process.wait()


async def turn(client, soul, number):
    """Send one message, and return the seconds to its first word and to its commit."""
    heard, text, event, first = f"{soul}/{number}", "", None, None
    body = {"content": heard, "stream": True}
    start = time.perf_counter()
    async with client.stream("POST", f"/souls/{soul}/messages", json=body) as response:
        async for line in response.aiter_lines():
            name, _, value = line.partition(": ")
            event = value if name == "event" else event
            if name == "data" and event == "text":
                first = first or time.perf_counter() - start
                text += json.loads(value)["text"]
    if event != "done" or text.split() != "".join(answer(heard)).split():
        sys.exit(f"The reply to {heard} was {response.status_code}, {event}: {text!r}")
    return first, time.perf_counter() - start


async def hold(url, souls, turns):
    """All conversations at once. Gives turns a second, and each turn's two latencies."""

    async def converse(client, soul):
        return [await turn(client, soul, number) for number in range(1, turns + 1)]

    async with AsyncExitStack() as stack:
        options = {"timeout": 300, "trust_env": False, "verify": ssl.create_default_context()}
        # A client each, because one pool of 200 connections is slower than the server.
        clients = {
            soul: await stack.enter_async_context(httpx2.AsyncClient(base_url=url, **options))
            for soul in souls
        }
        await asyncio.gather(*(turn(client, soul, 0) for soul, client in clients.items()))
        start = time.perf_counter()
        held = await asyncio.gather(*(converse(client, soul) for soul, client in clients.items()))
        rate = len(souls) * turns / (time.perf_counter() - start)
    return rate, [latencies for conversation in held for latencies in conversation]


async def check_stored(location, souls, turns):
    async with open_store(location) as store:
        for soul in souls:
            heard = [f"{soul}/{number}" for number in range(turns + 1)]
            stored = [(r.heard, r.said.split()) for r in (await store.history(soul))[1:]]
            if stored != [(text, "".join(answer(text)).split()) for text in heard]:
                sys.exit(f"The stored conversation of {soul} is not what was sent: {stored}")


def report(name, rounds):
    cells = [f"{statistics.median(rate for rate, _ in rounds):.0f}"]
    for latencies in zip(*(pair for _, pairs in rounds for pair in pairs), strict=True):
        cuts = statistics.quantiles(latencies, n=100, method="inclusive")
        cells.append(f"{cuts[49] * 1000:,.0f} / {cuts[98] * 1000:,.0f}")
    print(f"| {name} | {' | '.join(cells)} |")


async def main(conversations, turns, location):
    command = "from soulmem.cli import main; main()"
    serve = ["-c", command, "serve", f"{__file__}:ada", "--port", "0", "--store", location]
    ours, peers, everyone = [], [], []
    async with (
        server(serve, conversations) as our_url,
        server([__file__, "--peer"], conversations) as peer_url,
    ):
        for _ in range(ROUNDS):
            souls = [uuid.uuid4().hex[:12] for _ in range(conversations)]
            ours.append(await hold(our_url, souls, turns))
            peers.append(await hold(peer_url, souls, turns))
            everyone += souls
    await check_stored(location, everyone, turns)

    print(f"{conversations} conversations at once. A reply is {WORDS} words, and takes the model")
    print(f"{WORDS * SECONDS_A_WORD * 1000:.0f} ms. Latencies are the median / 99th percentile.\n")
    print("| Server | Turns a second | First word, ms | Whole turn, ms |\n|---|---|---|---|")
    report("soulmem serve", ours)
    report("Bare FastAPI, storing nothing", peers)
    ratio = statistics.median(a / b for (a, _), (b, _) in zip(ours, peers, strict=True))
    print(f"\nsoulmem has {ratio:.2f} of the peer's rate. The target is {TARGET}.")
    print(f"All {len(everyone) * (turns + 1):,} turns arrived and were stored, whole and in order.")
    return ratio >= TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--conversations", type=int, default=200)
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--store", help="By default, a new SQLite file.")
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        run_peer()
    else:
        with tempfile.TemporaryDirectory() as folder:
            store = args.store or str(Path(folder, "souls.db"))
            met = asyncio.run(main(args.conversations, args.turns, store))
        sys.exit(0 if met else "The target was missed.")
