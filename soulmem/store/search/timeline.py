"""`Timeline`: finds the events that were logged on or near the dates in a query."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo

from soulmem.store.db.database import Tx
from soulmem.store.db.values import from_micros, to_micros
from soulmem.store.search.dates import Date, Period
from soulmem.store.souls import SoulRow

_MOST_YEARS = 10
_MOST_LISTED = 500

# A calendar date is often when a thing happened, and people speak of it for a week afterwards.
_BEFORE, _AFTER = timedelta(days=2), timedelta(days=8)
_DAY = timedelta(days=1)


class Timeline:
    """The ids of the events `inside` each period that a query names, and of those `near` one.

    An event in a named year counts only as near, because a whole year tells little.
    """

    def __init__(self, tx: Tx, soul: SoulRow, dates: Sequence[Date | Period], zone: tzinfo) -> None:
        self._tx, self._soul, self._zone = tx, soul, zone
        self.inside: list[Collection[int]] = []
        self.near: list[Collection[int]] = []
        for named in dates:
            if isinstance(named, Period):
                self._add(self.inside, named.first, named.last)
                continue
            for year in [named.year] if named.year else self._years():
                with suppress(ValueError, OverflowError):
                    period = named.period(year)
                    self._add(self.near, period.first - _BEFORE, period.last + _AFTER)
                    if named.month:
                        self._add(self.inside, period.first, period.last)

    def nearness(self, id: int) -> float:
        """Return 1 for an event inside a period, a half for one that is near, and otherwise 0."""
        if any(id in ids for ids in self.inside):
            return 1
        return 0.5 if any(id in ids for ids in self.near) else 0

    def sample(self) -> Iterator[int]:
        """Yield the events inside or near each period, or of a busy one, an even selection."""
        for ids in (*self.inside, *self.near):
            yield from ids[:: -(len(ids) // _MOST_LISTED + 1)] if isinstance(ids, range) else ids

    def _add(self, found: list[Collection[int]], first: date, last: date) -> None:
        between = f"SELECT id FROM events WHERE {self._soul.visible} AND time >= ? AND time < ?"
        between += " ORDER BY time"
        params = self._soul.key, self._midnight(first), self._midnight(last + _DAY)
        ids = {id for (id,) in self._tx.run(f"{between} DESC LIMIT {_MOST_LISTED}", *params)}
        if len(ids) == _MOST_LISTED:
            # Reading them all would cost more as the log grows. Events are nearly always logged
            # in the order of their times, so the ids between the first and the last stand in.
            ids.add(self._tx.run(f"{between} LIMIT 1", *params)[0][0])
            found.append(range(min(ids), max(ids) + 1))
        elif ids:
            found.append(ids)

    def _midnight(self, day: date) -> int:
        return to_micros(datetime.combine(day, time(), self._zone))

    def _years(self) -> range:
        times = f"SELECT time FROM events WHERE {self._soul.visible} ORDER BY time"
        ends = [f"coalesce(({times} {order} LIMIT 1), 0)" for order in ("ASC", "DESC")]
        first, last = self._tx.run(f"SELECT {', '.join(ends)}", self._soul.key, self._soul.key)[0]
        return range(from_micros(first).year - 1, from_micros(last).year + 1)[-_MOST_YEARS:]
