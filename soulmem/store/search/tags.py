"""The `event_tags` table. It holds digests, as Postgres cannot index a long text."""

from collections.abc import Iterable
from hashlib import blake2b

from soulmem.store.db.database import Tx
from soulmem.store.souls import SoulRow


def digest(text: str) -> int:
    """Return a 64-bit hash of a text."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def citing(id: int) -> str:
    """Return the hidden tag of the facts that were drawn from an event. No caller's tag has NUL."""
    return f"\0{id}"


def add(tx: Tx, soul: SoulRow, tags: Iterable[tuple[int, str]]) -> None:
    """Index tags, each given with its event's id."""
    if rows := {(soul.key, digest(tag), id) for id, tag in tags}:
        tx.run_many("INSERT INTO event_tags (soul, tag, id) VALUES (?, ?, ?)", sorted(rows))
