"""A worker's DBOS: its settings, its queues and its three workflows.

The workflows have no steps. Each is safe to run again from its start, because the store knows
what has been done, and so DBOS keeps no result that could hold a soul's text.
"""

import asyncio
import contextvars
import logging
import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import anyio.to_thread
import sqlalchemy
from dbos import DBOS
from dbos import error as dbos_error

from soulmem.cluster.fleet import JOB, SCHEMA, SWEEP, VISIT
from soulmem.cluster.worker import jobs
from soulmem.cluster.worker.context import WorkerContext
from soulmem.cluster.worker.due_work import run_due_work
from soulmem.cluster.worker.heartbeat import Heartbeat
from soulmem.core.errors import StoreError
from soulmem.store.db.postgres.server import UnavailableError

_POLL_SECONDS = 0.25
_SWEEP_SECONDS = 10
_SWEEP_BATCH = 2000
# DBOS hands a workflow only to workers of its version. Change it when their arguments change.
_VERSION = "1"


class Workflows:
    """Starts and stops DBOS, which runs on its own threads and calls into the worker's loop."""

    def __init__(self, worker: WorkerContext, heartbeat: Heartbeat, concurrency: int) -> None:
        self._worker, self._heartbeat, self._concurrency = worker, heartbeat, concurrency
        self._loop, self._context = asyncio.get_running_loop(), contextvars.copy_context()
        server = worker.fleet.database.server
        self._engine = sqlalchemy.create_engine(
            "postgresql+psycopg://",
            connect_args=server.parameters,
            pool_size=4,
            max_overflow=2,
        )
        sqlalchemy.event.listen(
            self._engine, "checkout", lambda *_: heartbeat.block_while_stalled()
        )

    async def launch(self) -> None:
        """Create or check DBOS's tables, and start taking work."""
        with self._errors():
            await anyio.to_thread.run_sync(self._launch)

    def wake(self) -> None:
        """Check the queue now, without waiting for the next poll. Any thread may call this."""
        with suppress(dbos_error.DBOSException):  # DBOS has not started yet, or has stopped.
            DBOS.wake_queue(self._worker.fleet.souls_queue)

    async def sweep(self) -> None:
        """Delete finished workflows, and enqueue any due work that has no workflow."""
        worker = self._worker
        with (
            anyio.CancelScope() as scope,
            worker.stopping.calls(scope.cancel),
            suppress(UnavailableError),  # The next sweep will try again.
        ):
            with self._errors():
                await anyio.to_thread.run_sync(_delete_finished, abandon_on_cancel=True)
            await self._heartbeat.take_over(await worker.fleet.unlisted_workers())
            until = worker.config.clock.now() + timedelta(seconds=_SWEEP_SECONDS)
            await worker.fleet.enqueue_missed(until)
            for job in worker.config.registry.all_jobs().values():
                await jobs.schedule(worker, job)

    async def drain(self, seconds: float) -> None:
        """Take no more work, wait up to `seconds` for running workflows, and shut DBOS down."""

        def destroy() -> None:
            DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=math.ceil(seconds))
            self._engine.dispose()

        await anyio.to_thread.run_sync(destroy, abandon_on_cancel=True)

    def _launch(self) -> None:
        worker, fleet = self._worker, self._worker.fleet
        logging.getLogger("dbos").addFilter(_is_worth_logging)
        DBOS(
            config={
                "name": fleet.application,
                "application_version": f"{fleet.application}-{_VERSION}",
                "executor_id": worker.name,
                "system_database_engine": self._engine,
                "dbos_system_schema": SCHEMA,
                "use_listen_notify": False,
                "enable_otlp": False,
                "log_level": "ERROR",  # It would warn of an outage at every poll.
            }
        )

        # The inbox counts a turn's attempts, so DBOS need never give up.
        @DBOS.workflow(name=VISIT, max_recovery_attempts=None)
        async def visit_soul(arguments: list[Any]) -> None:
            if task := asyncio.current_task():  # Its end frees the soul and a slot on this worker.
                task.add_done_callback(lambda _: self.wake())
            await self._run_on_loop(partial(run_due_work, worker, *arguments))

        @DBOS.workflow(name=JOB, max_recovery_attempts=None)
        async def run_job(arguments: list[Any]) -> None:
            await self._run_on_loop(partial(jobs.run_job, worker, self._concurrency, *arguments))

        @DBOS.workflow(name=SWEEP)
        async def sweep(when: datetime, context: None) -> None:
            await self._run_on_loop(self.sweep)

        DBOS.launch()
        DBOS.register_queue(
            fleet.souls_queue,
            partition_concurrency=1,
            worker_concurrency=self._concurrency,
            polling_interval_sec=_POLL_SECONDS,
        )
        DBOS.register_queue(fleet.jobs_queue, partition_concurrency=1)
        name, cron = f"{fleet.application}-{SWEEP}", f"*/{_SWEEP_SECONDS} * * * * *"
        DBOS.apply_schedules([{"schedule_name": name, "workflow_fn": sweep, "schedule": cron}])

    async def _run_on_loop(self, work: Callable[[], Awaitable[None]]) -> None:
        """Run work on the worker's loop and in its context. A failure is logged, not raised."""

        async def run() -> None:
            await self._worker.background.start(work).done.wait()

        start = partial(asyncio.run_coroutine_threadsafe, run(), self._loop)
        await asyncio.wrap_future(self._context.copy().run(start))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        with self._worker.fleet.database.server.errors():
            try:
                yield
            except sqlalchemy.exc.DBAPIError as error:
                raise error.orig or error from None
            except dbos_error.DBOSException as error:
                raise StoreError(f'DBOS cannot use its schema "{SCHEMA}": {error}') from error


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Skip a failed launch, which is also raised, and a workflow that another worker finished."""
    error = record.exc_info[1] if record.exc_info else None
    swept = isinstance(error, dbos_error.DBOSNonExistentWorkflowError)
    return not swept and record.funcName != "_launch"


def _delete_finished() -> None:
    while finished := DBOS.list_workflows(
        status=["SUCCESS", "ERROR"], limit=_SWEEP_BATCH, load_input=False, load_output=False
    ):
        DBOS.delete_workflows([workflow.workflow_id for workflow in finished])
        if len(finished) < _SWEEP_BATCH:
            return
