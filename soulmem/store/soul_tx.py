"""`SoulTx`: one soul inside one transaction. Code outside the store changes souls through it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Unpack

from soulmem.core.core_memory import CoreMemory
from soulmem.core.memory import Memory
from soulmem.core.outbox import LogEntry
from soulmem.store import blocks, events, history
from soulmem.store.confirmed_calls import CallLedger
from soulmem.store.db.database import Statements, Tx
from soulmem.store.db.engine import Tickets
from soulmem.store.db.values import decode, from_micros, to_micros
from soulmem.store.definitions import DefinitionTx
from soulmem.store.events import Event
from soulmem.store.failures import Failures
from soulmem.store.inbox import Inbox
from soulmem.store.ledger import calls as ledger
from soulmem.store.ledger.calls import ModelCall
from soulmem.store.mind import Mind
from soulmem.store.requests import write as requests
from soulmem.store.revisions import load
from soulmem.store.revisions.commit import Cause, block_values, commit, earlier
from soulmem.store.revisions.load import Version
from soulmem.store.search import listing
from soulmem.store.search.filters import Filters, Selection
from soulmem.store.souls import SoulRow, limit_of

_HEARD = (events.USER_MESSAGE, events.USER_ACTION)
_WORDS = (*_HEARD, events.AGENT_MESSAGE)
_HAS_WORDS = (
    "EXISTS (SELECT 1 FROM events AS e WHERE e.soul = r.soul "
    "AND id BETWEEN first_event AND last_event AND type IN (?, ?, ?))"
)


class SoulTx:
    """A soul's newest revision, inbox, history and log. A writing transaction locks the soul.

    `cached` is a revision that was loaded earlier. Only what differs from it is read.
    """

    def __init__(
        self,
        tickets: Tickets,
        tx: Tx,
        soul: SoulRow,
        blocks_type: type[CoreMemory] = CoreMemory,
        cached: Version | None = None,
    ) -> None:
        self._tickets, self._tx, self._soul = tickets, tx, soul
        self._blocks_type, self._cached = blocks_type, cached
        self.id, self.key = soul.id, soul.key
        self.inbox = Inbox(tx, soul)
        self.calls = CallLedger(tx, soul)
        self.definition = DefinitionTx(tx, soul.key)
        self.failures = Failures(tx, soul)
        self.history = History(tx, soul)
        self.log = LogTx(tx, soul)
        self.connection: Statements = tx
        """For tables that are not the store's and must change with it, such as workers' queues."""

    @cached_property
    def head(self) -> Version:
        """The newest revision. Raises `UsageError` if the soul `is_new`."""
        return load.head(self._tx, self._soul, self._blocks_type, self._cached)

    @property
    def parts(self) -> tuple[Tx, SoulRow]:
        """The transaction and the soul's row, for the store's own modules."""
        return self._tx, self._soul

    @property
    def is_new(self) -> bool:
        """Whether the soul has no revision yet."""
        return self._soul.revision < 0

    @property
    def blueprint(self) -> str:
        """The stored name of the soul's blueprint. It is empty until a blueprint opens it."""
        return self._soul.blueprint

    @blueprint.setter
    def blueprint(self, name: str) -> None:
        self._soul.update(self._tx, blueprint=name)

    @property
    def last_active(self) -> datetime | None:
        """The time of the last input, or for a job's row, of its last scheduled run."""
        return from_micros(self._soul.active) if self._soul.active else None

    @last_active.setter
    def last_active(self, time: datetime) -> None:
        self._soul.update(self._tx, active=to_micros(time))

    @property
    def next_timer(self) -> datetime | None:
        """When the earliest timer is due. Reading this does not load the mind."""
        return None if self._soul.wake is None else from_micros(self._soul.wake)

    def commit(self, mind: Mind, cause: Cause, *, source: Version | None = None) -> Version:
        """Store a mind as the new `head`. For a rewind, `source` is the revision it goes to."""
        head = None if self.is_new else self.head
        self.head = commit(self._tx, self._soul, head, mind, cause, source=source)
        return self.head

    def version(self, revision: int) -> Version:
        """Load a revision exactly as it was committed."""
        return load.version(self._tx, self._soul, revision, self._blocks_type, self.head)

    def earlier(self, revision: int, now: datetime) -> Version:
        """Load a revision to rewind to: with current shared blocks, and no overdue timers."""
        return earlier(self._tx, self._soul, self.head, revision, now)

    def with_shared(self, core: CoreMemory) -> CoreMemory:
        """Return these blocks with the current value of each shared one."""
        return blocks.with_shared(self._tx, self._soul, core)

    def join_conversation(self, time: datetime, named: str | None) -> str:
        """Return the conversation that input at this time belongs to, and make it current."""
        return self._soul.join_conversation(self._tx, time, named)

    def revoke_tokens(self) -> None:
        """Make the tokens that the server has issued for this soul invalid."""
        self._soul.update(self._tx, token_version=self._soul.token_version + 1)

    def add_requests(self, revision: int, sent: Sequence[Sequence[Memory]], start: Version) -> None:
        """Store the messages of each request that a new revision sent. `start` was the head."""
        requests.add(self._tx, self._soul, revision, sent, start, self.head)

    def add_calls(self, uid: str, calls: Mapping[int, ModelCall]) -> None:
        """Enter calls in the ledger. If `uid` is not this soul's, theirs has been deleted."""
        ledger.add(self._tx, self.key if uid == self._soul.uid else None, calls)

    def is_valid(self, ticket: str | None) -> bool:
        """Return True if a ticket is not revoked and the process that issued it is alive."""
        return self._tickets.is_valid(self._tx, ticket)


