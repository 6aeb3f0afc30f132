"""The `events` table: what was heard, said, thought and done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypedDict

from soulmem.core.frozen import freeze_mapping
from soulmem.core.outbox import LogEntry
from soulmem.store.db.database import Row, Tx
from soulmem.store.db.values import decode, encode, from_micros, to_micros
from soulmem.store.ids import check_id
from soulmem.store.search import index, long_events, tags
from soulmem.store.souls import SoulRow

USER_MESSAGE = "conversation.user.message"
USER_ACTION = "conversation.user.action"
AGENT_MESSAGE = "conversation.agent.message"
AGENT_ACTION = "conversation.agent.action"
AGENT_THOUGHT = "conversation.agent.thought"
TOOL_CALL = "conversation.tool.call"
CALL_WAITING = "conversation.tool.waiting"
CALL_APPROVED = "conversation.tool.approved"  # Its source is the person who decided.
CALL_REJECTED = "conversation.tool.rejected"
BLOCK_CHANGED = "memory.block.changed"
PROPOSAL = "memory.proposal."  # Followed by the proposal's status, or "created".
REWOUND = "soul.rewound"
FAILED = "soul.failed"
FORGOT = "soul.forgotten"  # Something was forgotten. It does not say what.
ERASED = "soul.erased"  # The empty row that a forgotten event leaves. It is never live.
SET_ASIDE = "memory.set_aside"  # A provider kept refusing a record.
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


class Redaction(TypedDict):
    """The text and source that a model sees of an event. It sees none of the event's data."""

    text: str
    source: str


@dataclass(frozen=True, slots=True)
class RedactedEntry(LogEntry):
    """An entry that no model may read as it is. Models get the `Redaction` in its place."""

    redaction: Redaction = field(default_factory=lambda: Redaction(text="", source=""))


@dataclass(frozen=True, slots=True)
class PastEntry(LogEntry):
    """An imported entry, which keeps its own time and conversation."""

    when: tuple[datetime, str] | None = None


COLUMNS = "id, type, text, source, tags, data, time, conversation, revision"

# The `data` column holds a JSON object. For a redacted event it holds the list [data, redaction],
# which no caller's data can be mistaken for. This expression selects that list, or else NULL.
REDACTED = "CASE WHEN substr(data, 1, 1) = '[' THEN data END"


def read_redaction(cell: str | None) -> Redaction | None:
    """Parse a value that `REDACTED` selected."""
    return decode(cell)[1] if cell else None


def from_row(row: Row, *, for_model: bool = False) -> Event:
    """Build an event from a row of `COLUMNS`. With `for_model`, any redaction is applied."""
    id, type, text, source, tags, data, time, conversation, revision = row
    if isinstance(data := decode(data), list):
        data, redaction = data
        if for_model:
            text, source, data = redaction["text"], redaction["source"], {}
    tags, data = tuple(decode(tags)), freeze_mapping(data, "data")
    return Event(id, type, text, source, tags, data, from_micros(time), conversation, revision)


def append(
    tx: Tx,
    soul: SoulRow,
    entries: Sequence[LogEntry],
    time: datetime,
    conversation: str,
    revision: int | None = None,
) -> list[Event]:
    """Log entries under the soul's next ids, and return them as events."""
    numbered = list(enumerate(entries, soul.events + 1))
    events = [
        Event(id, e.type, e.text, e.source, tuple(e.tags), e.data, *when, revision)
        for id, e in numbered
        for when in [e.when if isinstance(e, PastEntry) and e.when else (time, conversation)]
    ]
    redactions = {id: e.redaction for id, e in numbered if isinstance(e, RedactedEntry)}
    if revision is None:
        insert(tx, soul, events, redactions)
    else:  # The commit stores the count of events along with its own columns.
        _insert(tx, soul, events, redactions)
    return events


def insert(
    tx: Tx,
    soul: SoulRow,
    events: Sequence[Event],
    redactions: Mapping[int, Redaction] | None = None,
) -> None:
    """Store and index events whose ids follow the soul's last. `redactions` are by event id."""
    _insert(tx, soul, events, redactions or {})
    soul.update(tx, events=soul.events)


