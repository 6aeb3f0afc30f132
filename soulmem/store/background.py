"""Tasks that live as long as a store or a soul is open."""

import asyncio
import contextvars
import logging
from collections.abc import Awaitable, Callable

import anyio

logger = logging.getLogger("soulmem")


class Job:
    """A running task."""

    task: object  # asyncio keeps only a weak reference.

    def __init__(self) -> None:
        self.scope = anyio.CancelScope()
        self.done = anyio.Event()

    async def stop(self) -> None:
        """Cancel the task, and wait until it has cleaned up."""
        self.scope.cancel()
        with anyio.CancelScope(shield=True):
            await self.done.wait()


class Background:
    """Starts tasks in the caller's context, and stops them all when closed.

    A task group would do, but it must be left in the task that entered it, which pytest
    fixtures and servers that keep souls open do not promise.
    """

    def __init__(self) -> None:
        self._jobs: set[Job] = set()
        self._closed = False

    def start(self, work: Callable[[], Awaitable[object]]) -> Job:
        """Run `work`, and log it if it fails. After closing, nothing more is run."""
        job = Job()
        if self._closed:
            job.done.set()
            return job

        def finish(_: object = None) -> None:
            self._jobs.discard(job)
            job.done.set()

        async def run() -> None:
            try:
                with job.scope:
                    await work()
            except Exception:
                logger.exception("A background task failed.")
            finally:
                finish()

        self._jobs.add(job)
        if on_asyncio():
            job.task = task = asyncio.create_task(run())
            task.add_done_callback(finish)  # One that is cancelled before it starts never runs.
        else:
            import trio

            trio.lowlevel.spawn_system_task(run, context=contextvars.copy_context())
        return job

    async def aclose(self) -> None:
        """Cancel every task, and wait for them."""
        self._closed = True
        jobs = list(self._jobs)
        for job in jobs:
            job.scope.cancel()
        for job in jobs:
            await job.stop()


def on_asyncio() -> bool:
    """Whether the running task is asyncio's, and not trio's."""
    return anyio.get_cancelled_exc_class() is asyncio.CancelledError
