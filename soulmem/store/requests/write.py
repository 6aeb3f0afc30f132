"""Stores the requests of a new revision. The package's docstring describes their form."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, count
from operator import is_not
from typing import Any

from soulmem.core.memory import Memory
from soulmem.store.db.database import Tx
from soulmem.store.db.values import encode, to_micros
from soulmem.store.requests import parts
from soulmem.store.revisions.load import Version
from soulmem.store.souls import SoulRow

Item = list[Any]

_GROUP = 8
_CHANGING_END = 4  # The newest messages, recall, the time and the command differ in each request.


def add(
    tx: Tx,
    soul: SoulRow,
    revision: int,
    requests: Sequence[Sequence[Memory]],
    before: Version,
    after: Version,
) -> None:
    """Store each request's messages, referring to the records from before and after its run."""
    dropped = {} if after.numbers[: len(before.numbers)] == before.numbers else _index(before)
    outlines = [list(_outline(sent, _numbers(sent, after, dropped))) for sent in requests]
    loose = {id(each): each for items in outlines for each in items if isinstance(each, Memory)}
    sent = dict(zip(loose, _store_records(tx, soul, list(loose.values())), strict=True))
    body = [
        _grouped(tx, soul, [sent[id(i)] if isinstance(i, Memory) else i for i in items])
        for items in outlines
    ]
    sql = "INSERT INTO requests (soul, revision, body) VALUES (?, ?, ?)"
    tx.run(sql, soul.key, revision, encode(body))


def _numbers(messages: Sequence[Memory], version: Version, others: Mapping[int, int]) -> list[int]:
    """Return the number under which each message is stored, or 0.

    Records are matched by identity. One that is only equal to a stored one is stored again.
    """
    records = version.mind.memory.memories
    # Most of a request is the memory as it stands, after a system message that was added or
    # changed. Matching that part at once keeps a turn of a long conversation fast.
    start = int(len(messages) > 1 and len(records) > 1 and messages[1] is records[1])
    differing = compress(count(), map(is_not, messages[1:], records[start:]))
    length = next(differing, max(0, min(len(messages) - 1, len(records) - start)))
    rest = _index(version, slice(start)) | _index(version, slice(start + length, None))
    rest |= others
    found = [rest.get(id(record), 0) for record in (*messages[:1], *messages[1 + length :])]
    found[1:1] = version.numbers[start : start + length]
    return found


def _index(version: Version, part: slice = slice(None)) -> dict[int, int]:
    records = version.mind.memory.memories[part]
    return dict(zip(map(id, records), version.numbers[part], strict=True))


def _outline(messages: Sequence[Memory], found: Sequence[int]) -> Iterator[Item | Memory]:
    """Yield an item for each run of stored records, and each other record as it is."""
    for place, length in parts.runs(found):
        if first := found[place]:
            yield ["stored", first, first + length]
        else:
            yield messages[place]
            if length > 1:  # The record numbered 1 follows.
                yield ["stored", 1, length]


def _store_records(tx: Tx, soul: SoulRow, records: Sequence[Memory]) -> list[Item]:
    """Store records that are in no revision, and return their items."""
    fields = [record.to_dict() for record in records]
    for data in fields:
        del data["id"], data["timestamp"]
    return [
        ["sent", number, record.id, to_micros(record.timestamp)]
        for number, record in zip(parts.store_records(tx, soul, fields), records, strict=True)
    ]


def _grouped(tx: Tx, soul: SoulRow, items: list[Item]) -> list[Item]:
    """Share the middle of a long list with other requests. The first item is new each time."""
    starts = range(1, len(items) - _CHANGING_END - _GROUP + 1, _GROUP)
    numbers = parts.store(tx, soul, (["group", items[start : start + _GROUP]] for start in starts))
    return [*items[:1], *(["group", n] for n in numbers), *items[1 + len(numbers) * _GROUP :]]
