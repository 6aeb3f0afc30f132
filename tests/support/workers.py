"""`soulmem worker` processes, for tests and benchmarks."""

import signal
import subprocess
import sys
from pathlib import Path

import anyio

ROOT = Path(__file__).parents[2]


class WorkerProcess:
    """Use it with `with`, and await `ready()`. What it prints goes to the file `log`."""

    def __init__(self, blueprint, url, log, *options, env=None):
        self.log = Path(log)
        command = [sys.executable, "-c", "from soulmem.cli import main; main()", "worker"]
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                [*command, blueprint, "--store", url, *map(str, options)],
                cwd=ROOT,
                env=env,
                stdout=output,
                stderr=output,
            )
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.process.kill()
        self.process.wait()
        if kind is not None:
            print(f"--- {self.log.name}\n{self.log.read_text()}")

    async def ready(self):
        await self.prints("is ready")

    async def prints(self, text):
        with anyio.fail_after(120):
            while text not in self.log.read_text():
                assert self.process.poll() is None or text in self.log.read_text()
                await anyio.sleep(0.05)

    async def ended(self):
        with anyio.fail_after(120):
            while self.process.poll() is None:
                await anyio.sleep(0.05)
        return self.process.returncode

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)
