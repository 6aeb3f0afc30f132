"""Going back: to any revision, or to before the last turn with a person's edits kept."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import BlockError, ConflictError, UsageError
from soulmem.core.outbox import LogEntry
from soulmem.soul.adoption import conform
from soulmem.soul.perception import Perception
from soulmem.soul.seat import Seat
from soulmem.store import edits, events, inbox, load
from soulmem.store.blocks import changed
from soulmem.store.commit import Cause, commit, earlier
from soulmem.store.database import Tx, decode
from soulmem.store.load import Version
from soulmem.store.souls import SoulRow


@dataclass(frozen=True, slots=True)
class LastTurn:
    """The newest turn that a client started and that no rewind has taken back."""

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
        "SELECT number, parent, detail FROM revisions "
        "WHERE soul = ? AND kind = 'turn' AND live = 1 ORDER BY number DESC LIMIT 1",
        soul.key,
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
    return replace(version, mind=conform(seat.blueprint, version.mind))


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
        blocks = _redo(blocks, kind, decode(detail), result)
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


def _redo(blocks: CoreMemory, kind: str, detail: dict[str, Any], result: CoreMemory) -> CoreMemory:
    """Make a person's edit again on other blocks. `result` is what it made the first time."""
    label = detail["label"]
    proposal = next((p for p in result.settled if p.id == detail.get("proposal")), None)
    if kind != "reject" and not result[label].shared:
        block = changed(blocks.get(label, result[label]), value=result[label].value)
        try:
            if proposal is not None:
                block = blocks[label].with_value(proposal.apply(blocks[label].value))
        except (BlockError, ConflictError):
            pass  # It rests on what is being taken back, so the text that the person saw stands.
        blocks = blocks.with_block(block)
    if proposal is None:
        return blocks
    data = blocks.to_dict()
    others = [other for other in data["proposals"] if other["id"] != proposal.id]
    return blocks.from_dict(data | {"proposals": [*others, proposal.to_dict()]})
