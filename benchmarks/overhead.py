"""Client CPU for one model call, as a ratio to one bare HTTP request in the same run.

The Responses and Messages adapters are compared with their official SDKs instead.

Usage: python benchmarks/overhead.py [CLIENT...]. The peers come with the `bench` extra.
Exits with status 1 if soulmem misses a target.
"""

import asyncio
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from overhead_clients import CLIENTS, Bare, Soulmem
from overhead_sdks import SDKS

ROUNDS = 20
TURN_SECONDS = 0.03


class Job(NamedTuple):
    title: str
    method: str
    size: int
    proof: int
    target: float
    peers: bool = True


SHORT_LIST = Job("200-item list as partial objects", "partials", 200, 200, 2.5)
# A peer whose cost is quadratic would take minutes over this one.
LONG_LIST = Job("2,000-item list as partial objects", "partials", 2000, 2000, 2.5, peers=False)
JOBS = [
    Job("Typed step after 10 messages", "typed", 10, 36, 2.0),
    Job("Typed step after 100 messages", "typed", 100, 36, 1.7),
    Job("Typed step after 1,000 messages", "typed", 1000, 36, 1.0),
    Job("Text stream, 1,000 chunks", "text", 1000, 1000, 1.4),
    SHORT_LIST,
    LONG_LIST,
]


async def cpu_seconds(call) -> float:
    """The mean CPU time of as many calls as fit in one turn, and of at least one."""
    began, count = time.process_time(), 0
    while (spent := time.process_time() - began) < TURN_SECONDS:
        await call()
        count += 1
    return spent / count


async def race(job: Job, clients: dict) -> dict[str, float]:
    """Each client's best turn. They alternate, so that a noisy minute hits them alike."""
    calls = {
        name: getattr(client, job.method)(job.size)
        for name, client in clients.items()
        if hasattr(client, job.method) and (job.peers or name in ("bare", "soulmem"))
    }
    for name, call in calls.items():
        if (found := await call()) != job.proof:
            sys.exit(f"{name} gave {found}, not {job.proof}, in: {job.title}")
    turns = defaultdict(list)
    for _ in range(ROUNDS):
        for name, call in calls.items():
            turns[name].append(await cpu_seconds(call))
    return {name: min(seconds) for name, seconds in turns.items()}


async def compare(url: str, names: list[str]) -> list[str]:
    """Print a Markdown table, and return the jobs in which soulmem missed its target."""
    clients, best, missed = {"bare": Bare(url)}, {}, []
    for name in names:
        try:
            clients[name] = CLIENTS[name](url)
        except ImportError:
            print(f'{name} is left out. Install it with: pip install ".[bench]"', file=sys.stderr)
    names = [name for name in names if name in clients]
    print(f"| Work | Bare request | Target | {' | '.join(names)} |")
    print("|---" * (len(names) + 3) + "|")
    for job in JOBS:
        best[job] = await race(job, clients)
        ratios = {name: seconds / best[job]["bare"] for name, seconds in best[job].items()}
        cells = " | ".join(f"{ratios[name]:.2f}" if name in ratios else "-" for name in names)
        print(f"| {job.title} | {best[job]['bare'] * 1000:.2f} ms | {job.target} | {cells} |")
        missed += [job.title] if ratios.get("soulmem", 0) > job.target else []
    if "soulmem" in names:
        growth = best[LONG_LIST]["soulmem"] / best[SHORT_LIST]["soulmem"]
        print(f"\nTen times the items cost soulmem {growth:.1f} times the CPU.")
    return missed


async def compare_with_sdks(url: str) -> list[str]:
    """Print our CPU over each SDK's, and return the jobs in which ours was more."""
    pairs = {api: {"soulmem": Soulmem(url, api), "sdk": sdk(url)} for api, sdk in SDKS.items()}
    print(f"\n| Work | Target | {' | '.join(pairs)} |\n{'|---' * (len(pairs) + 2)}|")
    missed = []
    for job in (job for job in JOBS if job.peers):
        best = {api: await race(job, clients) for api, clients in pairs.items()}
        ratios = {api: seconds["soulmem"] / seconds["sdk"] for api, seconds in best.items()}
        print(f"| {job.title} | 1.0 | {' | '.join(f'{ratio:.2f}' for ratio in ratios.values())} |")
        missed += [f"{job.title} ({api})" for api, ratio in ratios.items() if ratio > 1]
    return missed


def main() -> None:
    names = sys.argv[1:] or list(CLIENTS)
    if unknown := set(names) - CLIENTS.keys():
        sys.exit(f"Unknown client {unknown.pop()!r}. Use any of: {', '.join(CLIENTS)}.")
    os.environ["LANGSMITH_TRACING"] = "false"
    os.environ["PYDANTIC_AI_NO_BANNER"] = os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"
    command = [sys.executable, Path(__file__).with_name("echo_server.py")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as echo:
        url = echo.stdout.readline().strip()
        missed = asyncio.run(compare(url, names))
        missed += asyncio.run(compare_with_sdks(url)) if "soulmem" in names else []
    if missed:
        sys.exit(f"Over the target: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
