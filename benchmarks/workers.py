"""Turns a second, added latency, cost and takeover time with one and two workers.

Starts a durable Postgres and real `soulmem worker` processes on this machine, which must be Linux.
The model takes 200 ms. Each soul keeps its last 60 messages of 200 characters in working memory.
The peer is the same soul run embedded on the same database. Exits with 1 on a missed target.

    python benchmarks/workers.py [--beside CHECKOUT]

With --beside, it only compares a turn's CPU with that of another checkout, such as a release's.
"""

import argparse
import asyncio
import itertools
import os
import random
import string
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).parents[1]))

from soulmem import ChatMemory, Memory, Model, Reply
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog
from soulmem.store import open_store
from tests.support.postgres import PostgresServer, query
from tests.support.workers import WorkerProcess

MODEL_SECONDS, KEPT = 0.2, 60
TALKERS, SAMPLES = 5, 20
CROWD, CROWD_TURNS = 100, 10
MOST_CPU, ROUNDS = 0.6, 3
MOST_ADDED_MS, MOST_TAKEOVER_SECONDS = 150, 30

# Made-up words, as often as Zipf's law says, so that the search index has real work to do.
chance = random.Random(0)
WORDS = ["".join(chance.choices(string.ascii_lowercase, k=5)) for _ in range(20_000)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
soul_ids = (f"soul-{n}" for n in itertools.count())


def message():
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=34))[:200]


class Slow(Model):
    async def complete(self, request):
        await asyncio.sleep(MODEL_SECONDS)
        return Reply(message())


ada = Blueprint(
    "Ada",
    blocks=ChatMemory(persona=message(), human=message()),
    memories=[Memory("user", message()) for _ in range(KEPT)],
    model=Slow(),
)


@ada.process
async def talk(memory, turn):
    if turn.perception.action == "stall":
        await turn.say(str(os.getpid()))
        await asyncio.sleep(2)
    memory, _ = await turn.say(external_dialog.stream(memory, "Answer."))
    return memory[-KEPT:]


async def opened(stack, store, count, workers=True):
    return [
        await stack.enter_async_context(ada.open(next(soul_ids), store=store, workers=workers))
        for _ in range(count)
    ]


async def added_ms(soul):
    """What a streamed turn takes beyond the model's time, until it is committed."""
    start = time.perf_counter()
    async with soul.stream(message()) as stream:
        await stream.result()
    return (time.perf_counter() - start - MODEL_SECONDS) * 1000


async def latency(store):
    """A few people talk at once, by turns to a soul on workers and to an embedded one."""
    remote_ms, embedded_ms = [], []

    async def talk_to(remote, embedded):
        for _ in range(SAMPLES):
            await asyncio.sleep(chance.uniform(0, 0.1))
            remote_ms.append(await added_ms(remote))
            embedded_ms.append(await added_ms(embedded))

    async with AsyncExitStack() as stack:
        souls = await opened(stack, store, TALKERS), await opened(stack, store, TALKERS, False)
        await added_ms(souls[0][0])  # A new worker takes up to a second to start on its queue.
        await asyncio.gather(*map(talk_to, *souls))
    return median(remote_ms), quantiles(remote_ms, n=20)[-1], median(embedded_ms)


