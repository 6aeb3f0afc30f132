"""The `failures` table: the last few turns that failed, with what it takes to find out why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode, encode, from_micros, to_micros
from soulmem.store.history import StoredStep, stored_step
from soulmem.store.souls import SoulRow

MOST_FAILURES = 20
MOST_STEPS = 20
MOST_CHARACTERS = 4000

# A failure is stored with the revision that it followed. It is undone along with that revision,
# and by a rewind to exactly that revision, which is the only kind of rewind that has no detail.
_LIVE = (
    "EXISTS (SELECT 1 FROM revisions WHERE soul = f.soul AND number = f.revision AND live = 1) "
    "AND NOT EXISTS (SELECT 1 FROM revisions WHERE soul = f.soul AND number > f.revision "
    "AND parent = f.revision AND kind = 'rewind' AND live = 1 AND detail = '{}')"
)


@dataclass(frozen=True, slots=True)
class FailedTurn:
    """A turn that failed. `heard` is its input, and `kind` is that of its perception."""

    heard: str
    error: str
    time: datetime
    steps: tuple[StoredStep, ...]
    kind: str
    perception_id: str


@dataclass(frozen=True, slots=True)
class Failures:
    """One soul's failed turns inside a transaction."""

    _tx: Tx
    _soul: SoulRow

    def add(self, time: datetime, steps: Sequence[Mapping[str, Any]], **texts: str) -> None:
        """Store a failure and drop the oldest. `texts` are the other fields of `FailedTurn`."""
        key, tx = self._soul.key, self._tx
        detail = _clipped(texts) | {"steps": [_clipped(step) for step in steps[-MOST_STEPS:]]}
        number = (tx.run("SELECT max(number) FROM failures WHERE soul = ?", key)[0][0] or 0) + 1
        tx.run(
            "INSERT INTO failures (soul, number, revision, time, detail) VALUES (?, ?, ?, ?, ?)",
            *(key, number, self._soul.revision, to_micros(time), encode(detail)),
        )
        tx.run("DELETE FROM failures WHERE soul = ? AND number <= ?", key, number - MOST_FAILURES)

    def list(self, since: int = 0) -> list[FailedTurn]:
        """Return the failures that no rewind has undone, oldest first. `since` is a revision."""
        sql = f"SELECT time, detail FROM failures AS f WHERE soul = ? AND revision >= ? AND {_LIVE}"
        rows = self._tx.run(f"{sql} ORDER BY number", self._soul.key, since)
        return [_read(time, decode(detail)) for time, detail in rows]


def _read(time: int, detail: dict[str, Any]) -> FailedTurn:
    steps = tuple(map(stored_step, detail.pop("steps")))
    return FailedTurn(time=from_micros(time), steps=steps, **detail)


def _clipped(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Cut each long text, and leave out any other field that is too large."""
    return {
        name: value[:MOST_CHARACTERS] if isinstance(value, str) else value
        for name, value in fields.items()
        if isinstance(value, str) or len(encode(value)) <= MOST_CHARACTERS
    }
