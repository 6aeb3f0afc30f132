"""What a person does to a soul's blocks. Each commits at once, even in the middle of a turn."""

from dataclasses import replace
from datetime import datetime

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import ConflictError
from soulmem.core.frozen import clean_text
from soulmem.store.db.database import Tx
from soulmem.store.revisions.commit import Cause, commit
from soulmem.store.revisions.load import Version
from soulmem.store.revisions.merge import merge_text
from soulmem.store.souls import SoulRow

KINDS = ("edit", "approve", "reject")


def approve(tx: Tx, soul: SoulRow, head: Version, id: str, author: str, now: datetime) -> Version:
    """Apply a pending proposal."""
    blocks = head.mind.memory.blocks.approve(id)
    proposal = blocks.settled[-1]
    detail = {"label": proposal.label, "proposal": id}
    cause = Cause("approve", now, clean_text(author), proposal.reasoning, detail=detail)
    return _commit(tx, soul, head, blocks, cause)


def reject(
    tx: Tx, soul: SoulRow, head: Version, id: str, reason: str, author: str, now: datetime
) -> Version:
    """Turn a pending proposal down."""
    blocks = head.mind.memory.blocks.reject(id, reason)
    detail = {"label": blocks.settled[-1].label, "proposal": id}
    return _commit(tx, soul, head, blocks, Cause("reject", now, clean_text(author), detail=detail))


def edit(
    tx: Tx,
    soul: SoulRow,
    head: Version,
    label: str,
    value: str,
    based_on: str | None,
    author: str,
    reasoning: str,
    now: datetime,
) -> Version:
    """Set a block's value. What changed in it since it read `based_on` is kept, or this raises."""
    blocks = head.mind.memory.blocks
    current, value = blocks[label].value, clean_text(value, "A block's value")
    merged = value if based_on is None else merge_text(based_on, value, current)
    if merged is None:
        raise ConflictError(
            f'"{label}" has changed since you read it, in the lines that you edited. '
            "Read it again, and make your edit anew."
        )
    cause = Cause("edit", now, clean_text(author), clean_text(reasoning), detail={"label": label})
    return _commit(tx, soul, head, blocks.set(label, merged), cause)


def _commit(tx: Tx, soul: SoulRow, head: Version, blocks: CoreMemory, cause: Cause) -> Version:
    mind = replace(head.mind, memory=head.mind.memory.with_blocks(blocks))
    return commit(tx, soul, head, mind, cause)
