"""Runs a soul's perceptions one at a time and in order, across all processes that share a store.

Each caller runs its own perception once that is the oldest, so the reply streams to the right
place and the turn sees the caller's context. If a caller has died, the next in line runs its turn.
"""

from contextlib import suppress
from functools import partial

import anyio

from soulmem.core.errors import SoulmemError, StoreError
from soulmem.soul.config import SoulConfig
from soulmem.soul.perception import Perception
from soulmem.soul.reply import Listener, StoredReply, TurnReply
from soulmem.soul.run.interruption import Interruption
from soulmem.soul.runtime.claim import Claim, accept, can_claim, claim
from soulmem.soul.runtime.commit import ForgotMeanwhileError
from soulmem.soul.runtime.interrupt import must_stop, to_interrupt, wait_until_stopped
from soulmem.soul.runtime.runner import following, run_turn, waiting_messages
from soulmem.store.background import logger
from soulmem.store.db.engine import POLL_SECONDS
from soulmem.store.inbox import Entry
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx


class Queue:
    """The callers in this process that are waiting for one soul's inbox."""

    def __init__(self, config: SoulConfig, soul: SoulStore) -> None:
        self._config, self._soul = config, soul
        self._lock = anyio.Lock(fast_acquire=True)
        self._callers: dict[anyio.Event, Perception] = {}
        self._stored: list[Entry] = []
        self._running: tuple[str, Interruption] | None = None

    @property
    def waiting(self) -> list[str]:
        """The ids of the perceptions from this process that are waiting or running."""
        return [perception.id for perception in self._callers.values()]

    async def submit(self, perception: Perception, listener: Listener | None = None) -> TurnReply:
        """Store a perception, wait until it is the oldest, and run it."""
        ticket = self._soul.tickets.issue()
        ahead, done = list(self._callers), anyio.Event()
        self._callers[done] = perception
        try:
            advance = partial(self._advance, perception, ticket)
            async with self._lock:  # Perceptions are stored in the order that they were sent.
                step = await self._soul.write(advance)
            self._notice(self._stored)
            while not isinstance(step, StoredReply):
                if step is None:
                    await self._wait(ahead)
                elif step.entry.id != perception.id:
                    await self._recover(step)
                elif reply := await self._run(step, listener):
                    break
                step = await self._soul.write(advance)
            else:
                reply = step.reply
        except BaseException:
            await self._withdraw(ticket, perception)
            raise
        finally:
            del self._callers[done]
            done.set()
        self._soul.tickets.revoke(ticket)
        if listener and isinstance(step, StoredReply):
            await listener.replay(step.output)
        return reply

    async def interrupt(self) -> bool:
        """Stop the running turn, in whichever process it is. Return True if it was cut short."""

        def mark(tx: SoulTx) -> tuple[Entry | None, list[Entry]]:
            if entry := to_interrupt(tx):
                tx.inbox.interrupt(entry.id)
            return entry, tx.inbox.pending()

        async with self._lock:  # A message that was sent before this call is stored first.
            entry, pending = await self._soul.write(mark)
        self._notice(pending)
        return entry is not None and await wait_until_stopped(self._soul, entry.id)

    async def drain(self, *, wait: bool) -> None:
        """Run the perceptions whose callers have died. With `wait`, wait for the others too."""
        while (wait and self._callers) or await self._has_pending():
            ticket = self._soul.tickets.issue()
            try:
                step = await self._soul.write(partial(self._advance, None, ticket))
                if isinstance(step, Claim):
                    await self._recover(step)
            except BaseException:
                await self._withdraw(ticket, None)
                raise
            self._soul.tickets.revoke(ticket)
            if step is None and not wait:
                return
            if step is None:
                await self._wait(list(self._callers))

    async def _has_pending(self) -> bool:
        return await self._soul.read(lambda tx: bool(tx.inbox.pending()))

    def _advance(
        self, perception: Perception | None, ticket: str, tx: SoulTx
    ) -> StoredReply | Claim | None:
        """Return the perception's stored reply, or else claim the oldest entry if that is free."""
        if perception and (reply := accept(tx, perception, ticket)):
            return reply
        self._stored = waiting = tx.inbox.pending()
        if waiting and can_claim(tx, waiting[0], ticket):
            return claim(tx, waiting[0], ticket)
        return None

    async def _wait(self, ahead: list[anyio.Event]) -> None:
        """Wait for the callers ahead in this process, or if there are none, for another process."""
        if waiting := [done for done in ahead if not done.is_set()]:
            await waiting[-1].wait()
            return
        with self._soul.watch() as changed:
            await changed.wait(POLL_SECONDS)  # A process that dies sends no notification.

    async def _run(self, claimed: Claim, listener: Listener | None) -> TurnReply | None:
        """Run a claimed perception. Return None if it has to be claimed and run again."""

        def pending() -> list[Perception]:
            found = {p.id: p for p in waiting_messages(self._stored, claimed.entry.id)}
            found |= {p.id: p for p in self._callers.values() if p.id not in found}
            return [p for p in found.values() if p.kind == "message" and p.id != claimed.entry.id]

        def timed_out() -> bool:
            return claimed.entry.body["kind"] == "message" and anyio.current_time() >= deadline

        deadline, interruption = anyio.current_effective_deadline(), Interruption()
        if self._config.on_new_input == "merge":
            async with self._lock:  # The messages that were sent in the same instant are stored.
                pass
        self._running = (claimed.entry.id, interruption)  # The next turn replaces it.
        self._notice(self._stored)
        noticing = following(self._soul, lambda tx: tx.inbox.pending(), self._notice)
        with noticing, suppress(ForgotMeanwhileError):
            return await run_turn(
                self._config, self._soul, claimed, listener, pending, interruption, timed_out
            )
        if listener:
            listener.start_over()
        return None

    def _notice(self, pending: list[Entry]) -> None:
        """Note the inbox's pending entries, and interrupt the running turn if they ask for it."""
        self._stored = pending
        if self._running and must_stop(self._config, pending, self._running[0]):
            self._running[1].request()

    async def _recover(self, claimed: Claim) -> None:
        """Run a perception whose caller has died. Nobody is waiting, so a failure is logged."""
        try:
            await self._run(claimed, None)
        except StoreError:
            raise
        except Exception:
            id = claimed.entry.id
            logger.exception("Perception %r, left by a process that died, failed.", id)

    async def _withdraw(self, ticket: str, perception: Perception | None) -> None:
        """Fail the caller's own message. Timers, jobs and others' messages stay to be run later."""
        own = perception.id if perception and perception.kind not in ("timer", "job") else None

        def withdraw(tx: SoulTx) -> None:
            if own and (entry := tx.inbox.get(own)) and entry.owner == ticket:
                tx.inbox.settle(own, "failed")
            tx.inbox.release(ticket)

        async def attempt() -> bool:
            try:
                await self._soul.write(withdraw)
            except StoreError:
                return False
            except SoulmemError:
                pass  # The soul was deleted, and its inbox with it.
            self._soul.tickets.revoke(ticket)
            return True

        async def keep_trying() -> None:
            while not await attempt():
                await anyio.sleep(0.25)

        withdrawn = False
        try:
            with anyio.CancelScope(shield=True):  # asyncio's task.cancel() still gets through.
                withdrawn = await attempt()
        finally:
            if not withdrawn:  # The entry blocks its soul until it is withdrawn.
                self._soul.background.start(keep_trying)
