"""A visit: a worker loads a soul, does all that is due, and forgets it.

DBOS lets one visit to a soul run at a time, and starts it again if its worker is lost. The inbox
decides what runs next and who may commit, so a visit that is repeated or overlaps does no harm.
"""

import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TypeVar

import anyio

from soulmem.cluster.sender import Sender, tell_failure
from soulmem.cluster.worker.attempt import Attempt
from soulmem.cluster.worker.context import Post
from soulmem.core.errors import StoreError
from soulmem.soul import subprocesses
from soulmem.soul.runtime.blueprint_sync import open_soul
from soulmem.soul.runtime.embedded import timer_perception
from soulmem.soul.runtime.queue import receive
from soulmem.soul.runtime.runner import MAX_ATTEMPTS, Claim, claim
from soulmem.soul.seat import Seat
from soulmem.store import inbox, souls
from soulmem.store.db.database import Tx, from_micros
from soulmem.store.revisions.load import Version
from soulmem.store.souls import SoulRow

T = TypeVar("T")

_WAIT_SECONDS = 0.1


class _PatientSeat(Seat):
    """Waits for a database that is away, so that a restart does not cost a turn its work."""

    def __init__(self, post: Post, soul_id: str) -> None:
        super().__init__(post.blueprint, post.store, soul_id, post.model, git=post.git)
        self._post = post

    async def read(self, work: Callable[[Tx, SoulRow, Version], T]) -> T:
        return await self._post.patiently(partial(super().read, work))

    async def write(self, work: Callable[[Tx, SoulRow, Version], T]) -> T:
        return await self._post.patiently(partial(super().write, work))


async def visit(post: Post, key: int, due: int | None) -> None:
    """Visit the soul of this number, for a timer that is `due` or for whatever waits."""
    if due is not None:  # This machine's clock may be behind the one that DBOS went by.
        await post.engine.clock.sleep_until(from_micros(due))
    for (id,) in await post.read(lambda tx: tx.run("SELECT id FROM souls WHERE key = ?", key)):
        ticket = post.engine.issue_ticket()
        try:
            await _Visit(post, id, ticket).run()
        finally:
            post.engine.return_ticket(ticket)


class _Visit:
    def __init__(self, post: Post, soul_id: str, ticket: str) -> None:
        self._post, self._ticket = post, ticket
        self._seat = _PatientSeat(post, soul_id)

    async def run(self) -> None:
        post, seat = self._post, self._seat
        try:
            if (head := await post.write(self._open)) is None:
                return
            seat.head = head
            await seat.mirror()
            while not post.stopping.reached and await post.patiently(self._step):
                pass
        except BaseException as error:
            with anyio.CancelScope(shield=True):
                if await post.write(partial(self._give_up, error)):
                    raise
        else:
            if post.stopping.reached or seat.head.mind.timers:
                await post.write(self._leave)

    def _open(self, tx: Tx) -> Version | None:
        seat = self._seat
        if souls.find(tx, seat.soul_id) is None:
            return None
        return open_soul(tx, seat.blueprint, seat.soul_id, seat.clock.now())

    async def _step(self) -> bool:
        """Run a turn or a subprocess, and say whether there may be more to do."""
        seat = self._seat
        waiting = await seat.read(lambda tx, soul, head: inbox.pending(tx, soul))
        timers = seat.head.mind.timers
        free = (timers[0].due - seat.clock.now()).total_seconds() if timers else math.inf
        if not waiting and free > 0:
            if subprocesses.next_due(seat, seat.head.mind) is None:
                return False
            scope = anyio.CancelScope(deadline=anyio.current_time() + free)
            with self._post.stopping.calls(scope.cancel):
                return await subprocesses.run_next(seat, scope)
        # A turn that kills its worker uses up an attempt of every turn beside it. So last attempts
        # run one by one, and it cannot take theirs.
        last = bool(waiting) and waiting[0].attempts == MAX_ATTEMPTS - 1
        async with self._post.last_attempt if last else nullcontext():
            if taken := await seat.write(self._take):
                await Attempt(self._post, seat, *taken).run()
                return True
        if await seat.read(self._is_with_a_worker):
            return False  # This visit was taken over, and that worker does the rest.
        await anyio.sleep(_WAIT_SECONDS)  # An embedded soul is running a turn.
        return True

    def _is_with_a_worker(self, tx: Tx, soul: SoulRow, head: Version) -> bool:
        owners = [(entry.owner or "").partition("/")[0] for entry in inbox.pending(tx, soul)[:1]]
        return not set(owners).isdisjoint(self._post.fleet.beating(tx))

    def _take(
        self, tx: Tx, soul: SoulRow, head: Version
    ) -> tuple[Claim, int, list[inbox.Entry]] | None:
        """Claim the oldest entry, unless a live process has it."""
        for timer in head.mind.timers[:1]:
            if timer.due <= self._seat.clock.now():
                receive(tx, soul, timer_perception(timer, self._seat), None)
        waiting = inbox.pending(tx, soul)
        for entry in waiting:
            if not self._is_free(tx, entry):
                return None
            if (sender := Sender.of(entry)) and sender.left:
                inbox.settle(tx, soul, entry.id, "failed")
                continue
            if entry.attempts > MAX_ATTEMPTS:
                raise StoreError(f"The store took neither the turn {entry.id!r} nor its failure.")
            [(number,)] = tx.run("SELECT txid_current()")
            return claim(tx, soul, head, entry, self._ticket), number, waiting
        return None

    def _is_free(self, tx: Tx, entry: inbox.Entry) -> bool:
        return entry.owner == self._ticket or not self._post.engine.is_valid(tx, entry.owner)

    def _leave(self, tx: Tx) -> None:
        """Call the next visit: at once if this one was cut short, or else at the next timer."""
        if (soul := souls.find(tx, self._seat.soul_id)) is None:
            return
        if self._post.stopping.reached:
            for entry in inbox.pending(tx, soul):
                if entry.owner == self._ticket:
                    inbox.release(tx, soul, entry.id)
            self._post.fleet.call(tx, soul.key)
        elif soul.wake is not None:
            self._post.fleet.call_at(tx, soul.key, soul.wake)

    def _give_up(self, error: BaseException, tx: Tx) -> bool:
        """Fail the entry that could not be run. False if that is because the soul was deleted."""
        if (soul := souls.find(tx, self._seat.soul_id)) is None:
            return False
        for entry in inbox.pending(tx, soul)[:1]:
            if self._is_free(tx, entry) and not self._post.stopping.reached:
                tell_failure(entry.id, tx, soul, error)
                inbox.settle(tx, soul, entry.id, "failed")
                self._post.fleet.call(tx, soul.key)
        return True
