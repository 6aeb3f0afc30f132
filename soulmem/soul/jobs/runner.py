"""Runs a job across a blueprint's souls, as one turn of each: now, or on its schedule."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

import anyio

from soulmem.core.errors import StoreError, UsageError
from soulmem.core.frozen import clean_text
from soulmem.core.model import Model, check_model
from soulmem.core.support.concurrency import map_concurrently
from soulmem.soul.errors import describe
from soulmem.soul.job import Job
from soulmem.soul.jobs.ledger import Ledger
from soulmem.soul.perception import OWN_PREFIX, Perception
from soulmem.soul.run.audit import note_failure
from soulmem.soul.runtime.queue import Queue
from soulmem.soul.seat import Seat
from soulmem.store import inbox, souls
from soulmem.store.background import logger
from soulmem.store.db.database import Tx
from soulmem.store.store import Store

if TYPE_CHECKING:
    from soulmem.soul.blueprint import Blueprint

_RETRY_SECONDS = 5
_UNSEEN_FAILURE = "Its turn failed after the run was interrupted. See the log of that process."


@dataclass(frozen=True, slots=True)
class JobReport:
    """How far one run of a job has come, by soul id. `failed` gives each failure's error.

    The souls in `skipped` had this run before it was interrupted, or were deleted meanwhile.
    """

    job: str
    run: str
    total: int
    done: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    failed: Mapping[str, str] = field(default_factory=dict)

    @property
    def finished(self) -> int:
        """How many of the `total` souls have been dealt with."""
        return len(self.done) + len(self.skipped) + len(self.failed)


@dataclass(frozen=True, slots=True)
class JobRunner:
    """A blueprint's jobs on one open store."""

    blueprint: Blueprint
    store: Store
    model: Model | str | None
    git: str | os.PathLike[str] | None
    workers: bool
    concurrency: int

    def __post_init__(self) -> None:
        check_model(self.model)
        if type(self.concurrency) is not int or self.concurrency < 1:
            raise UsageError(f"concurrency must be 1 or more souls, not {self.concurrency!r}.")

    async def run(
        self,
        job: Job,
        *,
        only: Iterable[str] | None = None,
        at: datetime | None = None,
        progress: Callable[[JobReport], object] | None = None,
    ) -> JobReport:
        """Run a job on all souls or `only` some, going on from where an unfinished run stopped."""
        ids = await self._souls(only)
        done: list[str] = []
        skipped: list[str] = []
        failed: dict[str, str] = {}
        waiting = iter(ids)

        def report() -> JobReport:
            return JobReport(job.name, run, len(ids), tuple(done), tuple(skipped), dict(failed))

        async def work(_: int) -> None:
            for id in waiting:
                outcome = await self._visit(id, self._perception(job, run))
                if isinstance(outcome, str):
                    failed[id] = outcome
                else:
                    (done if outcome else skipped).append(id)
                if progress:
                    progress(report())

        async with self._ledger(job).hold(at, None if only is None else ids) as run:
            if progress:
                progress(report())
            await map_concurrently(work, range(min(self.concurrency, len(ids))))
        return report()

    async def keep_schedule(self) -> None:
        """Run each job whenever it is due, until cancelled."""
        await map_concurrently(self._keep, self.blueprint.jobs.values())
        await anyio.sleep_forever()

    async def _keep(self, job: Job) -> None:
        clock = self.store._engine.clock
        while job.cron is not None:
            try:
                at, begun = await self._ledger(job).schedule(clock.now())
                if at is None:
                    if (due := job.next_time(begun)) is None:
                        return
                    await clock.sleep_until(due)
                    at = job.last_time(max(due, clock.now()))  # All missed times make one run.
                await self.run(job, at=at)
            except StoreError:
                logger.exception("The job %r has to wait for the store.", job.name)
                await anyio.sleep(_RETRY_SECONDS)

    async def _souls(self, only: Iterable[str] | None) -> list[str]:
        ids = await self.store.souls(self.blueprint.stored_as)
        if only is None:
            return ids
        wanted = {only} if isinstance(only, str) else set(only)
        if unknown := wanted.difference(ids):
            raise UsageError(
                f"{self.blueprint.name} has no soul {min(map(repr, unknown))} in this store. "
                "Check the id, or open it with the blueprint to create it."
            )
        return sorted(wanted)

    async def _visit(self, soul_id: str, perception: Perception) -> bool | str:
        """Whether the job ran on a soul just now, or else the error with which it failed."""
        engine = self.store._engine

        def status(tx: Tx) -> str:
            if (soul := souls.find(tx, soul_id)) is None:
                return "deleted"
            entry = inbox.get(tx, soul, perception.id)
            return entry.status if entry else "pending"

        def note(tx: Tx) -> bool | str:
            soul = souls.find(tx, soul_id)
            return note_failure(tx, soul, perception, why, engine.clock.now()) if soul else False

        why = _UNSEEN_FAILURE
        match await engine.read(status):
            case "done" | "deleted":
                return False
            case "pending":
                try:
                    await self._submit(soul_id, perception)
                    return True
                except Exception as error:
                    job = perception.action
                    logger.exception("Job %r failed on soul %r.", job, soul_id, extra={"job": job})
                    why = clean_text(describe(error))
        return await engine.write(note, about=soul_id)

    async def _submit(self, soul_id: str, perception: Perception) -> None:
        if self.workers:
            opening = self.blueprint.open(soul_id, store=self.store, git=self.git, workers=True)
            async with opening as soul:
                await soul._submit(perception)
            return
        # Not `open`, which would also start timers and subprocesses only to cut them short.
        seat = Seat(self.blueprint, self.store, soul_id, self.model, git=self.git)
        await seat.open()
        await Queue(seat).submit(perception)

    def _perception(self, job: Job, run: str) -> Perception:
        id, now = f"{OWN_PREFIX}job:{job.name}:{run}", self.store._engine.clock.now()
        return Perception(kind="job", action=job.name, data={"run": run}, id=id, time=now)

    def _ledger(self, job: Job) -> Ledger:
        return Ledger(self.store._engine, self.blueprint.stored_as, job.name)
