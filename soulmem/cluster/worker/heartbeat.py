"""Shows that a worker is alive, and takes over the work of those that are not.

DBOS runs a lost worker's workflows again once it is told that the worker is lost, but it does not
detect that itself.
"""

import math
import time
from contextlib import closing, suppress
from functools import partial

import anyio
import anyio.to_thread
from dbos import DBOS

from soulmem.cluster.fleet import WorkerTable
from soulmem.cluster.worker.context import WorkerContext
from soulmem.core.errors import StoreError
from soulmem.store.background import logger
from soulmem.store.db.postgres.server import UnavailableError


class Heartbeat:
    """A worker counts as lost after `takeover` silent seconds, or sooner if it has disconnected."""

    def __init__(self, worker: WorkerContext, takeover: float) -> None:
        self._worker, self._takeover = worker, takeover
        self._table = WorkerTable(worker.fleet, worker.name, takeover)
        self._last = math.inf
        self._taking_over = anyio.Lock()

    async def before_launch(self) -> None:
        """Beat before DBOS takes any work, or the other workers would think that work orphaned."""
        if await self._table.exists():
            await self._table.beat()

    async def after_launch(self) -> None:
        """Beat once DBOS is ready. The first worker creates the table."""
        await self._table.create()
        await self._table.beat()

    async def run(self) -> None:
        """Beat, and watch the other workers, until cancelled."""
        watching_since = self._last = time.monotonic()
        outage = False
        while True:
            await anyio.sleep(self._takeover / 10)
            try:
                late = await self._table.beat()
            except StoreError as error:
                if not outage:
                    logger.warning("%s Waiting for it.", error)
                outage = True
                continue
            if outage:
                logger.warning("The database is back.")
            # After an outage every worker looks lost, so only silence that we saw ourselves counts.
            now = time.monotonic()
            watching_since = now if outage or self._is_stalled() else watching_since
            self._last, outage, watched = now, False, now - watching_since
            lost = [name for name, silence, allowed in late if min(silence, watched) > allowed]
            if lost and not self._taking_over.locked():
                self._worker.background.start(partial(self.take_over, lost))

    def block_while_stalled(self) -> None:
        """Block the calling thread while this worker is missing its heartbeats.

        DBOS's threads call this, so that they take no work for an event loop that is stuck.
        """
        while self._is_stalled() and not self._worker.stopping.reached:
            time.sleep(0.05)

    async def take_over(self, names: list[str]) -> None:
        """Free these workers' claims, and have DBOS run their workflows again."""
        async with self._taking_over:
            with suppress(UnavailableError):  # A later heartbeat or sweep finds them again.
                for name in names:
                    await self._take_over_from(name)

    async def aclose(self) -> None:
        """Remove this worker from the table."""
        with closing(self._table):
            await self._table.remove(self._worker.name)

    def _is_stalled(self) -> bool:
        return time.monotonic() - self._last > self._takeover / 2

    async def _take_over_from(self, name: str) -> None:
        logger.warning("Worker %s is lost. Its turns will run again.", name)
        # A worker that is only paused may be in the middle of a transaction, holding a soul's lock.
        try:
            await self._table.disconnect(name)
        except UnavailableError:
            raise
        except StoreError as error:
            logger.warning("Its connections stay open until they time out: %s", error)
        await self._table.release_claims(name)
        await anyio.to_thread.run_sync(
            DBOS.recover_workflows, [name], abandon_on_cancel=True, limiter=self._table.threads
        )
        await self._table.remove(name)
