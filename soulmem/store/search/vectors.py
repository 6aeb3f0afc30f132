"""The `vectors` table: each event's embedding as a unit vector, separately for each embedder.

An embedder is identified by its fingerprint, the vector that it gives for one fixed text. A name
would not do, since functions have none and a server can change the model behind a name.

A search compares the query with all of one soul's vectors, so it is exact and needs no index.
"""

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from operator import mul

from soulmem.store import events
from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode, encode
from soulmem.store.search.tags import digest
from soulmem.store.souls import SoulRow

Vector = list[float]

LONGEST_TEXT = 2000
_SAME = 0.1  # The distance within which two fingerprints are one model on other hardware.
_PAGE = 4096
_PGVECTOR_DIMENSIONS = 16_000


@dataclass(frozen=True, slots=True)
class Space:
    """The vectors of one embedder. `pgvector` is the schema of that extension, if it is in use."""

    key: int
    dimensions: int
    pgvector: str | None


def space(tx: Tx, fingerprint: Vector) -> Space:
    """Return the space of the embedder with this fingerprint, and add it if it is new."""
    known = tx.run("SELECT key, fingerprint FROM embedders ORDER BY key")
    key = next((key for key, text in known if _same(decode(text), fingerprint)), None)
    if key is None:
        key = digest(text := encode(fingerprint))
        tx.run("INSERT INTO embedders VALUES (?, ?) ON CONFLICT DO NOTHING", key, text)
    fits = tx.dialect == "postgres" and len(fingerprint) <= _PGVECTOR_DIMENSIONS
    return Space(key, len(fingerprint), _pgvector(tx) if fits else None)


def souls_behind(tx: Tx, space: Space, after: int, limit: int) -> list[tuple[int, str, bool]]:
    """Return a page of souls: each one's key, its id, and whether it has text left to embed."""
    last = "SELECT coalesce(max(id), 0) FROM vectors WHERE soul = souls.key AND embedder = ?"
    later = f"SELECT 1 FROM events WHERE soul = souls.key AND id > ({last}) AND text <> '' LIMIT 1"
    sql = f"SELECT key, id, space = 'soul' AND EXISTS ({later}) FROM souls WHERE key > ?"
    sql += " ORDER BY key LIMIT ?"
    return [(key, id, bool(behind)) for key, id, behind in tx.run(sql, space.key, after, limit)]


def missing(tx: Tx, soul: SoulRow, space: Space, after: int, limit: int) -> dict[int, str]:
    """Return the texts of the first events after an id that have no vector.

    An embedder is a model too, so a redacted event gives its redacted text.
    """
    held = "SELECT 1 FROM vectors WHERE soul = events.soul AND embedder = ? AND id = events.id"
    sql = (
        f"SELECT id, substr(text, 1, {LONGEST_TEXT}), {events.REDACTED} FROM events "
        f"WHERE soul = ? AND id > ? AND text <> '' AND NOT EXISTS ({held}) ORDER BY id LIMIT ?"
    )
    return {
        id: redaction["text"][:LONGEST_TEXT] if (redaction := events.read_redaction(cell)) else text
        for id, text, cell in tx.run(sql, soul.key, after, space.key, limit)
    }


def add(tx: Tx, soul: SoulRow, space: Space, vectors: Mapping[int, Vector]) -> None:
    """Store events' vectors, unless another process just has. SQLite gets 16-bit floats."""
    half, erased = struct.Struct(f"<{space.dimensions}e"), events.erased_ids(tx, soul)
    tx.run_many(
        "INSERT INTO vectors (soul, embedder, id, vector) VALUES (?, ?, ?, ?) "
        "ON CONFLICT DO NOTHING",
        [
            (soul.key, space.key, id, half.pack(*v) if tx.dialect == "sqlite" else _array(v))
            for id, v in vectors.items()
            if id not in erased  # It was forgotten while it was being embedded.
        ],
    )


def similarities(tx: Tx, soul: SoulRow, space: Space, query: Vector) -> dict[int, float]:
    """Return the cosine between a query and each of the soul's events that has a vector."""
    rows = "FROM vectors WHERE soul = ? AND embedder = ?"
    if tx.dialect == "postgres":
        cosine = "(SELECT sum(a::float8 * b) FROM unnest(vector, ?::real[]) AS pairs (a, b))"
        if schema := space.pgvector:
            cosine = f"{schema}.inner_product(vector::{schema}.vector, ?::real[]::{schema}.vector)"
        found = tx.run(f"SELECT id, {cosine} {rows}", _array(query), soul.key, space.key)
        return {row[0]: row[1] for row in found}
    cosines: dict[int, float] = {}
    for start in range(0, soul.events, _PAGE):
        sql = f"SELECT id, vector {rows} AND id > ? AND id <= ?"
        if page := tx.run(sql, soul.key, space.key, start, start + _PAGE):
            ids, packed = zip(*page, strict=True)
            cosines.update(zip(ids, _products(packed, query), strict=True))
    return cosines


def _same(one: Vector, other: Vector) -> bool:
    return len(one) == len(other) and math.dist(one, other) < _SAME


def _pgvector(tx: Tx) -> str | None:
    # This fails if the database has it already, the server lacks it, or the user may not add it.
    create = "CREATE EXTENSION vector SCHEMA public"
    tx.run(f"DO $$ BEGIN {create}; EXCEPTION WHEN OTHERS THEN NULL; END $$")
    found = tx.run(
        "SELECT extnamespace::regnamespace::text FROM pg_extension "
        "WHERE extname = 'vector' AND has_schema_privilege(extnamespace, 'USAGE')"
    )
    return found[0][0] if found else None


def _array(vector: Vector) -> str:
    return "{" + ",".join(f"{x:.6f}" for x in vector) + "}"


def _products(packed: Sequence[bytes], query: Vector) -> list[float]:
    if not _has_numpy():
        unpack = struct.Struct(f"<{len(query)}e").unpack
        return [sum(map(mul, unpack(vector), query)) for vector in packed]
    import numpy as np

    matrix = np.frombuffer(b"".join(packed), "<f2").reshape(len(packed), -1)
    # Not `@`, whose pool of threads costs more than it saves.
    return list(np.einsum("ij,j", matrix.astype("f4"), np.array(query, "f4")).tolist())


@cache
def _has_numpy() -> bool:
    return find_spec("numpy") is not None
