"""`Host`: keeps a blueprint's souls open while they are in use, and wakes those that have work."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from soulmem.core.errors import StoreError, UsageError
from soulmem.core.model import Model
from soulmem.server.errors import ApiError, no_such_soul
from soulmem.soul import Blueprint, Soul
from soulmem.store import GitMirror, SoulInfo, Store
from soulmem.store.background import logger

T = TypeVar("T")

_SWEEP_SECONDS = 0.5
_IDLE_SECONDS = 60
_MOST_IDLE = 256
_MOST_WAKING = 16
_RETRY_SECONDS = 30


def check_addressable(soul_id: str) -> None:
    """Refuse a new id that a browser would take out of a path, even when it is escaped."""
    if soul_id in (".", ".."):
        raise UsageError(f"{soul_id!r} cannot be part of a URL. Give the soul another id.")


@dataclass(slots=True)
class _Guest:
    soul: Soul
    exit: AsyncExitStack
    users: int = 0
    used: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class Host:
    """The souls of one blueprint in one store. With `workers`, their timers are not its concern."""

    blueprint: Blueprint
    store: Store
    model: Model | str | None
    git: str | os.PathLike[str] | None
    workers: bool

    def __post_init__(self) -> None:
        if self.workers:
            from soulmem.cluster.fleet import Fleet

            Fleet(self.store, self.blueprint.stored_as)  # Refuses SQLite now, not at each request.
        self.stopping = False
        """Set once the server wants its connections to end."""
        self.patience = self.blueprint.timeout
        """How many seconds closing waits for running turns."""
        self._guests: dict[str, _Guest] = {}
        self._doors: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._wakers = asyncio.Semaphore(_MOST_WAKING)
        self._waking: set[str] = set()
        self._resting: dict[str, float] = {}

    async def find(self, soul_id: str) -> SoulInfo | None:
        """A stored soul, unless it is another blueprint's."""
        info = await self.store.describe_soul(soul_id)
        return info if info and info.blueprint in ("", self.blueprint.stored_as) else None

    async def get(self, soul_id: str) -> SoulInfo:
        """A stored soul that must exist."""
        if info := await self.find(soul_id):
            return info
        raise no_such_soul(soul_id)

    @asynccontextmanager
    async def soul(self, soul_id: str, *, create: bool = False) -> AsyncIterator[Soul]:
        """A soul, which stays open at least until the block ends."""
        async with self._door(soul_id):
            if await self.find(soul_id) is None:
                await self._evict(soul_id)  # Another process may have deleted it.
                if not create:
                    raise no_such_soul(soul_id)
                check_addressable(soul_id)
            guest = self._guests.get(soul_id) or await self._open(soul_id)
            guest.users += 1
        try:
            yield guest.soul
        finally:
            guest.users -= 1
            guest.used = time.monotonic()

    async def delete(self, soul_id: str) -> None:
        """Close a soul, and remove it and its git mirror for good."""
        async with self._door(soul_id):
            await self.get(soul_id)
            await self._evict(soul_id)
            await self.store.delete(soul_id)
            if self.git is not None:
                await GitMirror(self.git, self.store, soul_id).remove()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run work that outlives its request. Closing waits for it."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def keep_house(self) -> None:
        """Close idle souls and wake those with work, until cancelled."""
        while True:
            self._close_idle()
            try:
                await self._wake_due()
            except StoreError as error:
                logger.error("Timers have to wait: %s", error)
                await asyncio.sleep(5)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def aclose(self) -> None:
        """Let running turns and what follows them finish, and close every soul."""
        self.stopping = True
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.patience):
                    await asyncio.gather(*self._tasks, return_exceptions=True)
                    await asyncio.gather(*map(self._retire, self._guests.values()))
        finally:
            for soul_id in list(self._guests):
                await self._evict(soul_id)

    def _door(self, soul_id: str) -> asyncio.Lock:
        return self._doors.setdefault(soul_id, asyncio.Lock())

    async def _open(self, soul_id: str) -> _Guest:
        exit = AsyncExitStack()
        soul = await exit.enter_async_context(
            self.blueprint.open(
                soul_id, store=self.store, model=self.model, git=self.git, workers=self.workers
            )
        )
        self._guests[soul_id] = guest = _Guest(soul, exit)
        return guest

    async def _evict(self, soul_id: str) -> None:
        if guest := self._guests.pop(soul_id, None):
            await guest.exit.aclose()

    async def _retire(self, guest: _Guest) -> None:
        """Close a soul once a timer or subprocess that it is in the middle of has ended."""
        async with guest.exit:
            with suppress(StoreError, UsageError):  # It may have been deleted.
                if not self.workers:
                    await guest.soul.idle()

    def _close_idle(self) -> None:
        idle = sorted((g for g in self._guests.values() if not g.users), key=lambda g: -g.used)
        for place, guest in enumerate(idle):
            if place >= _MOST_IDLE or time.monotonic() - guest.used > _IDLE_SECONDS:
                self.start(self._retire(self._guests.pop(guest.soul.id)))

    async def _wake_due(self) -> None:
        due = [] if self.workers else await self.store.souls_with_work(self.blueprint.stored_as)
        self._resting = {id: end for id, end in self._resting.items() if end > time.monotonic()}
        for soul_id in due:
            in_use = soul_id in self._guests and self._guests[soul_id].users
            if not (in_use or soul_id in self._waking or soul_id in self._resting):
                self._waking.add(soul_id)
                self.start(self._wake(soul_id))

    async def _wake(self, soul_id: str) -> None:
        try:
            async with self._wakers:
                if not self.stopping:
                    async with self.soul(soul_id) as soul:
                        await soul.idle()
        except ApiError:
            pass  # It was deleted meanwhile.
        except Exception:
            logger.exception("Soul %r could not be woken, and is tried again later.", soul_id)
            self._resting[soul_id] = time.monotonic() + _RETRY_SECONDS
        finally:
            self._waking.discard(soul_id)
