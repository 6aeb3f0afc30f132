"""Creates a soul from its blueprint, and carries the blueprint's later changes over to it."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from soulmem.core.errors import UsageError
from soulmem.core.frozen import freeze_mapping
from soulmem.core.working_memory import WorkingMemory
from soulmem.store import souls
from soulmem.store.db.database import Tx
from soulmem.store.mind import Mind
from soulmem.store.revisions import load
from soulmem.store.revisions.commit import Cause, commit
from soulmem.store.revisions.load import Version

if TYPE_CHECKING:
    from soulmem.soul.blueprint import Blueprint

_SETTINGS = ("limit", "description", "edits", "supersede")
_NAME = ""  # The key in `Mind.declared` of the blueprint's name. No label is empty.


def open_soul(tx: Tx, blueprint: Blueprint, soul_id: str, now: datetime) -> Version:
    """The soul's newest revision, after any commit that it takes to fit the blueprint."""
    soul = souls.ensure(tx, soul_id)
    if soul.blueprint not in ("", blueprint.stored_as):
        raise UsageError(
            f"Soul {soul_id!r} belongs to the blueprint {soul.blueprint!r}, not to "
            f"{blueprint.stored_as!r}. Use another soul id, or if the blueprint was renamed, "
            f"pass Blueprint(..., stored_as={soul.blueprint!r})."
        )
    head = load.head(tx, soul, type(blueprint.blocks)) if soul.revision >= 0 else None
    mind = head.mind if head else Mind(WorkingMemory(blueprint.name))
    if not soul.blueprint:
        soul.update(tx, blueprint=blueprint.stored_as)
        mind = replace(mind, memory=mind.memory.prepend(blueprint.memories))
    mind = conform(blueprint, mind)
    if head is not None and mind == head.mind:
        return head
    cause = Cause(
        "blueprint" if head else "created", now, "blueprint", "Declared in the blueprint."
    )
    return commit(tx, soul, head, mind, cause)


def conform(blueprint: Blueprint, mind: Mind) -> Mind:
    """Give a mind the blueprint's name, template, new blocks and changed block settings.

    Values are the soul's own. So are its name and settings, until the blueprint changes them.
    """
    data = mind.memory.blocks.to_dict()
    blocks = {block["label"]: block for block in data["blocks"]}
    declared = dict(mind.declared)
    for label, block in blueprint.blocks.items():
        settings = {name: getattr(block, name) for name in _SETTINGS}
        settings |= {"shared": block.shared, "id": block.id if block.shared else ""}
        known = declared.get(label, {})
        if label in blocks:
            blocks[label] |= {name: new for name, new in settings.items() if known.get(name) != new}
        elif not known:
            blocks[label] = block.to_dict()
        declared[label] = settings
    data |= {"blocks": list(blocks.values()), "template": blueprint.blocks.to_dict()["template"]}
    name = mind.memory.soul_name if declared.get(_NAME) == blueprint.name else blueprint.name
    declared[_NAME] = blueprint.name
    memory = mind.memory._with(soul_name=name, blocks=blueprint.blocks.from_dict(data))
    return replace(mind, memory=memory, declared=freeze_mapping(declared, "declared"))
