"""The `inbox` table: each perception is stored here before it runs.

The inbox is also the soul's lock. Whoever owns the oldest pending entry may run a turn, and may
commit it only while it still owns that entry.
"""

from dataclasses import dataclass
from typing import Any, Literal

from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode, encode
from soulmem.store.souls import SoulRow

Status = Literal["pending", "done", "failed"]

FORGOTTEN = "forgotten"
"""The `kind` in the body of an entry whose content was erased. Its id is still recognized."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A stored perception. `revision` is the one that its turn made, even if the turn failed."""

    id: str
    body: dict[str, Any]
    status: Status
    owner: str | None
    """The ticket of the caller that is waiting to run it, or is running it."""
    attempts: int
    revision: int | None
    sender: dict[str, Any] | None
    """The client that is waiting for a worker to run it, if there is one."""
    interrupted: bool
    """Whether someone has asked for its turn to stop."""


@dataclass(frozen=True, slots=True)
class Inbox:
    """One soul's inbox inside a transaction."""

    _tx: Tx
    _soul: SoulRow

    def get(self, id: str) -> Entry | None:
        """Return the entry with this id, or None."""
        return next(iter(self._select("id = ?", id)), None)

    def pending(self) -> list[Entry]:
        """Return the entries that are waiting or running, oldest first."""
        return self._select("status = 'pending' ORDER BY place")

    def settled(self) -> list[Entry]:
        """Return the entries that are done or have failed, oldest first."""
        return self._select("status <> 'pending' ORDER BY place")

    def newest(self, limit: int) -> list[Entry]:
        """Return the last entries that were put in, whatever their status, newest first."""
        return self._select("place >= 0 ORDER BY place DESC LIMIT ?", limit)

    def since(self, place: int) -> list[Entry]:
        """Return the entries that came after the soul's first `place` ones, oldest first."""
        return self._select("place > ? ORDER BY place", place)

    def put(self, id: str, body: dict[str, Any], owner: str | None) -> None:
        """Add an entry at the end of the queue, or move a failed one there to be tried again."""
        self._soul.update(self._tx, perceptions=self._soul.perceptions + 1)
        self._tx.run(
            "INSERT INTO inbox (soul, id, place, body, status, owner, attempts) "
            "VALUES (?, ?, ?, ?, 'pending', ?, 0) ON CONFLICT (soul, id) DO UPDATE SET "
            "place = excluded.place, body = excluded.body, status = 'pending', "
            "owner = excluded.owner, attempts = 0, sender = NULL, interrupted = 0",
            *(self._soul.key, id, self._soul.perceptions, encode(body), owner),
        )

    def set_sender(self, id: str, sender: dict[str, Any]) -> None:
        """Replace an entry's `sender`."""
        self._update(id, "sender = ?", encode(sender))

    def rewrite(self, entry: Entry) -> None:
        """Replace an entry's body and sender."""
        sender = None if entry.sender is None else encode(entry.sender)
        self._update(entry.id, "body = ?, sender = ?", encode(entry.body), sender)

    def interrupt(self, id: str) -> None:
        """Ask whoever runs an entry to stop."""
        self._update(id, "interrupted = 1")

    def claim(self, id: str, owner: str) -> None:
        """Start an attempt at an entry. Its previous owner can then no longer commit."""
        self._update(id, "owner = ?, attempts = attempts + 1", owner)

    def release(self, owner: str) -> None:
        """Leave an owner's pending entries for others to run, without counting the attempt."""
        self._tx.run(
            "UPDATE inbox SET owner = NULL, attempts = CASE WHEN attempts > 0 THEN attempts - 1 "
            "ELSE 0 END WHERE soul = ? AND status = 'pending' AND owner = ?",
            *(self._soul.key, owner),
        )

    def settle(self, id: str, status: Status, revision: int | None = None) -> None:
        """Mark an entry as done or failed. It is kept, so that a resent id is recognized."""
        changes = "status = ?, owner = NULL, revision = coalesce(?, revision)"
        self._update(id, changes, status, revision)

    def _update(self, id: str, changes: str, *params: object) -> None:
        sql = f"UPDATE inbox SET {changes} WHERE soul = ? AND id = ?"
        self._tx.run(sql, *params, self._soul.key, id)

    def _select(self, condition: str, *params: object) -> list[Entry]:
        columns = "id, body, status, owner, attempts, revision, sender, interrupted"
        sql = f"SELECT {columns} FROM inbox WHERE soul = ? AND {condition}"
        rows = self._tx.run(sql, self._soul.key, *params)
        return [
            Entry(
                id,
                decode(body),
                status,
                owner,
                tries,
                revision,
                sender and decode(sender),
                stop > 0,
            )
            for id, body, status, owner, tries, revision, sender, stop in rows
        ]
