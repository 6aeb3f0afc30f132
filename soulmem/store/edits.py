"""A person's changes to a soul. Each commits at once, even while a turn is running."""

from dataclasses import replace
from datetime import datetime

from soulmem.core.block import Block
from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import ConflictError
from soulmem.core.frozen import clean_text
from soulmem.store.revisions.commit import Cause
from soulmem.store.revisions.merge import merge_text
from soulmem.store.soul_tx import SoulTx

KINDS = ("edit", "approve", "reject")
"""The kinds of the revisions that change blocks and proposals."""
ZONE = "zone"


def approve(tx: SoulTx, id: str, author: str, now: datetime) -> None:
    """Apply a pending proposal."""
    blocks = tx.head.mind.memory.blocks.approve(id)
    proposal = blocks.settled[-1]
    detail = {"label": proposal.label, "proposal": id}
    cause = Cause("approve", now, clean_text(author), proposal.reasoning, detail=detail)
    _commit(tx, blocks, cause)


def reject(tx: SoulTx, id: str, reason: str, author: str, now: datetime) -> None:
    """Reject a pending proposal."""
    blocks = tx.head.mind.memory.blocks.reject(id, reason)
    detail = {"label": blocks.settled[-1].label, "proposal": id}
    _commit(tx, blocks, Cause("reject", now, clean_text(author), detail=detail))


def edit(
    tx: SoulTx,
    label: str,
    value: str,
    based_on: str | None,
    author: str,
    reasoning: str,
    now: datetime,
) -> Block:
    """Set a block's value, merged with the changes made since its value was `based_on`.

    Raises `ConflictError` if those changes touch the same lines.
    """
    blocks = tx.head.mind.memory.blocks
    block, value = blocks[label], clean_text(value, "A block's value")
    base = block.value if based_on is None else based_on
    merged = merge_text(base, value, block.value)
    # Two equal changes to a line of a shared block may be two increments of one counter.
    clash = block.shared and merge_text(base, value, block.value, once=False) is None
    if merged is None or clash:
        raise ConflictError(
            f'"{label}" has changed since you read it, in the lines that you edited. '
            "Read it again, and repeat your edit."
        )
    cause = Cause("edit", now, clean_text(author), clean_text(reasoning), detail={"label": label})
    _commit(tx, blocks.set(label, merged), cause)
    return tx.head.mind.memory.blocks[label]


def set_zone(tx: SoulTx, zone: str | None, now: datetime) -> None:
    """Set the soul's own time zone. If it has that zone already, no revision is made."""
    if tx.head.mind.zone != zone:
        tx.commit(replace(tx.head.mind, zone=zone), Cause(ZONE, now, "user"))


def _commit(tx: SoulTx, blocks: CoreMemory, cause: Cause) -> None:
    mind = tx.head.mind
    tx.commit(replace(mind, memory=mind.memory.with_blocks(blocks)), cause)
