"""Runs a job across a blueprint's souls, as one turn of each: now, or on its schedule."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

import anyio

from soulmem.concurrency import map_concurrently
from soulmem.core.errors import StoreError, UsageError
from soulmem.core.support.checks import check_count
from soulmem.recall.progress import has_unread
from soulmem.soul.config import SoulConfig
from soulmem.soul.errors import describe
from soulmem.soul.job import Job, needs_new_messages
from soulmem.soul.jobs.ledger import Ledger
from soulmem.soul.perception import OWN_PREFIX, Perception
from soulmem.soul.run.audit import failure_note, run_tag
from soulmem.soul.runtime.blueprint_sync import open_soul
from soulmem.soul.runtime.embedded import Runtime
from soulmem.soul.runtime.queue import Queue
from soulmem.store import events
from soulmem.store.background import logger
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx
from soulmem.store.store import Store

_RETRY_SECONDS = 5
_UNSEEN_FAILURE = "Its turn failed after the run was interrupted. See the log of that process."


@dataclass(frozen=True, slots=True)
class JobReport:
    """The progress of one run of a job, by soul id. `failed` maps each id to its error.

    The souls in `skipped` finished this run before it was interrupted, or have been deleted. A
    scheduled run of the standard "daily_summaries" also skips the souls that have no new message.
    """

    job: str
    run: str
    total: int
    done: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    failed: Mapping[str, str] = field(default_factory=dict)

    @property
    def finished(self) -> int:
        """How many of the `total` souls are done, skipped or failed."""
        return len(self.done) + len(self.skipped) + len(self.failed)


@dataclass(frozen=True, slots=True)
class JobRunner:
    """Runs a blueprint's jobs on one open store.

    By default each turn runs in a `Queue`, which unlike `Embedded` starts no timer or subprocess.
    """

    config: SoulConfig
    store: Store
    concurrency: int
    runtime: Callable[[SoulConfig, SoulStore], Runtime | Queue] = Queue

    def __post_init__(self) -> None:
        check_count("concurrency", self.concurrency)

    async def run(
        self,
        job: Job,
        *,
        only: Iterable[str] | None = None,
        at: datetime | None = None,
        progress: Callable[[JobReport], object] | None = None,
    ) -> JobReport:
        """Run a job on all souls or `only` some, resuming an unfinished run if there is one."""
        ids = await self._souls(only)
        done: list[str] = []
        skipped: list[str] = []
        failed: dict[str, str] = {}
        waiting = iter(ids)

        def report() -> JobReport:
            return JobReport(job.name, run, len(ids), tuple(done), tuple(skipped), dict(failed))

        async def work(_: int) -> None:
            for id in waiting:
                outcome = await self._run_on(id, job, run, scheduled=at is not None)
                if isinstance(outcome, str):
                    failed[id] = outcome
                else:
                    (done if outcome else skipped).append(id)
                if progress:
                    progress(report())

        async with self.ledger(job).hold(at, None if only is None else ids) as run:
            if progress:
                progress(report())
            await map_concurrently(work, range(min(self.concurrency, len(ids))))
        return report()

    async def run_schedule(self) -> None:
        """Run each job whenever it is due, until cancelled."""
        await map_concurrently(self._follow_cron, self.config.registry.all_jobs().values())
        await anyio.sleep_forever()

    async def _follow_cron(self, job: Job) -> None:
        clock = self.config.clock
        while job.cron is not None:
            try:
                at, started = await self.ledger(job).schedule(clock.now())
                if at is None:
                    if (due := job.next_time(started)) is None:
                        return
                    await clock.sleep_until(due)
                    at = job.last_time(max(due, clock.now()))  # All missed times make one run.
                await self.run(job, at=at)
            except StoreError:
                logger.exception("The job %r is delayed by the store.", job.name)
                await anyio.sleep(_RETRY_SECONDS)

    async def _souls(self, only: Iterable[str] | None) -> list[str]:
        ids = await self.store.souls(self.config.stored_as)
        if only is None:
            return ids
        wanted = {only} if isinstance(only, str) else set(only)
        if unknown := wanted.difference(ids):
            raise UsageError(
                f"{self.config.name} has no soul {min(map(repr, unknown))} in this store. "
                "Check the id, or open it with the blueprint to create it."
            )
        return sorted(wanted)

    async def _run_on(self, soul_id: str, job: Job, run: str, *, scheduled: bool) -> bool | str:
        """Return whether the job ran on a soul just now, or else the error that it failed with."""
        config, soul = self.config, SoulStore(self.store, soul_id)
        id, now = f"{OWN_PREFIX}job:{job.name}:{run}", config.clock.now()
        perception = Perception(kind="job", action=job.name, data={"run": run}, id=id, time=now)

        def status(tx: SoulTx) -> str:
            if entry := tx.inbox.get(id):
                return entry.status
            may_skip = scheduled and job.function in needs_new_messages
            return "done" if may_skip and not has_unread(tx.log) else "pending"

        def note_failure(tx: SoulTx) -> str:
            if noted := tx.log.list(types=events.AUDIT, tags=run_tag(perception), limit=1):
                return str(noted[0].data.get("error", why))
            tx.log.append([failure_note(perception, why)], config.clock.now())
            return why

        why = _UNSEEN_FAILURE
        match await soul.if_exists(status):
            case "done" | None:
                return False
            case "pending":
                try:
                    opened = await open_soul(config, self.store, soul_id)
                    await self.runtime(config, opened).submit(perception)
                    return True
                except Exception as error:
                    extra = {"job": job.name}
                    logger.exception("Job %r failed on soul %r.", job.name, soul_id, extra=extra)
                    why = describe(error)
        return await soul.if_exists(note_failure, write=True, notify=True) or False

    def ledger(self, job: Job) -> Ledger:
        """Return the record of a job's runs."""
        return Ledger(self.store, self.config.stored_as, job.name)
