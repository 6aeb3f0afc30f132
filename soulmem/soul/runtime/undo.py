"""Going back: to any revision, or to before the last turn with a person's edits kept."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import BlockError, ConflictError, UsageError
from soulmem.core.outbox import LogEntry
from soulmem.soul.perception import Perception
from soulmem.soul.runtime.blueprint_sync import conform
from soulmem.soul.seat import Seat
from soulmem.store import events, inbox
from soulmem.store.blocks import changed, with_shared
from soulmem.store.db.database import Tx, decode
from soulmem.store.revisions import edits, load
from soulmem.store.revisions.commit import Cause, block_values, commit, earlier
from soulmem.store.revisions.load import Version
from soulmem.store.revisions.merge import merge_text
from soulmem.store.souls import SoulRow


@dataclass(frozen=True, slots=True)
class LastTurn:
    """The newest live turn that a client started. Input that was dropped in silence is none."""

    number: int
    parent: int
    detail: dict[str, Any]

    def perception(self, tx: Tx, soul: SoulRow) -> Perception:
        """What it perceived."""
        entry = inbox.get(tx, soul, self.detail["perception"])
        if entry is None:
            raise UsageError("The last turn's input was not kept. Rewind, and send it again.")
        return Perception.from_dict(entry.id, entry.body)


def last_turn(tx: Tx, soul: SoulRow) -> LastTurn:
    """The turn that undo and regenerate take back."""
    rows = tx.run(
        "SELECT number, parent, detail FROM revisions AS r "
        "WHERE soul = ? AND kind = 'turn' AND live = 1 AND EXISTS (SELECT 1 FROM events AS e "
        "WHERE e.soul = r.soul AND id BETWEEN first_event AND last_event AND type IN (?, ?, ?)) "
        "ORDER BY number DESC LIMIT 1",
        *(soul.key, events.USER_MESSAGE, events.USER_ACTION, events.AGENT_MESSAGE),
    )
    if not rows:
        raise UsageError(f"Soul {soul.id!r} has no turn to take back. Send it a message first.")
    return LastTurn(rows[0][0], rows[0][1], decode(rows[0][2]))


def target(seat: Seat, tx: Tx, soul: SoulRow, head: Version, revision: int | None) -> Version:
    """The mind that going back brings: that of a revision, or with None, before the last turn."""
    now = seat.clock.now()
    if revision is None:
        version = _before(tx, soul, head, last_turn(tx, soul), now)
    else:
        version = earlier(tx, soul, head, revision, now)
    mind = conform(seat.blueprint, version.mind)
    # A block that has been shared since would otherwise bring an old value to every soul.
    memory = mind.memory.with_blocks(with_shared(tx, soul, mind.memory.blocks))
    return replace(version, mind=replace(mind, memory=memory))


def rewind(seat: Seat, tx: Tx, soul: SoulRow, head: Version, revision: int | None) -> Version:
    """Commit `target` as a new revision."""
    source = target(seat, tx, soul, head, revision)
    kept = {"kept": _edits_since(tx, soul, last_turn(tx, soul))} if revision is None else {}
    entry = LogEntry(events.REWOUND, source="user", data={"to": source.revision})
    why = f"Rewound to revision {source.revision}."
    cause = Cause("rewind", seat.clock.now(), "user", why, entries=[entry], detail=kept)
    return commit(tx, soul, head, source.mind, cause, source=source)


def _before(tx: Tx, soul: SoulRow, head: Version, turn: LastTurn, now: datetime) -> Version:
    version = earlier(tx, soul, head, turn.parent, now)
    blocks = version.mind.memory.blocks
    for number in _edits_since(tx, soul, turn):
        sql = "SELECT kind, detail FROM revisions WHERE soul = ? AND number = ?"
        ((kind, detail),) = tx.run(sql, soul.key, number)
        result = load.version(tx, soul, number, type(blocks), head).mind.memory.blocks
        seen = block_values(load.stored_form(tx, soul, number - 1)[0])
        blocks = _redo(blocks, kind, decode(detail), seen, result)
    mind = replace(version.mind, memory=version.mind.memory.with_blocks(blocks))
    return replace(version, mind=mind)


def _edits_since(tx: Tx, soul: SoulRow, turn: LastTurn) -> list[int]:
    """The revisions in which a person edited since a turn, with those that an undo has kept."""
    numbers: list[int] = []
    for number, kind, detail in tx.run(
        "SELECT number, kind, detail FROM revisions WHERE soul = ? AND number > ? AND live = 1 "
        "ORDER BY number",
        *(soul.key, turn.number),
    ):
        numbers += [number] if kind in edits.KINDS else decode(detail).get("kept", [])
    return numbers


def _redo(
    blocks: CoreMemory, kind: str, detail: dict[str, Any], seen: dict[str, str], result: CoreMemory
) -> CoreMemory:
    """Make a person's edit again on other blocks. The first time, it turned `seen` to `result`."""
    label = detail["label"]
    proposal = next((p for p in result.settled if p.id == detail.get("proposal")), None)
    if kind != "reject" and not result[label].shared:
        # If the edit rests on what is being taken back, the text that the person saw stands.
        made = result[label].value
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
