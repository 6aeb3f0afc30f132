"""`SoulStore`: runs transactions on one soul, and caches its newest revision."""

import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any, TypeVar

import anyio

from soulmem.core.core_memory import CoreMemory
from soulmem.store import deletion, souls
from soulmem.store.db.database import Tx
from soulmem.store.db.engine import Signal
from soulmem.store.git import GitMirror
from soulmem.store.ids import check_id, no_such_soul
from soulmem.store.ledger import calls as ledger
from soulmem.store.ledger.calls import ModelCall
from soulmem.store.revisions.load import Version
from soulmem.store.soul_tx import SoulTx
from soulmem.store.store import Store, engine_of
from soulmem.store.transfer import operations

T = TypeVar("T")


class SoulStore:
    """One soul in an open store. Each `work` function gets a `SoulTx`, on a worker thread.

    `git` is the folder of the git mirror. `space` is "job" for the row that tracks a job's runs.
    """

    def __init__(
        self,
        store: Store,
        soul_id: str,
        blocks_type: type[CoreMemory] = CoreMemory,
        git: str | os.PathLike[str] | None = None,
        space: str = "soul",
    ) -> None:
        self.store, self.id = store, check_id(soul_id)
        self._engine = engine = engine_of(store)
        self.tickets, self.background = engine.tickets, engine.background
        self._blocks_type, self._space = blocks_type, space
        self._mirror = None if git is None else GitMirror(git, store, self.id)
        self._head: Version | None = None
        self.retry: Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]] = lambda call: call()
        """Runs each transaction. A worker replaces it with a function that outlasts outages."""

    @property
    def head(self) -> Version:
        """The newest revision that a transaction of this object has seen."""
        if self._head is None:
            raise no_such_soul(self.id)
        return self._head

    async def read(self, work: Callable[[SoulTx], T]) -> T:
        """Run `work` in a read transaction and update `head`. A missing soul is a `UsageError`."""
        return await self._transact(lambda tx: self._with_head(tx, work), write=False)

    async def write(self, work: Callable[[SoulTx], T]) -> T:
        """Like `read`, but in a writing transaction. Those who `watch` the soul are then woken."""
        return await self._transact(lambda tx: self._with_head(tx, work), write=True, notify=True)

    async def commit(self, work: Callable[[SoulTx], T]) -> T:
        """Like `write`, for work that makes a revision. The git mirror is then updated."""
        with anyio.CancelScope(shield=True):  # A turn that has finished must not be thrown away.
            result = await self.write(work)
            await self.mirror()
        return result

    async def create(self, work: Callable[[SoulTx], T]) -> T:
        """Add the soul's row if it is missing, and run `work` in a writing transaction."""

        def run(tx: Tx) -> tuple[SoulTx, T]:
            soul = self._wrap(tx, souls.ensure(tx, self.id, self._space))
            return soul, work(soul)

        return await self._transact(run, write=True)

    async def if_exists(
        self, work: Callable[[SoulTx], T], *, write: bool = False, notify: bool = False
    ) -> T | None:
        """Run `work`, or return None if the soul is missing. The mind is loaded only on demand."""

        def run(tx: Tx) -> tuple[SoulTx | None, T | None]:
            if (row := souls.find(tx, self.id)) is None:
                return None, None
            return (soul := self._wrap(tx, row)), work(soul)

        return await self._transact(run, write=write, notify=notify)

    async def add_calls(self, uid: str, calls: Mapping[int, ModelCall]) -> None:
        """Enter calls in the ledger, even if the soul with that uid has been deleted."""
        await self._engine.write(lambda tx: ledger.add(tx, ledger.key_of(tx, uid), calls))

    async def fork(self, new_id: str, revision: int | None, now: datetime) -> None:
        """Copy the soul under a new id, at a revision or at its newest."""
        await operations.fork(self._engine, self.id, new_id, revision, now)

    async def scrub(self) -> None:
        """Clear the bytes of what was forgotten from the database's files."""
        await deletion.finish(self._engine)

    async def refresh(self) -> None:
        """Update `head` with what other processes have committed."""
        await self.read(lambda tx: None)

    async def mirror(self) -> None:
        """Bring the git mirror up to date, if there is one."""
        if self._mirror is not None:
            await self._mirror.catch_up()

    def watch(self) -> AbstractContextManager[Signal]:
        """Return a signal that is set whenever any process may have changed the soul."""
        return self._engine.watch(self.id)

    async def _transact(
        self, run: Callable[[Tx], tuple[SoulTx | None, T]], *, write: bool, notify: bool = False
    ) -> T:
        about = self.id if notify else None
        result: T
        soul, result = await self.retry(
            lambda: self._engine.transact(run, write=write, about=about)
        )
        old, new = self._head, vars(soul).get("head") if soul else None
        # Transactions finish in any order, and the cached head must never go back.
        if new and (old is None or new.uid != old.uid or new.revision >= old.revision):
            self._head = new
        return result

    def _with_head(self, tx: Tx, work: Callable[[SoulTx], T]) -> tuple[SoulTx, T]:
        soul = self._wrap(tx, souls.get(tx, self.id))
        _ = soul.head
        return soul, work(soul)

    def _wrap(self, tx: Tx, row: souls.SoulRow) -> SoulTx:
        return SoulTx(self.tickets, tx, row, self._blocks_type, self._head)
