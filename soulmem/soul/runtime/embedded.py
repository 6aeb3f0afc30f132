"""Runs an open soul in this process: its turns, and between them its timers and subprocesses."""

from contextlib import suppress
from typing import Protocol

import anyio

from soulmem.core.errors import SoulmemError, StoreError, UsageError
from soulmem.soul.config import SoulConfig
from soulmem.soul.errors import no_reply
from soulmem.soul.perception import Perception, timer_perception
from soulmem.soul.reply import Listener, TurnReply
from soulmem.soul.runtime.queue import Queue
from soulmem.soul.runtime.subprocesses import StarvedRunner, run_subprocess
from soulmem.soul.runtime.work import (
    FireTimer,
    RunSubprocess,
    WaitUntil,
    Work,
    next_work,
)
from soulmem.store.background import Background, logger
from soulmem.store.mind import Timer
from soulmem.store.soul_store import SoulStore

_RETRY_SECONDS = 1
_TIMER_POLL_SECONDS = 2


class Runtime(Protocol):
    """Where a soul's turns run: in this process, or on workers."""

    async def start(self) -> None:
        """Resume the work that the soul was closed with."""

    async def submit(
        self, perception: Perception, listener: Listener | None = None, timeout: float | None = None
    ) -> TurnReply:
        """Store a perception, and return its reply once its turn has committed."""

    async def interrupt(self) -> bool:
        """Stop the running turn. Return True once it has stopped, or False if there was none."""

    async def wake(self) -> None:
        """Start the work that a change outside any turn has made due."""

    async def idle(self) -> None:
        """Return when no turn, due timer or subprocess is left."""

    async def finish(self) -> None:
        """Wait for the work that closing the soul must not put off again."""

    async def aclose(self) -> None:
        """Stop. Unfinished work stays in the store."""


class Embedded:
    """The `Runtime` of a soul that runs in the process that opened it."""

    def __init__(self, config: SoulConfig, soul: SoulStore) -> None:
        self._config, self._soul, self._clock = config, soul, config.clock
        self._queue = Queue(config, soul)
        self._background = Background()
        self._starved = StarvedRunner(config, soul, self._background, self._schedule_background)
        self._working = anyio.Lock()
        self._subprocess, self._alarm = anyio.CancelScope(), anyio.CancelScope()

    async def start(self) -> None:
        await self._queue.drain(wait=False)
        self._background.start(self._poll_timers)
        self._schedule_background()

    async def submit(
        self, perception: Perception, listener: Listener | None = None, timeout: float | None = None
    ) -> TurnReply:
        self._subprocess.cancel()
        try:
            with anyio.move_on_after(timeout):
                await self._starved.before_reply(timeout)
                return await self._queue.submit(perception, listener)
        finally:
            self._schedule_background()
        raise no_reply(perception.id, timeout)

    async def interrupt(self) -> bool:
        await self._starved.release_senders()
        return await self._queue.interrupt()

    async def wake(self) -> None:
        self._schedule_background()

    async def idle(self) -> None:
        while True:
            await self._queue.drain(wait=True)
            await self._run_background_work()
            await self._starved.wait()
            if not isinstance(self._next_work(), Work):
                return

    async def finish(self) -> None:
        if work := self._starved.start():
            with suppress(SoulmemError):  # It stays due, and the caller's own work has succeeded.
                await self._starved.wait(work.close_wait)

    async def aclose(self) -> None:
        await self._background.aclose()

    def _next_work(self) -> Work | WaitUntil | None:
        """Return what is due as far as this process knows, without a transaction."""
        return next_work(self._config, self._soul.head.mind, self._queue.waiting, self._clock.now())

    def _schedule_background(self) -> None:
        """Start what follows a turn. It inherits the sender's model override and observers."""
        self._set_alarm()
        if not self._starved.start() and isinstance(self._next_work(), RunSubprocess):
            self._background.start(self._run_background_work)

    async def _run_background_work(self) -> None:
        """Run due timers and subprocesses, until none is left or a perception is waiting."""
        async with self._working:
            while True:
                self._subprocess = scope = anyio.CancelScope()
                head, entries = await self._soul.read(lambda tx: (tx.head, tx.inbox.pending()))
                waiting = [entry.id for entry in entries] + self._queue.waiting
                beside = self._starved.start() is not None
                work = next_work(
                    self._config, head.mind, waiting, self._clock.now(), subprocess_running=beside
                )
                if isinstance(work, FireTimer):
                    await self._fire(work.timer)
                    continue
                self._set_alarm()
                if not isinstance(work, RunSubprocess):
                    return
                await run_subprocess(self._config, self._soul, head, work.name, scope)

    async def _fire(self, timer: Timer) -> None:
        try:
            await self._queue.submit(timer_perception(timer, self._clock.now()))
        except StoreError:
            raise
        except Exception:
            logger.exception("Timer %r of soul %r failed.", timer.key, self._soul.id)

    def _set_alarm(self) -> None:
        """Replace the task that sleeps until the earliest timer is due."""
        self._alarm.cancel()
        if not (timers := self._soul.head.mind.timers):
            return
        self._alarm = alarm = anyio.CancelScope()

        async def ring() -> None:
            with alarm:
                await self._clock.sleep_until(timers[0].due)
            if not alarm.cancel_called:
                await self._on_timer_due()

        self._background.start(ring)

    async def _poll_timers(self) -> None:
        """Look for timers that another process has set, because it may have closed since."""
        with self._soul.watch() as changed:
            changed.set()
            while True:
                seen = self._soul.head.revision
                await anyio.sleep(_TIMER_POLL_SECONDS)
                if self._soul.head.revision != seen:  # It has just been loaded, with its timers.
                    self._set_alarm()
                    continue
                await changed.wait()
                with suppress(SoulmemError):  # The next call that uses the soul will report it.
                    if (due := await self._soul.if_exists(lambda tx: tx.next_timer)) is not None:
                        changed.set()
                        if due <= self._clock.now():
                            await self._on_timer_due()

    async def _on_timer_due(self) -> None:
        self._subprocess.cancel()
        try:
            await self._run_background_work()
        except UsageError:
            return  # The soul was deleted.
        except StoreError:
            logger.exception("A timer of soul %r is delayed by the store.", self._soul.id)
            await anyio.sleep(_RETRY_SECONDS)
            self._set_alarm()
