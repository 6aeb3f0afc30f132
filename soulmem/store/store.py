"""`open_store` and `Store`: everything that can be done with a store apart from running a soul."""

import os
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal, TypeVar

from soulmem.core.block import Block
from soulmem.core.core_memory import CoreMemory
from soulmem.core.errors import BlockError, UsageError
from soulmem.core.frozen import clean_text
from soulmem.core.memory import Memory
from soulmem.core.support.checks import check_choice
from soulmem.core.working_memory import WorkingMemory
from soulmem.store import blocks, deletion, history, souls
from soulmem.store.background import in_thread
from soulmem.store.clock import Clock, SystemClock
from soulmem.store.db.database import Database, Tx
from soulmem.store.db.engine import Engine
from soulmem.store.db.sqlite import SQLite
from soulmem.store.history import BlockChange, Changes, Revision
from soulmem.store.ids import no_such_soul
from soulmem.store.knowledge import KnowledgeBase
from soulmem.store.ledger.reports import LedgerReports
from soulmem.store.log import EventLog
from soulmem.store.mind import Mind
from soulmem.store.requests.read import request
from soulmem.store.resume import resume_unfinished_work
from soulmem.store.revisions import load
from soulmem.store.revisions.commit import Cause, commit
from soulmem.store.search.embedders import CheckedEmbedder, EmbedderLike
from soulmem.store.search.embedding_indexer import EmbeddingIndexer
from soulmem.store.souls import SoulInfo, SoulRow
from soulmem.store.transfer import operations
from soulmem.store.transfer.export import restore, restore_chat

T = TypeVar("T")

Location = str | os.PathLike[str] | None


class Store(LedgerReports):
    """An open store. Get one from `open_store`; many souls and tasks can share it."""

    def __init__(self, engine: Engine, indexer: EmbeddingIndexer | None) -> None:
        self._engine, self._indexer = engine, indexer
        self.clock = engine.clock

    @property
    def location(self) -> str:
        """The store's path, or its URL without the password."""
        return self._engine.database.location

    # Working memories, for those who use steps without souls

    async def save(self, key: str, memory: WorkingMemory) -> None:
        """Store a working memory under a key. Only what changed since the last save is written."""
        if not isinstance(memory, WorkingMemory):
            raise UsageError(f"save takes a key and a WorkingMemory, not {type(memory).__name__}.")

        def save(tx: Tx) -> None:
            row = souls.ensure(tx, key, "saved")
            head = load.head(tx, row, CoreMemory) if row.revision >= 0 else None
            commit(tx, row, head, Mind(memory), Cause("saved", self.clock.now()))

        await self._engine.write(save)

    async def load(
        self, key: str, blocks_type: type[CoreMemory] = CoreMemory
    ) -> WorkingMemory | None:
        """Return the working memory that was last saved under a key, or None."""

        def read(tx: Tx) -> WorkingMemory | None:
            row = souls.find(tx, key, "saved")
            return load.head(tx, row, blocks_type).mind.memory if row else None

        return await self._engine.read(read)

    # Souls

    async def souls(
        self, blueprint: str | None = None, *, after: str = "", limit: int | None = None
    ) -> list[str]:
        """Return the ids of all souls, or of one blueprint's, in order. `after` is for paging."""
        return [soul.id for soul in await self.describe_souls(blueprint, after=after, limit=limit)]

    async def describe_souls(
        self,
        blueprint: str | None = None,
        *,
        after: str = "",
        limit: int | None = None,
        containing: str = "",
    ) -> list[SoulInfo]:
        """Like `souls`, but with each one's blueprint, revision and last activity.

        With `containing`, only the ids that contain that text are listed, whatever its case.
        """
        after, part = clean_text(after), clean_text(containing, "containing")
        return await self._engine.read(lambda tx: souls.listing(tx, blueprint, after, limit, part))

    async def describe_soul(self, soul_id: str) -> SoulInfo | None:
        """Return a summary of one soul, or None if there is no such soul."""
        row = await self._engine.read(lambda tx: souls.find(tx, soul_id))
        return souls.describe(row) if row else None

    async def souls_with_work(self, blueprint: str) -> list[str]:
        """Return the ids of the souls that have a timer due or a perception waiting."""
        now = self.clock.now()
        return await self._engine.read(lambda tx: souls.with_work(tx, blueprint, now))

    def event_log(self, soul_id: str) -> EventLog:
        """Return a soul's event log."""
        return EventLog(self._engine, self._indexer, soul_id)

    def knowledge(self, name: str) -> KnowledgeBase:
        """Return a knowledge base. A blueprint's souls share the one that has its name."""
        return KnowledgeBase(self.event_log(souls.KNOWLEDGE), name)

    async def get_block(self, id: str) -> Block:
        """Return the current state of any soul's block. Raises `BlockError` for an unknown id."""
        if block := await self._engine.read(lambda tx: blocks.get(tx, clean_text(id))):
            return block
        raise BlockError(f"There is no block with the id {id!r}. See soul.memory.blocks[label].id.")

    async def block_owner(self, id: str) -> str | None:
        """Return the id of the soul that a block belongs to, or None if it is shared or unknown."""
        return await self._engine.read(lambda tx: blocks.owner(tx, clean_text(id)))

    async def mind(self, soul_id: str, revision: int | None = None) -> Mind:
        """Return a soul's memory, process, state and timers: now, or at a revision."""

        def read(tx: Tx, soul: SoulRow) -> Mind:
            if revision is None:
                return load.head(tx, soul, CoreMemory).mind
            return load.version(tx, soul, revision, CoreMemory).mind

        return await self._read(soul_id, read)

    async def history(
        self, soul_id: str, *, before: int | None = None, limit: int | None = None
    ) -> list[Revision]:
        """Return a soul's revisions, oldest first: all, or the last `limit` below `before`."""
        return await self._read(
            soul_id, lambda tx, soul: history.revisions(tx, soul, before, limit)
        )

    async def changes(self, soul_id: str, revision: int) -> Changes:
        """Return the records and blocks that one revision changed."""
        return await self._read(soul_id, lambda tx, soul: history.changes(tx, soul, revision))

    async def request(self, soul_id: str, revision: int, number: int = 0) -> tuple[Memory, ...]:
        """Return the messages of a request that a revision sent. They count from 0, as sent."""
        return await self._read(soul_id, lambda tx, soul: request(tx, soul, revision, number))

    async def block_history(
        self,
        soul_id: str,
        label: str | None = None,
        *,
        after: int = -1,
        before: int | None = None,
        limit: int | None = None,
    ) -> list[BlockChange]:
        """Return the last `limit` changes to one block or all between revisions, oldest first."""

        def read(tx: Tx, soul: SoulRow) -> list[BlockChange]:
            name = label and clean_text(label)
            return history.block_changes(tx, soul, name, after=after, before=before, limit=limit)

        return await self._read(soul_id, read)

    async def export_soul(self, soul_id: str) -> dict[str, Any]:
        """Return a whole soul, with its history and log, as JSON data."""
        return await operations.export_soul(self._engine, soul_id)

    async def import_soul(self, export: Mapping[str, Any], soul_id: str | None = None) -> str:
        """Add an exported soul, under its own id or another, and return the id. All or nothing."""
        return await operations.add_soul(self._engine, lambda tx: restore(tx, export, soul_id))

    async def import_chat(self, soul_id: str, memory: WorkingMemory) -> None:
        """Add a soul that starts from a past chat. The first blueprint to open it adopts it."""
        now = self.clock.now()
        await operations.add_soul(self._engine, lambda tx: restore_chat(tx, soul_id, memory, now))

    async def delete(self, soul_id: str, *, kind: Literal["soul", "saved"] | None = None) -> None:
        """Permanently remove a soul or a saved memory, and clear its bytes from a SQLite file.

        If the store has both under this name, `kind` must say which one to remove.
        """
        check_choice("kind", kind, ("soul", "saved", None))
        spaces = [kind] if kind else ["soul", "saved"]

        def delete(tx: Tx) -> None:
            rows = [row for space in spaces if (row := souls.find(tx, soul_id, space))]
            if not rows:
                raise no_such_soul(soul_id)
            if len(rows) > 1:
                raise UsageError(
                    f"{soul_id!r} is both a soul and a saved memory, so nothing was deleted. "
                    'Pass kind="soul" or kind="saved".'
                )
            deletion.begin(tx, rows[0])

        await self._engine.write(delete, about=soul_id)
        await deletion.finish(self._engine)

    async def _read(self, soul_id: str, work: Callable[[Tx, SoulRow], T]) -> T:
        return await self._engine.read(lambda tx: work(tx, souls.get(tx, soul_id)))

    def __repr__(self) -> str:
        return f"<Store {self.location}>"


