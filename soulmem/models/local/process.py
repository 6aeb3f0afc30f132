"""Starts a local model's worker process and talks to it, from any thread or event loop.

The engine holds the GIL while it loads, logs to the terminal, and cannot be interrupted while it
reads a prompt. Running it in a child process keeps all three from affecting the program.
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
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

import anyio

from soulmem.core.errors import ContextOverflowError, ProviderError, UsageError
from soulmem.models.local.download_bar import DownloadBar

Event = dict[str, Any]

_ERRORS = {kind.__name__: kind for kind in (ContextOverflowError, ProviderError, UsageError)}


class Worker:
    """A handle on one worker process. Jobs and events are lines of JSON, matched by their id."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._owner = os.getpid()
        self._ids = itertools.count()
        self._lock = threading.RLock()
        self._outbox: SimpleQueue[Event | None] = SimpleQueue()
        self._inboxes: dict[int, SimpleQueue[Event]] = {}
        self._cancelled: set[int] = set()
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
            # In a session of its own, it does not get the Ctrl-C that stops a reply.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        for loop, pipe in (self._write, self._process.stdin), (self._read, self._process.stdout):
            threading.Thread(target=loop, args=[pipe], name="soulmem-local", daemon=True).start()

    @property
    def usable(self) -> bool:
        """Whether jobs can be run. False after a failure or `stop`, and in a forked process."""
        return self._failure is None and self._owner == os.getpid()

    async def run(self, job: Event | None) -> AsyncGenerator[Event, None]:
        """Run a job and yield its events, the last of which has the key "end".

        With None for the job, wait for the model to load. "end" then has its context window.
        """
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
            inbox.put({})  # Wakes the thread, if it is still waiting.
            self._cancel(id)

    def stop(self) -> None:
        """End the process. Jobs that are still running raise `ProviderError`."""
        if self._owner == os.getpid():
            self._fail(_error("The local model was closed before its reply was complete."))

    def _cancel(self, id: int) -> None:
        with self._lock:
            if self._inboxes.pop(id, None) is None or self._failure:
                return
            self._cancelled.add(id)
        self._outbox.put({"id": id, "cancel": True})
        if self._load_seconds is not None:
            # The engine cannot stop while it reads a prompt. If that takes longer than loading
            # the model again would, it is cheaper to end the process.
            timer = threading.Timer(self._load_seconds, self._stop_if_stuck, [id])
            timer.daemon = True
            timer.start()

    def _stop_if_stuck(self, id: int) -> None:
        with self._lock:
            if id in self._cancelled and not self._inboxes:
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
                with DownloadBar(self._source) as bar:
                    for line in pipe:
                        if line.endswith(b"\n"):
                            self._route(json.loads(line), bar)
                self._process.wait()
            finally:
                self._fail(self._exit_error())

    def _route(self, event: Event, bar: DownloadBar) -> None:
        if "download" in event:
            bar.show(*event["download"])
        elif "id" in event:
            with self._lock:
                if inbox := self._inboxes.get(event["id"]):
                    inbox.put(event)
                if "text" not in event:
                    self._inboxes.pop(event["id"], None)
                    self._cancelled.discard(event["id"])
        else:
            bar.close()
            if "error" in event:
                self._fail(event)
            elif "quantizing" in event:
                notice = f"soulmem: quantizing {self._source}. This happens once, and is slow."
                print(notice, file=sys.stderr)
            elif "loading" in event:
                self._started = time.monotonic()
            else:
                self._load_seconds = time.monotonic() - self._started

    def _exit_error(self) -> Event:
        self._log.seek(0)
        log_tail = self._log.read()[-600:].decode(errors="replace").strip()
        return _error(
            f"The process that runs {self._source} ended with status {self._process.poll()}. "
            f"If memory ran out, use a smaller model. The next request restarts it.\n{log_tail}"
        )


def _environment() -> dict[str, str]:
    return {
        # Threads that spin while they wait make the engine many times slower on a busy machine.
        "CANDLE_BARRIER_POOL_SPIN_LIMIT": "0",
        **_thread_limits(),
        **os.environ,
        "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
        "RUST_LOG": "error",
        "RUST_BACKTRACE": "0",  # Otherwise every error message includes a backtrace.
        "NO_COLOR": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }


def _thread_limits() -> dict[str, str]:
    """Use half the cores on a busy machine, where all threads would wait for the slowest one."""
    cores = os.cpu_count() or 1
    if not hasattr(os, "getloadavg") or os.getloadavg()[0] < cores:
        return {}
    return dict.fromkeys(("CANDLE_NUM_THREADS", "RAYON_NUM_THREADS"), str(max(1, cores // 2)))


def _error(message: str) -> Event:
    return {"error": ProviderError.__name__, "message": message.strip()}
