"""Time `import soulmem` against `from pydantic_ai import Agent`. Needs the `bench` extra.

Each import runs in a fresh interpreter, in alternation, and times only its own statement.
Exits with status 1 if the ratio of the medians is over the target.
"""

import subprocess
import sys
from statistics import median

OURS, PEER = "import soulmem", "from pydantic_ai import Agent"
ROUNDS = 15
TARGET = 1 / 3


def seconds(statement: str) -> float:
    code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def main() -> int:
    seconds(OURS), seconds(PEER)  # Compiles the bytecode and fills the disk cache.
    ours, peer = zip(*[(seconds(OURS), seconds(PEER)) for _ in range(ROUNDS)], strict=True)
    for statement, times in (OURS, ours), (PEER, peer):
        spread = f"{min(times) * 1000:.0f} to {max(times) * 1000:.0f}"
        print(f"{statement:<32}{median(times) * 1000:5.0f} ms  ({spread})")
    ratio = median(ours) / median(peer)
    print(f"ratio {ratio:.2f}, target at most {TARGET:.2f}")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
