"""The `request_parts` table, in which equal parts of a soul's requests share one row."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import compress, count, islice, pairwise, repeat
from operator import ne, sub
from typing import Any

from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode, encode
from soulmem.store.search.sql import among
from soulmem.store.souls import SoulRow

Part = list[Any]

_LINE = re.compile(r"[^\n]+\n*|\n+")
_LONG_TEXT = 200  # Characters. Rows for the lines of a shorter text would cost more than they save.


def store(tx: Tx, soul: SoulRow, parts: Iterable[Part]) -> list[int]:
    """Return the number of each part, after adding those that the soul does not have yet."""
    if not (bodies := [encode(part) for part in parts]):
        return []
    digests = [digest_of(body) for body in bodies]
    test, wanted = among(tx, list(set(digests)))
    sql = f"SELECT digest, number FROM request_parts WHERE soul = ? AND digest {test}"
    numbers: dict[int, int] = {row[0]: row[1] for row in tx.run(sql, soul.key, wanted)}
    if new := {d: body for d, body in zip(digests, bodies, strict=True) if d not in numbers}:
        sql = "SELECT coalesce(max(number), 0) + 1 FROM request_parts WHERE soul = ?"
        first = tx.run(sql, soul.key)[0][0]
        insert(tx, soul, new.values(), first)
        numbers |= {digest: number for number, digest in enumerate(new, first)}
    return [numbers[digest] for digest in digests]


def store_records(tx: Tx, soul: SoulRow, records: Sequence[Mapping[str, Any]]) -> list[int]:
    """Store the fields of each record as a "record" part, and return the parts' numbers."""
    fields = [dict(record) for record in records]
    lines: list[list[str]] = []
    for data in fields:
        is_long = isinstance(data["content"], str) and len(data["content"]) > _LONG_TEXT
        lines.append(_LINE.findall(data.pop("content")) if is_long else [])
    numbers = iter(store(tx, soul, (["line", line] for own in lines for line in own)))
    bodies = [
        ["record", data, ranges_of(list(islice(numbers, len(own))))] if own else ["record", data]
        for data, own in zip(fields, lines, strict=True)
    ]
    return store(tx, soul, bodies)


def insert(tx: Tx, soul: SoulRow, bodies: Iterable[str], first: int) -> None:
    """Add encoded parts, numbered from `first`."""
    rows = [(soul.key, n, digest_of(body), body) for n, body in enumerate(bodies, first)]
    tx.run_many("INSERT INTO request_parts (soul, number, digest, body) VALUES (?, ?, ?, ?)", rows)


def read(tx: Tx, soul: SoulRow, numbers: Collection[int]) -> dict[int, Part]:
    """Load parts by their numbers."""
    test, wanted = among(tx, list(numbers))
    sql = f"SELECT number, body FROM request_parts WHERE soul = ? AND number {test}"
    return {n: decode(body) for n, body in tx.run(sql, soul.key, wanted)} if numbers else {}


def read_records(tx: Tx, soul: SoulRow, numbers: Collection[int]) -> dict[int, dict[str, Any]]:
    """Load the fields of "record" parts, with the lines of each long content joined."""
    records = read(tx, soul, numbers)
    split = {number: numbers_in(part[2]) for number, part in records.items() if len(part) > 2}
    lines = read(tx, soul, {line for own in split.values() for line in own})
    for number, own in split.items():
        records[number][1]["content"] = "".join(lines[line][1] for line in own)
    return {number: part[1] for number, part in records.items()}


def read_all(tx: Tx, soul: SoulRow) -> list[Part]:
    """Load all of a soul's parts. The first has the number 1."""
    sql = "SELECT body FROM request_parts WHERE soul = ? ORDER BY number"
    return [decode(body) for (body,) in tx.run(sql, soul.key)]


def runs(numbers: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield the place and the length of each run of consecutive numbers."""
    # No Python code runs for each number, since a request may have thousands of records.
    breaks = compress(count(1), map(ne, map(sub, numbers[1:], numbers), repeat(1)))
    for start, stop in pairwise([0, *breaks, len(numbers)] if numbers else []):
        yield start, stop - start


def numbers_in(ranges: Iterable[Sequence[int]]) -> list[int]:
    """Return the numbers that pairs of start and stop stand for."""
    return [number for start, stop in ranges for number in range(start, stop)]


def ranges_of(numbers: Sequence[int]) -> list[list[int]]:
    """Return the pairs of start and stop that stand for these numbers."""
    return [[numbers[place], numbers[place] + length] for place, length in runs(numbers)]


def digest_of(body: str) -> int:
    """Return the value by which an encoded part is found."""
    return int.from_bytes(blake2b(body.encode(), digest_size=8).digest(), signed=True)
