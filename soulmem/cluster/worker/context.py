"""`WorkerContext`: what the parts of one worker share."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import anyio

from soulmem.cluster.fleet import Fleet
from soulmem.cluster.speech import Transmitter
from soulmem.soul.config import SoulConfig
from soulmem.store.background import Background
from soulmem.store.db.postgres.server import UnavailableError
from soulmem.store.soul_store import SoulStore
from soulmem.store.store import Store

T = TypeVar("T")

_RETRY_SECONDS = 0.5
_MOST_RECENT = 256
_IDLE_SECONDS = 30


class WorkerContext:
    """A worker's settings and connections.

    It shuts down in two stages. At `stopping` it starts no more work, and at `stopped` it cancels
    the turns that are still running.
    """

    def __init__(self, config: SoulConfig, store: Store) -> None:
        self.config, self.store = config, store
        self.fleet = Fleet(store, config.stored_as)
        self.name = self.fleet.database.presence()
        self.transmitter = Transmitter(self.fleet)
        self.background = Background()
        self.stopping, self.stopped = ShutdownStage(), ShutdownStage()
        self.last_attempt = anyio.Lock()
        self._recent: dict[int, tuple[SoulStore, float]] = {}

    async def soul(self, key: int) -> SoulStore | None:
        """Return the soul that a workflow names, or None if it is known to be deleted.

        The latest are kept, so that the next turn of a conversation reads only what has changed.
        """
        soul, _ = self._recent.pop(key, (None, 0))
        if soul is None:
            if (id := await self.retry_while_unavailable(partial(self.fleet.soul_id, key))) is None:
                return None
            soul = SoulStore(self.store, id, type(self.config.blocks), self.config.git)
            soul.retry = self.retry_while_unavailable  # So a restart costs no turn its work.
        self._recent[key] = soul, anyio.current_time()
        if len(self._recent) > _MOST_RECENT:
            del self._recent[next(iter(self._recent))]
        return soul

    async def drop_idle_souls(self) -> None:
        """Free the souls that have had no work for a while, until cancelled."""
        while True:
            await anyio.sleep(_IDLE_SECONDS / 3)
            since = anyio.current_time() - _IDLE_SECONDS
            self._recent = {key: kept for key, kept in self._recent.items() if kept[1] > since}

    async def retry_while_unavailable(self, call: Callable[[], Awaitable[T]]) -> T:
        """Await `call`, retrying while the database is unavailable, until the worker stops."""
        while True:
            try:
                return await call()
            except UnavailableError:
                if self.stopped.reached:
                    raise
            await anyio.sleep(_RETRY_SECONDS)


class ShutdownStage:
    """A point in a worker's shutdown. Work that may not continue past it registers a callback."""

    def __init__(self) -> None:
        self.reached = False
        self._callbacks: set[Callable[[], None]] = set()

    def reach(self) -> None:
        """Call the callbacks. One that is registered later is called at once."""
        self.reached = True
        for callback in self._callbacks:
            callback()

    @contextmanager
    def calls(self, callback: Callable[[], None]) -> Iterator[None]:
        """Call `callback` if the stage is reached before this block ends."""
        if self.reached:
            callback()
        self._callbacks.add(callback)
        try:
            yield
        finally:
            self._callbacks.discard(callback)
