"""`Fleet`: one blueprint's workers, as the database knows them. All of the cluster's SQL is here.

Work reaches the workers as DBOS workflows. They are enqueued with DBOS's SQL function, so that a
perception and the request to run it commit together. A workflow holds only a soul's numeric key.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import partial
from hashlib import blake2b
from typing import Any, Protocol, TypeVar

import anyio

from soulmem.core.errors import UsageError
from soulmem.store.background import in_thread
from soulmem.store.db.postgres import Postgres, notices
from soulmem.store.db.postgres.pool import Pool
from soulmem.store.db.values import encode, from_micros, to_micros
from soulmem.store.soul_tx import SoulTx
from soulmem.store.store import Store, engine_of

T = TypeVar("T")

SCHEMA = "soulmem_dbos"
VISIT, JOB, SWEEP = "visit", "job", "sweep"
"""The stored names of the workflows. A visit runs all of one soul's due work."""
WAKE = "wake"
"""The notification topic that tells a worker to check its queue at once."""

_ENQUEUE = (
    f"SELECT {SCHEMA}.enqueue_workflow(workflow_name => ?, queue_name => ?, "
    "positional_args => ARRAY[?::json], queue_partition_key => ?, application_name => ?, "
    "workflow_id => ?, delay_until_epoch_ms => ?::bigint)"
)
_ALIVE = (
    "SELECT name FROM workers WHERE blueprint = ? AND seen > now() - patience / 3 * interval '1 s'"
)
_TABLE_LOCK = int.from_bytes(b"workers")


class _Sql(Protocol):
    def run(self, sql: str, *params: object) -> list[Sequence[Any]]: ...


