"""Scheduled jobs. Each one's next time waits in DBOS as a delayed workflow.

DBOS's own schedules read a different dialect of cron, and would outlive a job that is removed.
"""

import anyio

from soulmem.cluster.worker.context import Post
from soulmem.soul.job import Job
from soulmem.soul.jobs.ledger import Ledger
from soulmem.store.db.database import from_micros


async def schedule(post: Post, job: Job) -> None:
    """Call a worker to the job's unfinished run, or else to its next."""
    if job.cron is not None:
        unfinished, begun = await _ledger(post, job).schedule(post.engine.clock.now())
        if at := unfinished or job.next_time(begun):
            await post.write(lambda tx: post.fleet.call_job(tx, job.name, at))


async def run_job(post: Post, concurrency: int, name: str, due: int) -> None:
    """Run a job on every soul if it is due. All the times that were missed make one run."""
    if (job := post.blueprint.jobs.get(name)) is None:
        return
    clock = post.engine.clock

    async def run() -> None:
        unfinished, begun = await _ledger(post, job).schedule(clock.now())
        at = unfinished or job.last_time(clock.now())
        if unfinished or (at and at > begun):
            await post.blueprint.run_job(
                name, store=post.store, at=at, workers=True, concurrency=concurrency
            )
        await schedule(post, job)

    with anyio.CancelScope() as scope, post.stopping.calls(scope.cancel):
        await clock.sleep_until(from_micros(due))
        await post.patiently(run)


def _ledger(post: Post, job: Job) -> Ledger:
    return Ledger(post.engine, post.blueprint.stored_as, job.name)
