"""`LogTx`: one soul's event log inside a transaction."""

import builtins
from dataclasses import dataclass
from typing import Unpack

from soulmem.store.db.database import Tx
from soulmem.store.events import Event
from soulmem.store.search import listing
from soulmem.store.search.filters import Filters, Selection
from soulmem.store.souls import SoulRow, limit_of


@dataclass(frozen=True, slots=True)
class LogTx:
    """Reads the log as `EventLog` does, but synchronously."""

    _tx: Tx
    _soul: SoulRow

    def list(
        self, *, limit: int | None = None, newest: bool = False, **filters: Unpack[Filters]
    ) -> builtins.list[Event]:
        """Return the matching events in order: all, the first `limit`, or the `newest` ones."""
        return listing.select(self._tx, self._soul, Selection.of(filters), limit_of(limit), newest)

    def count(self, **filters: Unpack[Filters]) -> int:
        """Count the matching events."""
        return listing.count(self._tx, self._soul, Selection.of(filters))
