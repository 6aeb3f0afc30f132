"""Time and memory to import a ChatGPT export, at a tenth of a size and in full.

Usage: python benchmarks/long_import.py [MEGABYTES]. Writes an export of made-up chats, runs
`soulmem import` on it, and then sends the soul its first message with a fake model. The peer is
`json.load` of the same file. Exits with status 1 if soulmem misses a target.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

import anyio

from soulmem.soul import Blueprint
from soulmem.testing import FakeModel

MOST_GROWTH = 13  # For ten times the size.
MOST_SLOWDOWN = 3  # Of the first message, for ten times the size.
WORDS = [f"w{number:x}" for number in range(30_000)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def chat(rng: random.Random, number: int) -> dict:
    """Return a chat of 20 messages. As in real exports, most of its bytes are not speech."""
    start, parent, mapping = 1_700_000_000 + 3600 * number, None, {}
    for place in range(20):
        id, role = f"{rng.getrandbits(128):032x}", ("user", "assistant")[place % 2]
        text = " ".join(rng.choices(WORDS, cum_weights=WEIGHTS, k=180 if place % 2 else 20))
        message = {
            "id": id,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": start + 30.5 * place,
            "update_time": None,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "end_turn": True,
            "weight": 1.0,
            "metadata": {"citations": [], "model_slug": "any", "request_id": id, "parent_id": id},
            "recipient": "all",
        }
        mapping[id] = {"id": id, "message": message, "parent": parent, "children": []}
        if parent:
            mapping[parent]["children"].append(id)
        parent = id
    return {"id": f"chat-{number}", "title": "A chat", "mapping": mapping, "current_node": parent}


def write_export(path: Path, megabytes: float) -> int:
    """Write the file, and return how many messages it has."""
    rng, count = random.Random(1), 0
    with path.open("w") as file:
        while file.tell() < megabytes * 10**6:
            file.write(("," if count else "[") + json.dumps(chat(rng, count)))
            count += 1
        file.write("]")
    return 20 * count


def run(*arguments: object) -> tuple[float, float]:
    """Run Python, and return its CPU seconds and its peak memory in megabytes."""
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=sys.stderr)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"This failed: {arguments}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


async def first_message(store: Path, messages: int) -> float:
    """Return the CPU seconds to open the soul and answer. It may make only the one model call."""
    started = time.process_time()
    async with Blueprint("Ada", learn=True).open(store=store, model=FakeModel(["Yes."])) as soul:
        await soul.send("Do you remember w1 w20 w300 w4000?")
        seconds = time.process_time() - started
        if await soul.events.count(types="conversation") != messages + 2:
            sys.exit("Some messages were not imported.")
    return seconds


def measure(folder: Path, megabytes: float) -> tuple[float, float, float]:
    export, store = folder / "conversations.json", folder / f"{megabytes}.db"
    messages = write_export(export, megabytes)
    peer = run("-c", "import json, sys; json.load(open(sys.argv[1]))", export)
    seconds, memory = run("-m", "soulmem", "import", export, "--store", store)
    first = anyio.run(first_message, store, messages)
    print(
        f"| {megabytes:g} MB | {messages:,} | {seconds:.1f} s, {memory:.0f} MB "
        f"| {peer[0]:.1f} s, {peer[1]:.0f} MB | {first * 1000:.0f} ms |"
    )
    return seconds, memory, first


def main() -> None:
    megabytes = float(sys.argv[1]) if len(sys.argv) > 1 else 200
    print("| Export | Messages | Import | json.load | First message |\n|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        anyio.run(first_message, Path(folder) / "warm-up.db", 0)
        tenth, full = (measure(Path(folder), size) for size in (megabytes / 10, megabytes))
    seconds, memory, first = (large / small for small, large in zip(tenth, full, strict=True))
    print(f"Growth: time {seconds:.1f}, memory {memory:.1f}, first message {first:.1f}")
    if max(seconds, memory) > MOST_GROWTH or first > MOST_SLOWDOWN:
        sys.exit("Over the target.")


if __name__ == "__main__":
    main()