def _insert(
    tx: Tx, soul: SoulRow, events: Sequence[Event], redactions: Mapping[int, Redaction]
) -> None:
    if not events:
        return
    rows = []
    for e in events:
        check_id(e.type, "An event's type")
        redaction = redactions.get(e.id)
        cells = encode(e.tags), encode([e.data, redaction] if redaction else e.data)
        when = to_micros(e.time), e.conversation, e.revision
        rows.append(
            (soul.key, int(e.type != ERASED), e.id, e.type, e.text, e.source, *cells, *when)
        )
    sql = f"INSERT INTO events (soul, live, {COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    tx.run_many(sql, rows)
    _index(tx, soul, events, redactions)
    soul.events = events[-1].id


def index_again(tx: Tx, soul: SoulRow) -> None:
    """Delete a soul's search index, and build it anew from the stored events."""
    index.clear(tx, soul)
    redactions = all_redactions(tx, soul)
    for first in range(1, soul.events + 1, index.BLOCK):
        _index(tx, soul, between(tx, soul, first, first + index.BLOCK - 1), redactions)


def fact_sources(event: Event) -> tuple[int, ...]:
    """Return the ids of the events that a fact was drawn from. Other events have none."""
    sources = event.data.get("sources") if event.type in (FACT, TOPIC) else None
    return tuple(id for id in sources if type(id) is int) if isinstance(sources, tuple) else ()


def tags_of(event: Event) -> tuple[str, ...]:
    """Return the tags that an event is indexed under, including the hidden ones of a fact."""
    return (*event.tags, *map(tags.citing, fact_sources(event)))


def _index(
    tx: Tx, soul: SoulRow, events: Sequence[Event], redactions: Mapping[int, Redaction]
) -> None:
    documents = []
    for e in events:
        text = long_events.first_piece(tx, soul, e.id, e.text)
        pieces = len(e.text) // len(text) if text else 1
        # The application searches for the raw words, and a model for the words that it saw.
        if redaction := redactions.get(e.id):
            text += f" {redaction['text'][: long_events.PIECE]}"
        about = e.data.get("about") if e.type == FACT else None
        speaker = about if isinstance(about, str) else e.source
        documents.append(index.Document(e.id, e.type, text, speaker, e.conversation, pieces))
    index.add(tx, soul, documents)
    tags.add(tx, soul, [(event.id, tag) for event in events for tag in tags_of(event)])


def erased_ids(tx: Tx, soul: SoulRow) -> set[int]:
    """Return the ids of the events that were forgotten."""
    rows = tx.run("SELECT id FROM events WHERE soul = ? AND type = ?", soul.key, ERASED)
    return {id for (id,) in rows}


def all_redactions(tx: Tx, soul: SoulRow) -> dict[int, Redaction]:
    """Return the soul's redactions by event id."""
    rows = tx.run(f"SELECT id, {REDACTED} FROM events WHERE soul = ?", soul.key)
    return {id: redaction for id, cell in rows if (redaction := read_redaction(cell))}


def as_entry(tx: Tx, soul: SoulRow, event: Event) -> LogEntry:
    """Return an entry that logs a stored event again, with its redaction if it has one."""
    sql = f"SELECT {REDACTED} FROM events WHERE soul = ? AND id = ?"
    fields: dict[str, Any] = {"source": event.source, "tags": event.tags, "data": event.data}
    if redaction := read_redaction(tx.run(sql, soul.key, event.id)[0][0]):
        return RedactedEntry(event.type, event.text, redaction=redaction, **fields)
    return LogEntry(event.type, event.text, **fields)


def between(tx: Tx, soul: SoulRow, first: int, last: int) -> list[Event]:
    """Return the events from id `first` to `last`, including those that a rewind has undone."""
    sql = f"SELECT {COLUMNS} FROM events WHERE soul = ? AND id BETWEEN ? AND ? ORDER BY id"
    return [from_row(row) for row in tx.run(sql, soul.key, first, last)]


def set_live(tx: Tx, soul: SoulRow, spans: Sequence[tuple[int, int]], live: bool) -> None:
    """Mark the events in each span of first and last id as live, or as undone by a rewind.

    No rewind undoes forgetting, so the events that stand for it stay as they are.
    """
    sql = "UPDATE events SET live = ? WHERE soul = ? AND id BETWEEN ? AND ? AND type NOT IN (?, ?)"
    tx.run_many(sql, [(int(live), soul.key, *span, ERASED, FORGOT) for span in spans])
