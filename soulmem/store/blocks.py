"""The `blocks` table: each shared block, and a copy of each private one for `get_block`."""

import hashlib
from collections.abc import Iterable
from typing import TypeVar

from soulmem.core.block import Block
from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import ConflictError
from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode, encode
from soulmem.store.souls import SoulRow

C = TypeVar("C", bound=CoreMemory)


def changed(block: Block, **changes: object) -> Block:
    """Return a block with some fields replaced, even if its value is then over its limit."""
    return Block.from_dict(block.to_dict() | changes)


def get(tx: Tx, id: str) -> Block | None:
    """Return the block with this id, whichever soul has it."""
    rows = tx.run("SELECT body FROM blocks WHERE id = ?", id)
    return Block.from_dict(decode(rows[0][0])) if rows else None


def owner(tx: Tx, id: str) -> str | None:
    """Return the id of the soul that a private block belongs to."""
    rows = tx.run("SELECT souls.id FROM blocks JOIN souls ON key = soul WHERE blocks.id = ?", id)
    return rows[0][0] if rows else None


def as_owned(blocks: C, soul: SoulRow) -> C:
    """Give each private block an id that is derived from the soul's uid and the block's label."""
    for block in blocks.values() if soul.space == "soul" else ():
        id = f"block_{hashlib.sha256(f'{soul.uid}/{block.label}'.encode()).hexdigest()[:24]}"
        if not block.shared and block.id != id:
            blocks = blocks.with_block(changed(block, id=id))
    return blocks


def with_shared(tx: Tx, soul: SoulRow, blocks: C, only: Iterable[Block] | None = None) -> C:
    """Give shared blocks their current values. Writers lock in id order to avoid deadlock."""
    shared = [b for b in (blocks.values() if only is None else only) if b.shared]
    for block in sorted(shared, key=lambda b: b.id) if soul.space == "soul" else ():
        rows = tx.run(f"SELECT soul, body FROM blocks WHERE id = ?{tx.lock}", block.id)
        if rows and rows[0][0] is not None:
            raise ConflictError(
                f"{block.id!r} is the id of a private block. Give the shared block another."
            )
        if rows and (value := decode(rows[0][1])["value"]) != block.value:
            blocks = blocks.with_block(changed(block, value=value))
    return blocks


def write(tx: Tx, soul: SoulRow, old: CoreMemory, new: C) -> C:
    """Store the blocks that changed. A newly added shared block takes its stored value."""
    if soul.space != "soul":
        return new
    had = {block.id: block for block in old.values()}
    joining = sorted((b for b in new.values() if b.shared and b.id not in had), key=lambda b: b.id)
    for block in joining:
        tx.run(f"{_INSERT} DO NOTHING", block.id, None, encode(block.to_dict()))
    new = with_shared(tx, soul, new, joining)
    for block in new.values():
        if had.pop(block.id, None) != block:
            owner = None if block.shared else soul.key
            sql = f"{_INSERT} DO UPDATE SET body = excluded.body"
            tx.run(sql, block.id, owner, encode(block.to_dict()))
    for id in had:
        tx.run("DELETE FROM blocks WHERE id = ? AND soul = ?", id, soul.key)
    return new


_INSERT = "INSERT INTO blocks (id, soul, body) VALUES (?, ?, ?) ON CONFLICT (id)"
