"""`EventLog`: one soul's events, to append to, list, follow and search."""

import builtins
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from datetime import UTC, datetime, tzinfo
from typing import Any, Self, TypeVar, Unpack

from soulmem.core.frozen import EMPTY, clean_text, optional_text, utc
from soulmem.core.outbox import LogEntry
from soulmem.core.support.checks import check_count
from soulmem.store import souls
from soulmem.store.db.database import Tx
from soulmem.store.db.engine import Engine
from soulmem.store.events import FACT, Event
from soulmem.store.ids import check_id
from soulmem.store.revisions.commit import Cause
from soulmem.store.search import listing, ranking, vectors
from soulmem.store.search.embedding_indexer import EmbeddingIndexer
from soulmem.store.search.filters import Filters, Selection, check_zone
from soulmem.store.search.listing import Conversation, Statistics
from soulmem.store.search.ranking import Hit
from soulmem.store.search.subscription import Subscription
from soulmem.store.soul_tx import LogTx, SoulTx
from soulmem.store.souls import SoulRow

T = TypeVar("T")


class EventLog:
    """One soul's events. Get it from `store.event_log(soul_id)` or `turn.events`.

    Every reading method takes the same `Filters`, and leaves out events that a rewind has undone.
    """

    def __init__(self, engine: Engine, indexer: EmbeddingIndexer | None, soul_id: str) -> None:
        self._engine, self._indexer = engine, indexer
        self.soul_id = check_id(soul_id)
        self.clock = engine.clock
        self.zone: tzinfo = UTC
        self._add_to_turn: Callable[[LogEntry], None] | None = None
        self._for_model = False

    async def append(
        self,
        type: str,
        text: str = "",
        *,
        source: str = "",
        tags: Sequence[str] = (),
        data: Mapping[str, Any] = EMPTY,
        time: datetime | None = None,
        conversation: str | None = None,
    ) -> Event:
        """Log an event at once. No rewind undoes it, so inside a turn, prefer `turn.log`."""
        entry = LogEntry(type, text, source=source, tags=tags, data=data)
        return await self._append(entry, utc(time or self.clock.now(), "time"), conversation)

    async def search(
        self, query: str, *, limit: int = 10, asker: str | None = None, **filters: Unpack[Filters]
    ) -> builtins.list[Hit]:
        """Return the events that best match a query, best first.

        Any text is a valid query. An empty one, or "*", gives the newest events. In a group,
        `asker` is the name of the person whom "I" and "my" stand for.
        """
        query, selection = clean_text(query, "A query"), self._select(filters)
        most = souls.limit_of(limit)
        asked = ranking.Search(query, optional_text(asker, "asker"), self.now(), selection, most)
        if query.strip() in ("", "*"):
            return await self._read(lambda tx, soul: ranking.newest(tx, soul, selection, most), [])
        meaning = await self._embed_query(query.strip()[: vectors.LONGEST_TEXT])

        def search(tx: Tx, soul: SoulRow) -> builtins.list[Hit]:
            similarities = vectors.similarities(tx, soul, *meaning) if meaning else {}
            return ranking.search(tx, soul, asked, similarities)

        return await self._read(search, [])

    async def embedded(self) -> None:
        """Wait until the store's embedder, if it has one, has embedded all of this soul's events.

        If the embedder fails, this raises its error, whereas `search` falls back to matching words.
        """
        if self._indexer:
            await self._indexer.catch_up(self.soul_id)

    async def list(
        self, *, limit: int | None = None, newest: bool = False, **filters: Unpack[Filters]
    ) -> builtins.list[Event]:
        """Return events in log order: all, the first `limit`, or the `newest` ones."""
        selection, most = self._select(filters), souls.limit_of(limit)
        return await self._read(
            lambda tx, soul: listing.select(tx, soul, selection, most, newest), []
        )

    async def latest_facts(self, tags: Sequence[str], *, each: int) -> builtins.list[Event]:
        """Return the facts with any of these tags: for each person and subject, the last few."""
        selection = self._select({"types": FACT, "tags": tags})
        each = check_count("each", each)
        return await self._read(
            lambda tx, soul: listing.latest_facts(tx, soul, selection, each), []
        )

    async def count(self, **filters: Unpack[Filters]) -> int:
        """Count the events that pass the filters."""
        selection = self._select(filters)
        return await self._read(lambda tx, soul: listing.count(tx, soul, selection), 0)

    async def statistics(self, *, zone: tzinfo = UTC, **filters: Unpack[Filters]) -> Statistics:
        """Count events by type, by source, and by hour and day in a time zone."""
        selection, zone = self._select(filters), check_zone(zone)
        return await self._engine.read(
            lambda tx: listing.statistics(tx, self._find(tx), selection, zone)
        )

    async def conversations(self, *, limit: int | None = 10) -> builtins.list[Conversation]:
        """Return the most recent conversations, the latest first."""
        most = souls.limit_of(limit)
        return await self._read(lambda tx, soul: listing.conversations(tx, soul, most), [])

    def subscribe(self, **filters: Unpack[Filters]) -> Subscription:
        """Return an async iterator of the events that commit after this call, or `after` an id."""
        return Subscription(self._engine, self.soul_id, self._select(filters))

    def in_zone(self, zone: tzinfo) -> Self:
        """Return a view of this log whose days end in a time zone, for "yesterday" and for facts.

        `soul.events` and `turn.events` are in the soul's zone already.
        """
        view = copy(self)
        view.zone = check_zone(zone)
        return view

    def now(self) -> datetime:
        """Return the clock's time in this log's zone."""
        return self.clock.now().astimezone(self.zone)

    def for_model(self) -> Self:
        """Return a view of this log that is safe to show to a model.

        Where an integrator changed a message, the view has the text that went into the memory,
        and this log has the raw text. Recall, the memory tools and facts all read this view.
        """
        view = copy(self)
        view._for_model = True
        return view

    def for_turn(self, add_to_turn: Callable[[LogEntry], None]) -> Self:
        """Internal. Return a view of this log whose `add` passes entries to a running turn."""
        view = copy(self)
        view._add_to_turn = add_to_turn
        return view

    async def add(self, entry: LogEntry) -> None:
        """Internal. Log an entry with the turn's commit in `turn.events`, or else at once."""
        if self._add_to_turn:
            self._add_to_turn(entry)
        else:
            await self.append(**entry.to_dict())

    async def commit(
        self, entries: Sequence[LogEntry], check: Callable[[LogTx], object] | None = None
    ) -> None:
        """Internal. Log entries together, as a revision if the soul has any, so a rewind covers it.

        `check` runs first in the same transaction, and can raise to prevent the commit.
        """

        def work(tx: Tx) -> None:
            soul = SoulTx(self._engine.tickets, tx, souls.ensure(tx, self.soul_id))
            if check:
                check(soul.log)
            if soul.is_new:
                soul.log.append(entries, self.clock.now())
            else:
                soul.commit(soul.head.mind, Cause("job", self.clock.now(), entries=entries))

        await self._engine.write(work, about=self.soul_id)

    async def soul_uid(self) -> str | None:
        """Internal. Return the soul's `SoulInfo.uid`, or None if the soul does not exist."""
        return await self._read(lambda tx, soul: soul.uid, None)

    async def _append(self, entry: LogEntry, time: datetime, conversation: str | None) -> Event:
        def append(tx: Tx) -> Event:
            soul = souls.ensure(tx, self.soul_id)
            soul.join_conversation(tx, time, conversation)
            return LogTx(tx, soul).append([entry], time)[0]

        return await self._engine.write(append, about=self.soul_id)

    def _find(self, tx: Tx) -> SoulRow | None:
        return souls.find(tx, self.soul_id)

    def _select(self, filters: Filters) -> Selection:
        return Selection.of(filters, for_model=self._for_model)

    async def _embed_query(self, query: str) -> tuple[vectors.Space, vectors.Vector] | None:
        if self._indexer is None:
            return None
        text = await self._read(lambda tx, soul: ranking.without_names(tx, soul, query), "")
        return await self._indexer.for_search(self.soul_id, text) if text else None

    async def _read(self, work: Callable[[Tx, SoulRow], T], nothing: T) -> T:
        def read(tx: Tx) -> T:
            soul = self._find(tx)
            return work(tx, soul) if soul else nothing

        return await self._engine.read(read)

    def __repr__(self) -> str:
        return f"<EventLog of {self.soul_id!r}>"
