"""`FakeClock`: time that passes only when a test says so."""

from datetime import UTC, datetime, timedelta

import anyio

from soulmem.core.errors import UsageError
from soulmem.core.frozen import utc


class FakeClock:
    """Pass it as `clock=` when opening a soul. `advance` it, then `await soul.idle()`."""

    def __init__(self, start: datetime = datetime(2030, 1, 1, 12, tzinfo=UTC)) -> None:
        self._now = utc(start, "start")
        self._sleepers: set[anyio.Event] = set()

    def now(self) -> datetime:
        """Return the clock's current time."""
        return self._now

    def advance(self, by: timedelta | float) -> None:
        """Move the clock forward by a timedelta or by seconds, and wake the tasks that are due."""
        span = by if isinstance(by, timedelta) else timedelta(seconds=by)
        if span < timedelta(0):
            raise UsageError("A clock only goes forward. Make a new one with an earlier start.")
        self._now += span
        for sleeper in self._sleepers:
            sleeper.set()

    async def sleep_until(self, when: datetime) -> None:
        """Wait until the clock has been advanced to `when`."""
        while self._now < when:
            self._sleepers.add(advanced := anyio.Event())
            try:
                await advanced.wait()
            finally:
                self._sleepers.discard(advanced)
