"""Rewinds a soul: to any revision, or to before its last turn with a person's edits kept."""

from contextlib import suppress
from dataclasses import replace

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import BlockError, ConflictError, UsageError
from soulmem.core.outbox import LogEntry
from soulmem.soul.config import SoulConfig
from soulmem.soul.perception import Perception
from soulmem.soul.run.draft import Draft
from soulmem.soul.runtime.blueprint_sync import apply_blueprint
from soulmem.store import edits, events
from soulmem.store.blocks import changed
from soulmem.store.revisions.commit import Cause
from soulmem.store.revisions.load import Version
from soulmem.store.revisions.merge import merge_text
from soulmem.store.soul_tx import RevisionRow, SoulTx


def rewind(tx: SoulTx, config: SoulConfig, revision: int | None) -> None:
    """Commit the mind of an earlier revision as a new one. None means before the last turn."""
    if revision is None:
        source, kept = _before(tx, config, _last_turn(tx))
        detail = {"kept": kept}
    else:
        source, detail = _load(tx, config, revision, []), {}
    entry = LogEntry(events.REWOUND, source="user", data={"to": source.revision})
    why = f"Rewound to revision {source.revision}."
    cause = Cause("rewind", config.clock.now(), "user", why, entries=[entry], detail=detail)
    tx.commit(source.mind, cause, source=source)


def last_turn_again(tx: SoulTx, config: SoulConfig) -> Draft:
    """Return an empty draft with the last turn's perception and the mind from before that turn."""
    turn = _last_turn(tx)
    mind = _before(tx, config, turn)[0].mind
    if (entry := tx.inbox.get(turn.detail["perception"])) is None:
        raise UsageError("The last turn's input was not kept. Rewind, and send it again.")
    perception = Perception.from_dict(entry.id, entry.body)
    return Draft(perception, mind, mind, repeat=turn.detail.get("again", False))


def _last_turn(tx: SoulTx) -> RevisionRow:
    if turn := tx.history.last_turn():
        return turn
    raise UsageError(f"Soul {tx.id!r} has no turn to take back. Send it a message first.")


def _before(tx: SoulTx, config: SoulConfig, turn: RevisionRow) -> tuple[Version, list[int]]:
    """Return the mind before a turn with a person's later edits, and the revisions of those."""
    kept: list[int] = []
    for row in tx.history.since(turn.number, live_only=True):
        kept += [row.number] if row.kind in edits.KINDS else row.detail.get("kept", [])
    version = _load(tx, config, turn.parent, kept)
    return replace(version, mind=replace(version.mind, zone=tx.head.mind.zone)), kept


def _load(tx: SoulTx, config: SoulConfig, revision: int, kept_edits: list[int]) -> Version:
    version = tx.earlier(revision, config.clock.now())
    memory = version.mind.memory
    for number in kept_edits:
        memory = memory.with_blocks(_redo(tx, number, memory.blocks))
    mind = apply_blueprint(config, replace(version.mind, memory=memory))
    # Without this, a block that was made shared since would bring its old value to every soul.
    memory = mind.memory.with_blocks(tx.with_shared(mind.memory.blocks))
    return replace(version, mind=replace(mind, memory=memory))


def _redo(tx: SoulTx, number: int, blocks: CoreMemory) -> CoreMemory:
    """Apply the edit, approval or rejection of revision `number` to earlier blocks."""
    row, result = tx.history.get(number), tx.version(number).mind.memory.blocks
    label = row.detail["label"]
    proposal = next((p for p in result.settled if p.id == row.detail.get("proposal")), None)
    if row.kind != "reject" and not result[label].shared:
        # If the edit depends on text that is being undone, the block stays as the person left it.
        made, seen = result[label].value, tx.history.block_values(number - 1)
        block = changed(blocks.get(label, result[label]), value=made)
        with suppress(BlockError, ConflictError):
            old = blocks[label].value
            new = proposal.apply(old) if proposal else merge_text(seen[label], made, old)
            block = block if new is None else blocks[label].with_value(new)
        blocks = blocks.with_block(block)
    if proposal is None:
        return blocks
    data = blocks.to_dict()
    others = [other for other in data["proposals"] if other["id"] != proposal.id]
    return blocks.from_dict(data | {"proposals": [*others, proposal.to_dict()]})
