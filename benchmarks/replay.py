"""The CPU that replaying 20 turns takes, after 100 turns and after 10,000.

Both souls lived as the standard agent. They are replayed with one dialog step, which shows what the
replay itself costs, and with that agent, which searches its log in every turn. The model answers at
once. Exits with 1 on a missed target.
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from growth import Babbler, message

from soulmem.replay import replay
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog
from soulmem.store import open_store

SHORT, LONG, LAST, SAMPLES, TARGET = 100, 10_000, 20, 9, 1.5

ada = Blueprint("Ada", model=Babbler(), context_tokens=2000)
plain = Blueprint("Ada", model=Babbler())


@plain.process
async def talk(memory, turn):
    memory, _ = await turn.say(external_dialog.stream(memory))
    return memory


CASES = {
    "one step": (plain, False),
    "one step, with follow": (plain, True),
    "the agent": (ada, False),
    "the agent, with follow": (ada, True),
}


async def cost(store, blueprint, follow):
    """Milliseconds of CPU until the report."""
    started = time.process_time()
    report = await replay(blueprint, store=store, last=LAST, follow=follow)
    assert len(report.turns) == LAST and not report.failed
    return (time.process_time() - started) * 1000


async def compare(paths):
    """Print each case's cost, and return whether a target was missed."""
    print(f"{f'The last {LAST} turns of':<24}{SHORT:>10,}{LONG:>10,}   ratio")
    ratios = []
    async with open_store(paths[0]) as young, open_store(paths[1]) as old:
        for name, case in CASES.items():
            samples = [[await cost(store, *case) for store in (young, old)] for _ in range(SAMPLES)]
            short, long = map(median, zip(*samples, strict=True))
            ratios.append(ratio := long / short)
            missed = "  MISSED" * (ratio > TARGET)
            print(f"{name:<24}{short:7.0f} ms{long:7.0f} ms{ratio:8.2f}  at most {TARGET}{missed}")
    return max(ratios) > TARGET


async def main(root):
    paths = [root / f"{count}.db" for count in (SHORT, LONG)]
    for path, count in zip(paths, (SHORT, LONG), strict=True):
        async with ada.open(store=path) as soul:
            while (await soul.send(message())).revision < count:
                pass
    return int(await compare(paths))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(asyncio.run(main(Path(temporary))))
