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
from soulmem.soul.blueprint import Blueprint
from soulmem.store.background import on_asyncio
from soulmem.store.git.mirror import check_git_extra
from soulmem.store.search.embedders import EmbedderLike
from soulmem.store.store import open_store

_LEAVING_SECONDS = 5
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
    """Run the blueprint's turns, timers and jobs during an `async with`. Gives the worker's name.

    `store` is a Postgres URL. Each worker runs up to `concurrency` souls at once,
    as set by the one that started last. Others take this one's turns over after `takeover` silent
    seconds. On leaving, running turns get `grace` seconds, and are then handed on.
    """
    _check(model, git, concurrency, takeover, grace)
    if not isinstance(store, str) or not store.startswith(("postgresql://", "postgres://")):
        raise UsageError(
            "Workers share a Postgres database. Give a postgresql:// URL as the store."
        )
    async with AsyncExitStack() as stack:
        stack.enter_context(_own_dbos())
        from soulmem.cluster.fleet import WAKE
        from soulmem.cluster.worker.context import Post
        from soulmem.cluster.worker.heartbeat import Heartbeat
        from soulmem.cluster.worker.workflows import Workflows

        opened = await stack.enter_async_context(open_store(store, embedder=embedder))
        post = Post(blueprint, opened, model, git)
        heartbeat = Heartbeat(post, takeover)
        workflows = Workflows(post, heartbeat, concurrency)

        async def leave() -> None:
            post.stopping.reach()
            overdue = asyncio.get_running_loop().call_later(grace, post.stopped.reach)
            with anyio.move_on_after(grace + 2 * _LEAVING_SECONDS, shield=True):
                await workflows.drain(grace + _LEAVING_SECONDS)
            overdue.cancel()
            post.stopped.reach()
            with anyio.CancelScope(shield=True), suppress(StoreError):
                await post.background.aclose()
                await post.transmitter.flush()
                await heartbeat.resign()

        stack.push_async_callback(leave)
        stack.enter_context(post.fleet.database.notices.expect(WAKE, lambda _: workflows.wake()))
        post.background.start(post.transmitter.run)
        await heartbeat.announce()
        await workflows.launch()
        await heartbeat.enlist()
        post.background.start(heartbeat.run)
        await workflows.sweep()
        yield post.name


def _check(model: object, git: object, concurrency: int, takeover: float, grace: float) -> None:
    check_model(model)
    if not (find_spec("dbos") and find_spec("psycopg")):
        raise missing_extra("A worker", "postgres")
    if git is not None:
        check_git_extra()
    if not on_asyncio():
        raise UsageError("A worker runs on asyncio. Its clients may use trio.")
    if type(concurrency) is not int or not 1 <= concurrency < 2**31:
        raise UsageError(f"concurrency must be 1 or more souls, not {concurrency!r}.")
    if not 1 <= takeover <= 86_400:
        raise UsageError(f"takeover must be from 1 to 86,400 seconds, not {takeover!r}.")
    if not 0 <= grace < math.inf:
        raise UsageError(f"grace must be 0 or more seconds, not {grace!r}.")


@contextmanager
def _own_dbos() -> Iterator[None]:
    if not _only_worker.acquire(blocking=False):
        raise UsageError("A process can be only one worker at a time. Start another process.")
    # With these, DBOS would leave our settings aside and connect to its cloud.
    for name in [name for name in os.environ if name.startswith("DBOS__")]:
        del os.environ[name]
    try:
        yield
    finally:
        _only_worker.release()
