"""The `events` table: what was heard, said, thought and done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from soulmem.core.frozen import freeze_mapping
from soulmem.core.outbox import LogEntry
from soulmem.store.db.database import Row, Tx, decode, encode, from_micros, to_micros
from soulmem.store.search import index, tags
from soulmem.store.souls import SoulRow, check_id

USER_MESSAGE = "conversation.user.message"
USER_ACTION = "conversation.user.action"
AGENT_MESSAGE = "conversation.agent.message"
AGENT_ACTION = "conversation.agent.action"
AGENT_THOUGHT = "conversation.agent.thought"
TOOL_CALL = "conversation.tool.call"
BLOCK_CHANGED = "memory.block.changed"
PROPOSAL = "memory.proposal."  # Followed by the proposal's status, or "created".
REWOUND = "soul.rewound"
FAILED = "soul.failed"
FACT = "memory.fact"
TOPIC = "memory.fact.topic"
NOTE = "memory.note"
AUDIT = "memory.note.audit"  # What one run of a job did to a soul.
SUMMARY = "memory.summarized"  # Marks messages as read. It commits with their facts.

MESSAGES = (USER_MESSAGE, AGENT_MESSAGE)

# What both sides of a conversation saw. As `types=`, it keeps thoughts and tool calls out.
SAID = (USER_MESSAGE, USER_ACTION, AGENT_MESSAGE, AGENT_ACTION)


@dataclass(frozen=True, slots=True)
class Event:
    """One entry in a soul's log. Ids count up from 1, in the order that events were committed.

    `revision` is the one that logged it, or None if the application appended it.
    """

    id: int
    type: str
    text: str
    source: str
    tags: tuple[str, ...]
    data: Mapping[str, Any]
    time: datetime
    conversation: str
    revision: int | None


COLUMNS = "id, type, text, source, tags, data, time, conversation, revision"


def from_row(row: Row) -> Event:
    """An event from a row of `COLUMNS`."""
    id, type, text, source, tags, data, time, conversation, revision = row
    tags, data = tuple(decode(tags)), freeze_mapping(decode(data), "data")
    return Event(id, type, text, source, tags, data, from_micros(time), conversation, revision)


def append(
    tx: Tx,
    soul: SoulRow,
    entries: Sequence[LogEntry],
    time: datetime,
    conversation: str,
    revision: int | None = None,
) -> list[Event]:
    """Log entries under the soul's next ids."""
    events = [
        Event(id, e.type, e.text, e.source, tuple(e.tags), e.data, time, conversation, revision)
        for id, e in enumerate(entries, soul.events + 1)
    ]
    insert(tx, soul, events)
    return events


def insert(tx: Tx, soul: SoulRow, events: Sequence[Event]) -> None:
    """Store and index events whose ids follow the soul's last."""
    if not events:
        return
    for event in events:
        check_id(event.type, "An event's type")
    tx.run_many(
        f"INSERT INTO events (soul, live, {COLUMNS}) VALUES (?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (
                soul.key,
                e.id,
                e.type,
                e.text,
                e.source,
                encode(e.tags),
                encode(e.data),
                to_micros(e.time),
                e.conversation,
                e.revision,
            )
            for e in events
        ],
    )
    index.add(tx, soul, events)
    tags.add(tx, soul, [(e.id, tag) for e in events for tag in e.tags])
    soul.update(tx, events=events[-1].id)


def between(tx: Tx, soul: SoulRow, first: int, last: int) -> list[Event]:
    """The events with these ids and those between, whether or not a rewind took them back."""
    sql = f"SELECT {COLUMNS} FROM events WHERE soul = ? AND id BETWEEN ? AND ? ORDER BY id"
    return [from_row(row) for row in tx.run(sql, soul.key, first, last)]


def set_live(tx: Tx, soul: SoulRow, spans: Sequence[tuple[int, int]], live: bool) -> None:
    """Take back, or bring back, the events in these spans of first and last id."""
    sql = "UPDATE events SET live = ? WHERE soul = ? AND id BETWEEN ? AND ?"
    tx.run_many(sql, [(int(live), soul.key, first, last) for first, last in spans])
