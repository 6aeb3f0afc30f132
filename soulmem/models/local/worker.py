"""The worker process of a local model: jobs come in on stdin, and events go out on stdout."""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from queue import SimpleQueue
from typing import Any

from soulmem.core.errors import ProviderError, SoulmemError
from soulmem.models.local.engine import Engine
from soulmem.models.local.files import locate


class Server:
    """Loads one model, then runs each job in a thread of its own, for the engine to batch."""

    def __init__(self) -> None:
        self._events = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # The engine logs to stdout.
        self._lock = threading.Lock()
        self._jobs: SimpleQueue[tuple[int, Any]] = SimpleQueue()
        self._wanted: set[int] = set()

    def serve(self, source: str) -> None:
        """Run until the parent is gone, or report why the model cannot load."""
        threading.Thread(target=self._listen, daemon=True).start()
        with self._reporting():
            path = locate(source, lambda done, total: self._send(download=[done, total]))
            self._send(loading=True)
            engine = Engine(path, source)
            self._send(ready=True)
            while True:
                job = self._jobs.get()
                threading.Thread(target=self._answer, args=[engine, *job], daemon=True).start()

    def _listen(self) -> None:
        try:
            for line in sys.stdin.buffer:
                message = json.loads(line)
                if "cancel" in message:
                    self._wanted.discard(message["id"])
                else:
                    self._wanted.add(message["id"])
                    self._jobs.put((message["id"], message["job"]))
        finally:
            os._exit(0)  # The pipe closes however the parent ends.

    def _answer(self, engine: Engine, id: int, job: Any) -> None:
        end: dict[str, Any] = {}
        with self._reporting(id=id):
            if job and id in self._wanted:
                with closing(engine.generate(job)) as items:
                    for item in items:
                        if id not in self._wanted:
                            break
                        if isinstance(item, dict):
                            end = item
                        elif item:
                            self._send(id=id, text=item)
            self._send(id=id, end=end)
        self._wanted.discard(id)

    @contextmanager
    def _reporting(self, **about: int) -> Iterator[None]:
        try:
            yield
        except SoulmemError as error:
            self._send(**about, error=type(error).__name__, message=str(error))
        except BaseException as error:  # A panic in the engine is not an Exception.
            message = f"The local engine failed: {error}"
            self._send(**about, error=ProviderError.__name__, message=message)

    def _send(self, **event: object) -> None:
        with self._lock:
            print(json.dumps(event), file=self._events, flush=True)


if __name__ == "__main__":
    Server().serve(sys.argv[1])
    os._exit(1)
