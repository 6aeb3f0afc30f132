"""The CPU that replaying 20 turns takes, after 100 turns and after 10,000.

Both souls run the standard agent, which compacts its memory and searches its log in every turn.
The model answers at once. Exits with 1 on a missed target.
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

SHORT, LONG, LAST, SAMPLES, TARGET = 100, 10_000, 20, 9, 1.5

ada = Blueprint("Ada", model=Babbler(), context_tokens=2000)


async def cost(path, follow):
    """Milliseconds of CPU, from opening the file to the report."""
    started = time.process_time()
    report = await replay(ada, store=path, last=LAST, follow=follow)
    assert len(report.turns) == LAST and not report.failed
    return (time.process_time() - started) * 1000


async def main(root):
    paths = [root / f"{count}.db" for count in (SHORT, LONG)]
    for path, count in zip(paths, (SHORT, LONG), strict=True):
        async with ada.open(store=path) as soul:
            while (await soul.send(message())).revision < count:
                pass
    print(f"{f'The last {LAST} turns of':<24}{SHORT:>10,}{LONG:>10,}   ratio")
    ratios = []
    for name, follow in ("side by side", False), ("with follow", True):
        samples = [[await cost(path, follow) for path in paths] for _ in range(SAMPLES)]
        short, long = map(median, zip(*samples, strict=True))
        ratios.append(ratio := long / short)
        missed = "  MISSED" * (ratio > TARGET)
        print(f"{name:<24}{short:7.0f} ms{long:7.0f} ms{ratio:8.2f}  at most {TARGET}{missed}")
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(asyncio.run(main(Path(temporary))))
