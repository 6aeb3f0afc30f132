"""Runs `soulmem serve` for 20 minutes under good users, odd users and SIGKILLs.

    python benchmarks/soak.py [--minutes 20] [--store PATH_OR_URL]

Twenty good users talk all the time. The odd users are on for 30 seconds and then off for 30, which
gives the quiet latency to compare with. The server is killed four times in the first third, and its
memory is watched in the rest. Needs Linux. Exits with status 1 if a target is missed.
"""

import argparse
import asyncio
import os
import random
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles

import httpx2
from fairness import HAN, accents, random_words

from soulmem.core.model import Model, Reply
from soulmem.soul import Blueprint
from soulmem.store import open_store

USERS, KILLS, PHASE_SECONDS, TOKEN = 20, 4, 30, "the-main-token-of-this-soak-run"
LATENCY_TARGET, MEMORY_TARGET = 3, 1.15
TLS = ssl.create_default_context()


class Parrot(Model):
    """Takes 400 ms over a reply, but never stops if it is asked to ramble."""

    async def stream(self, request):
        while any(message.text == "Ramble." for message in request.messages[-3:]):
            await asyncio.sleep(0.002)
            yield "And so on. " * 100
        for _ in range(20):
            await asyncio.sleep(0.02)
            yield "Yes. "
        yield await self.complete(request)

    async def complete(self, request):
        return Reply("Yes. " * 20)


ada = Blueprint("Ada", model=Parrot(), context_tokens=2000)


class Soak:
    def __init__(self, location, minutes):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.location, self.seconds, self.start = location, 60 * minutes, time.monotonic()
        self.server, self.starts = None, 0
        self.sent, self.latencies = defaultdict(list), defaultdict(list)
        self.statuses, self.megabytes = Counter(), []

    @property
    def elapsed(self):
        return time.monotonic() - self.start

    @property
    def phase(self):
        return ("quiet", "odd")[int(self.elapsed / PHASE_SECONDS) % 2]

    def client(self, token):
        url, headers = f"http://127.0.0.1:{self.port}", {"Authorization": f"Bearer {token}"}
        return httpx2.AsyncClient(
            base_url=url, headers=headers, timeout=120, trust_env=False, verify=TLS
        )

    def start_server(self):
        command = [sys.executable, "-m", "soulmem", "serve", f"{__file__}:ada", "--no-learn"]
        command += ["--port", str(self.port), "--store", self.location, "--token", TOKEN]
        self.server, self.starts = subprocess.Popen(command, stdout=sys.stderr), self.starts + 1

    async def post(self, client, path, body=None):
        """Send until the server answers. Return the response, and whether the first try did."""
        is_first = True
        while True:
            with suppress(httpx2.TransportError):
                return await client.post(path, json=body), is_first
            is_first = False
            await asyncio.sleep(random.random())

    async def sign_in(self, soul):
        async with self.client(TOKEN) as owner:
            await self.post(owner, "/souls", {"id": soul})
            response, _ = await self.post(owner, f"/souls/{soul}/token")
        return self.client(response.json()["token"])

    async def good_user(self, soul):
        async with await self.sign_in(soul) as client:
            while self.elapsed < self.seconds:
                await asyncio.sleep(random.uniform(0.5, 2.5))
                text = f"{len(self.sent[soul])}: {random_words(100)}"
                body = {"id": str(len(self.sent[soul])), "content": text}
                phase, started = self.phase, time.perf_counter()
                response, at_once = await self.post(client, f"/souls/{soul}/messages", body)
                response.raise_for_status()
                self.sent[soul].append(text)
                self.latencies[phase if at_once else "cut"].append(time.perf_counter() - started)

    async def odd_user(self, soul, bodies, at_once=1):
        """Send each of the bodies in turn, some copies at once. None opens a feed."""

        async def send(body):
            with suppress(httpx2.TransportError):
                if body is not None:
                    response = await client.post(f"/souls/{soul}/messages", json=body)
                else:
                    async with client.stream("GET", f"/souls/{soul}/feed") as response:
                        await asyncio.sleep(2 if response.is_success else 0)
                self.statuses[response.status_code] += 1

        async with await self.sign_in(soul) as client:
            for body in cycle(bodies):
                await asyncio.sleep(random.uniform(2, 6))
                if self.elapsed >= self.seconds:
                    return
                if self.phase == "odd":
                    await asyncio.gather(*(send(body) for _ in range(at_once)))

    async def kill_and_watch(self):
        for _ in range(KILLS):
            await asyncio.sleep(self.seconds / 3 / KILLS * random.uniform(0.8, 1))
            self.server.kill()
            self.server.wait()
            self.start_server()
        while self.elapsed < self.seconds:
            await asyncio.sleep(1)
            pages = int(Path(f"/proc/{self.server.pid}/statm").read_text().split()[1])
            self.megabytes.append(pages * os.sysconf("SC_PAGE_SIZE") / 10**6)

    async def run(self):
        large = [
            {"content": accents(200_000)},
            {"content": random_words(10**6)},
            {"content": "".join(random.choices(HAN, k=100_000))},
            {"content": "Hi", "name": accents(50_000)},
            {"content": "Hi", "data": {"k" * 100_000: [0] * 10_000}},
            {"content": "x" * 5 * 2**20},
        ]
        self.start_server()
        try:
            await asyncio.gather(
                *(self.good_user(f"good-{number}") for number in range(USERS)),
                self.odd_user("large", large),
                self.odd_user("rambling", [{"content": "Ramble."}]),
                self.odd_user("flood", [{"content": "Me first!"}], at_once=60),
                self.odd_user("feeds", [None], at_once=60),
                self.kill_and_watch(),
            )
        finally:
            self.server.terminate()
            self.server.wait()

    async def report(self):
        """Print the figures, and return whether all targets were met."""
        async with open_store(self.location) as store:
            for soul, sent in self.sent.items():
                if [r.heard for r in await store.history(soul) if r.heard] != sent:
                    sys.exit(f"The stored conversation of {soul} is not what was sent.")
        quiet, odd = (quantiles(self.latencies[phase], n=100)[98] for phase in ("quiet", "odd"))
        third = len(self.megabytes) // 3
        middle, last = median(self.megabytes[third : 2 * third]), median(self.megabytes[-third:])
        print(f"All {sum(map(len, self.sent.values())):,} good turns were stored once, in order.")
        print(f"{len(self.latencies['cut'])} were sent again after {self.starts - 1} kills.")
        print(f"The odd users' statuses: {dict(sorted(self.statuses.items()))}")
        print(f"99th percentile: {quiet * 1000:.0f} ms quiet, {odd * 1000:.0f} ms with odd users")
        print(f"  ratio {odd / quiet:.2f}, target {LATENCY_TARGET}")
        print(f"Memory: {median(self.megabytes[:third]):.0f}, {middle:.0f} and {last:.0f} MB")
        print(f"  last third over the middle {last / middle:.2f}, target {MEMORY_TARGET}")
        return odd / quiet <= LATENCY_TARGET and last / middle <= MEMORY_TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--store", help="By default, a new SQLite file.")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        soak = Soak(args.store or f"{folder}/souls.db", args.minutes)
        asyncio.run(soak.run())
        sys.exit(0 if asyncio.run(soak.report()) else "A target was missed.")
