"""`Fleet`: one blueprint's workers, as the database knows them.

Work reaches them as DBOS workflows, enqueued by DBOS's SQL function so that a perception and the
call to run it commit together. A workflow holds a soul's number and nothing else of it.
"""

from datetime import datetime
from hashlib import blake2b

from soulmem.core.errors import UsageError
from soulmem.store.db.database import Tx, encode, to_micros
from soulmem.store.db.postgres import Postgres, notices
from soulmem.store.store import Store

SCHEMA = "soulmem_dbos"
VISIT, JOB, SWEEP = "visit", "job", "sweep"
"""The names of the workflows."""
WAKE = "wake"
"""The topic on which a worker is told to look at the queue now."""

_ENQUEUE = (
    f"SELECT {SCHEMA}.enqueue_workflow(workflow_name => ?, queue_name => ?, "
    "positional_args => ARRAY[?::json], queue_partition_key => ?, application_name => ?, "
    "workflow_id => ?, delay_until_epoch_ms => ?::bigint)"
)
_BEATING = "FROM workers WHERE blueprint = ? AND seen > now() - patience / 3 * interval '1 s'"


class Fleet:
    """To DBOS each blueprint is an application, with a queue of souls and one of jobs."""

    def __init__(self, store: Store, blueprint: str) -> None:
        database = store._engine.database
        if not isinstance(database, Postgres):
            raise UsageError(
                f"Workers share a Postgres database, but the store is {database.location}. "
                "Give a postgresql:// URL, or do without workers."
            )
        self.database = database
        self.blueprint = blueprint
        self.application = f"soulmem-{blake2b(blueprint.encode(), digest_size=8).hexdigest()}"
        self.souls_queue = f"{self.application}-souls"
        self.jobs_queue = f"{self.application}-jobs"
        self._ready = False

    def call(self, tx: Tx, soul_key: int) -> None:
        """Have a worker visit a soul. Before any has ever started, the first one finds it."""
        if self.is_ready(tx):
            self._enqueue(tx, VISIT, self.souls_queue, soul_key)
            # Any worker's next poll would find it. Telling one saves the wait.
            chosen = tx.run(f"SELECT name {_BEATING} ORDER BY random() LIMIT 1", self.blueprint)
            notices.send(tx, [(name, WAKE, "") for (name,) in chosen])

    def call_at(self, tx: Tx, soul_key: int, wake: int) -> None:
        """Have a worker visit a soul at the time of its earliest timer."""
        self._enqueue(tx, VISIT, self.souls_queue, soul_key, wake)

    def call_job(self, tx: Tx, name: str, at: datetime) -> None:
        """Have a worker start a job at a time."""
        self._enqueue(tx, JOB, self.jobs_queue, name, to_micros(at))

    def call_for_strays(self, tx: Tx, until: datetime) -> None:
        """Call workers to the input and the timers that none was called to.

        An embedded soul or an import leaves these, and a client from before the first worker.
        """
        for (key,) in tx.run(
            "SELECT DISTINCT key FROM inbox JOIN souls ON key = soul "
            "WHERE inbox.status = 'pending' AND blueprint = ? AND NOT EXISTS ("
            f"SELECT FROM {SCHEMA}.workflow_status AS visit WHERE queue_name = ? AND "
            "visit.status IN ('ENQUEUED', 'PENDING') AND queue_partition_key = key::text)",
            *(self.blueprint, self.souls_queue),
        ):
            self.call(tx, key)
        for key, wake in tx.run(
            "SELECT key, wake FROM souls WHERE blueprint = ? AND wake <= ? AND NOT EXISTS ("
            f"SELECT FROM {SCHEMA}.workflow_status "
            "WHERE workflow_uuid = concat_ws(':', ?::text, key, wake)) ORDER BY key",
            *(self.blueprint, to_micros(until), self.souls_queue),
        ):
            self.call_at(tx, key, wake)

    def beating(self, tx: Tx) -> list[str]:
        """The names of the workers that were heard from in the last few seconds."""
        rows = tx.run(f"SELECT name {_BEATING}", self.blueprint) if self.is_ready(tx) else []
        return [name for (name,) in rows]

    def _enqueue(
        self, tx: Tx, workflow: str, queue: str, subject: int | str, micros: int | None = None
    ) -> None:
        # A call for a set time has a set id, so that it is made once however many make it.
        id = None if micros is None else f"{queue}:{subject}:{micros}"
        millis = None if micros is None else max(0, micros // 1000 + 1)
        order = encode([subject, micros])
        tx.run(_ENQUEUE, workflow, queue, order, str(subject), self.application, id, millis)

    def is_ready(self, tx: Tx) -> bool:
        """Whether the tables exist. A worker makes its own last."""
        if not self._ready:
            [(self._ready,)] = tx.run("SELECT to_regclass('soulmem.workers') IS NOT NULL")
        return self._ready
