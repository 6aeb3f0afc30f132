"""Copies a soul into a store in short transactions, so that other souls go on meanwhile.

The rows are first added under a row of `souls` in the space "partial", which nothing else reads.
One last transaction gives that row its id, so a crash leaves all of the soul or nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import anyio

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import ConflictError, StoreError
from soulmem.store import deletion, souls
from soulmem.store.background import logger
from soulmem.store.db.database import Row, Tx
from soulmem.store.db.engine import Engine
from soulmem.store.db.schema import PAST_TABLES
from soulmem.store.definitions import DefinitionTx, StoredDefinition
from soulmem.store.revisions import load
from soulmem.store.revisions.load import Version
from soulmem.store.search import long_events
from soulmem.store.souls import SoulRow

COPIED = {table: key for table, key in PAST_TABLES.items() if table != "vectors"}
_COPIED_COLUMNS = (
    *("blueprint", "revision", "records", "events", "perceptions", "snapshot"),
    *("conversation", "active", "wake"),
)

_PARTIAL = "partial"
_PAGE = 2000
# The size of one transaction. Writing a row takes about as long as writing 200 characters.
_PIECE, _PER_ROW = 400_000, 200

_Batch = tuple[str, list[Row]]


@dataclass(frozen=True, slots=True)
class SoulCopy:
    """A soul as one transaction saw it. The `tables` lack their `soul` column."""

    row: SoulRow
    head: Version | None
    definition: str | None
    tables: dict[str, list[Row]]


def read(tx: Tx, soul: SoulRow, known: Version | None = None) -> SoulCopy:
    """Read a whole soul, apart from its vectors and the perceptions that are waiting."""
    head = load.head(tx, soul, CoreMemory, known) if soul.revision >= 0 else None
    tables = {table: list(_rows(tx, soul, table)) for table in COPIED}
    return SoulCopy(soul, head, DefinitionTx(tx, soul.key).read(), tables)


def check_free(tx: Tx, soul_id: str) -> None:
    """Raise `ConflictError` if there is a soul with this id."""
    if (soul := souls.find(tx, soul_id)) and (soul.revision >= 0 or soul.events):
        raise ConflictError(f"There is already a soul {soul_id!r}. Use another id, or delete it.")


async def write(
    engine: Engine, copy: SoulCopy, soul_id: str, finish: Callable[[Tx, SoulRow], object]
) -> None:
    """Add a copy as a new soul. `finish` runs in the last transaction, and must add the blocks."""
    await remove_abandoned(engine)
    ticket = engine.tickets.issue()  # Others can tell by it whether the copying still goes on.
    pieces = _pieces(copy.tables)

    def begin(tx: Tx) -> None:
        check_free(tx, soul_id)
        souls.ensure(tx, ticket, _PARTIAL)

    def partial_row(tx: Tx) -> SoulRow:
        if soul := souls.find(tx, ticket, _PARTIAL):
            return soul
        raise StoreError(f"The connection broke while soul {soul_id!r} was copied. Try again.")

    def add_piece(tx: Tx) -> bool:
        key, piece = partial_row(tx).key, next(pieces, [])
        for table, rows in piece:
            marks = ", ".join([f"({key}{', ?' * len(rows[0])})"] * len(rows))
            tx.run(f"INSERT INTO {table} VALUES {marks}", *chain.from_iterable(rows))
        return bool(piece)

    def publish(tx: Tx) -> None:
        soul, placeholder = partial_row(tx), souls.ensure(tx, soul_id)
        check_free(tx, soul_id)
        souls.delete(tx, placeholder)
        columns = {name: getattr(copy.row, name) for name in _COPIED_COLUMNS}
        soul.update(tx, space="soul", id=soul_id, **columns)
        if copy.definition is not None:
            DefinitionTx(tx, soul.key).write(StoredDefinition.of(copy.definition))
        finish(tx, soul)
        if copy.tables["long_events"]:
            tx.follow_ups.append(long_events.next_piece_of(soul_id))

    try:
        await engine.write(begin)
        await engine.write_in_pieces(add_piece)
        await engine.write(publish, about=soul_id)
    finally:
        engine.tickets.revoke(ticket)
        with anyio.CancelScope(shield=True):
            await remove_abandoned(engine)


async def remove_abandoned(engine: Engine) -> None:
    """Delete the rows of the copies that failed, or whose process died."""

    def abandoned(tx: Tx) -> list[str]:
        rows = tx.run("SELECT id FROM souls WHERE space = ? ORDER BY id", _PARTIAL)
        return [ticket for (ticket,) in rows if not engine.tickets.is_valid(tx, ticket)]

    def give_up(tx: Tx) -> None:
        for ticket in abandoned(tx):
            if soul := souls.find(tx, ticket, _PARTIAL):
                deletion.begin(tx, soul)

    try:
        if await engine.read(abandoned):
            await engine.write(give_up)
            await deletion.finish(engine)
    except StoreError as error:
        logger.warning("An unfinished copy of a soul will be removed later. %s", error)


def _rows(tx: Tx, soul: SoulRow, table: str) -> Iterator[Row]:
    """Read a table a page at a time, because other threads wait while a page is converted."""
    key = COPIED[table]
    columns, marks = ", ".join(key), ", ".join("?" * len(key))
    settled = " AND status <> 'pending'" if table == "inbox" else ""
    select = f"SELECT * FROM {table} WHERE soul = ?{settled}"
    order = f"ORDER BY {columns} LIMIT {_PAGE}"
    page = tx.run(f"{select} {order}", soul.key)
    while page:
        yield from (row[1:] for row in page)
        last = page[-1][1 : 1 + len(key)]
        page = tx.run(f"{select} AND ({columns}) > ({marks}) {order}", soul.key, *last)


def _pieces(tables: dict[str, list[Row]]) -> Iterator[list[_Batch]]:
    """Group all rows, in order, into the batches of one transaction each."""
    piece: list[_Batch] = []
    size = 0
    for table, rows in tables.items():
        for row in rows:
            if not piece or piece[-1][0] != table:
                piece.append((table, []))
            piece[-1][1].append(row)
            size += _PER_ROW + sum(len(cell) for cell in row if type(cell) is str)
            if size >= _PIECE:
                yield piece
                piece, size = [], 0
    if piece:
        yield piece
