"""The `inbox` table: perceptions, stored before they are worked on.

It is also the soul's lock. The owner of the oldest pending entry holds the soul, and may commit
only while it still owns that entry.
"""

from dataclasses import dataclass
from typing import Any, Literal

from soulmem.store.db.database import Row, Tx, decode, encode
from soulmem.store.souls import SoulRow

Status = Literal["pending", "done", "failed"]


@dataclass(frozen=True, slots=True)
class Entry:
    """A stored perception. `revision` is the one that it made, even if its turn then failed."""

    id: str
    place: int
    body: dict[str, Any]
    status: Status
    owner: str | None
    attempts: int
    revision: int | None
    sender: dict[str, Any] | None
    """The client that waits for a worker to run it, if one does."""


_SELECT = (
    "SELECT id, place, body, status, owner, attempts, revision, sender FROM inbox WHERE soul = ?"
)


def get(tx: Tx, soul: SoulRow, id: str) -> Entry | None:
    """The entry with this id."""
    return next(map(_entry, tx.run(f"{_SELECT} AND id = ?", soul.key, id)), None)


def pending(tx: Tx, soul: SoulRow) -> list[Entry]:
    """The entries that have not been settled, oldest first."""
    return list(map(_entry, tx.run(f"{_SELECT} AND status = 'pending' ORDER BY place", soul.key)))


def settled(tx: Tx, soul: SoulRow) -> list[Entry]:
    """The entries that are done or have failed, oldest first."""
    return list(map(_entry, tx.run(f"{_SELECT} AND status <> 'pending' ORDER BY place", soul.key)))


def put(tx: Tx, soul: SoulRow, id: str, body: dict[str, Any], owner: str | None) -> None:
    """Join the end of the queue, as a new entry or to try a failed one again."""
    soul.update(tx, perceptions=soul.perceptions + 1)
    tx.run(
        "INSERT INTO inbox (soul, id, place, body, status, owner, attempts) "
        "VALUES (?, ?, ?, ?, 'pending', ?, 0) ON CONFLICT (soul, id) DO UPDATE SET "
        "place = excluded.place, body = excluded.body, status = 'pending', "
        "owner = excluded.owner, attempts = 0, sender = NULL",
        *(soul.key, id, soul.perceptions, encode(body), owner),
    )


def set_sender(tx: Tx, soul: SoulRow, id: str, sender: dict[str, Any]) -> None:
    """Change an entry's `sender`."""
    tx.run("UPDATE inbox SET sender = ? WHERE soul = ? AND id = ?", encode(sender), soul.key, id)


def claim(tx: Tx, soul: SoulRow, id: str, owner: str) -> None:
    """Start an attempt. Any earlier owner can no longer commit."""
    sql = "UPDATE inbox SET owner = ?, attempts = attempts + 1 WHERE soul = ? AND id = ?"
    tx.run(sql, owner, soul.key, id)


def release(tx: Tx, soul: SoulRow, id: str) -> None:
    """Leave an entry for someone else. An attempt that was called off does not count."""
    tx.run(
        "UPDATE inbox SET owner = NULL, attempts = CASE WHEN attempts > 0 THEN attempts - 1 "
        "ELSE 0 END WHERE soul = ? AND id = ?",
        *(soul.key, id),
    )


def settle(tx: Tx, soul: SoulRow, id: str, status: Status, revision: int | None = None) -> None:
    """Take an entry out of the queue. Its id stays used."""
    tx.run(
        "UPDATE inbox SET status = ?, owner = NULL, revision = coalesce(?, revision) "
        "WHERE soul = ? AND id = ?",
        *(status, revision, soul.key, id),
    )


def _entry(row: Row) -> Entry:
    id, place, body, status, owner, attempts, revision, sender = row
    told = None if sender is None else decode(sender)
    return Entry(id, place, decode(body), status, owner, attempts, revision, told)
