"""Disk, CPU and memory as one conversation grows, beside LangGraph. Needs the `bench` extra.

A turn adds two messages of 192 characters, and nothing is compacted. Our turn runs a dialog step
and keeps its trace and search index; LangGraph's is one node on its SQLite saver. `--default` adds
LangGraph's default state, which takes minutes and over a gigabyte. Exits with 1 on a missed target.
"""

import asyncio
import gc
import itertools
import os
import random
import string
import sys
import tempfile
import time
import tracemalloc
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated, TypedDict

from soulmem import Model, Reply
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog

os.environ["LANGSMITH_TRACING"] = "false"

TURNS, LONG, SAMPLES = 1_000, 10_000, 19

# Made-up words, as often as Zipf's law says, so that the search index has real work to do.
chance = random.Random(0)
WORDS = [
    "".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9))) for _ in range(20_000)
]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def message():
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=64))[:191] + "."


class Babbler(Model):
    async def complete(self, request):
        return Reply(message())


@asynccontextmanager
async def ours(folder):
    blueprint = Blueprint("Ada", model=Babbler())

    @blueprint.process
    async def talk(memory, turn):
        memory, _ = await turn.say(external_dialog.stream(memory, "Answer."))
        return memory

    async with blueprint.open(store=folder / "store.db") as soul:
        yield lambda: soul.send(message())


@asynccontextmanager
async def langgraph(folder, *, delta):
    from langchain_core.messages import AIMessage, HumanMessage
    from langgraph.channels import DeltaChannel
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.graph.message import _messages_delta_reducer

    class DeltaState(TypedDict):
        messages: Annotated[list, DeltaChannel(_messages_delta_reducer)]

    graph = StateGraph(DeltaState if delta else MessagesState)
    graph.add_node("talk", lambda state: {"messages": [AIMessage(message())]})
    graph.add_edge(START, "talk")
    with SqliteSaver.from_conn_string(str(folder / "store.db")) as saver:
        app = graph.compile(checkpointer=saver)

        async def turn():
            app.invoke(
                {"messages": [HumanMessage(message())]}, {"configurable": {"thread_id": "1"}}
            )

        yield turn


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


async def compare(contenders, root):
    """Each one's disk, and the median CPU of its first and of its last turns, taken in rotation."""
    turns = {}
    async with AsyncExitStack() as stack:
        for name, age in itertools.product(contenders, ("young", "old")):
            (folder := root / name / age).mkdir(parents=True)
            turns[name, age] = turn = await stack.enter_async_context(contenders[name](folder))
            for _ in range(TURNS - SAMPLES if age == "old" else 0):
                await turn()
        costs = {key: [] for key in turns}
        for _, key in itertools.product(range(SAMPLES), turns):
            started = time.process_time()
            await turns[key]()
            costs[key].append((time.process_time() - started) * 1000)
    return {
        name: (megabytes(root / name / "old"), *(median(costs[name, a]) for a in ("young", "old")))
        for name in contenders
    }


async def footprint(count, folder):
    """Our disk, and the Python memory that the open soul holds, after `count` turns."""
    tracemalloc.start()
    async with ours(folder) as turn:
        for _ in range(count):
            await turn()
        gc.collect()
        held = tracemalloc.get_traced_memory()[0] / 1e6
    tracemalloc.stop()
    return megabytes(folder), held


async def main(root):
    contenders = {"soulmem": ours, "LangGraph, delta channel": partial(langgraph, delta=True)}
    if "--default" in sys.argv:
        contenders["LangGraph, default"] = partial(langgraph, delta=False)
    results = await compare(contenders, root)
    print(f"{f'After {TURNS:,} turns':<28}{'disk':>10}{'tenth turn':>13}{'last turn':>13}")
    for name, (size, tenth, last) in results.items():
        print(f"{name:<28}{size:7.1f} MB{tenth:10.1f} ms{last:10.1f} ms")

    short, long = [await footprint(count, root / str(count)) for count in (TURNS, LONG)]
    for count, (size, held) in (TURNS, short), (LONG, long):
        print(f"soulmem after {count:>6,} turns: {size:.1f} MB on disk, {held:.1f} MB in memory")

    size, tenth, last = results.pop("soulmem")
    checks = [
        ("disk in MB", size, 4),
        ("last turn / tenth", last / tenth, 1.5),
        ("last turn / LangGraph's best", last / min(peer[2] for peer in results.values()), 0.2),
        ("disk for ten times the text", long[0] / short[0], LONG / TURNS),
        ("memory for ten times the text", long[1] / short[1], LONG / TURNS),
    ]
    for what, figure, target in checks:
        print(f"{what:<32}{figure:6.2f}  at most {target:<5g}{'MISSED' * (figure > target)}")
    return int(any(figure > target for _, figure, target in checks))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(asyncio.run(main(Path(temporary))))
