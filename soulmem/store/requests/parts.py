"""The `request_parts` table, in which equal parts of a soul's requests share one row."""

from collections.abc import Collection, Iterable
from hashlib import blake2b
from typing import Any

from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode, encode
from soulmem.store.search.sql import among
from soulmem.store.souls import SoulRow

Part = list[Any]


def store(tx: Tx, soul: SoulRow, parts: Iterable[Part]) -> list[int]:
    """Return the number of each part, after adding those that the soul does not have yet."""
    if not (bodies := [encode(part) for part in parts]):
        return []
    digests = [_digest(body) for body in bodies]
    test, wanted = among(tx, list(set(digests)))
    sql = f"SELECT digest, number FROM request_parts WHERE soul = ? AND digest {test}"
    numbers: dict[int, int] = {row[0]: row[1] for row in tx.run(sql, soul.key, wanted)}
    if new := {d: body for d, body in zip(digests, bodies, strict=True) if d not in numbers}:
        sql = "SELECT coalesce(max(number), 0) + 1 FROM request_parts WHERE soul = ?"
        first = tx.run(sql, soul.key)[0][0]
        insert(tx, soul, new.values(), first)
        numbers |= {digest: number for number, digest in enumerate(new, first)}
    return [numbers[digest] for digest in digests]


def insert(tx: Tx, soul: SoulRow, bodies: Iterable[str], first: int) -> None:
    """Add encoded parts, numbered from `first`."""
    rows = [(soul.key, n, _digest(body), body) for n, body in enumerate(bodies, first)]
    tx.run_many("INSERT INTO request_parts (soul, number, digest, body) VALUES (?, ?, ?, ?)", rows)


def read(tx: Tx, soul: SoulRow, numbers: Collection[int]) -> dict[int, Part]:
    """Load parts by their numbers."""
    test, wanted = among(tx, list(numbers))
    sql = f"SELECT number, body FROM request_parts WHERE soul = ? AND number {test}"
    return {n: decode(body) for n, body in tx.run(sql, soul.key, wanted)} if numbers else {}


def read_all(tx: Tx, soul: SoulRow) -> list[Part]:
    """Load all of a soul's parts. The first has the number 1."""
    sql = "SELECT body FROM request_parts WHERE soul = ? ORDER BY number"
    return [decode(body) for (body,) in tx.run(sql, soul.key)]


def _digest(body: str) -> int:
    return int.from_bytes(blake2b(body.encode(), digest_size=8).digest(), signed=True)
