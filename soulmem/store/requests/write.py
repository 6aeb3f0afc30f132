"""Stores the requests of a new revision. The package's docstring describes their form."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, groupby, islice, repeat
from operator import sub
from typing import Any

from soulmem.core.memory import Memory
from soulmem.store.db.database import Tx
from soulmem.store.db.values import encode, to_micros
from soulmem.store.requests import parts
from soulmem.store.revisions.load import Version
from soulmem.store.souls import SoulRow

Item = list[Any]

_LINE = re.compile(r"[^\n]+\n*|\n+")
_LONG_TEXT = 200  # Characters. Rows for the lines of a shorter text would cost more than they save.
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
    # By identity, which is fast. A record that is only equal to a stored one is stored again.
    numbers = dict(zip(map(id, after.mind.memory.memories), after.numbers, strict=True))
    if after.numbers[: len(before.numbers)] != before.numbers:
        numbers |= zip(map(id, before.mind.memory.memories), before.numbers, strict=True)
    outlines = [list(_outline(messages, numbers)) for messages in requests]
    loose = {id(each): each for items in outlines for each in items if isinstance(each, Memory)}
    sent = dict(zip(loose, _store_records(tx, soul, list(loose.values())), strict=True))
    body = [
        _grouped(tx, soul, [sent[id(i)] if isinstance(i, Memory) else i for i in items])
        for items in outlines
    ]
    sql = "INSERT INTO requests (soul, revision, body) VALUES (?, ?, ?)"
    tx.run(sql, soul.key, revision, encode(body))


def _outline(messages: Sequence[Memory], numbers: Mapping[int, int]) -> Iterator[Item | Memory]:
    """Yield an item for each run of stored records, and each other record as it is."""
    found = list(map(numbers.get, map(id, messages), repeat(0)))
    for place, length in _runs(found):
        if first := found[place]:
            yield ["stored", first, first + length]
        else:
            yield messages[place]
            if length > 1:  # The record numbered 1 follows.
                yield ["stored", 1, length]


def _runs(numbers: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield the place and the length of each run of consecutive numbers."""
    place = 0
    # No Python code runs for each number, since a request may have thousands of records.
    for _, run in groupby(map(sub, numbers, count())):
        yield place, (length := len(list(run)))
        place += length


def _store_records(tx: Tx, soul: SoulRow, records: Sequence[Memory]) -> list[Item]:
    """Store records that are in no revision, and return their items."""
    fields = [record.to_dict() for record in records]
    lines: list[list[str]] = []
    for data in fields:
        del data["id"], data["timestamp"]
        is_long = isinstance(data["content"], str) and len(data["content"]) > _LONG_TEXT
        lines.append(_LINE.findall(data.pop("content")) if is_long else [])
    numbers = iter(parts.store(tx, soul, (["line", line] for own in lines for line in own)))
    bodies = [
        ["record", data, _ranges(list(islice(numbers, len(own))))] if own else ["record", data]
        for data, own in zip(fields, lines, strict=True)
    ]
    return [
        ["sent", number, record.id, to_micros(record.timestamp)]
        for number, record in zip(parts.store(tx, soul, bodies), records, strict=True)
    ]


def _ranges(numbers: Sequence[int]) -> list[list[int]]:
    return [[numbers[place], numbers[place] + length] for place, length in _runs(numbers)]


def _grouped(tx: Tx, soul: SoulRow, items: list[Item]) -> list[Item]:
    """Share the middle of a long list with other requests. The first item is new each time."""
    starts = range(1, len(items) - _CHANGING_END - _GROUP + 1, _GROUP)
    numbers = parts.store(tx, soul, (["group", items[start : start + _GROUP]] for start in starts))
    return [*items[:1], *(["group", n] for n in numbers), *items[1 + len(numbers) * _GROUP :]]
