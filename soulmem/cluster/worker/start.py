"""`open_worker`: makes this process one of a blueprint's workers."""

import asyncio
import math
import os
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from importlib.util import find_spec

import anyio

from soulmem.core.errors import StoreError, UsageError, missing_extra
from soulmem.core.model import Model, check_model
from soulmem.core.support.checks import check_count
from soulmem.soul.blueprint import Blueprint, configure
from soulmem.store.background import on_asyncio
from soulmem.store.git.mirror import check_git_extra
from soulmem.store.search.embedders import EmbedderLike
from soulmem.store.store import open_store

_SHUTDOWN_SECONDS = 5
_only_worker = threading.Lock()


@asynccontextmanager
async def open_worker(
    blueprint: Blueprint,
    *,
    store: str,
    model: Model | str | None = None,
    git: str | os.PathLike[str] | None = None,
    embedder: EmbedderLike | None = None,
    concurrency: int = 100,
    takeover: float = 15,
    grace: float = 20,
) -> AsyncIterator[str]:
    """Run the blueprint's turns, timers and jobs inside an `async with`. Yields the worker's name.

    `store` is a Postgres URL. Each worker runs up to `concurrency` souls at once; the worker that
    started last sets that for all. If this one is silent for `takeover` seconds, others take over
    its turns. When the block ends, running turns get `grace` seconds before others take them over.
    """
    _check(model, git, concurrency, takeover, grace)
    if not isinstance(store, str) or not store.startswith(("postgresql://", "postgres://")):
        raise UsageError(
            "Workers share a Postgres database. Give a postgresql:// URL as the store."
        )
    async with AsyncExitStack() as stack:
        stack.enter_context(_own_dbos())
        from soulmem.cluster.fleet import WAKE
        from soulmem.cluster.worker.context import WorkerContext
        from soulmem.cluster.worker.heartbeat import Heartbeat
        from soulmem.cluster.worker.workflows import Workflows

        opened = await stack.enter_async_context(open_store(store, embedder=embedder))
        worker = WorkerContext(configure(blueprint, model, opened.clock, git), opened)
        heartbeat = Heartbeat(worker, takeover)
        workflows = Workflows(worker, heartbeat, concurrency)

        async def shut_down() -> None:
            worker.stopping.reach()
            overdue = asyncio.get_running_loop().call_later(grace, worker.stopped.reach)
            with anyio.move_on_after(grace + 2 * _SHUTDOWN_SECONDS, shield=True):
                await workflows.drain(grace + _SHUTDOWN_SECONDS)
            overdue.cancel()
            worker.stopped.reach()
            with anyio.CancelScope(shield=True), suppress(StoreError):
                await worker.background.aclose()
                await worker.transmitter.flush()
                await heartbeat.aclose()

        stack.push_async_callback(shut_down)
        stack.enter_context(worker.fleet.database.notices.expect(WAKE, lambda _: workflows.wake()))
        worker.background.start(worker.transmitter.run)
        worker.background.start(worker.drop_idle_souls)
        await heartbeat.before_launch()
        await workflows.launch()
        await heartbeat.after_launch()
        worker.background.start(heartbeat.run)
        await workflows.sweep()
        yield worker.name


def _check(model: object, git: object, concurrency: int, takeover: float, grace: float) -> None:
    check_model(model)
    if not (find_spec("dbos") and find_spec("psycopg")):
        raise missing_extra("A worker", "postgres")
    if git is not None:
        check_git_extra()
    if not on_asyncio():
        raise UsageError("A worker runs on asyncio. Its clients may use trio.")
    if check_count("concurrency", concurrency) >= 2**31:
        raise UsageError(f"concurrency must be below {2**31:,}, not {concurrency!r}.")
    if not 1 <= takeover <= 86_400:
        raise UsageError(f"takeover must be from 1 to 86,400 seconds, not {takeover!r}.")
    if not 0 <= grace < math.inf:
        raise UsageError(f"grace must be 0 or more seconds, not {grace!r}.")


@contextmanager
def _own_dbos() -> Iterator[None]:
    if not _only_worker.acquire(blocking=False):
        raise UsageError("A process can be only one worker at a time. Start another process.")
    # With these variables, DBOS would ignore our settings and connect to its cloud.
    for name in [name for name in os.environ if name.startswith("DBOS__")]:
        del os.environ[name]
    try:
        yield
    finally:
        _only_worker.release()
