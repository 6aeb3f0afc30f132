"""Checks that the blocks which a tool returns respect each block's policy."""

from soulmem.core.block import Block
from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import BlockError
from soulmem.core.proposal import supersedes

_POLICY = ("edits", "limit", "id", "shared", "supersede")


def check_edit(before: CoreMemory, after: CoreMemory) -> None:
    """Raise `BlockError` unless a model may turn `before` into `after`."""
    if after is before:
        return
    for label, block in before.items():
        _check_kept(block, after.get(label))
    for label, block in after.items():
        if label not in before:
            _check_added(block, before)
        if len(block.value) > block.limit:  # A stored block may be too long, but cannot grow.
            before.get(label, Block(label, limit=block.limit)).with_value(block.value)
    if after.template != before.template:
        raise BlockError("A tool cannot change the blocks' template. Edit their text instead.")
    _check_proposals(before, after)


def _check_kept(old: Block, new: Block | None) -> None:
    if old.edits == "never" and new != old:
        raise BlockError(f'"{old.label}" is read-only. Leave it as it is.')
    if old.edits == "approval" and new != old:
        raise BlockError(
            f'"{old.label}" changes only with the user\'s approval. '
            "Propose the change with edit_memory_block."
        )
    for name in _POLICY:
        if new is not None and getattr(new, name) != getattr(old, name):
            raise BlockError(f'A tool cannot change "{name}" of "{old.label}". Edit only its text.')


def _check_added(block: Block, before: CoreMemory) -> None:
    # A store finds a block by its id, so a reused id would write to another block.
    reuses_id = block.shared or any(block.id == other.id for other in before.values())
    if reuses_id or block.edits != "direct":
        raise BlockError(
            f'A tool cannot add "{block.label}". Add only private blocks with edits="direct" '
            "and a new id."
        )


def _check_proposals(before: CoreMemory, after: CoreMemory) -> None:
    known = {p.id for p in (*before.proposals, *before.settled)}
    open_labels = {p.label for p in after.proposals if p.id not in known}
    made = [
        p
        for p in (*after.settled, *after.proposals)
        if p.id not in known and p.label in open_labels
    ]
    not_superseded = [
        old
        for old in before.proposals
        if not any(supersedes(new, old, before.get(old.label)) for new in made)
    ]
    still_pending = [p for p in after.proposals if p.id in known]
    if still_pending != not_superseded or _decided(after) != _decided(before):
        raise BlockError(
            "Only the user can approve, reject or withdraw a proposal. "
            "Leave it pending, or propose something newer."
        )
    for proposal in after.proposals:
        if proposal.label in before and proposal.label not in after:
            raise BlockError(
                f'"{proposal.label}" has a pending proposal. Leave the block in place.'
            )
        if proposal.id not in known and after[proposal.label].edits == "never":
            raise BlockError(f'"{proposal.label}" is read-only and takes no proposals.')


def _decided(blocks: CoreMemory) -> list[object]:
    return [p for p in blocks.settled if p.status != "superseded"]