@dataclass(frozen=True, slots=True)
class RevisionRow:
    """A revision without its mind or events. `detail` is its `Cause.detail`."""

    number: int
    parent: int
    kind: str
    detail: dict[str, Any]

    @property
    def inputs(self) -> list[str]:
        """The ids of the perceptions that it took in, oldest first. A merge has several."""
        first = self.detail.get("perception")
        return [] if first is None else [first, *self.detail.get("merged", ())]


@dataclass(frozen=True, slots=True)
class History:
    """One soul's revisions inside a transaction."""

    _tx: Tx
    _soul: SoulRow

    def get(self, number: int) -> RevisionRow:
        """Return a revision that is known to exist."""
        return self._select("number = ?", number)[0]

    def since(self, number: int, *, live_only: bool = False) -> list[RevisionRow]:
        """Return the later revisions, oldest first."""
        return self._select("number > ? AND live >= ? ORDER BY number", number, int(live_only))

    def conversation_since(self, number: int) -> list[RevisionRow]:
        """Return the later revisions in which something was said, heard or taken back."""
        condition = f"number > ? AND (kind IN ('rewind', ?) OR {_HAS_WORDS})"
        return self._select(condition, number, load.FORGET, *_WORDS)

    def last_turn(self, *, or_heard: bool = False) -> RevisionRow | None:
        """Return the newest live turn in which the soul took in a message or said something.

        With `or_heard`, a message that it only heard counts too.
        """
        rows = self._select(
            f"kind IN ('turn', ?) AND live = 1 AND {_HAS_WORDS} ORDER BY number DESC LIMIT 1",
            *("heard" if or_heard else "turn", *_WORDS),
        )
        return rows[0] if rows else None

    def live_turns(self) -> Iterator[RevisionRow]:
        """Yield the live turns, newest first."""
        return (row for row in self.live() if row.kind == "turn")

    def live(self) -> Iterator[RevisionRow]:
        """Yield the live revisions, newest first. They are read a page at a time."""
        page = "number < ? AND live = 1 ORDER BY number DESC LIMIT 50"
        below = self._soul.revision + 1
        while rows := self._select(page, below):
            yield from rows
            below = rows[-1].number

    def has_heard(self, perception_id: str) -> bool:
        """Return True if a live revision has added this perception to the memory."""
        logged = "SELECT revision FROM events WHERE soul = ? AND type IN (?, ?) AND live = 1"
        rows = self._select(f"number IN ({logged})", self._soul.key, *_HEARD)
        return any(perception_id in row.inputs for row in rows)

    def events_of(self, number: int) -> tuple[Event, ...]:
        """Return the events that a revision logged, even if a rewind has undone it."""
        sql = "SELECT first_event, last_event FROM revisions WHERE soul = ? AND number = ?"
        logged = events.between(self._tx, self._soul, *self._tx.run(sql, self._soul.key, number)[0])
        return tuple(event for event in logged if event.type != events.ERASED)

    def revision(self, number: int) -> history.Revision:
        """Return a revision that is known to exist, with its steps and events."""
        return history.revisions(self._tx, self._soul, number + 1, 1)[0]

    def heard_in(self, number: int) -> list[tuple[Event, LogEntry]]:
        """Return each message that a revision took in, with an entry that would log it again."""
        heard = [event for event in self.events_of(number) if event.type in _HEARD]
        return [(event, events.as_entry(self._tx, self._soul, event)) for event in heard]

    def last_event_before(self, number: int, started: datetime) -> int:
        """Return the id of the last event that was logged when a revision's work `started`."""
        return history.last_event_before(self._tx, self._soul, number, started)

    def records_added(self, number: int) -> tuple[Memory, ...]:
        """Return the records that a revision added to the memory, or changed in it."""
        return history.changes(self._tx, self._soul, number).added

    def records(self, numbers: Collection[int]) -> list[Memory]:
        """Return the stored records with these numbers, in order, apart from forgotten ones."""
        found = load.records(self._tx, self._soul, numbers)
        return [found[number] for number in sorted(found)]

    def forgot_since(self, number: int) -> bool:
        """Return True if the soul has forgotten something after a revision."""
        return load.forgot_since(self._tx, self._soul, number)

    def block_changes(self) -> list[history.BlockChange]:
        """Return every change to a block, oldest first."""
        return history.block_changes(self._tx, self._soul)

    def block_values(self, number: int) -> dict[str, str]:
        """Return the text of each block at a revision, by label."""
        return block_values(load.stored_form(self._tx, self._soul, number)[0])

    def _select(self, condition: str, *params: object) -> list[RevisionRow]:
        sql = "SELECT number, parent, kind, detail FROM revisions AS r WHERE soul = ?"
        rows = self._tx.run(f"{sql} AND {condition}", self._soul.key, *params)
        return [RevisionRow(n, parent, kind, decode(detail)) for n, parent, kind, detail in rows]


@dataclass(frozen=True, slots=True)
class LogTx:
    """One soul's event log inside a transaction. Its methods work like those of `EventLog`."""

    _tx: Tx
    _soul: SoulRow

    def list(
        self, *, limit: int | None = None, newest: bool = False, **filters: Unpack[Filters]
    ) -> Sequence[Event]:
        return listing.select(self._tx, self._soul, Selection.of(filters), limit_of(limit), newest)

    def count(self, **filters: Unpack[Filters]) -> int:
        return listing.count(self._tx, self._soul, Selection.of(filters))

    def append(self, entries: Sequence[LogEntry], time: datetime) -> Sequence[Event]:
        return events.append(self._tx, self._soul, entries, time, self._soul.conversation)
