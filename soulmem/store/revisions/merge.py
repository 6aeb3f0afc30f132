"""Merges a turn's edits to blocks with those that others made while it ran."""

from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher

from soulmem.core.block import Block
from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import BlockError, ConflictError
from soulmem.store.blocks import changed
from soulmem.store.revisions.delta import common_ends

_Edit = tuple[int, int, list[str]]  # A span of the old lines, and the lines that replace it.


def merge_blocks(base: CoreMemory, ours: CoreMemory, theirs: CoreMemory) -> CoreMemory:
    """Return `base` with the changes of both sides.

    A conflict in a shared block raises `ConflictError`. In a private block the other side is a
    person, so their text is kept and ours becomes a proposal.
    """
    if theirs == base:
        return ours
    blocks: list[Block] = []
    losers: list[Block] = []
    for label in {**ours, **theirs}:
        old, mine, other = base.get(label), ours.get(label), theirs.get(label)
        block = mine if other == old else other or mine
        if mine and other and mine != old and other != old:
            block = _merge_block(old, mine, other)
            if block is None and other.shared:
                raise ConflictError(
                    f'The shared block "{label}" was changed elsewhere during this turn, and the '
                    "two edits cannot both be kept. The other was kept: send the message again."
                )
            if block is None:
                block = other
                losers.append(mine)
        blocks += [block] if block else []

    before = {p.id: p for p in (*base.settled, *base.proposals)}
    proposals = {p.id: p for p in (*ours.settled, *ours.proposals)}
    proposals |= {p.id: p for p in (*theirs.settled, *theirs.proposals) if before.get(p.id) != p}
    data = ours.to_dict()
    data["blocks"] = [block.to_dict() for block in blocks]
    data["proposals"] = [proposal.to_dict() for proposal in proposals.values()]
    merged = type(ours).from_dict(data)
    for block in losers:
        why = "I wrote this while the block was being edited, and the two edits overlap."
        with suppress(BlockError):  # A block that takes no proposals.
            merged, _ = merged.propose(block.label, block.value, strategy="replace", reasoning=why)
    return merged


def _merge_block(old: Block | None, mine: Block, other: Block) -> Block | None:
    # In a shared block, the same edit by two souls may be two increments of one counter.
    value = merge_text(old.value if old else "", mine.value, other.value, once=not other.shared)
    longest = max(mine.limit, len(mine.value), len(other.value))
    return None if value is None or len(value) > longest else changed(mine, value=value)


def merge_text(base: str, ours: str, theirs: str, *, once: bool = True) -> str | None:
    """Merge two edits of `base` line by line. Return None if both changed the same line.

    With `once`, a change or a new line that both sides made is applied only once.
    """
    if base in (ours, theirs) or (once and ours == theirs):
        return theirs if ours == base else ours
    lines = _lines(base)
    their_edits, our_edits = _edits(lines, _lines(theirs)), _edits(lines, _lines(ours))
    if once:
        our_edits = list(_without_repeats(our_edits, their_edits, lines))
    merged: list[str] = []
    done = 0
    for start, stop, new in sorted(their_edits + our_edits, key=lambda edit: edit[:2]):
        if start < done:
            return None
        merged += lines[done:start] + new
        done = stop
    return "\n".join(merged + lines[done:])


def _without_repeats(ours: list[_Edit], theirs: list[_Edit], base: list[str]) -> Iterator[_Edit]:
    """Yield our edits without what theirs already contain."""
    # Blank lines, rules and lines that the text already has are structure, which may repeat.
    added = {line for _, _, new in theirs for line in new if any(map(str.isalnum, line))}
    added -= set(base)
    for start, stop, new in ours:
        rest = [line for line in new if line not in added]
        if rest != new and not "".join(rest).strip():
            rest = []
        if (start, stop, new) not in theirs and (rest or start < stop):
            yield start, stop, rest


def _edits(old: list[str], new: list[str]) -> list[_Edit]:
    """Return each span of `old` that changed, with its new lines."""
    # Among lines that repeat, difflib alone may see a deletion where there was only an insertion.
    head, tail = common_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    return [
        (head + start, head + stop, new[first:last])
        for kind, start, stop, first, last in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
