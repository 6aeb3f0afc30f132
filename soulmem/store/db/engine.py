"""Runs the store's blocking logic off the event loop, and tells waiters when a soul changed."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import anyio

from soulmem.core.errors import StoreError
from soulmem.core.frozen import new_id
from soulmem.store.background import Background, in_thread, logger
from soulmem.store.clock import Clock
from soulmem.store.db.database import Database, Piece, Tx
from soulmem.store.db.group_commit import GroupCommit
from soulmem.store.db.sqlite import SQLite

T = TypeVar("T")

POLL_SECONDS = 0.05
_LONGEST_PAUSE = 0.05


class Signal:
    """An event that can be used repeatedly. Once set, it stays set until a `wait` returns."""

    def __init__(self) -> None:
        self._event = anyio.Event()

    def set(self) -> None:
        """Wake the waiter."""
        self._event.set()

    async def wait(self, seconds: float | None = None) -> None:
        """Return once the signal is set, or after `seconds`."""
        with anyio.move_on_after(seconds):
            await self._event.wait()
            self._event = anyio.Event()


class Tickets:
    """A ticket identifies one caller that is waiting for a turn or running it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._issued: set[str] = set()

    def issue(self) -> str:
        """Return a new ticket, which is valid until it is revoked or this process dies."""
        ticket = f"{self._database.presence()}/{new_id(6)}"
        self._issued.add(ticket)
        return ticket

    def revoke(self, ticket: str) -> None:
        """Make a ticket invalid."""
        self._issued.discard(ticket)

    def is_valid(self, tx: Tx, ticket: str | None) -> bool:
        """Return True if the ticket is not revoked and the process that issued it is alive."""
        if ticket is None or ticket in self._issued:
            return ticket is not None
        name = ticket.partition("/")[0]
        return name != self._database.presence() and self._database.is_present(tx, name)


class Engine:
    """An open database with an async interface. `after_write` is called with each changed soul."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self.clock = clock
        self.background = Background()
        self.tickets = Tickets(database)
        self.closed = False
        self.after_write: Callable[[str], object] = lambda soul_id: None
        self._readers = anyio.CapacityLimiter(database.readers)
        self._writers = anyio.CapacityLimiter(database.writers)
        # Postgres lets writers run side by side, and groups their commits itself.
        self._group = GroupCommit(database) if isinstance(database, SQLite) else None
        self._signals: dict[str, set[Signal]] = {}
        self._polling = False

    async def read(self, work: Callable[[Tx], T]) -> T:
        """Run `work` on one consistent view of the store."""
        return await self.transact(work, write=False)

    async def read_with_writers(self, work: Callable[[Tx], T]) -> T:
        """Run a short read. If writes are running in a group, it shares their trip to a thread."""
        return await self.transact(work, write=self._group is not None and self._group.is_busy)

    async def write(self, work: Callable[[Tx], T], *, about: str | None = None) -> T:
        """Run `work` in a writing transaction."""
        return await self.transact(work, write=True, about=about)

    async def transact(
        self, work: Callable[[Tx], T], *, write: bool, about: str | None = None
    ) -> T:
        """Run `work` in one transaction, then wake the watchers of the soul that it is `about`."""
        follow_ups: list[Piece] = []

        def run(tx: Tx) -> T:
            tx.follow_ups = follow_ups
            return work(tx)

        def run_alone() -> T:
            self._check_open()
            with self.database.transaction(write=write, about=about) as tx:
                return run(tx)

        try:
            if write and self._group is not None:
                self._check_open()
                result = await self._group.run(run)
            else:
                result = await in_thread(run_alone, self._writers if write else self._readers)
        finally:
            if about:
                self._wake({about})
                self.after_write(about)
        for piece in follow_ups:
            try:
                await self.write_in_pieces(piece)
            except StoreError as error:  # The caller's own work has committed.
                logger.warning("Some work is left for when the store is next opened. %s", error)
        return result

    async def write_in_pieces(self, piece: Piece) -> None:
        """Run `piece` in one transaction after another, for as long as it returns True."""

        def timed(tx: Tx) -> tuple[float, bool]:
            return time.monotonic(), piece(tx)

        while True:
            started, more = await self.write(timed)
            if not more:
                return
            # A writer in another process polls for SQLite's lock, so it must often be free.
            await anyio.sleep(min((time.monotonic() - started) / 2, _LONGEST_PAUSE))

    @contextmanager
    def watch(self, soul_id: str) -> Iterator[Signal]:
        """Yield a signal that is set whenever any process may have changed a soul."""
        signal = Signal()
        signals = self._signals.setdefault(soul_id, set())
        signals.add(signal)
        if not self._polling:
            self._polling = True
            self.background.start(self._poll)
        try:
            yield signal
        finally:
            signals.discard(signal)
            if not signals:
                del self._signals[soul_id]

    async def aclose(self) -> None:
        """Stop the background work, wake all waiters, and close the database."""
        await self.background.aclose()
        self.closed = True
        self._wake(None)
        with anyio.CancelScope(shield=True):
            if self._group is not None:
                await self._group.wait_until_idle()
            await in_thread(self.database.close)

    def _check_open(self) -> None:
        if self.closed:
            raise StoreError("The store is closed. Use it inside its `async with` block.")

    async def _poll(self) -> None:
        try:
            while self._signals:
                await anyio.sleep(POLL_SECONDS)
                with suppress(StoreError):  # The next call that uses the store will report it.
                    self._wake(await in_thread(self.database.changed_elsewhere))
        finally:
            self._polling = False

    def _wake(self, soul_ids: set[str] | None) -> None:
        for soul_id in self._signals if soul_ids is None else soul_ids:
            for signal in self._signals.get(soul_id, ()):
                signal.set()