class Fleet:
    """Enqueues work for a blueprint. To DBOS it is an application with a soul and a job queue."""

    def __init__(self, store: Store, blueprint: str) -> None:
        self._engine = engine_of(store)
        if not isinstance(database := self._engine.database, Postgres):
            raise UsageError(
                f"Workers share a Postgres database, but the store is {store.location}. "
                "Give a postgresql:// URL, or do without workers."
            )
        self.database, self.blueprint = database, blueprint
        self.application = f"soulmem-{blake2b(blueprint.encode(), digest_size=8).hexdigest()}"
        self.souls_queue = f"{self.application}-souls"
        self.jobs_queue = f"{self.application}-jobs"
        self._ready = False

    def enqueue(self, tx: SoulTx, at: datetime | None = None) -> None:
        """Have a worker run a soul's due work: now, or `at` the time of its earliest timer."""
        self._enqueue_soul(tx.connection, tx.key, at)

    def live_workers(self, tx: SoulTx) -> list[str]:
        """Return the names of the workers that sent a heartbeat in the last few seconds."""
        return self._live_workers(tx.connection)

    def attempt_number(self, tx: SoulTx) -> int:
        """Return a number that is higher than in any earlier claim of this soul."""
        return int(tx.connection.run("SELECT txid_current()")[0][0])

    async def has_connected_worker(self) -> bool:
        """Return True if a live worker is also connected at this moment."""
        return await self._engine.read(
            lambda db: any(notices.is_present(db, name) for name in self._live_workers(db))
        )

    async def soul_id(self, key: int) -> str | None:
        """Return the id of the soul that a workflow names, or None if it was deleted."""
        rows = await self._engine.read(lambda db: db.run("SELECT id FROM souls WHERE key = ?", key))
        return rows[0][0] if rows else None

    async def notify(self, messages: Iterable[tuple[str, str, str]]) -> None:
        """Send notifications, each given as a process's name, a topic and a text."""
        await in_thread(partial(self.database.notify, messages))

    async def enqueue_job(self, name: str, at: datetime) -> None:
        """Have a worker start a job at a time."""
        await self._engine.write(lambda db: self._enqueue(db, JOB, self.jobs_queue, name, at))

    async def enqueue_missed(self, until: datetime) -> None:
        """Enqueue the souls that have input, or a timer due by `until`, but no workflow.

        Embedded souls and imports leave these, and so do clients from before the first worker.
        """

        def work(db: _Sql) -> None:
            for (key,) in db.run(
                "SELECT DISTINCT key FROM inbox JOIN souls ON key = soul "
                "WHERE inbox.status = 'pending' AND blueprint = ? AND NOT EXISTS ("
                f"SELECT FROM {SCHEMA}.workflow_status AS visit WHERE queue_name = ? AND "
                "visit.status IN ('ENQUEUED', 'PENDING') AND queue_partition_key = key::text)",
                *(self.blueprint, self.souls_queue),
            ):
                self._enqueue_soul(db, key, None)
            for key, wake in db.run(
                "SELECT key, wake FROM souls WHERE blueprint = ? AND wake <= ? AND NOT EXISTS ("
                f"SELECT FROM {SCHEMA}.workflow_status "
                "WHERE workflow_uuid = concat_ws(':', ?::text, key, wake)) ORDER BY key",
                *(self.blueprint, to_micros(until), self.souls_queue),
            ):
                self._enqueue_soul(db, key, from_micros(wake))

        await self._engine.write(work)

    async def unlisted_workers(self) -> list[str]:
        """Return the workers that have running workflows but are not in the `workers` table."""
        sql = (
            f"SELECT DISTINCT executor_id FROM {SCHEMA}.workflow_status WHERE status = 'PENDING' "
            "AND application_name = ? AND executor_id NOT IN (SELECT name FROM workers)"
        )
        rows = await self._engine.read(lambda db: db.run(sql, self.application))
        return [name for (name,) in rows]

    def _live_workers(self, db: _Sql) -> list[str]:
        return [name for (name,) in db.run(_ALIVE, self.blueprint)] if self._is_ready(db) else []

    def _enqueue_soul(self, db: _Sql, key: int, at: datetime | None) -> None:
        if not self._is_ready(db):
            return  # No worker has ever started. The first one will find the work.
        self._enqueue(db, VISIT, self.souls_queue, key, at)
        if at is None:  # Any worker's next poll would find it, but waking one saves the wait.
            chosen = db.run(f"{_ALIVE} ORDER BY random() LIMIT 1", self.blueprint)
            notices.send(db, [(name, WAKE, "") for (name,) in chosen])

    def _enqueue(
        self, db: _Sql, workflow: str, queue: str, subject: int | str, at: datetime | None
    ) -> None:
        # A workflow for a set time has a fixed id, so enqueuing it again has no effect.
        micros = None if at is None else to_micros(at)
        id = None if micros is None else f"{queue}:{subject}:{micros}"
        millis = None if micros is None else max(0, micros // 1000 + 1)
        arguments = encode([subject, micros])
        db.run(_ENQUEUE, workflow, queue, arguments, str(subject), self.application, id, millis)

    def _is_ready(self, db: _Sql) -> bool:
        self._ready = self._ready or _has_tables(db)
        return self._ready


class WorkerTable:
    """One worker's access to the `workers` table. All times are by the database's clock.

    It has its own connections, because the store's may be stuck on a lost worker's locks.
    """

    def __init__(self, fleet: Fleet, name: str, takeover: float) -> None:
        self._database, self._blueprint = fleet.database, fleet.blueprint
        self._name, self._takeover = name, takeover
        self._pool = Pool(fleet.database.server, 2)
        self.threads = anyio.CapacityLimiter(2)  # One for heartbeats, and one for a takeover.

    async def create(self) -> None:
        """Create the table if it is missing. Clients take that as the sign that DBOS is ready."""

        def work(db: _Sql) -> None:
            db.run("SELECT pg_advisory_xact_lock(?)", _TABLE_LOCK)
            db.run(
                "CREATE TABLE IF NOT EXISTS soulmem.workers (name TEXT PRIMARY KEY, "
                "blueprint TEXT NOT NULL, patience FLOAT8 NOT NULL, seen TIMESTAMPTZ NOT NULL)"
            )

        await self._write(work)

    async def exists(self) -> bool:
        """Return True if a worker has created the table."""
        return await self._write(_has_tables)

    async def beat(self) -> list[tuple[str, float, float]]:
        """Record a heartbeat. Return each late worker's name, silence and allowed silence."""

        def work(db: _Sql) -> list[tuple[str, float, float]]:
            db.run(
                "INSERT INTO workers VALUES (?, ?, ?, now()) "
                "ON CONFLICT (name) DO UPDATE SET seen = now()",
                *(self._name, self._blueprint, self._takeover),
            )
            late = db.run(
                "SELECT name, extract(epoch FROM now() - seen)::float8, patience FROM workers "
                "WHERE blueprint = ? AND seen < now() - patience / 5 * interval '1 s'",
                self._blueprint,
            )
            return [
                (name, silence, allowed if notices.is_present(db, name) else allowed / 5)
                for name, silence, allowed in late
            ]

        return await self._write(work)

    async def disconnect(self, name: str) -> None:
        """End all of a worker's connections, and with them its transactions and locks."""
        await self._write(lambda db: notices.disconnect(db, name))

    async def release_claims(self, name: str) -> None:
        """Free the inbox entries that a worker has claimed, so that it can no longer commit."""
        sql = "UPDATE inbox SET owner = NULL WHERE status = 'pending' AND owner LIKE ?"
        await self._write(lambda db: db.run(sql, f"{name}/%"))

    async def remove(self, name: str) -> None:
        """Delete a worker's row."""
        await self._write(lambda db: db.run("DELETE FROM workers WHERE name = ?", name))

    def close(self) -> None:
        """Close the connections."""
        self._pool.close()

    async def _write(self, work: Callable[[_Sql], T]) -> T:
        def run() -> T:
            with self._database.transaction(write=True, pool=self._pool) as db:
                return work(db)

        return await in_thread(run, self.threads)


def _has_tables(db: _Sql) -> bool:
    """Return True once a worker has started. It creates `workers` after DBOS's own tables."""
    return bool(db.run("SELECT to_regclass('soulmem.workers') IS NOT NULL")[0][0])
