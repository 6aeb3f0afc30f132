"""Takes a soul's perceptions one at a time and in order, among all processes that share a store.

Each caller runs its own perception when that is the oldest, so the reply streams to the right
place and the turn sees the caller's context. One whose caller has died is run by the next in line.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

import anyio

from soulmem.core.errors import SoulmemError, StoreError
from soulmem.soul.perception import Perception
from soulmem.soul.reply import Listener, TurnReply
from soulmem.soul.runtime.runner import Claim, claim, past_reply, run_turn
from soulmem.soul.seat import Seat
from soulmem.store import inbox
from soulmem.store.background import logger
from soulmem.store.db.database import Tx
from soulmem.store.db.engine import POLL_SECONDS
from soulmem.store.revisions.load import Version
from soulmem.store.souls import SoulRow

T = TypeVar("T")


def receive(tx: Tx, soul: SoulRow, perception: Perception, owner: str | None) -> TurnReply | None:
    """Store a perception unless its id is waiting already. If it was answered, give that reply."""
    entry = inbox.get(tx, soul, perception.id)
    if entry is not None and entry.status == "done":
        return past_reply(tx, soul, entry)
    if entry is None or entry.status == "failed":
        if perception.kind in ("message", "timer"):
            conversation = soul.converse(tx, perception.time, perception.conversation)
            perception = replace(perception, conversation=conversation)
        inbox.put(tx, soul, perception.id, perception.to_dict(), owner)
    return None


def waiting_messages(entries: Iterable[inbox.Entry], running: str) -> list[Perception]:
    """What `turn.pending` shows of the inbox while one of its entries runs."""
    waiting = (Perception.from_dict(e.id, e.body) for e in entries if e.id != running)
    return [perception for perception in waiting if perception.kind == "message"]


@contextmanager
def following(
    seat: Seat,
    look: Callable[[Tx, SoulRow], T],
    update: Callable[[T], object],
    lost: Callable[[], object] = lambda: None,
) -> Iterator[None]:
    """Call `update` with what `look` reads, whenever the soul may have changed.

    If the soul can no longer be read, this calls `lost` and stops.
    """

    async def follow() -> None:
        await anyio.sleep(POLL_SECONDS)  # Most turns are over before anyone else could matter.
        with seat.engine.watch(seat.soul_id) as changed:
            while True:
                try:
                    update(await seat.read(lambda tx, soul, head: look(tx, soul)))
                except SoulmemError:
                    lost()
                    return  # The commit meets the same trouble, and reports it.
                await changed.wait()

    job = seat.engine.background.start(follow)
    try:
        yield
    finally:
        job.scope.cancel()


class Queue:
    """One open soul's side of the inbox."""

    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self._door = anyio.Lock(fast_acquire=True)
        self._callers: dict[anyio.Event, Perception] = {}
        self._stored: list[inbox.Entry] = []

    @property
    def busy(self) -> bool:
        """Whether a perception from this process is waiting or running."""
        return bool(self._callers)

    async def submit(self, perception: Perception, listener: Listener | None = None) -> TurnReply:
        """Store a perception, wait for its turn, and run it."""
        ticket = self._seat.engine.issue_ticket()
        ahead, done = list(self._callers), anyio.Event()
        self._callers[done] = perception
        try:
            advance = partial(self._advance, perception, ticket)
            async with self._door:  # Perceptions are stored in the order that they were sent.
                step = await self._seat.write(advance)
            while not isinstance(step, TurnReply):
                if step is None:
                    await self._wait(ahead)
                elif step.entry.id == perception.id:
                    step = await self._run(step, listener)
                    break
                else:
                    await self._recover(step)
                step = await self._seat.write(advance)
        except BaseException:
            await self._withdraw(ticket, perception)
            raise
        finally:
            del self._callers[done]
            done.set()
        self._seat.engine.return_ticket(ticket)
        return step

    async def drain(self, *, wait: bool) -> None:
        """Run the perceptions whose callers have died, and if asked, wait for all the others."""
        while (wait and self.busy) or await self._seat.read(_any_pending):
            ticket = self._seat.engine.issue_ticket()
            try:
                step = await self._seat.write(partial(self._advance, None, ticket))
                if isinstance(step, Claim):
                    await self._recover(step)
            except BaseException:
                await self._withdraw(ticket, None)
                raise
            self._seat.engine.return_ticket(ticket)
            if step is None and not wait:
                return
            if step is None:
                await self._wait(list(self._callers))

    def _advance(
        self, perception: Perception | None, ticket: str, tx: Tx, soul: SoulRow, head: Version
    ) -> TurnReply | Claim | None:
        """A perception's past reply, or else a claim on the oldest entry if it is ours to run."""
        if perception and (reply := receive(tx, soul, perception, ticket)):
            return reply
        self._stored = waiting = inbox.pending(tx, soul)
        if not waiting:
            return None
        if waiting[0].owner != ticket and self._seat.engine.is_valid(tx, waiting[0].owner):
            return None
        return claim(tx, soul, head, waiting[0], ticket)

    async def _wait(self, ahead: list[anyio.Event]) -> None:
        """Wait for callers in this process if there are any, or else for another process."""
        if waiting := [done for done in ahead if not done.is_set()]:
            await waiting[-1].wait()
            return
        with self._seat.engine.watch(self._seat.soul_id) as changed:
            await changed.wait(POLL_SECONDS)  # A process that dies tells nobody.

    async def _run(self, claimed: Claim, listener: Listener | None) -> TurnReply:
        def pending() -> Sequence[Perception]:
            found = {p.id: p for p in waiting_messages(self._stored, claimed.entry.id)}
            found |= {p.id: p for p in self._callers.values() if p.id not in found}
            return [p for p in found.values() if p.kind == "message" and p.id != claimed.entry.id]

        def update(entries: list[inbox.Entry]) -> None:
            self._stored = entries

        with following(self._seat, inbox.pending, update):
            return await run_turn(self._seat, claimed, listener, pending)

    async def _recover(self, claimed: Claim) -> None:
        try:
            await self._run(claimed, None)
        except StoreError:
            raise
        except Exception:
            logger.exception(
                "Perception %r, left by a process that died, failed.", claimed.entry.id
            )

    async def _withdraw(self, ticket: str, perception: Perception | None) -> None:
        """Fail the caller's own perception. Timers, jobs and others' are left to be run later."""
        own = perception.id if perception and perception.kind not in ("timer", "job") else None

        def withdraw(tx: Tx, soul: SoulRow, head: Version) -> None:
            for entry in inbox.pending(tx, soul):
                if entry.owner == ticket and entry.id == own:
                    inbox.settle(tx, soul, entry.id, "failed")
                elif entry.owner == ticket:
                    inbox.release(tx, soul, entry.id)

        async def attempt() -> bool:
            try:
                await self._seat.write(withdraw)
            except StoreError:
                return False
            except SoulmemError:
                pass  # The soul was deleted, and its inbox with it.
            self._seat.engine.return_ticket(ticket)
            return True

        async def persist() -> None:
            while not await attempt():
                await anyio.sleep(0.25)

        withdrawn = False
        try:
            with anyio.CancelScope(shield=True):  # Which asyncio's task.cancel() passes through.
                withdrawn = await attempt()
        finally:
            if not withdrawn:  # Until it is, the entry blocks its soul.
                self._seat.engine.background.start(persist)


def _any_pending(tx: Tx, soul: SoulRow, head: Version) -> bool:
    return bool(inbox.pending(tx, soul))
