"""What one soul's token may use. `access.py` applies it to every request, whatever its route."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from soulmem.core.support.checks import check_count
from soulmem.server.errors import ApiError
from soulmem.server.host import Host
from soulmem.store.zones import zone_named

MAX_WAITING = 8
MAX_FEEDS = 8
MAX_RATE = 120

# Routes by name. Any other request but a GET or HEAD is taken to start a paid turn.
NEVER_LIMITED = frozenset({"interrupt"})  # It must work when the queue is full.
UNPAID = frozenset(
    {"undo", "choose_alternative", "approve_proposal", "reject_proposal", "set_zone", "forget"}
)
FEEDS = frozenset({"follow_events"})

_RETRY_SECONDS = 5
_MINUTE = 60


class Place:
    """A request's place among its soul's turns or feeds. It is free again once that has ended."""

    def __init__(self, taken: Counter[str], soul_id: str) -> None:
        self._taken, self._soul_id, self._has_task = taken, soul_id, False
        taken[soul_id] += 1

    def pass_to(self, task: asyncio.Task[Any]) -> None:
        """Keep the place until a turn's task ends, whether or not its client waits for it."""
        self._taken[self._soul_id] += self._has_task
        self._has_task = True
        task.add_done_callback(lambda _: self._free())

    @contextmanager
    def during_request(self) -> Iterator[None]:
        """Free the place at the end of the block, unless it was passed to a task."""
        try:
            yield
        finally:
            if not self._has_task:
                self._free()

    def _free(self) -> None:
        self._taken[self._soul_id] -= 1
        if not self._taken[self._soul_id]:
            del self._taken[self._soul_id]


@dataclass(eq=False)
class Limits:
    """The limits for each soul's tokens, and what they use now in this process."""

    max_waiting: int
    max_feeds: int
    max_rate: int
    daily_tokens: int | None

    def __post_init__(self) -> None:
        check_count("max_waiting", self.max_waiting, least=0)
        check_count("max_feeds", self.max_feeds)
        check_count("max_rate", self.max_rate)
        check_count("daily_tokens", self.daily_tokens, optional=True)
        self._turns, self._feeds = Counter[str](), Counter[str]()
        # For each soul, when it will have its whole allowance again. The last user comes last.
        self._rested_at: dict[str, float] = {}

    async def admit(self, host: Host, soul_id: str, method: str, route: str) -> Place | None:
        """Return the place that a request takes, if it takes one, or raise a 429 error."""
        if route in FEEDS:
            if self._feeds[soul_id] >= self.max_feeds:
                message = f"This soul has {self.max_feeds} feeds open already. Close one."
                raise _refusal("too_many_feeds", message, _RETRY_SECONDS)
            return Place(self._feeds, soul_id)
        if method in ("GET", "HEAD") or route in NEVER_LIMITED:
            return None
        if route not in UNPAID:
            await self._check_budget(host, soul_id)
        if self._turns[soul_id] > self.max_waiting:
            message = "Too many messages are waiting for this soul. Wait for its replies."
            raise _refusal("too_many_turns", message, _RETRY_SECONDS)
        self._count_towards_rate(soul_id)
        return Place(self._turns, soul_id)

    def _count_towards_rate(self, soul_id: str) -> None:
        """Allow a minute's worth of requests at once, and then one as each interval passes."""
        now, times = time.monotonic(), self._rested_at
        while times and times[oldest := next(iter(times))] <= now:
            del times[oldest]
        rested_at = max(times.get(soul_id, now), now) + _MINUTE / self.max_rate
        if (wait := rested_at - now - _MINUTE) > 1e-6:
            message = f"This soul takes {self.max_rate} messages a minute. Slow down."
            raise _refusal("too_many_messages", message, wait)
        times.pop(soul_id, None)
        times[soul_id] = rested_at

    async def _check_budget(self, host: Host, soul_id: str) -> None:
        if self.daily_tokens is None:
            return
        # Not the soul's own zone, which its user could change to start a new day.
        now = host.store.clock.now().astimezone(zone_named(host.blueprint.zone))
        midnight = datetime(now.year, now.month, now.day, tzinfo=now.tzinfo)
        spent = await host.store.usage(soul_id, since=midnight)
        if spent.input_tokens + spent.output_tokens >= self.daily_tokens:
            wait = (midnight + timedelta(days=1)).astimezone(UTC) - now
            message = "This soul has used up its tokens for today. Try again tomorrow."
            raise _refusal("daily_budget_spent", message, wait.total_seconds())


def _refusal(code: str, message: str, seconds: float) -> ApiError:
    return ApiError(429, code, message, headers={"Retry-After": str(math.ceil(seconds))})
