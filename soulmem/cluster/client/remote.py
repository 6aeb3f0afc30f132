"""`Remote`: the client's side of a soul whose turns run on workers."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import anyio

from soulmem.cluster.client.turn import POLL_SECONDS, OutageTimer, RemoteTurn
from soulmem.cluster.fleet import Fleet
from soulmem.soul.config import SoulConfig
from soulmem.soul.errors import TurnTimeoutError, no_reply
from soulmem.soul.perception import Perception
from soulmem.soul.reply import Listener, TurnReply
from soulmem.soul.runtime.interrupt import must_stop, to_interrupt, wait_until_stopped
from soulmem.soul.runtime.work import Work, next_work
from soulmem.store.inbox import Entry
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx

OUTAGE_SECONDS = 30
"""How long a caller with no timeout waits for a worker, or for the database to come back."""


class Remote:
    """The `Runtime` that stores each perception, enqueues it for a worker, and awaits the reply."""

    def __init__(self, fleet: Fleet, config: SoulConfig, soul: SoulStore) -> None:
        self._fleet, self._config, self._soul = fleet, config, soul
        self._turns: set[RemoteTurn] = set()
        self._lock = anyio.Lock(fast_acquire=True)

    async def start(self) -> None:
        """Do nothing, because workers resume unfinished work."""

    async def submit(
        self, perception: Perception, listener: Listener | None = None, timeout: float | None = None
    ) -> TurnReply:
        seconds = OUTAGE_SECONDS if timeout is None else timeout
        async with self._open_turn(perception, listener, timeout) as turn:
            with anyio.move_on_after(timeout):
                async with self._lock:  # Perceptions are stored in the order that they were sent.
                    await turn.begin()
                if self._config.on_new_input == "interrupt" and len(self._turns) > 1:
                    await self._ask_to_stop(self._outdated_turn)
                if reply := await turn.follow(OutageTimer(seconds)):
                    return reply
            if timeout is not None and await self._fleet.has_connected_worker():
                raise no_reply(perception.id, timeout)
            raise self._no_worker(seconds, f"send it again with id={perception.id!r}")

    async def interrupt(self) -> bool:
        async with self._lock:  # A message that was sent before this call is stored first.
            entry = await self._ask_to_stop(to_interrupt)
        return entry is not None and await wait_until_stopped(self._soul, entry.id)

    async def wake(self) -> None:
        await self._soul.write(self._fleet.enqueue)

    async def idle(self) -> None:
        def look(tx: SoulTx) -> tuple[bool, list[str]]:
            waiting = [entry.id for entry in tx.inbox.pending()]
            now = datetime.now(UTC)  # Workers use the real time, whatever clock this soul has.
            work = next_work(self._config, tx.head.mind, waiting, now)
            return isinstance(work, Work), self._fleet.live_workers(tx)

        outage, enqueued = OutageTimer(OUTAGE_SECONDS), False
        with self._soul.watch() as changed:
            while True:
                busy, workers = await self._soul.read(look)
                if not busy:
                    return await self._soul.mirror()
                if outage.expired(down=not workers):
                    raise self._no_worker(OUTAGE_SECONDS, "wait again")
                if not enqueued:  # An embedded soul may have left work that no worker knows of.
                    await self._soul.write(self._fleet.enqueue)
                    enqueued = True
                await changed.wait(POLL_SECONDS)

    async def finish(self) -> None:
        """Do nothing, because workers run the subprocesses."""

    async def aclose(self) -> None:
        """Do nothing, because nothing runs in this process."""

    @asynccontextmanager
    async def _open_turn(
        self, perception: Perception, listener: Listener | None, timeout: float | None
    ) -> AsyncIterator[RemoteTurn]:
        async with RemoteTurn(self._soul, self._fleet, perception, listener, timeout) as turn:
            self._turns.add(turn)
            try:
                yield turn
            finally:
                self._turns.discard(turn)

    async def _ask_to_stop(self, find: Callable[[SoulTx], Entry | None]) -> Entry | None:
        """Interrupt an entry's turn. If its stream is read here, tell the worker how far."""
        if (entry := await self._soul.read(find)) is None:
            return None
        senders = [await turn.stop_reading(entry) for turn in list(self._turns)]

        def mark(tx: SoulTx) -> None:
            if (current := tx.inbox.get(entry.id)) and current.sender == entry.sender:
                for sender in filter(None, senders):
                    sender.save(tx, entry.id)
            tx.inbox.interrupt(entry.id)

        await self._soul.write(mark)
        return entry

    def _outdated_turn(self, tx: SoulTx) -> Entry | None:
        """Return the running entry, if new input is about to interrupt it."""
        pending = tx.inbox.pending()
        return pending[0] if pending and must_stop(self._config, pending, pending[0].id) else None

    def _no_worker(self, seconds: float, then: str) -> TurnTimeoutError:
        return TurnTimeoutError(
            f"No worker for {self._config.name} is alive on "
            f"{self._soul.store.location}, and none came within {seconds:g} s. "
            f"Start one with `soulmem worker MODULE:BLUEPRINT --store URL`, then {then}."
        )
