"""Compare the CPU time of `LocalModel` with that of llama-server on the same model.

    python benchmarks/local_engine.py [MODEL MODEL.gguf]

It needs Linux, the `dev` extra, and llama-server on the PATH. The default model is the starter.
Each engine gets one thread, and they take turns. Exits with status 1 if the target is missed.
"""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from urllib.request import urlopen

from soulmem import LocalModel, Memory, Model, OpenAIModel, Options, Request

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.llama_server import MODEL, model_file
from tests.support.postgres import free_port

ROUNDS = 3
DIARY = "I watered the roses, and then I planted tulips by the old stone wall. " * 16
ROWS = ("Read a new prompt", "Add to that prompt", "Write 32 tokens")
TARGET = 1.25  # The most CPU time that a row may take, as a ratio to llama-server's.


def requests(round: int) -> list[Request]:
    """Return a request for each of `ROWS`. No earlier round began with the same words."""

    def ask(text: str, tokens: int) -> Request:
        options = Options(max_tokens=tokens, temperature=0.2, extra={"ignore_eos": True})
        return Request((Memory("user", f"{round}. {DIARY}{text}"),), options=options)

    more = "Later it rained, so I read a book about bees and their hives. " * 2
    return [ask("Why?", 1), ask(f"{more}Why?", 1), ask(f"{more}How?", 32)]


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def llama_server(gguf: str | Path) -> Iterator[tuple[Model, int]]:
    """Start the server, and give a model that calls it and the id of its process."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    flags = f"--host 127.0.0.1 --port {port} -c 2048 -np 1 -t 1 --jinja --offline --no-webui"
    command = ["llama-server", "-m", gguf, "--reasoning", "off", *flags.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urlopen(f"{url}/health"):
                    break
                time.sleep(0.2)
            else:
                sys.exit(f"llama-server could not load {gguf}.")
            yield OpenAIModel("peer", base_url=f"{url}/v1"), server.pid
        finally:
            server.kill()


async def main(name: str, gguf: str | Path) -> int:
    os.environ.update(CANDLE_NUM_THREADS="1", RAYON_NUM_THREADS="1")
    ours = LocalModel(name)
    await ours.load()
    costs = {row: ([], []) for row in ROWS}
    with llama_server(gguf) as peer:
        engines = [(ours, ours._worker._process.pid), peer]
        for round in range(ROUNDS):
            for row, request in zip(ROWS, requests(round), strict=True):
                for (model, pid), times in zip(engines, costs[row], strict=True):
                    before = cpu_seconds(pid)
                    await model.complete(request)
                    times.append(cpu_seconds(pid) - before)
    print("| Work | soulmem | llama-server | Ratio | Target |\n|---|--:|--:|--:|--:|")
    missed = False
    for row in ROWS:
        mine, theirs = map(median, costs[row])
        missed |= mine / theirs > TARGET
        print(f"| {row} | {mine:.2f} s | {theirs:.2f} s | {mine / theirs:.2f} | {TARGET} |")
    return int(missed)


if __name__ == "__main__":
    if len(sys.argv) not in (1, 3):
        sys.exit(__doc__)
    sys.exit(asyncio.run(main(*sys.argv[1:] or (MODEL, model_file()))))
