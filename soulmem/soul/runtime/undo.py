"""Rewinds a soul: to any revision, or to before a turn with what people did since kept."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import BlockError, ConflictError
from soulmem.core.outbox import LogEntry
from soulmem.soul.config import SoulConfig
from soulmem.soul.errors import NoSuchTurnError, OutdatedError
from soulmem.soul.runtime.blueprint_sync import apply_blueprint
from soulmem.store import edits
from soulmem.store.blocks import changed
from soulmem.store.events import REWOUND
from soulmem.store.mind import Mind
from soulmem.store.revisions.commit import Cause
from soulmem.store.revisions.load import Version
from soulmem.store.revisions.merge import merge_text
from soulmem.store.soul_tx import RevisionRow, SoulTx
from soulmem.store.transfer.chats import IMPORT


def rewind(tx: SoulTx, config: SoulConfig, revision: int | None) -> None:
    """Commit the mind of an earlier revision as a new one. None means before the last input."""
    if revision is None:
        take_back(tx, config, last_turn(tx, or_heard=True))
    else:
        _commit(tx, config, _load(tx, config, revision, []), {})


def take_back(tx: SoulTx, config: SoulConfig, turn: RevisionRow) -> None:
    """Go back to before a live turn, keeping the edits that people have made since."""
    go_back(tx, config, turn.parent, _edits_since(tx, turn))


def go_back(tx: SoulTx, config: SoulConfig, revision: int, kept: list[int], **detail: int) -> None:
    """Commit an earlier mind, with the edits of the revisions in `kept` made again.

    Chats that were imported since stay in the log.
    """
    later = tx.history.since(revision, live_only=True)
    imports = [row.number for row in later if row.kind == IMPORT]
    stays = {"kept": kept, "imports": imports} if imports else {"kept": kept}
    _commit(tx, config, _keeping(tx, config, revision, kept), {**stays, **detail})


def mind_before(tx: SoulTx, config: SoulConfig, turn: RevisionRow) -> Mind:
    """Return the mind that `take_back` would commit."""
    return _keeping(tx, config, turn.parent, _edits_since(tx, turn)).mind


def last_turn(tx: SoulTx, *, or_heard: bool = False) -> RevisionRow:
    """Return `History.last_turn`, or raise `UsageError` if there is none."""
    if turn := tx.history.last_turn(or_heard=or_heard):
        return turn
    raise NoSuchTurnError(f"Soul {tx.id!r} has no turn to take back. Send it a message first.")


def check_unmoved(tx: SoulTx, seen: int | None) -> None:
    """Raise `ConflictError` if anything was said, heard or taken back after revision `seen`."""
    if seen is None:
        return
    if seen > tx.head.revision or any(
        "carried" not in row.detail for row in tx.history.conversation_since(seen)
    ):
        raise OutdatedError(
            f"The conversation is not where it was at revision {seen}: the newest revision is "
            f"{tx.head.revision}. Nothing was changed. Read it again, then decide."
        )


def edits_among(rows: Iterable[RevisionRow]) -> Iterator[int]:
    """Yield the revisions of people's edits that these rows are, or that they made again."""
    for row in rows:
        yield from [row.number] if row.kind in edits.KINDS else row.detail.get("kept", [])


def heard_since(tx: SoulTx, turn: int) -> list[RevisionRow]:
    """Return the live revisions that `hear` has made since a turn."""
    return [row for row in tx.history.since(turn, live_only=True) if row.kind == "heard"]


def hear_again(tx: SoulTx, heard: Iterable[RevisionRow]) -> None:
    """Commit the records and the log entry of each heard message again, after going back."""
    for row in heard:
        for event, entry in tx.history.heard_in(row.number):
            mind, detail = tx.head.mind, {"perception": row.inputs[0], "carried": True}
            records = {r.id: r for r in (*mind.memory, *tx.history.records_added(row.number))}
            cause = Cause("heard", event.time, "user", "", event.conversation, [entry], detail)
            tx.commit(replace(mind, memory=mind.memory.replace(records.values())), cause)


def _commit(tx: SoulTx, config: SoulConfig, source: Version, detail: Mapping[str, object]) -> None:
    entry = LogEntry(REWOUND, source="user", data={"to": source.revision})
    why = f"Rewound to revision {source.revision}."
    cause = Cause("rewind", config.clock.now(), "user", why, entries=[entry], detail=detail)
    tx.commit(source.mind, cause, source=source)


def _edits_since(tx: SoulTx, turn: RevisionRow) -> list[int]:
    return list(edits_among(tx.history.since(turn.number, live_only=True)))


def _keeping(tx: SoulTx, config: SoulConfig, revision: int, kept: list[int]) -> Version:
    """Load an earlier mind with what people have changed since: those edits, and the zone."""
    version = _load(tx, config, revision, kept)
    return replace(version, mind=replace(version.mind, zone=tx.head.mind.zone))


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
