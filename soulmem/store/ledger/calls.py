"""The `calls` table: one row for each model call that was paid for.

It records what happened in the world, so a rewind leaves it, and no fork or export has it.
"""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Any

from soulmem.core.model import Usage
from soulmem.store.db.database import Tx
from soulmem.store.db.values import from_micros, to_micros

COUNTS = ("input_tokens", "output_tokens", "calls", "cached_tokens", "cache_write_tokens")
"""The columns that make up a `Usage`, in the order of its fields."""

SOURCE = "calls AS c LEFT JOIN souls AS s ON s.key = c.soul"

# A server may report any number, and a sum of the column must still fit in 64 bits.
_MAX_COUNT = 2**31 - 1
_PLAIN = ("perception", "revision", "request", "step", "provider", "model")
_UPDATED = ("provider", "model", *COUNTS, "micros")
_INSERT = (
    f"INSERT INTO calls (time, id, soul, blueprint, {', '.join((*_PLAIN, *COUNTS))}, micros) "
    f"VALUES (?{', ?' * (len(_PLAIN) + len(COUNTS) + 4)}) ON CONFLICT (time, id) DO UPDATE SET "
    "revision = coalesce(excluded.revision, calls.revision), "
    "request = coalesce(excluded.request, calls.request), "
    + ", ".join(f"{name} = excluded.{name}" for name in _UPDATED)
    + " WHERE excluded.micros >= calls.micros"  # A write from while it ran may arrive last.
)


@dataclass(frozen=True, slots=True)
class ModelCall:
    """One entry of the ledger. `soul_id` is empty if the soul has been deleted.

    `revision` and `request` are the arguments for `Store.request`. They are None if the call's
    turn left no revision. `provider` is empty if it is not known.
    """

    time: datetime
    soul_id: str
    blueprint: str
    perception_id: str | None
    revision: int | None
    request: int | None
    step: str
    provider: str
    model: str
    usage: Usage
    seconds: float


def add(tx: Tx, soul_key: int | None, calls: Mapping[int, ModelCall]) -> None:
    """Store calls by their random ids. Storing one again updates it, so it never counts twice."""
    rows = [
        (
            *(to_micros(call.time), id, soul_key, call.blueprint),
            None if soul_key is None else call.perception_id,
            *(call.revision, call.request, call.step, call.provider, call.model),
            *(int(max(0, min(count, _MAX_COUNT))) for count in astuple(call.usage)),
            round(call.seconds * 1e6),
        )
        for id, call in calls.items()
    ]
    tx.run_many(_INSERT, rows)


def key_of(tx: Tx, uid: str) -> int | None:
    """Return the key of the soul with this uid, or None if it has been deleted."""
    rows = tx.run(f"SELECT key FROM souls WHERE uid = ?{tx.lock}", uid)
    return rows[0][0] if rows else None


def disown(tx: Tx, soul_key: int) -> None:
    """Remove all that ties a soul's calls to it. They still count in the store's totals."""
    sql = "UPDATE calls SET soul = NULL, perception = NULL, revision = NULL, request = NULL"
    tx.run(f"{sql} WHERE soul = ?", soul_key)


def newest(tx: Tx, where: str, params: list[object], limit: int) -> list[ModelCall]:
    """Return the last `limit` calls that meet a condition, oldest first."""
    rows = tx.run(
        f"SELECT time, coalesce(s.id, ''), c.blueprint, perception, c.revision, request, step, "
        f"provider, model, {', '.join(COUNTS)}, micros FROM {SOURCE} WHERE {where} "
        "ORDER BY time DESC, coalesce(c.revision, 0) DESC, c.id DESC LIMIT ?",
        *params,
        limit,
    )
    return [_read(*row) for row in reversed(rows)]


def _read(time: int, *columns: Any) -> ModelCall:
    plain, counts, micros = columns[: -len(COUNTS) - 1], columns[-len(COUNTS) - 1 : -1], columns[-1]
    fields: list[Any] = [*plain, Usage(*counts), micros / 1e6]
    return ModelCall(from_micros(time), *fields)
