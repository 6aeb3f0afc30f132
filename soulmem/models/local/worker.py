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
    """Loads one model, then runs each job in its own thread, so that the engine can batch them."""

    def __init__(self) -> None:
        self._events = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # The engine logs to stdout.
        self._lock = threading.Lock()
        self._jobs: SimpleQueue[tuple[int, Any]] = SimpleQueue()
        self._active: set[int] = set()

    def serve(self, source: str) -> None:
        """Answer jobs until the parent ends. If the model cannot load, report why and return."""
        threading.Thread(target=self._listen, daemon=True).start()
        with self._sending_errors():
            path = locate(source, lambda done, total: self._send(download=[done, total]))
            self._send(loading=True)
            engine = Engine(path, source, lambda: self._send(quantizing=True))
            self._send(ready=True)
            while True:
                job = self._jobs.get()
                threading.Thread(target=self._answer, args=[engine, *job], daemon=True).start()

    def _listen(self) -> None:
        try:
            for line in sys.stdin.buffer:
                message = json.loads(line)
                if "cancel" in message:
                    self._active.discard(message["id"])
                else:
                    self._active.add(message["id"])
                    self._jobs.put((message["id"], message["job"]))
        finally:
            os._exit(0)  # The pipe closes when the parent ends, even if it is killed.

    def _answer(self, engine: Engine, id: int, job: Any) -> None:
        end: dict[str, Any] = {}
        with self._sending_errors(id=id):
            if job is None:
                end = {"context_window": engine.context_window}
            elif id in self._active:
                with closing(engine.generate(job)) as items:
                    for item in items:
                        if id not in self._active:
                            break
                        if isinstance(item, dict):
                            end = item
                        elif item:
                            self._send(id=id, text=item)
            self._send(id=id, end=end)
        self._active.discard(id)

    @contextmanager
    def _sending_errors(self, **about: int) -> Iterator[None]:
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
