"""`RedoneLog`: the event log as a regenerated or edited turn sees it."""

from dataclasses import astuple

from soulmem.store.db.database import Tx
from soulmem.store.log import EventLog
from soulmem.store.souls import PastSoulRow, SoulRow


class RedoneLog(EventLog):
    """A log without the events of the revision `turn` and of those after it.

    They are taken back only when the new turn commits, and it must not recall them meanwhile.
    """

    def __init__(self, log: EventLog, turn: int) -> None:
        vars(self).update(vars(log))
        self._turn = turn

    def _find(self, tx: Tx) -> SoulRow | None:
        if (soul := super()._find(tx)) is None:
            return None
        spans = tx.run(
            "SELECT first_event, last_event FROM revisions "
            "WHERE soul = ? AND number >= ? AND live = 1 AND kind <> 'import'",
            *(soul.key, self._turn),
        )
        hidden = tuple(id for first, last in spans for id in range(first, last + 1))
        return PastSoulRow(*astuple(soul), hidden_events=hidden)
