"""Runs scheduled jobs on workers. Each job's next run waits in DBOS as a delayed workflow.

DBOS's own schedules read a different dialect of cron, and would outlive a job that is removed.
"""

from dataclasses import replace
from functools import partial

import anyio

from soulmem.cluster.client.remote import Remote
from soulmem.cluster.worker.context import WorkerContext
from soulmem.soul.job import Job
from soulmem.soul.jobs.ledger import Ledger
from soulmem.soul.jobs.runner import JobRunner
from soulmem.store.db.values import from_micros


async def schedule(worker: WorkerContext, job: Job) -> None:
    """Enqueue the job's unfinished run, or else its next one."""
    if job.cron is not None:
        ledger = Ledger(worker.store, worker.config.stored_as, job.name)
        unfinished, started = await ledger.schedule(worker.config.clock.now())
        if at := unfinished or job.next_time(started):
            await worker.fleet.enqueue_job(job.name, at)


async def run_job(worker: WorkerContext, concurrency: int, name: str, due: int) -> None:
    """Run a job on every soul if it is due. Missed times are made up by a single run."""
    if (job := worker.config.registry.all_jobs().get(name)) is None:
        return
    # Here this worker is only a client. The worker that runs each turn updates the git mirror.
    config, clock = replace(worker.config, git=None), worker.config.clock
    runner = JobRunner(config, worker.store, concurrency, partial(Remote, worker.fleet))

    async def run() -> None:
        unfinished, started = await runner.ledger(job).schedule(clock.now())
        at = unfinished or job.last_time(clock.now())
        if unfinished or (at and at > started):
            await runner.run(job, at=at)
        await schedule(worker, job)

    with anyio.CancelScope() as scope, worker.stopping.calls(scope.cancel):
        await clock.sleep_until(from_micros(due))
        await worker.retry_while_unavailable(run)
