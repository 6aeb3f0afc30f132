"""Shows that a worker is alive, and takes over from those that are not.

DBOS runs a lost worker's workflows again when it is told that the worker is lost, but leaves it
to us to find that out. All times here are the database's, so machines' clocks need not agree.
"""

import math
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import TypeVar

import anyio
import anyio.to_thread
from dbos import DBOS

from soulmem.cluster.fleet import SCHEMA
from soulmem.cluster.worker.context import Post
from soulmem.core.errors import StoreError
from soulmem.store.background import logger
from soulmem.store.db.database import Tx
from soulmem.store.db.engine import in_thread
from soulmem.store.db.postgres import notices
from soulmem.store.db.postgres.pool import Pool
from soulmem.store.db.postgres.server import UnavailableError

T = TypeVar("T")

_TABLE_LOCK = int.from_bytes(b"workers")


class Heartbeat:
    """A worker counts as lost after `patience` silent seconds, or sooner if it has disconnected."""

    def __init__(self, post: Post, patience: float) -> None:
        self._post, self._patience = post, patience
        self._last = math.inf
        self._taking_over = anyio.Lock()
        self._threads = anyio.CapacityLimiter(2)  # One beats while the other takes over.
        self._pool = Pool(post.fleet.database.server, 2)

    async def announce(self) -> None:
        """Beat before DBOS takes any work, which would else look orphaned to the others."""
        await self._transact(lambda tx: self._post.fleet.is_ready(tx) and self._beat(tx))

    async def enlist(self) -> None:
        """Beat once DBOS is ready. The first worker makes the list, which tells clients so."""

        def create(tx: Tx) -> None:
            tx.run("SELECT pg_advisory_xact_lock(?)", _TABLE_LOCK)
            tx.run(
                "CREATE TABLE IF NOT EXISTS soulmem.workers (name TEXT PRIMARY KEY, "
                "blueprint TEXT NOT NULL, patience FLOAT8 NOT NULL, seen TIMESTAMPTZ NOT NULL)"
            )

        await self._transact(create)
        await self._transact(self._beat)

    async def run(self) -> None:
        """Beat, and watch the others, until cancelled."""
        steady = self._last = time.monotonic()
        away = False
        while True:
            await anyio.sleep(self._patience / 10)
            try:
                silences = await self._transact(self._beat)
            except StoreError as error:
                if not away:
                    logger.warning("%s Waiting for it.", error)
                away = True
                continue
            if away:
                logger.warning("The database is back.")
            # After an outage everyone looks lost, so only silence that was witnessed counts.
            now = time.monotonic()
            steady = now if away or self._is_faltering() else steady
            self._last, away = now, False
            lost = [name for name, silence, most in silences if min(silence, now - steady) > most]
            if lost and not self._taking_over.locked():
                self._post.background.start(partial(self._take_over, lost))

    def wait_for_pulse(self) -> None:
        """Block while this worker is missing its beats.

        DBOS's threads call this, or they would go on taking work for an event loop that is stuck.
        """
        while self._is_faltering() and not self._post.stopping.reached:
            time.sleep(0.05)

    async def adopt_orphans(self) -> None:
        """Take over the workflows of workers that are no longer listed."""
        sql = (
            f"SELECT DISTINCT executor_id FROM {SCHEMA}.workflow_status WHERE status = 'PENDING' "
            "AND application_name = ? AND executor_id NOT IN (SELECT name FROM workers)"
        )
        rows = await self._post.read(lambda tx: tx.run(sql, self._post.fleet.application))
        await self._take_over([name for (name,) in rows])

    async def resign(self) -> None:
        """Leave the list."""
        with closing(self._pool):
            await self._transact(lambda tx: _unlist(tx, self._post.name))

    def _beat(self, tx: Tx) -> list[tuple[str, float, float]]:
        """Beat. Return the workers that are late, with their silence and how long it may be."""
        post = self._post
        tx.run(
            "INSERT INTO workers VALUES (?, ?, ?, now()) "
            "ON CONFLICT (name) DO UPDATE SET seen = now()",
            *(post.name, post.fleet.blueprint, self._patience),
        )
        late = tx.run(
            "SELECT name, extract(epoch FROM now() - seen)::float8, patience FROM workers "
            "WHERE blueprint = ? AND seen < now() - patience / 5 * interval '1 s'",
            post.fleet.blueprint,
        )
        present = post.fleet.database.is_present
        return [
            (name, silence, most / (1 if present(tx, name) else 5)) for name, silence, most in late
        ]

    def _is_faltering(self) -> bool:
        return time.monotonic() - self._last > self._patience / 2

    async def _take_over(self, names: list[str]) -> None:
        async with self._taking_over:
            with suppress(UnavailableError):  # A later beat or sweep finds them again.
                for name in names:
                    await self._take_over_from(name)

    async def _take_over_from(self, name: str) -> None:
        logger.warning("Worker %s is lost. Its turns will run again.", name)
        # One that is only paused may be in the middle of a transaction, holding a soul's lock.
        try:
            await self._transact(lambda tx: notices.disconnect(tx, name))
        except UnavailableError:
            raise
        except StoreError as error:
            logger.warning("Its connections stay open until they time out: %s", error)
        fence = "UPDATE inbox SET owner = NULL WHERE status = 'pending' AND owner LIKE ?"
        await self._transact(lambda tx: tx.run(fence, f"{name}/%"))
        await anyio.to_thread.run_sync(
            DBOS.recover_workflows, [name], abandon_on_cancel=True, limiter=self._threads
        )
        await self._transact(lambda tx: _unlist(tx, name))

    async def _transact(self, work: Callable[[Tx], T]) -> T:
        """Write outside the store's pool, which may be stuck on a lost worker's locks."""

        def run() -> T:
            with self._post.fleet.database.transaction(write=True, pool=self._pool) as tx:
                return work(tx)

        return await in_thread(run, self._threads)


def _unlist(tx: Tx, name: str) -> None:
    tx.run("DELETE FROM workers WHERE name = ?", name)
