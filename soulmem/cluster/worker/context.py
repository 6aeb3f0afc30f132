"""`Post`: what the parts of one worker share."""

import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import anyio

from soulmem.cluster.fleet import Fleet
from soulmem.cluster.speech import Transmitter
from soulmem.core.model import Model
from soulmem.soul.blueprint import Blueprint
from soulmem.store.background import Background
from soulmem.store.db.database import Tx
from soulmem.store.db.postgres.server import UnavailableError
from soulmem.store.store import Store

T = TypeVar("T")

_RETRY_SECONDS = 0.5


class Post:
    """A worker's settings and connections. It stops in two stages: `stopping`, then `stopped`."""

    def __init__(
        self,
        blueprint: Blueprint,
        store: Store,
        model: Model | str | None,
        git: str | os.PathLike[str] | None,
    ) -> None:
        self.blueprint, self.store, self.model, self.git = blueprint, store, model, git
        self.engine = store._engine
        self.fleet = Fleet(store, blueprint.stored_as)
        self.name = self.fleet.database.presence()
        self.transmitter = Transmitter(self.engine)
        self.background = Background()
        self.stopping, self.stopped = Stage(), Stage()
        self.last_attempt = anyio.Lock()

    async def patiently(self, call: Callable[[], Awaitable[T]]) -> T:
        """Try again for as long as the database is away, unless the worker has stopped."""
        while True:
            try:
                return await call()
            except UnavailableError:
                if self.stopped.reached:
                    raise
            await anyio.sleep(_RETRY_SECONDS)

    async def read(self, work: Callable[[Tx], T]) -> T:
        """Read, patiently."""
        return await self.patiently(lambda: self.engine.read(work))

    async def write(self, work: Callable[[Tx], T]) -> T:
        """Write, patiently."""
        return await self.patiently(lambda: self.engine.write(work))


class Stage:
    """A point in a worker's shutdown, which ends the work that may not go on past it."""

    def __init__(self) -> None:
        self.reached = False
        self._endings: set[Callable[[], None]] = set()

    def reach(self) -> None:
        """End that work, now and from now on."""
        self.reached = True
        for end in self._endings:
            end()

    @contextmanager
    def calls(self, end: Callable[[], None]) -> Iterator[None]:
        """Have `end` called if the stage is reached before this block is left."""
        if self.reached:
            end()
        self._endings.add(end)
        try:
            yield
        finally:
            self._endings.discard(end)
