"""`PastLog`: a soul's event log as it was before a revision. It cannot be written to."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import astuple, replace
from datetime import datetime
from typing import Unpack

from soulmem.core.outbox import LogEntry
from soulmem.store.clock import Clock
from soulmem.store.db.database import Tx
from soulmem.store.events import Event
from soulmem.store.log import EventLog
from soulmem.store.search.filters import Filters
from soulmem.store.search.subscription import Subscription
from soulmem.store.soul_tx import LogTx
from soulmem.store.souls import PastSoulRow, SoulRow


class PastLog(EventLog):
    """The events up to the id `last`, apart from the `hidden` ones. What is written is dropped.

    Events never change, and a fact is replaced only by a later one, so leaving out the later events
    is enough. No rewind has undone what came before a revision that is still live.
    """

    def __init__(self, log: EventLog, last: int, clock: Clock, hidden: Collection[int] = ()):
        vars(self).update(vars(log))
        self.clock, self._last, self._hidden = clock, last, tuple(hidden)

    async def commit(
        self, entries: Sequence[LogEntry], check: Callable[[LogTx], object] | None = None
    ) -> None:
        """Drop the entries."""

    def subscribe(self, **filters: Unpack[Filters]) -> Subscription:
        """Return an iterator to which no later event comes."""
        filters["before"] = min(filters.get("before") or self._last + 1, self._last + 1)
        return super().subscribe(**filters)

    async def _append(self, entry: LogEntry, time: datetime, conversation: str | None) -> Event:
        fields = entry.type, entry.text, entry.source, tuple(entry.tags), entry.data
        return Event(self._last + 1, *fields, time, conversation or "", None)

    def _find(self, tx: Tx) -> SoulRow | None:
        if (soul := super()._find(tx)) is None:
            return None
        then = replace(soul, events=min(self._last, soul.events))
        return PastSoulRow(*astuple(then), hidden_events=self._hidden)
