"""Runs an open soul in this process: its turns, and between them its timers and subprocesses."""

from contextlib import suppress
from typing import Protocol

import anyio

from soulmem.core.errors import SoulmemError, StoreError, UsageError
from soulmem.soul import subprocesses
from soulmem.soul.errors import TurnTimeoutError
from soulmem.soul.perception import OWN_PREFIX, Perception
from soulmem.soul.reply import Listener, TurnReply
from soulmem.soul.runtime.queue import Queue
from soulmem.soul.seat import Seat
from soulmem.store import souls
from soulmem.store.background import Background, logger
from soulmem.store.db.database import to_micros
from soulmem.store.mind import Timer

_RETRY_SECONDS = 1
_LOOK_SECONDS = 2


class Runtime(Protocol):
    """Where a soul's turns run: here, or on workers."""

    async def start(self) -> None:
        """Pick up whatever work the soul was left with."""

    async def submit(
        self, perception: Perception, listener: Listener | None = None, timeout: float | None = None
    ) -> TurnReply:
        """Store a perception, and return its reply once its turn has committed."""

    async def idle(self) -> None:
        """Return when no turn, due timer or subprocess is left."""

    async def aclose(self) -> None:
        """Stop. Work that is left stays stored."""


def timer_perception(timer: Timer, seat: Seat) -> Perception:
    """What a timer sends. Its id is the timer's, so that it fires once whoever sends it."""
    id = f"{OWN_PREFIX}timer:{timer.id}"
    return Perception(kind="timer", action=timer.key, data=timer.data, id=id, time=seat.clock.now())


def too_late(perception: Perception, timeout: float | None) -> TurnTimeoutError:
    """The error for a reply that took longer than its sender would wait."""
    return TurnTimeoutError(
        f"No reply came within {timeout:g} s. Send it again with id={perception.id!r} "
        "and a longer timeout."
    )


class Embedded:
    """The `Runtime` of a soul that runs in the process that opened it."""

    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self._queue = Queue(seat)
        self._background = Background()
        self._reflecting, self._firing = anyio.Lock(), anyio.Lock()
        self._reflection, self._alarm = anyio.CancelScope(), anyio.CancelScope()

    async def start(self) -> None:
        await self._queue.drain(wait=False)
        self._background.start(self._look_for_timers)
        self._rouse()

    async def submit(
        self, perception: Perception, listener: Listener | None = None, timeout: float | None = None
    ) -> TurnReply:
        self._reflection.cancel()
        try:
            with anyio.move_on_after(timeout):
                return await self._queue.submit(perception, listener)
        finally:
            self._rouse()
        raise too_late(perception, timeout)

    async def idle(self) -> None:
        while True:
            await self._queue.drain(wait=True)
            await self._fire_timers()
            await self._reflect()
            if not (self._queue.busy or self._due_timer() or self._due_subprocess()):
                return self._set_alarm()

    async def aclose(self) -> None:
        await self._background.aclose()

    def _rouse(self) -> None:
        """Start what follows a turn. Started from here, it has the sender's model and observers."""
        self._set_alarm()
        if self._due_subprocess() and not self._queue.busy:
            self._background.start(self._reflect)

    def _due_subprocess(self) -> bool:
        return subprocesses.next_due(self._seat, self._seat.head.mind) is not None

    async def _reflect(self) -> None:
        async with self._reflecting:
            while not self._queue.busy:
                self._reflection = anyio.CancelScope()
                if not await subprocesses.run_next(self._seat, self._reflection):
                    return
                self._set_alarm()

    def _due_timer(self) -> Timer | None:
        now = self._seat.clock.now()
        return next((timer for timer in self._seat.head.mind.timers if timer.due <= now), None)

    def _set_alarm(self) -> None:
        self._alarm.cancel()
        if not (timers := self._seat.head.mind.timers):
            return
        self._alarm = alarm = anyio.CancelScope()

        async def ring() -> None:
            with alarm:
                await self._seat.clock.sleep_until(timers[0].due)
            if alarm.cancel_called:
                return
            try:
                await self._fire_timers()
            except UsageError:
                return  # The soul was deleted.
            except StoreError:
                logger.exception("A timer of soul %r has to wait.", self._seat.soul_id)
                await anyio.sleep(_RETRY_SECONDS)
            self._rouse()

        self._background.start(ring)

    async def _look_for_timers(self) -> None:
        """Fire the timers that another process set, because it may have closed since."""
        seat = self._seat
        while True:
            await anyio.sleep(_LOOK_SECONDS)
            with suppress(SoulmemError):  # Whoever next uses the soul is told.
                wake = (await seat.engine.read(lambda tx: souls.get(tx, seat.soul_id))).wake
                if wake is not None and wake <= to_micros(seat.clock.now()):
                    await self._fire_timers()
                    self._rouse()

    async def _fire_timers(self) -> None:
        async with self._firing:
            await self._seat.refresh()
            while timer := self._due_timer():
                self._reflection.cancel()
                try:
                    await self._queue.submit(timer_perception(timer, self._seat))
                except StoreError:
                    raise
                except Exception:
                    logger.exception("Timer %r of soul %r failed.", timer.key, self._seat.soul_id)
                    await self._seat.refresh()
