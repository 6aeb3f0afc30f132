"""Background tasks that run for as long as a store or a soul is open, and threads."""

import asyncio
import contextvars
import logging
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio
import anyio.to_thread

from soulmem.core.errors import StoreError

T = TypeVar("T")

logger = logging.getLogger("soulmem")


class Task:
    """A running task."""

    handle: object  # asyncio keeps only a weak reference to a task.

    def __init__(self) -> None:
        self.scope = anyio.CancelScope()
        self.started, self.done = anyio.Event(), anyio.Event()

    async def stop(self) -> None:
        """Cancel the task, and wait until it has cleaned up."""
        self.scope.cancel()
        with anyio.CancelScope(shield=True):
            await self.done.wait()


class Background:
    """Starts tasks in the caller's context, and stops them all when closed.

    A task group must be exited by the task that entered it. Pytest fixtures, and servers that keep
    souls open, cannot guarantee that.
    """

    def __init__(self) -> None:
        self._tasks: set[Task] = set()
        self._closed = False

    def start(self, work: Callable[[], Awaitable[object]]) -> Task:
        """Start `work`, and log its error if it fails. After `aclose`, this starts nothing."""
        task = Task()
        if self._closed:
            task.done.set()
            return task

        def finish(_: object = None) -> None:
            self._tasks.discard(task)
            task.started.set()
            task.done.set()

        async def run() -> None:
            task.started.set()
            try:
                with task.scope:
                    await work()
            except Exception:
                logger.exception("A background task failed.")
            finally:
                finish()

        self._tasks.add(task)
        if on_asyncio():
            task.handle = handle = asyncio.create_task(run())
            handle.add_done_callback(finish)  # `run` never starts if it is cancelled first.
        else:
            import trio

            trio.lowlevel.spawn_system_task(run, context=contextvars.copy_context())
        return task

    async def wait_until_started(self) -> None:
        """Return when every task has run up to its first wait."""
        for task in list(self._tasks):
            await task.started.wait()

    async def aclose(self) -> None:
        """Cancel every task, and wait for them."""
        self._closed = True
        tasks = list(self._tasks)
        for task in tasks:
            task.scope.cancel()
        for task in tasks:
            await task.stop()


def on_asyncio() -> bool:
    """Return True under asyncio, and False under trio."""
    return anyio.get_cancelled_exc_class() is asyncio.CancelledError


async def in_thread(work: Callable[[], T], limiter: anyio.CapacityLimiter | None = None) -> T:
    """Run blocking work in a thread. After a cancellation, it has ended or will never start."""
    running = threading.Lock()

    def run() -> T:
        if not running.acquire(blocking=False):
            raise StoreError("The call was cancelled.")
        try:
            return work()
        finally:
            running.release()

    try:
        return await anyio.to_thread.run_sync(run, limiter=limiter)
    except anyio.get_cancelled_exc_class():
        # anyio waits for the thread when a scope is cancelled, but not on asyncio's task.cancel().
        with anyio.CancelScope(shield=True):
            while not running.acquire(blocking=False):
                await anyio.sleep(0.002)
        raise