def cpu_ms(pid):
    """The CPU time of a process and its children, living or not."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return sum(map(int, fields[11:15])) * 1000 / os.sysconf("SC_CLK_TCK") + sum(
        map(cpu_ms, children)
    )


def meters(server, workers):
    [(log, disk, writes)] = query(
        server.url(),
        "SELECT pg_current_wal_lsn() - '0/0', sum(pg_total_relation_size(relid)), "
        "txid_snapshot_xmax(txid_current_snapshot()) "
        "FROM pg_stat_user_tables WHERE schemaname = 'soulmem'",
    )
    return {
        "Worker CPU, ms": sum(cpu_ms(worker.pid) for worker in workers),
        "Client CPU, ms": time.process_time() * 1000,
        "Postgres CPU, ms": cpu_ms((server.folder / "postmaster.pid").read_text().split()[0]),
        "Writing transactions": writes,
        "Write-ahead log, kB": float(log) / 1000,
        "Tables and indexes, kB": float(disk) / 1000,
    }


async def crowd(store, server, workers):
    """Many souls, each sent its next message as soon as it has answered."""

    async def talk_to(soul):
        for _ in range(CROWD_TURNS):
            await added_ms(soul)

    async with AsyncExitStack() as stack:
        souls = await opened(stack, store, CROWD)
        before, start = meters(server, workers), time.perf_counter()
        await asyncio.gather(*map(talk_to, souls))
        seconds, after = time.perf_counter() - start, meters(server, workers)
    turns = CROWD * CROWD_TURNS
    return turns / seconds, {name: (after[name] - before[name]) / turns for name in after}


async def takeover_seconds(store, workers, harm):
    """From harming the worker that runs a turn until another starts it over. Both are default."""
    async with (
        ada.open(next(soul_ids), store=store, workers=True) as soul,
        soul.stream(action="stall") as stream,
    ):
        pid = int(await anext(stream))
        harm(victim := next(worker for worker in workers if worker.pid == pid))
        start = time.perf_counter()
        await anext(stream)
        seconds = time.perf_counter() - start
        await stream.result()
        assert stream.restarts == 1
    victim.resume()
    return seconds


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


async def main():
    columns, workers, load = [], [], os.getloadavg()[0]
    with PostgresServer() as server, tempfile.TemporaryDirectory() as logs, ExitStack() as stack:
        async with open_store(url := server.url()) as store:
            for count in (1, 2):
                worker = WorkerProcess("benchmarks.workers:ada", url, f"{logs}/{count}.log")
                workers.append(stack.enter_context(worker))
                await worker.ready()
                middle, tail, embedded = await latency(store)
                rate, cost = await crowd(store, server, workers)
                columns.append(
                    {
                        "Added latency, median, ms": middle,
                        "Added latency, 95th percentile, ms": tail,
                        "Added latency when embedded, median, ms": embedded,
                        "Ratio to embedded": middle / embedded,
                        "Turns a second": rate,
                        **{f"A turn: {name}": value for name, value in cost.items()},
                        "Memory of a worker, MB": resident_mb(worker.pid),
                    }
                )
            paused = await takeover_seconds(store, workers, WorkerProcess.pause)
            await asyncio.sleep(3)
            killed = await takeover_seconds(store, workers, lambda worker: worker.process.kill())
    print(f"{os.cpu_count()} cores for everything, and a load of {load:.1f} at the start.\n")
    print("| | One worker | Two workers |\n|---|--:|--:|")
    for name in columns[0]:
        print(f"| {name} | {columns[0][name]:.1f} | {columns[1][name]:.1f} |")
    print(f"\nTakeover: {killed:.1f} s after SIGKILL, {paused:.1f} s after SIGSTOP.")
    slowest = max(column["Added latency, median, ms"] for column in columns)
    return slowest <= MOST_ADDED_MS and max(killed, paused) <= MOST_TAKEOVER_SECONDS


# It runs in either checkout, with that checkout's soulmem and its own copy of this file.
CPU_OF_A_TURN = """
from benchmarks.workers import *

async def measure():
    with PostgresServer() as server, tempfile.TemporaryDirectory() as logs:
        async with open_store(url := server.url()) as store:
            with WorkerProcess("benchmarks.workers:ada", url, f"{logs}/log") as worker:
                await worker.ready()
                _, cost = await crowd(store, server, [worker])
    print(*(value for name, value in cost.items() if "CPU" in name))

asyncio.run(measure())
"""


def beside(other):
    def cpu_in(checkout):
        env = os.environ | {"PYTHONPATH": str(checkout)}
        printed = subprocess.check_output(
            [sys.executable, "-c", CPU_OF_A_TURN], cwd=checkout, env=env
        )
        return list(map(float, printed.split()))

    here = Path(__file__).resolve().parents[1]
    rounds = [(cpu_in(here), cpu_in(other.resolve())) for _ in range(ROUNDS)]
    print("| CPU for a turn, ms | Worker | Client | Postgres |\n|---|--:|--:|--:|")
    for name, runs in zip(("This checkout", "The other"), zip(*rounds, strict=True), strict=True):
        print(f"| {name} | {' | '.join(f'{median(ms):.1f}' for ms in zip(*runs, strict=True))} |")
    ratio = median(sum(ours) / sum(theirs) for ours, theirs in rounds)
    print(f"\nThe ratio of the sums is {ratio:.2f}, and its target {MOST_CPU}.")
    return ratio <= MOST_CPU


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT")
    other = parser.parse_args().beside
    sys.exit(0 if (beside(other) if other else asyncio.run(main())) else "A target was missed.")
