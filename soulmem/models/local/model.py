"""`LocalModel`: a model that runs on this machine, with no key and no server."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soulmem.core.errors import UsageError, missing_extra
from soulmem.core.model import Model, Reply, Request, Usage
from soulmem.core.support.checks import check_choice
from soulmem.models.local.prompt import to_job
from soulmem.models.local.starter import STARTER, print_starter_notice, simplified
from soulmem.models.transport import guard
from soulmem.models.transport.layout import with_stable_start
from soulmem.models.transport.retries import whole

if TYPE_CHECKING:
    from soulmem.models.local.process import Worker


class LocalModel(Model):
    """A chat model from a Hugging Face id, a folder or a GGUF file. Needs the `local` extra.

    It loads on first use, in a child process that ends with this object or this program.
    A reasoning model answers without thinking first, unless you pass `thinking=True`.
    `context_window` is None until the model has been loaded.
    """

    provider = "local"
    native_tools = False
    context_window: int | None = None

    def __init__(self, name: str | os.PathLike[str] = STARTER, *, thinking: bool = False) -> None:
        if not isinstance(name, str | os.PathLike) or not os.fspath(name).strip():
            raise UsageError(
                f"{name!r} does not name a model. Pass a Hugging Face id, a folder or a GGUF file."
            )
        if not (find_spec("mistralrs") and find_spec("huggingface_hub")):
            raise missing_extra("LocalModel", "local")
        self._name = os.fspath(name)
        self._thinking = check_choice("thinking", thinking, (True, False))
        path = Path(self._name).expanduser()
        on_disk = (
            isinstance(name, os.PathLike) or self._name.startswith(("~", ".")) or path.exists()
        )
        self._source = str(path.absolute()) if on_disk else self._name
        self._worker: Worker | None = None
        self._lock = threading.Lock()

    @property
    def name(self) -> str:
        """The id or path that the model was given."""
        return self._name

    @property
    def is_starter(self) -> bool:
        """Whether this is the tiny default model, which does best with short, plain prompts."""
        return self._name == STARTER

    async def load(self) -> None:
        """Download and load the model now, so that the first step does not wait for that."""
        guard.check_allowed(self)
        async with aclosing(self._start_worker().run(None)) as events:
            async for event in events:
                self.context_window = event["end"]["context_window"]

    async def prepare(self) -> None:
        """Load the model if that is needed to learn `context_window`."""
        if self.context_window is None:
            await self.load()

    async def complete(self, request: Request) -> Reply:
        """Answer a request, or raise a `ModelError`."""
        return await whole(self.stream(request))

    async def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        """Yield the text in pieces, then the whole `Reply`. Leaving early stops the engine."""
        guard.check_allowed(self)
        request = simplified(request) if self.is_starter else with_stable_start(request)
        job = to_job(request, thinking=self._thinking)
        pieces = []
        async with aclosing(self._start_worker().run(job)) as events:
            async for event in events:
                if "text" in event:
                    pieces.append(event["text"])
                    yield event["text"]
                else:
                    end = event["end"]
        usage = Usage(**end["usage"], calls=1)
        yield Reply("".join(pieces), (), end["reasoning"] or None, usage, end["incomplete"])

    def close(self) -> None:
        """Free the model's memory. Running requests fail, and the next one loads it again."""
        if self._worker:
            self._worker.stop()

    def _start_worker(self) -> Worker:
        """Return the running worker, or start one if there is none."""
        from soulmem.models.local.process import Worker

        with self._lock:
            if self._worker is None or not self._worker.usable:
                if self.is_starter:
                    print_starter_notice()
                self._worker = Worker(self._source)
                weakref.finalize(self, self._worker.stop)
            return self._worker

    def __reduce__(self) -> tuple[Any, ...]:
        make = partial(type(self), thinking=True) if self._thinking else type(self)
        return make, (self._source,)

    def __repr__(self) -> str:
        return f"LocalModel({self._name!r}{', thinking=True' * self._thinking})"
