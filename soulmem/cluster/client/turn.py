"""`RemoteTurn`: one perception that a client has sent to the workers, until its turn ends."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Self

import anyio

from soulmem.cluster.fleet import Fleet
from soulmem.cluster.sender import Sender
from soulmem.cluster.speech import Receiver
from soulmem.core.errors import SoulmemError
from soulmem.soul.perception import Perception
from soulmem.soul.reply import Listener, StoredReply, TurnReply
from soulmem.soul.runtime.claim import accept, stored_reply
from soulmem.store.background import on_asyncio
from soulmem.store.db.postgres.server import UnavailableError
from soulmem.store.ids import no_such_soul
from soulmem.store.inbox import Entry
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx
from soulmem.tracing import current_tracer

POLL_SECONDS = 1
"""How often a waiting client reads the inbox, in case it missed a worker's notification."""

_WITHDRAW_SECONDS = 3


class OutageTimer:
    """Measures how long the database or the workers have been down without a break."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._since: float | None = None

    def expired(self, *, down: bool) -> bool:
        """Record whether they are down now, and return True if that has lasted too long."""
        now = anyio.current_time()
        self._since = (self._since or now) if down else None
        return self._since is not None and now - self._since >= self._seconds


class RemoteTurn:
    """Leaving its `async with` before the turn has ended cancels the turn."""

    def __init__(
        self,
        soul: SoulStore,
        fleet: Fleet,
        perception: Perception,
        listener: Listener | None,
        timeout: float | None,
    ) -> None:
        self._soul, self._fleet, self._perception = soul, fleet, perception
        self._listener, self._timeout = listener, timeout
        self._receiver = Receiver(listener)
        self._outcome: StoredReply | Exception | None = None
        self._stack = ExitStack()

    async def __aenter__(self) -> Self:
        ticket = self._soul.tickets.issue()
        trace = current_tracer().carrier()
        self._sender = Sender(
            ticket, streams=self._listener is not None, timeout=self._timeout, trace=trace
        )
        self._stack.callback(self._soul.tickets.revoke, ticket)
        topic, receive = ticket.partition("/")[2], _on_this_loop(self._receiver.receive)
        self._stack.enter_context(self._fleet.database.notices.expect(topic, receive))
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._stack:
            if self._outcome is not None:
                return
            if isinstance(error, UnavailableError):
                raise UnavailableError(
                    f"{error} The turn may still run. Sending id={self._perception.id!r} again "
                    "gives its reply, and never runs it twice."
                ) from error
            with anyio.move_on_after(_WITHDRAW_SECONDS, shield=True), suppress(SoulmemError):
                await self._withdraw(timed_out=isinstance(error, TimeoutError))

    async def begin(self) -> None:
        """Store the perception and enqueue it, unless its id was sent before."""
        self._outcome = await self._soul.write(self._store)

    async def follow(self, outage: OutageTimer) -> TurnReply | None:
        """Pass the speech to the listener, and return the reply, or None if no worker came."""
        while self._outcome is None:
            await self._receiver.follow(POLL_SECONDS)
            try:
                self._outcome, waits, has_worker = await self._soul.read(self._look)
                if self._outcome is None and not waits:
                    await self.begin()  # The id was another sender's, whose turn has failed.
            except UnavailableError:
                if outage.expired(down=True):
                    raise
                continue
            if self._outcome is None and outage.expired(down=not has_worker):
                return None
        if isinstance(self._outcome, Exception):
            raise self._outcome
        await self._soul.mirror()
        await self._receiver.complete(self._outcome)
        return self._outcome.reply

    async def stop_reading(self, entry: Entry) -> Sender | None:
        """If this is the entry's sender, pass on no more speech and return it with its `read`."""
        return self._ours(entry) and replace(self._sender, read=await self._receiver.stop())

    def _store(self, tx: SoulTx) -> StoredReply | None:
        id = self._perception.id
        if reply := accept(tx, self._perception, None):
            return reply
        other = Sender.of(tx.inbox.get(id))
        if other is None or not (other.left or tx.is_valid(other.ticket)):
            self._sender.save(tx, id)
        self._fleet.enqueue(tx)
        return None

    def _look(self, tx: SoulTx) -> tuple[StoredReply | Exception | None, bool, bool]:
        """Return the outcome if any, whether the entry is pending, and whether a worker is up."""
        entry = tx.inbox.get(self._perception.id)
        if entry is None:  # The soul was deleted, and this is a new one of the same id.
            raise no_such_soul(tx.id)
        if entry.status == "pending":
            return None, True, bool(self._fleet.live_workers(tx))
        if entry.status == "done":
            return stored_reply(tx, entry, self._perception), False, True
        sender = self._ours(entry)
        return sender.failure(tx.head.mind.memory) if sender else None, False, True

    async def _withdraw(self, *, timed_out: bool) -> None:
        """Fail the perception, or ask the worker that is running it to. A job's is left to run."""
        read = len(self._listener.delivered) if self._listener else 0
        left = replace(self._sender, left=[self._receiver.attempt, read], timed_out=timed_out)

        def withdraw(tx: SoulTx) -> bool:
            entry = tx.inbox.get(self._perception.id)
            if entry is None or entry.status != "pending" or not self._ours(entry):
                return False
            if running := tx.is_valid(entry.owner):
                left.save(tx, entry.id)
            else:
                tx.inbox.settle(entry.id, "failed")
            return running

        if self._perception.kind == "job":
            return
        running = await self._soul.write(withdraw)
        with self._soul.watch() as changed:
            while running and (await self._soul.read(self._look))[1]:
                await changed.wait(POLL_SECONDS)

    def _ours(self, entry: Entry | None) -> Sender | None:
        sender = Sender.of(entry)
        return sender if sender and sender.ticket == self._sender.ticket else None


def _on_this_loop(function: Callable[[str], None]) -> Callable[[str], None]:
    """Wrap a function so that any thread can schedule it on this event loop, without blocking."""
    soon: Callable[..., object]
    if on_asyncio():
        soon = asyncio.get_running_loop().call_soon_threadsafe
    else:
        import trio

        soon = trio.lowlevel.current_trio_token().run_sync_soon

    def call(text: str) -> None:
        with suppress(RuntimeError):  # The loop has ended.
            soon(function, text)

    return call
