"""`Past`: all of a soul that forgetting must look through, and the writes that it decides on."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from soulmem.store import events
from soulmem.store.db.database import Row, Tx
from soulmem.store.db.values import decode
from soulmem.store.forget.report import Erased, Kind
from soulmem.store.inbox import Inbox
from soulmem.store.revisions.delta import Delta, patch
from soulmem.store.soul_tx import RevisionRow
from soulmem.store.souls import SoulRow

Document = dict[str, Any]

GOING_BACK = ("rewind", "fork")
"""The kinds of revision that bring an earlier mind back, and write nothing of their own."""


@dataclass(frozen=True, slots=True)
class PastRevision(RevisionRow):
    """A revision with its stored difference from the one before it."""

    snapshot: bool
    change: Delta | None
    ranges: Delta


class Past:
    """It is read in a transaction that locks nothing. `writes` are the rows for each statement."""

    def __init__(self, tx: Tx, soul: SoulRow) -> None:
        self.tx, self.soul = tx, soul
        self.revisions = [
            PastRevision(number, parent, kind, decode(detail), bool(snapshot), *decode(delta))
            for number, parent, kind, detail, snapshot, delta in self.rows(
                "revisions", "number, parent, kind, detail, snapshot, delta"
            )
        ]
        self.events = {row[0]: events.from_row(row) for row in self.rows("events", events.COLUMNS)}
        self.redactions = events.all_redactions(tx, soul)
        self.records: dict[int, Document] = {
            number: decode(body) for number, body in self.rows("records", "number, body")
        }
        self.inbox = {entry.id: entry for entry in Inbox(tx, soul).since(0)}
        self.writes: dict[str, list[Row]] = defaultdict(list)
        self.erased: dict[Erased, None] = {}
        self.kept: dict[str, None] = {}

    def rows(self, table: str, columns: str) -> list[Row]:
        """Return the soul's rows of a table, in the order of the first of these columns."""
        sql = f"SELECT {columns} FROM {table} WHERE soul = ? ORDER BY 1"
        return self.tx.run(sql, self.soul.key)

    def documents(self) -> Iterator[tuple[PastRevision, Document]]:
        """Yield each revision with its document. A part that did not change is the same object."""
        document: Document = {}
        for revision in self.revisions:
            document = patch(document, revision.change)
            yield revision, document

    def update(self, table: str, key: dict[str, object], **columns: object) -> None:
        """Plan to set columns of one of the soul's rows."""
        changes = ", ".join(f"{name} = ?" for name in columns)
        same = "".join(f" AND {name} = ?" for name in key)
        row = (*columns.values(), self.soul.key, *key.values())
        self.writes[f"UPDATE {table} SET {changes} WHERE soul = ?{same}"].append(row)

    def delete(self, table: str, **key: object) -> None:
        """Plan to delete one of the soul's rows."""
        same = "".join(f" AND {name} = ?" for name in key)
        row = (self.soul.key, *key.values())
        self.writes[f"DELETE FROM {table} WHERE soul = ?{same}"].append(row)

    def report(
        self, kind: Kind, text: str, *, event: int | None = None, label: str | None = None
    ) -> None:
        """List something in the report, once."""
        self.erased[Erased(kind, text, event, label)] = None