@asynccontextmanager
async def open_store(
    path_or_url: Location = None,
    embedder: EmbedderLike | None = None,
    *,
    clock: Clock | None = None,
) -> AsyncIterator[Store]:
    """Open a SQLite file or a `postgresql://` URL, creating it if necessary. None means memory.

    With an `embedder`, search also matches meaning. It is an `Embedder`, a function from texts to
    vectors, or a name: "local", "local/HUB_ID_OR_FOLDER", "openai/NAME" or "ollama/NAME".
    """
    checked = None if embedder is None else CheckedEmbedder(embedder)
    engine = Engine(await in_thread(lambda: _connect(path_or_url)), clock or SystemClock())
    try:
        await resume_unfinished_work(engine)
        yield Store(engine, EmbeddingIndexer(engine, checked) if checked else None)
    finally:
        await engine.aclose()


def engine_of(store: Store) -> Engine:
    """Return a store's engine. Outside the store, only the SQL of the workers needs it."""
    return store._engine


async def describe_before_writing(store: Store, soul_id: str) -> SoulInfo | None:
    """Like `Store.describe_soul`, and cheaper under load, but it may wait for other writers."""
    row = await store._engine.read_with_writers(lambda tx: souls.find(tx, soul_id))
    return souls.describe(row) if row else None


def as_open(
    store: Store | Location, clock: Clock | None = None, embedder: EmbedderLike | None = None
) -> AbstractAsyncContextManager[Store]:
    """Like `open_store`, but a store that is already open is used as it is and left open."""
    if isinstance(store, Store):
        return nullcontext(store)
    return open_store(store, clock=clock, embedder=embedder)


def check_embedder(store: Store | Location, embedder: EmbedderLike | None) -> None:
    """Raise `UsageError` if an embedder is given for a store that is already open."""
    if embedder is not None and isinstance(store, Store):
        raise UsageError("An open store has its own embedder. Pass it to open_store instead.")


def _connect(location: Location) -> Database:
    if not isinstance(location, str | os.PathLike | None) or location == "":
        raise UsageError(f"A store is a path, a URL, or None for memory, not {location!r:.80}.")
    if isinstance(location, str):
        location = location.removeprefix("sqlite:///")
        if re.match(r"postgres(ql)?://", location):
            from soulmem.store.db.postgres import Postgres

            return Postgres(location)
        if url := re.match(r"([\w+]+)://", location):
            raise UsageError(f"Cannot open a {url[1]}:// store. Use a file or a postgresql:// URL.")
    return SQLite(None if location is None or location == ":memory:" else Path(location))
