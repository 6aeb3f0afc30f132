"""Merges what a subprocess did to a mind with the turns that were committed while it ran."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from soulmem.core.errors import ConflictError
from soulmem.core.frozen import freeze_mapping
from soulmem.core.working_memory import WorkingMemory
from soulmem.store.mind import Mind
from soulmem.store.revisions.merge import merge_blocks, merge_text

T = TypeVar("T")

_MISSING: Any = object()


def merge_minds(base: Mind, ours: Mind, theirs: Mind) -> Mind:
    """Return `theirs` with the changes that `ours` made to `base`.

    Raises `ConflictError` if both changed the same record, line of a block, key or timer.
    """
    minds = (base, ours, theirs)
    timers = _merge_keys(*({timer.key: timer for timer in mind.timers} for mind in minds))
    calls = _merge_keys(*({call.id: call for call in mind.calls} for mind in minds))
    merged = replace(
        theirs,
        memory=_merge_memories(*(mind.memory for mind in minds)),
        data=freeze_mapping(_merge_keys(*(mind.data for mind in minds)), "turn.data"),
        reflected=freeze_mapping(_merge_keys(*(mind.reflected for mind in minds)), "reflected"),
        timers=tuple(sorted(timers.values(), key=lambda timer: timer.due)),
        calls=tuple(calls.values()),
    )
    if _place(ours) == _place(base):
        return merged
    if theirs.process != base.process:
        raise ConflictError("Both sides moved the soul to another process.")
    return replace(merged, **_place(ours))


def _place(mind: Mind) -> dict[str, Any]:
    """Return the fields that a transition sets."""
    names = ("process", "previous_process", "state", "invocation_count")
    return {name: getattr(mind, name) for name in names}


def _merge_memories(
    base: WorkingMemory, ours: WorkingMemory, theirs: WorkingMemory
) -> WorkingMemory:
    records = theirs.memories
    if ours.memories != base.memories:
        if records[: len(base)] != base.memories:
            raise ConflictError("Both sides changed the earlier records.")
        records = ours.memories + records[len(base) :]
    for label in base.blocks.keys() & ours.blocks.keys() & theirs.blocks.keys():
        if merge_text(*(memory.blocks[label].value for memory in (base, ours, theirs))) is None:
            raise ConflictError(f'Both sides changed the same line of "{label}".')
    blocks = merge_blocks(base.blocks, ours.blocks, theirs.blocks)
    usage = theirs.usage + (ours.usage - base.usage)
    return theirs.replace(records).with_blocks(blocks).with_usage(usage)


def _merge_keys(
    base: Mapping[str, T], ours: Mapping[str, T], theirs: Mapping[str, T]
) -> dict[str, T]:
    merged = dict(theirs)
    for key in {**base, **ours}:
        old, mine, other = (side.get(key, _MISSING) for side in (base, ours, theirs))
        if mine != old and other != old:  # Even two equal changes may be two increments.
            raise ConflictError(f"Both sides changed {key!r}.")
        if mine != old:
            merged[key] = mine
    return {key: value for key, value in merged.items() if value is not _MISSING}
