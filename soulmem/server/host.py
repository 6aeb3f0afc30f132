"""Keeps a blueprint's souls open while requests use them, and opens those whose work is due."""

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
from soulmem.store.store import describe_before_writing

T = TypeVar("T")

_POLL_SECONDS = 0.5
_IDLE_SECONDS = 60
_MAX_IDLE_SOULS = 256
_MAX_WAKING_SOULS = 1000
_MAX_OPENING_SOULS = 16  # So that many timers at once leave room in the store for the requests.
_RETRY_SECONDS = 30


def check_addressable(soul_id: str) -> None:
    """Raise `UsageError` for "." and "..", which clients remove from a path even when escaped."""
    if soul_id in (".", ".."):
        raise UsageError(f"{soul_id!r} cannot be part of a URL. Give the soul another id.")


@dataclass(slots=True)
class _OpenSoul:
    soul: Soul
    exit: AsyncExitStack
    users: int = 0
    last_used: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class Host:
    """The souls of one blueprint in one store. With `workers`, the workers run their timers."""

    blueprint: Blueprint
    store: Store
    model: Model | str | None
    git: str | os.PathLike[str] | None
    workers: bool

    def __post_init__(self) -> None:
        if self.workers:
            from soulmem.cluster.fleet import Fleet

            Fleet(self.store, self.blueprint.stored_as)  # Raises now if the store is SQLite.
        self.stopping = False
        """True once the server is shutting down."""
        self.close_timeout = self.blueprint.timeout
        """How many seconds closing waits for running turns."""
        self._open_souls: dict[str, _OpenSoul] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._wake_slots = asyncio.Semaphore(_MAX_WAKING_SOULS)
        self._opening_slots = asyncio.Semaphore(_MAX_OPENING_SOULS)
        self._waking: set[str] = set()
        self._retry_at: dict[str, float] = {}

    async def find(self, soul_id: str, *, to_write: bool = False) -> SoulInfo | None:
        """Return a stored soul, or None if there is none or it belongs to another blueprint."""
        describe = describe_before_writing if to_write else Store.describe_soul
        info = await describe(self.store, soul_id)
        return info if info and info.blueprint in ("", self.blueprint.stored_as) else None

    async def get(self, soul_id: str) -> SoulInfo:
        """Return a stored soul, or raise a 404 error."""
        if info := await self.find(soul_id):
            return info
        raise no_such_soul(soul_id)

    @asynccontextmanager
    async def soul(self, soul_id: str, *, create: bool = False) -> AsyncIterator[Soul]:
        """Open a soul, or reuse it if it is open. It stays open at least until the block ends."""
        async with self._lock(soul_id):
            if await self.find(soul_id, to_write=create) is None:
                await self._close_now(soul_id)  # Another process may have deleted it.
                if not create:
                    raise no_such_soul(soul_id)
                check_addressable(soul_id)
            entry = self._open_souls.get(soul_id) or await self._open(soul_id)
            entry.users += 1
        try:
            yield entry.soul
        finally:
            entry.users -= 1
            entry.last_used = time.monotonic()

    async def delete(self, soul_id: str) -> None:
        """Close a soul, and permanently delete it and its git mirror."""
        async with self._lock(soul_id):
            await self.get(soul_id)
            await self._close_now(soul_id)
            await self.store.delete(soul_id, kind="soul")
            if self.git is not None:
                await GitMirror(self.git, self.store, soul_id).remove()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start a task that continues after its request has ended. `aclose` waits for it."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def run_maintenance(self) -> None:
        """Close unused souls and run the timers and turns that are due, until cancelled."""
        while True:
            self._close_unused()
            try:
                await self._wake_due()
            except StoreError as error:
                logger.error("Timers are delayed until the store answers: %s", error)
                await asyncio.sleep(5)
            await asyncio.sleep(_POLL_SECONDS)

    async def aclose(self) -> None:
        """Wait up to `close_timeout` for running turns and subprocesses, then close every soul."""
        self.stopping = True
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.close_timeout):
                    await asyncio.gather(*self._tasks, return_exceptions=True)
                    await asyncio.gather(*map(self._close_when_idle, self._open_souls.values()))
        finally:
            for soul_id in list(self._open_souls):
                await self._close_now(soul_id)

    def _lock(self, soul_id: str) -> asyncio.Lock:
        return self._locks.setdefault(soul_id, asyncio.Lock())

    async def _open(self, soul_id: str) -> _OpenSoul:
        exit = AsyncExitStack()
        soul = await exit.enter_async_context(
            self.blueprint.open(
                soul_id, store=self.store, model=self.model, git=self.git, workers=self.workers
            )
        )
        self._open_souls[soul_id] = entry = _OpenSoul(soul, exit)
        return entry

    async def _close_now(self, soul_id: str) -> None:
        if entry := self._open_souls.pop(soul_id, None):
            await entry.exit.aclose()

    async def _close_when_idle(self, entry: _OpenSoul) -> None:
        """Wait for the soul's running timer or subprocess, then close it."""
        async with entry.exit:
            with suppress(StoreError, UsageError):  # It may have been deleted.
                if not self.workers:
                    await entry.soul.idle()

    def _close_unused(self) -> None:
        unused = [entry for entry in self._open_souls.values() if not entry.users]
        for rank, entry in enumerate(sorted(unused, key=lambda entry: -entry.last_used)):
            if rank >= _MAX_IDLE_SOULS or time.monotonic() - entry.last_used > _IDLE_SECONDS:
                self.start(self._close_when_idle(self._open_souls.pop(entry.soul.id)))

    async def _wake_due(self) -> None:
        due = [] if self.workers else await self.store.souls_with_work(self.blueprint.stored_as)
        self._retry_at = {id: end for id, end in self._retry_at.items() if end > time.monotonic()}
        for soul_id in due:
            in_use = soul_id in self._open_souls and self._open_souls[soul_id].users
            if not (in_use or soul_id in self._waking or soul_id in self._retry_at):
                self._waking.add(soul_id)
                self.start(self._wake(soul_id))

    async def _wake(self, soul_id: str) -> None:
        try:
            async with self._wake_slots, AsyncExitStack() as stack:
                async with self._opening_slots:
                    if self.stopping:
                        return
                    soul = await stack.enter_async_context(self.soul(soul_id))
                await soul.idle()
        except ApiError:
            pass  # It was deleted meanwhile.
        except Exception:
            logger.exception("The due work of soul %r failed, and will be retried.", soul_id)
            self._retry_at[soul_id] = time.monotonic() + _RETRY_SECONDS
        finally:
            self._waking.discard(soul_id)
