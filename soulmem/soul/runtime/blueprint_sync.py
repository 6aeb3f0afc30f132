"""Creates a soul from its blueprint, and applies the blueprint's later changes to it."""

import zlib
from dataclasses import replace

from soulmem.core.errors import UsageError
from soulmem.core.frozen import freeze, freeze_mapping
from soulmem.core.memory import Memory, Role
from soulmem.core.outbox import LogEntry
from soulmem.core.working_memory import WorkingMemory, with_soul_name
from soulmem.recall.progress import passing_over_the_past
from soulmem.soul.config import SoulConfig
from soulmem.soul.learning import LEARNING
from soulmem.soul.run.entries import speech_entry
from soulmem.store.mind import Mind
from soulmem.store.revisions.commit import Cause
from soulmem.store.revisions.load import Version
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx
from soulmem.store.store import Store
from soulmem.store.transfer.chats import entries_of, newest_part

_SETTINGS = ("limit", "description", "edits", "supersede")
_NAME = ""  # The key of the blueprint's name in `Mind.declared`. No block has an empty label.


async def open_soul(config: SoulConfig, store: Store, soul_id: str) -> SoulStore:
    """Load a soul. It is created, or updated to match its blueprint, if necessary."""
    soul = SoulStore(store, soul_id, type(config.blocks), config.git)
    await soul.create(lambda tx: sync_blueprint(tx, config))
    await soul.mirror()
    return soul


def sync_blueprint(tx: SoulTx, config: SoulConfig) -> Version:
    """Commit a revision if the soul is new or its blueprint has changed, and return its head."""
    if tx.blueprint not in ("", config.stored_as):
        raise UsageError(
            f"Soul {tx.id!r} belongs to the blueprint {tx.blueprint!r}, not to "
            f"{config.stored_as!r}. Use another soul id, or if the blueprint was renamed, "
            f"pass Blueprint(..., stored_as={tx.blueprint!r})."
        )
    mind = Mind(WorkingMemory(config.name)) if tx.is_new else tx.head.mind
    entries: list[LogEntry] = []
    if config.definition:
        tx.definition.write(config.definition)
    if not tx.blueprint:
        tx.blueprint = config.stored_as
        mind = replace(mind, memory=mind.memory.prepend(config.memories))
        if tx.is_new:
            records, entries = _opening(tx, config)
            mind = replace(mind, memory=mind.memory + records)
    mind = apply_blueprint(config, mind)
    # Learning reads only what comes from now on.
    if config.learn and LEARNING.name not in mind.reflected:
        reflected = freeze({**mind.reflected, LEARNING.name: mind.turns}, "runs")
        mind = replace(mind, reflected=reflected)
        entries += passing_over_the_past(tx.log)
    if tx.is_new or mind != tx.head.mind:
        kind = "created" if tx.is_new else "blueprint"
        why = "Declared in the blueprint."
        tx.commit(mind, Cause(kind, config.clock.now(), "blueprint", why, entries=entries))
        if kind == "created" and config.past and config.learn:
            tx.log.append(passing_over_the_past(tx.log), config.clock.now())
    return tx.head


def _opening(tx: SoulTx, config: SoulConfig) -> tuple[list[Memory], list[LogEntry]]:
    """Return the records and log entries of a new soul's past chats and greeting."""
    records = list(newest_part(config.past[-1])) if config.past else []
    entries: list[LogEntry] = list(entries_of(config.past))
    if config.greeting:
        tx.join_conversation(now := config.clock.now(), None)
        records.append(Memory(Role.ASSISTANT, config.greeting, timestamp=now))
        entries.append(speech_entry(config.greeting, config.name, incomplete=False))
    return records, entries


def apply_blueprint(config: SoulConfig, mind: Mind) -> Mind:
    """Give a mind the blueprint's template, its new blocks, and any name or setting it changed.

    The text in the soul's blocks is left alone, unless a file's read-only text has changed.
    """
    data = mind.memory.blocks.to_dict()
    blocks = {block["label"]: block for block in data["blocks"]}
    declared = dict(mind.declared)
    for label, block in config.blocks.items():
        settings = {name: getattr(block, name) for name in _SETTINGS}
        settings |= {"shared": block.shared, "id": block.id if block.shared else ""}
        known = declared.get(label, {})
        if label in blocks:
            blocks[label] |= {name: new for name, new in settings.items() if known.get(name) != new}
        elif not known:
            blocks[label] = block.to_dict()
        if config.definition and block.edits == "never":
            settings["checksum"] = zlib.crc32(block.value.encode())
            if label in blocks and known.get("checksum") != settings["checksum"]:
                blocks[label]["value"] = block.value
        declared[label] = settings
    data |= {"blocks": list(blocks.values()), "template": config.blocks.to_dict()["template"]}
    name = mind.memory.soul_name if declared.get(_NAME) == config.name else config.name
    declared[_NAME] = config.name
    memory = with_soul_name(mind.memory, name).with_blocks(config.blocks.from_dict(data))
    return replace(mind, memory=memory, declared=freeze_mapping(declared, "declared"))
