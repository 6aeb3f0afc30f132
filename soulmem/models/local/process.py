"""Starts a local model's worker process and talks to it, from any thread or event loop.

The engine holds the GIL while it loads, logs to the terminal, and cannot be interrupted while it
reads a prompt. In a process of its own, none of that reaches the program.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import AsyncGenerator
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import IO, Any

import anyio

from soulmem.core.errors import ContextOverflowError, ProviderError, UsageError

Event = dict[str, Any]

_ERRORS = {kind.__name__: kind for kind in (ContextOverflowError, ProviderError, UsageError)}


class Worker:
    """One worker process. Jobs go out and events come back as JSON lines, matched by id."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._owner = os.getpid()
        self._ids = itertools.count()
        self._lock = threading.RLock()
        self._outbox: SimpleQueue[Event | None] = SimpleQueue()
        self._inboxes: dict[int, SimpleQueue[Event]] = {}
        self._abandoned: set[int] = set()
        self._failure: Event | None = None
        self._started = time.monotonic()
        self._load_seconds: float | None = None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (the reader closes it)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "soulmem.models.local.worker", source],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=_environment(),
            # Out of the terminal's reach, so that Ctrl-C stops a reply and keeps the model.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        for pump, pipe in (self._write, self._process.stdin), (self._read, self._process.stdout):
            threading.Thread(target=pump, args=[pipe], name="soulmem-local", daemon=True).start()

    @property
    def usable(self) -> bool:
        """False once the worker has failed or stopped, and in a fork, which lacks its threads."""
        return self._failure is None and self._owner == os.getpid()

    async def run(self, job: Event | None) -> AsyncGenerator[Event, None]:
        """Yield a job's events up to its `end`. With no job, only wait for the model to load."""
        inbox: SimpleQueue[Event] = SimpleQueue()
        with self._lock:
            id = next(self._ids)
            self._inboxes[id] = inbox
            if self._failure:
                inbox.put(self._failure)
        self._outbox.put({"id": id, "job": job})
        limiter = anyio.CapacityLimiter(1)  # Waiting must not use up the program's own threads.
        try:
            event: Event = {}
            while "end" not in event:
                event = await anyio.to_thread.run_sync(
                    inbox.get, abandon_on_cancel=True, limiter=limiter
                )
                if "error" in event:
                    raise _ERRORS[event["error"]](event["message"])
                yield event
        finally:
            inbox.put({})  # Frees a thread that still waits.
            self._cancel(id)

    def stop(self) -> None:
        """End the process. Jobs that still run get an error."""
        if self._owner == os.getpid():
            self._fail(_error("The local model was closed before its reply was whole."))

    def _cancel(self, id: int) -> None:
        with self._lock:
            if self._inboxes.pop(id, None) is None or self._failure:
                return
            self._abandoned.add(id)
        self._outbox.put({"id": id, "cancel": True})
        if self._load_seconds is not None:
            # The engine cannot stop in mid-prompt. Wait for it as long as a new load would take.
            timer = threading.Timer(self._load_seconds, self._stop_if_stuck, [id])
            timer.daemon = True
            timer.start()

    def _stop_if_stuck(self, id: int) -> None:
        with self._lock:
            if id in self._abandoned and not self._inboxes:
                self.stop()

    def _fail(self, failure: Event) -> None:
        with self._lock:
            self._failure = self._failure or failure
            for inbox in list(self._inboxes.values()):
                inbox.put(self._failure)
        self._outbox.put(None)
        self._process.kill()

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:  # If the worker has died, the reader reports it.
            while message := self._outbox.get():
                pipe.write(json.dumps(message).encode() + b"\n")
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe, self._log:
            try:
                with _DownloadBar(self._source) as bar:
                    for line in pipe:
                        if line.endswith(b"\n"):
                            self._route(json.loads(line), bar)
                self._process.wait()
            finally:
                self._fail(self._death())

    def _route(self, event: Event, bar: "_DownloadBar") -> None:
        if "download" in event:
            bar.show(*event["download"])
        elif "id" in event:
            with self._lock:
                if inbox := self._inboxes.get(event["id"]):
                    inbox.put(event)
                if "text" not in event:
                    self._inboxes.pop(event["id"], None)
                    self._abandoned.discard(event["id"])
        else:
            bar.close()
            if "error" in event:
                self._fail(event)
            elif "loading" in event:
                self._started = time.monotonic()
            else:
                self._load_seconds = time.monotonic() - self._started

    def _death(self) -> Event:
        self._log.seek(0)
        last_words = self._log.read()[-600:].decode(errors="replace").strip()
        return _error(
            f"The process that runs {self._source} ended with status {self._process.poll()}. "
            f"If memory ran out, use a smaller model. The next request restarts it.\n{last_words}"
        )


class _DownloadBar(ExitStack):
    """A progress bar on stderr, which appears only if something is downloaded."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self._progress: Any = None

    def show(self, done: int, total: int) -> None:
        if self._progress is None:
            from rich import progress
            from rich.console import Console

            console = Console(stderr=True)
            console.print(f"Downloading {self._name}", markup=False, highlight=False)
            columns = (
                progress.BarColumn(),
                progress.DownloadColumn(),
                progress.TimeRemainingColumn(),
            )
            bar = progress.Progress(
                *columns, console=console, redirect_stdout=False, redirect_stderr=False
            )
            self._progress = self.enter_context(bar)
            self._task = bar.add_task("")
        self._progress.update(self._task, completed=done, total=total)


def _environment() -> dict[str, str]:
    return {
        # Threads that spin while they wait make the engine many times slower on a busy machine.
        "CANDLE_BARRIER_POOL_SPIN_LIMIT": "0",
        **_threads(),
        **os.environ,
        "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
        "RUST_LOG": "error",
        "RUST_BACKTRACE": "0",  # Or each of its errors would carry one.
        "NO_COLOR": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }


def _threads() -> dict[str, str]:
    """Half the cores where all are taken: the engine's threads move only as fast as the slowest."""
    cores = os.cpu_count() or 1
    if not hasattr(os, "getloadavg") or os.getloadavg()[0] < cores:
        return {}
    return dict.fromkeys(("CANDLE_NUM_THREADS", "RAYON_NUM_THREADS"), str(max(1, cores // 2)))


def _error(message: str) -> Event:
    return {"error": ProviderError.__name__, "message": message.strip()}
