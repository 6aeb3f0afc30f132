"""Makes a stored change, such as a person's edit, in a mind that has gone its own way since."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import BlockError, ConflictError
from soulmem.core.frozen import freeze_mapping
from soulmem.core.memory import Memory
from soulmem.core.proposal import Proposal
from soulmem.core.working_memory import WorkingMemory
from soulmem.store.blocks import changed
from soulmem.store.mind import Mind
from soulmem.store.revisions.merge import merge_text

T = TypeVar("T")

_PLAIN = ("process", "previous_process", "state", "invocation_count", "zone")


def carry(own: Mind, before: Mind, after: Mind) -> Mind:
    """Return `own` with the change from `before` to `after`. Where they clash, the change wins.

    What a replay makes has ids of its own, so things are matched by their content.
    """
    minds = (own, before, after)
    memory = _records(*(mind.memory for mind in minds))
    blocks = _blocks(*(mind.memory.blocks for mind in minds))
    plain: dict[str, Any] = _keys(*({n: getattr(mind, n) for n in _PLAIN} for mind in minds))
    timers = _keys(*({t.key: replace(t, id=t.key) for t in mind.timers} for mind in minds))
    calls = _keys(*({repr((c.name, c.arguments)): c for c in mind.calls} for mind in minds))
    return replace(
        own,
        memory=memory.with_blocks(blocks),
        data=freeze_mapping(_keys(*(mind.data for mind in minds)), "turn.data"),
        timers=tuple(timers.values()),
        calls=tuple(calls.values()),
        turns=own.turns + after.turns - before.turns,
        **plain,
    )


def _keys(own: Mapping[str, T], before: Mapping[str, T], after: Mapping[str, T]) -> dict[str, T]:
    kept = {key: value for key, value in own.items() if key in after or key not in before}
    return kept | {k: value for k, value in after.items() if k not in before or before[k] != value}


def _records(own: WorkingMemory, before: WorkingMemory, after: WorkingMemory) -> WorkingMemory:
    if before.memories == after.memories:
        return own
    if list(map(_content, own)) == list(map(_content, before)):
        return own.replace(after.memories)
    old, new = ({(r.id, _content(r)): r for r in memory} for memory in (before, after))
    removed = Counter(content for _, content in old.keys() - new.keys())
    kept = []
    for record in own:
        removed[_content(record)] -= 1
        kept += [record] if removed[_content(record)] < 0 else []
    return own.replace([*kept, *(record for key, record in new.items() if key not in old)])


def _content(record: Memory) -> tuple[object, ...]:
    return record.role, record.region, record.text, *(call.name for call in record.tool_calls)


def _blocks(own: CoreMemory, before: CoreMemory, after: CoreMemory) -> CoreMemory:
    pending = {proposal.id for proposal in before.proposals}
    for decided in (proposal for proposal in after.settled if proposal.id in pending):
        # An approval is for one text, so it changes nothing where the replay proposed another.
        own, before = _decide(own, decided), _decide(before, decided)
    for label, block in after.items():
        if label not in before:
            own = own if label in own else own.with_block(block)
        elif label in own and block.value != before[label].value:
            merged = merge_text(before[label].value, block.value, own[label].value)
            own = own.with_block(
                changed(own[label], value=block.value if merged is None else merged)
            )
    for new in (proposal for proposal in after.proposals if proposal.id not in pending):
        with suppress(BlockError):
            own, _ = own.propose(
                new.label,
                new.content,
                field=new.field,
                strategy=new.strategy,
                reasoning=new.reasoning,
            )
    return own


def _decide(blocks: CoreMemory, decided: Proposal) -> CoreMemory:
    for proposal in blocks.proposals:
        if (proposal.target, proposal.content) == (decided.target, decided.content):
            with suppress(BlockError, ConflictError):
                if decided.status == "approved":
                    return blocks.approve(proposal.id)
                if decided.status == "rejected":
                    return blocks.reject(proposal.id, decided.reason)
    return blocks
