"""Writes a new revision: the only way that a stored mind changes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from soulmem.core.core_memory import CoreMemory
from soulmem.core.frozen import new_id
from soulmem.core.memory import Memory
from soulmem.core.outbox import LogEntry
from soulmem.store import blocks, events
from soulmem.store.confirmed_calls import CallLedger
from soulmem.store.db.database import Tx
from soulmem.store.db.values import decode, encode, to_micros
from soulmem.store.mind import Mind, to_document
from soulmem.store.revisions import load, traces
from soulmem.store.revisions.delta import diff, diff_numbers
from soulmem.store.revisions.load import Version
from soulmem.store.souls import SoulRow

# A new snapshot is written once the deltas since the last one are this many times its size. That
# bounds both the disk space that snapshots take and the deltas that loading must replay.
_DELTAS_PER_SNAPSHOT = 8
_MOST_EXTRA = 64_000  # For a large mind, they exceed its size by only so many bytes.
_RECORDS_PER_STEP = 4  # How far back a step's reply is looked for. Tool results may follow it.


@dataclass(frozen=True, slots=True)
class Cause:
    """Why a revision is made. `author` and `reasoning` are stored with its changes to blocks."""

    kind: str
    time: datetime
    author: str = ""
    reasoning: str = ""
    conversation: str | None = None
    entries: Sequence[LogEntry] = ()
    detail: Mapping[str, Any] = field(default_factory=dict)


def commit(
    tx: Tx,
    soul: SoulRow,
    head: Version | None,
    mind: Mind,
    cause: Cause,
    *,
    source: Version | None = None,
) -> Version:
    """Store `mind` as the revision after `head`. Its parent is `source`, if that is given."""
    number = soul.revision + 1
    old_blocks = head.mind.memory.blocks if head else CoreMemory()
    new_blocks = blocks.write(tx, soul, old_blocks, blocks.as_owned(mind.memory.blocks, soul))
    mind = replace(mind, memory=mind.memory.with_blocks(new_blocks).with_model(None))
    if mind.calls:  # However this mind came back, a call that has run does not wait again.
        mind = replace(mind, calls=CallLedger(tx, soul).unfinished(mind.calls))
    numbers = _store_records(tx, soul, source or head, mind.memory.memories)
    document = to_document(mind)
    for block in document["memory"]["blocks"]["blocks"] if soul.space == "soul" else ():
        if not block["shared"]:
            block["id"] = ""  # It is derived from the soul, so a fork need not rewrite history.

    if head is None or soul.snapshot <= 0:
        delta = encode([["set", document], diff_numbers((), numbers)])
        snapshot, until_next = 1, min(_DELTAS_PER_SNAPSHOT * len(delta), len(delta) + _MOST_EXTRA)
    else:
        delta = encode([diff(head.document, document), diff_numbers(head.numbers, numbers)])
        snapshot, until_next = 0, soul.snapshot - len(delta)

    first_event = soul.events + 1
    if soul.space == "soul":
        _note_block_changes(tx, soul, number, head, new_blocks, cause)
        entries = list(cause.entries)
        if head is not None and source is None:
            entries += _block_events(old_blocks, new_blocks, cause)
        events.append(
            tx, soul, entries, cause.time, cause.conversation or soul.conversation, number
        )
    detail = dict(cause.detail)
    if steps := detail.get("steps"):
        newest = slice(-_RECORDS_PER_STEP * len(steps), None)
        replies = dict(zip(numbers[newest], mind.memory.memories[newest], strict=True))
        detail["steps"] = traces.shortened(tx, soul, steps, replies)
    parent = source.revision if source else number - 1
    tx.run(
        "INSERT INTO revisions (soul, number, parent, live, kind, time, snapshot, delta, "
        "first_event, last_event, detail) VALUES (?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?)",
        *(soul.key, number, parent, cause.kind, to_micros(cause.time), snapshot, delta),
        *(first_event, soul.events, encode(detail)),
    )
    wake = min((to_micros(timer.due) for timer in mind.timers), default=None)
    counts = {"records": soul.records, "events": soul.events}
    soul.update(tx, revision=number, snapshot=until_next, wake=wake, **counts)
    if source is not None:
        mark_lineage(tx, soul)
    return Version(soul.uid, number, mind, document, numbers)


def earlier(tx: Tx, soul: SoulRow, head: Version, revision: int, now: datetime) -> Version:
    """Load a revision to rewind to, with the current values of shared blocks.

    Overdue timers are dropped. So are timers and calls from before this soul was forked.
    """
    target = load.version(tx, soul, revision, type(head.mind.memory.blocks), head)
    memory = target.mind.memory
    memory = memory.with_blocks(blocks.with_shared(tx, soul, memory.blocks))
    timers = tuple(replace(timer, id=new_id()) for timer in target.mind.timers if timer.due > now)
    forked = "SELECT 1 FROM revisions WHERE soul = ? AND number > ? AND kind = 'fork' LIMIT 1"
    calls = target.mind.calls
    if (timers or calls) and tx.run(forked, soul.key, revision):
        timers, calls = (), ()
    return replace(target, mind=replace(target.mind, memory=memory, timers=timers, calls=calls))


def mark_lineage(tx: Tx, soul: SoulRow) -> None:
    """Mark the newest revision's ancestors and their events as live, and all others as undone.

    The imports that a live rewind names in its detail stay live too.
    """
    sql = (
        "SELECT number, parent, live, first_event, last_event, "
        "CASE WHEN kind = 'rewind' THEN detail END "
        "FROM revisions WHERE soul = ? ORDER BY number DESC"
    )
    ancestor, imports = soul.revision, set[int]()
    flipped: dict[bool, list[tuple[int, int, int]]] = {False: [], True: []}
    for number, parent, was_live, first, last, detail in tx.run(sql, soul.key):
        live = number == ancestor or number in imports
        if number == ancestor:
            ancestor = parent
            imports.update(decode(detail).get("imports", ()) if detail else ())
        if live != bool(was_live):
            flipped[live].append((number, first, last))
    for live, revisions in flipped.items():
        sql = "UPDATE revisions SET live = ? WHERE soul = ? AND number = ?"
        tx.run_many(sql, [(int(live), soul.key, number) for number, _, _ in revisions])
        events.set_live(tx, soul, [(first, last) for _, first, last in revisions], live)


def _store_records(
    tx: Tx, soul: SoulRow, known: Version | None, records: tuple[Memory, ...]
) -> tuple[int, ...]:
    """Return the number of each record, after storing those that `known` does not have."""
    old, old_numbers = (known.mind.memory.memories, known.numbers) if known else ((), ())
    kept: tuple[int, ...] = ()
    stored: dict[str, tuple[Memory, int]] = {}
    if records[: len(old)] == old:
        kept, records = old_numbers, records[len(old) :]
    else:
        stored = {r.id: (r, number) for r, number in zip(old, old_numbers, strict=True)}
    numbers: list[int] = []
    rows: list[tuple[int, int, str]] = []
    for record in records:
        same, number = stored.get(record.id, (None, 0))
        if same is not record and same != record:
            number = soul.records + len(rows) + 1
            rows.append((soul.key, number, encode(record.to_dict())))
        numbers.append(number)
    if rows:
        tx.run_many("INSERT INTO records (soul, number, body) VALUES (?, ?, ?)", rows)
        soul.records += len(rows)  # `commit` stores it.
    return kept + tuple(numbers)


def block_values(document: Mapping[str, Any]) -> dict[str, str]:
    """Return the text of each block in a stored document, by label."""
    return {block["label"]: block["value"] for block in document["memory"]["blocks"]["blocks"]}


def _note_block_changes(
    tx: Tx, soul: SoulRow, number: int, head: Version | None, new: CoreMemory, cause: Cause
) -> None:
    stored = block_values(head.document) if head else {}
    seen = {label: b.value for label, b in head.mind.memory.blocks.items()} if head else {}
    values = {label: block.value for label, block in new.items()}
    for label in stored | values:
        ours = values.get(label) != seen.get(label)
        if ours or values.get(label) != stored.get(label):
            credit = (cause.author, cause.reasoning) if ours else ("another soul", "")
            sql = "INSERT INTO block_changes (soul, revision, label, author, reasoning)"
            tx.run(f"{sql} VALUES (?, ?, ?, ?, ?)", soul.key, number, label, *credit)


def _block_events(old: CoreMemory, new: CoreMemory, cause: Cause) -> Iterator[LogEntry]:
    before = {p.id: p.status for p in (*old.settled, *old.proposals)}
    for p in (*new.settled, *new.proposals):
        if before.get(p.id) != p.status:
            what = "created" if p.status == "pending" else p.status
            data = {"proposal": p.id, "label": p.label, "reason": p.reason}
            yield LogEntry(events.PROPOSAL + what, source=cause.author, data=data)
    for label, block in new.items():
        if label not in old or old[label].value != block.value:
            yield LogEntry(events.BLOCK_CHANGED, source=cause.author, data={"label": label})
