"""`Clock`: the source of the current time, which a test can replace."""

from datetime import UTC, datetime
from typing import Protocol

import anyio


class Clock(Protocol):
    """Tells the time and waits for it. `soulmem.testing.FakeClock` is one."""

    def now(self) -> datetime:
        """Return the current time, with a time zone."""

    async def sleep_until(self, when: datetime) -> None:
        """Return once `now()` has reached `when`."""


class SystemClock:
    """The machine's clock."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep_until(self, when: datetime) -> None:
        # Sleep in short steps, because a sleep does not count time while a laptop is suspended.
        while (left := (when - self.now()).total_seconds()) > 0:
            await anyio.sleep(min(left, 30))
