"""`run_due_work`: a worker loads a soul, and runs everything that is due.

DBOS runs this for one soul at a time, and starts it again if its worker is lost. The inbox decides
what runs next and who may commit, so a call that is repeated or overlaps another does no harm.
"""

import math
from contextlib import nullcontext
from functools import partial

import anyio

from soulmem.cluster.sender import Sender, save_failure
from soulmem.cluster.worker.attempt import Attempt
from soulmem.cluster.worker.context import WorkerContext
from soulmem.core.errors import StoreError
from soulmem.soul.perception import timer_perception
from soulmem.soul.runtime.blueprint_sync import sync_blueprint
from soulmem.soul.runtime.claim import Claim, accept, can_claim, claim
from soulmem.soul.runtime.runner import MAX_ATTEMPTS
from soulmem.soul.runtime.subprocesses import StarvedRunner, run_subprocess
from soulmem.soul.runtime.work import FireTimer, RunPerception, RunSubprocess, Work, next_work
from soulmem.store.db.postgres.server import UnavailableError
from soulmem.store.db.values import from_micros
from soulmem.store.inbox import Entry
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx

_WAIT_SECONDS = 0.1

_Claimed = tuple[Claim, int, list[Entry]]
"""The arguments of an `Attempt`."""


async def run_due_work(worker: WorkerContext, key: int, due: int | None) -> None:
    """Run the work of the soul with this key. `due` is the time of the timer that asked for it."""
    if due is not None:  # This machine's clock may be behind the one that DBOS used.
        await worker.config.clock.sleep_until(from_micros(due))
    if soul := await worker.soul(key):
        await _DueWork(worker, soul, key).run()


class _DueWork:
    def __init__(self, worker: WorkerContext, soul: SoulStore, key: int) -> None:
        self._worker, self._config, self._fleet = worker, worker.config, worker.fleet
        self._soul, self._key = soul, key
        self._ticket = self._soul.tickets.issue()
        self._starved = StarvedRunner(self._config, self._soul, worker.background)

    async def run(self) -> None:
        worker, soul = self._worker, self._soul
        try:
            if not (start := await soul.if_exists(self._start, write=True)):
                return
            await soul.mirror()
            step = partial(worker.retry_while_unavailable, self._step)
            with worker.stopping.calls(self._starved.cancel):
                goes_on = start is True or await self._run_first(*start)
                while goes_on and not worker.stopping.reached:
                    goes_on = await step()
        except BaseException as error:
            with anyio.CancelScope(shield=True):
                if await soul.if_exists(partial(self._fail_oldest, error), write=True):
                    raise  # Otherwise the cause is that the soul was deleted.
        else:
            if worker.stopping.reached or soul.head.mind.timers:
                await soul.if_exists(self._enqueue_next, write=True)
        finally:
            self._starved.cancel()
            soul.tickets.revoke(self._ticket)

    def _start(self, tx: SoulTx) -> _Claimed | bool:
        """Apply the blueprint, and in the usual case of a new message, claim it at once.

        Return True if `_step` must decide what to do, or False if this is another soul of that id.
        """
        if tx.key != self._key:
            return False
        mind, waiting = sync_blueprint(tx, self._config).mind, tx.inbox.pending()
        work = next_work(self._config, mind, [e.id for e in waiting], self._config.clock.now())
        is_usual = isinstance(work, RunPerception) and not waiting[0].attempts
        if not is_usual or self._worker.stopping.reached:
            return True
        return self._claim_among(waiting, tx) or True

    async def _run_first(self, claimed: Claim, number: int, waiting: list[Entry]) -> bool:
        """Run what `_start` claimed, and return True if there may be more to do.

        A message that has come since needs no look, because its sender has enqueued the soul.
        """
        try:
            succeeded = await Attempt(self._worker, self._soul, claimed, number, waiting).run()
        except UnavailableError:
            return True
        work = next_work(self._config, self._soul.head.mind, (), self._config.clock.now())
        return not succeeded or len(waiting) > 1 or isinstance(work, Work)

    async def _step(self) -> bool:
        """Run one turn or subprocess. Return False when there is nothing more for this worker."""
        soul, config = self._soul, self._config
        head, waiting = await soul.read(lambda tx: (tx.head, tx.inbox.pending()))
        beside = self._starved.start() is not None
        sender = Sender.of(waiting[0]) if waiting else None
        if sender and await self._starved.before_reply(sender.timeout):
            return True
        now, ids = config.clock.now(), [entry.id for entry in waiting]
        work = next_work(config, head.mind, ids, now, subprocess_running=beside)
        if not isinstance(work, Work):
            await self._starved.wait(_WAIT_SECONDS if beside else 0)
            return beside
        if isinstance(work, RunSubprocess):
            seconds = (work.until - now).total_seconds() if work.until else math.inf
            scope = anyio.CancelScope(deadline=anyio.current_time() + seconds)
            with self._worker.stopping.calls(scope.cancel):
                await run_subprocess(config, soul, head, work.name, scope)
            return True
        # A turn that kills its worker uses up an attempt of every other turn on that worker.
        # So last attempts run one at a time, where such a turn cannot cost another its last.
        last = bool(waiting) and waiting[0].attempts == MAX_ATTEMPTS - 1
        async with self._worker.last_attempt if last else nullcontext():
            if claimed := await soul.write(partial(self._claim_oldest, work)):
                await Attempt(self._worker, soul, *claimed).run()
                return True
        if await soul.read(self._is_with_another_worker):
            return False  # That worker has taken over, and does the rest.
        await anyio.sleep(_WAIT_SECONDS)  # An embedded soul is running a turn.
        return True

    def _is_with_another_worker(self, tx: SoulTx) -> bool:
        owners = [(entry.owner or "").partition("/")[0] for entry in tx.inbox.pending()[:1]]
        return not set(owners).isdisjoint(self._fleet.live_workers(tx))

    def _claim_oldest(self, work: Work, tx: SoulTx) -> _Claimed | None:
        """Claim the oldest entry unless a live process has it."""
        if isinstance(work, FireTimer):
            accept(tx, timer_perception(work.timer, self._config.clock.now()), None)
        return self._claim_among(tx.inbox.pending(), tx)

    def _claim_among(self, waiting: list[Entry], tx: SoulTx) -> _Claimed | None:
        for entry in waiting:
            if not can_claim(tx, entry, self._ticket):
                return None
            if (sender := Sender.of(entry)) and sender.left:
                tx.inbox.settle(entry.id, "failed")
                continue
            if entry.attempts > MAX_ATTEMPTS:
                raise StoreError(f"Neither the turn {entry.id!r} nor its failure could be stored.")
            return claim(tx, entry, self._ticket), self._fleet.attempt_number(tx), waiting
        return None

    def _enqueue_next(self, tx: SoulTx) -> None:
        """Enqueue the soul again: now if this worker is stopping, or else for its next timer."""
        if self._worker.stopping.reached:
            tx.inbox.release(self._ticket)
            self._fleet.enqueue(tx)
        elif tx.next_timer is not None:
            self._fleet.enqueue(tx, tx.next_timer)

    def _fail_oldest(self, error: BaseException, tx: SoulTx) -> bool:
        """Fail the entry that could not be run, and enqueue the soul for the others."""
        for entry in tx.inbox.pending()[:1]:
            if can_claim(tx, entry, self._ticket) and not self._worker.stopping.reached:
                save_failure(entry.id, tx, error)
                tx.inbox.settle(entry.id, "failed")
                self._fleet.enqueue(tx)
        return True
