"""`Handover`: one perception that a client gives to the workers, until its turn has ended."""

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
from soulmem.soul.reply import Listener, TurnReply
from soulmem.soul.runtime.queue import receive
from soulmem.soul.runtime.runner import past_reply
from soulmem.soul.seat import Seat
from soulmem.store import inbox
from soulmem.store.background import on_asyncio
from soulmem.store.db.database import Tx
from soulmem.store.db.postgres.server import UnavailableError
from soulmem.store.revisions.load import Version
from soulmem.store.souls import SoulRow, no_such_soul

LOOK_SECONDS = 1
"""How often a waiting client looks at the inbox, in case it missed a worker's word."""

_WITHDRAW_SECONDS = 3


class Patience:
    """Runs out when trouble has lasted for some seconds with no break."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._since: float | None = None

    def runs_out(self, *, in_trouble: bool) -> bool:
        """Note how things stand now, and say whether to give up."""
        now = anyio.current_time()
        self._since = (self._since or now) if in_trouble else None
        return self._since is not None and now - self._since >= self._seconds


class Handover:
    """Leaving its `async with` before the turn has ended calls the turn off."""

    def __init__(
        self, seat: Seat, fleet: Fleet, perception: Perception, listener: Listener | None
    ) -> None:
        self._seat, self._fleet, self._perception = seat, fleet, perception
        self._listener = listener
        self._receiver = Receiver(listener)
        self._outcome: TurnReply | Exception | None = None
        self._stack = ExitStack()

    async def __aenter__(self) -> Self:
        ticket = self._seat.engine.issue_ticket()
        self._sender = Sender(ticket, streams=self._listener is not None)
        self._stack.callback(self._seat.engine.return_ticket, ticket)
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
                await self._withdraw()

    async def begin(self) -> None:
        """Store the perception and call a worker, unless its id was sent before."""
        self._outcome = await self._seat.write(self._store)

    async def follow(self, patience: Patience) -> TurnReply | None:
        """Pass the speech on, and return the reply. None means that no worker came."""
        while self._outcome is None:
            await self._receiver.follow(LOOK_SECONDS)
            try:
                self._outcome, waits, staffed = await self._seat.read(self._look)
                if self._outcome is None and not waits:
                    await self.begin()  # The id was another sender's, whose turn has failed.
            except UnavailableError:
                if patience.runs_out(in_trouble=True):
                    raise
                continue
            if self._outcome is None and patience.runs_out(in_trouble=not staffed):
                return None
        if isinstance(self._outcome, Exception):
            raise self._outcome
        await self._seat.mirror()
        await self._receiver.complete(self._outcome)
        return self._outcome

    def _store(self, tx: Tx, soul: SoulRow, head: Version) -> TurnReply | None:
        id = self._perception.id
        if reply := receive(tx, soul, self._perception, None):
            return reply
        other = Sender.of(inbox.get(tx, soul, id))
        if other is None or not (other.left or self._seat.engine.is_valid(tx, other.ticket)):
            self._sender.save(tx, soul, id)
        self._fleet.call(tx, soul.key)
        return None

    def _look(
        self, tx: Tx, soul: SoulRow, head: Version
    ) -> tuple[TurnReply | Exception | None, bool, bool]:
        """The outcome if there is one, whether the entry waits, and whether a worker is alive."""
        entry = inbox.get(tx, soul, self._perception.id)
        if entry is None:  # The soul was deleted, and this is a new one of the same id.
            raise no_such_soul(soul.id)
        if entry.status == "pending":
            return None, True, bool(self._fleet.beating(tx))
        if entry.status == "done":
            return past_reply(tx, soul, entry), False, True
        sender = self._ours(entry)
        return sender.failure(head.mind.memory) if sender else None, False, True

    async def _withdraw(self) -> None:
        """Fail the perception, or have the worker that is running it do so. A job's is left."""
        read = len(self._listener.delivered) if self._listener else 0
        left = replace(self._sender, left=[self._receiver.attempt, read])

        def withdraw(tx: Tx, soul: SoulRow, head: Version) -> bool:
            entry = inbox.get(tx, soul, self._perception.id)
            if entry is None or entry.status != "pending" or not self._ours(entry):
                return False
            if running := self._seat.engine.is_valid(tx, entry.owner):
                left.save(tx, soul, entry.id)
            else:
                inbox.settle(tx, soul, entry.id, "failed")
            return running

        if self._perception.kind == "job":
            return
        running = await self._seat.write(withdraw)
        with self._seat.engine.watch(self._seat.soul_id) as changed:
            while running and (await self._seat.read(self._look))[1]:
                await changed.wait(LOOK_SECONDS)

    def _ours(self, entry: inbox.Entry | None) -> Sender | None:
        sender = Sender.of(entry)
        return sender if sender and sender.ticket == self._sender.ticket else None


def _on_this_loop(function: Callable[[str], None]) -> Callable[[str], None]:
    """A function that any thread may call. Unlike anyio's way, it does not wait for the loop."""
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
