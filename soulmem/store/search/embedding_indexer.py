"""`EmbeddingIndexer`: embeds a store's events in the background, so that no commit waits."""

import math
from dataclasses import dataclass, field
from functools import partial

import anyio

from soulmem.core.errors import InvalidOutputError, ModelTimeoutError, SoulmemError, StoreError
from soulmem.store import souls
from soulmem.store.background import logger
from soulmem.store.db.database import Tx
from soulmem.store.db.engine import Engine
from soulmem.store.search import vectors
from soulmem.store.search.embedders import CheckedEmbedder
from soulmem.store.search.vectors import Space, Vector

WAIT_SECONDS = 5.0  # The seconds that a search waits for a soul's backlog, and for its own vector.
RETRY_SECONDS = 30.0

_PROBE = "The quick brown fox asked what we had for dinner last Tuesday."  # Never change it.
_BATCH = 32
_AT_ONCE = 4
_MOST_CURSORS = 10_000

# A soul's uid, and the id up to which its events have been embedded or refused.
_Cursor = tuple[str, int]


@dataclass(slots=True)
class _Run:
    """One background task that embeds a soul's new events."""

    started: float = field(default_factory=anyio.current_time)
    done: anyio.Event = field(default_factory=anyio.Event)
    stale: bool = True
    # Only the store's closing ends a run without setting this.
    error: Exception | None = field(
        default_factory=lambda: StoreError("The store is closed. Use it inside its `async with`.")
    )


class EmbeddingIndexer:
    """Embeds old events, new ones as they commit, and queries. A failure loses nothing."""

    def __init__(self, engine: Engine, embedder: CheckedEmbedder) -> None:
        self._engine, self._embedder = engine, embedder
        self._space: Space | None = None
        self._identifying = anyio.Lock()
        self._batches = anyio.Semaphore(_AT_ONCE)
        self._runs: dict[str, _Run] = {}
        self._cursors: dict[str, _Cursor] = {}
        self._failure = anyio.Event()
        self._failing = False
        self._paused_until = -math.inf
        engine.after_write = self.notice
        engine.background.start(self._sweep_after_each_failure)

    def notice(self, soul_id: str) -> None:
        """Start embedding a soul's new events, unless the embedder has just failed."""
        if anyio.current_time() >= self._paused_until:
            self._start(soul_id)

    async def catch_up(self, soul_id: str) -> None:
        """Return when all of a soul's events have been embedded, or raise why they were not."""
        self._cursors.pop(soul_id, None)  # What was refused is tried again.
        run = self._start(soul_id)
        await run.done.wait()
        if run.error:
            raise run.error

    async def for_search(self, soul_id: str, query: str) -> tuple[Space, Vector] | None:
        """Wait briefly for the soul's new events, then return a query's vector or None."""
        if anyio.current_time() < self._paused_until:
            return None
        run = self._start(soul_id)
        with anyio.move_on_after(
            max(run.started + WAIT_SECONDS - anyio.current_time(), WAIT_SECONDS / 10)
        ):
            await run.done.wait()
        if (run.done.is_set() and run.error) or not (space := self._space):
            return None
        started = anyio.current_time()
        try:
            with anyio.move_on_after(WAIT_SECONDS):
                return space, self._checked_length(space, [await self._embedder.query(query)])[0]
            raise ModelTimeoutError(f"The embedder gave no vector within {WAIT_SECONDS:g} s.")
        except SoulmemError as error:
            self._failed(error, started)
            return None

    def _start(self, soul_id: str) -> _Run:
        if (run := self._runs.get(soul_id)) is None:
            run = _Run()
            if self._engine.background.start(partial(self._work, soul_id, run)).done.is_set():
                run.done.set()
            else:
                self._runs[soul_id] = run
        run.stale = True
        return run

    async def _work(self, soul_id: str, run: _Run) -> None:
        started = run.started
        try:
            space = await self._identify()
            while run.stale:
                run.stale, started = False, anyio.current_time()
                if await self._embed_some(soul_id, space):
                    run.stale = True
            run.error = None
        except Exception as error:
            run.error = error
            self._failed(error, started)
        finally:
            del self._runs[soul_id]
            run.done.set()

    async def _identify(self) -> Space:
        async with self._identifying:
            if self._space is None:
                fingerprint = await self._embedder.fingerprint(_PROBE)
                self._space = await self._engine.write(lambda tx: vectors.space(tx, fingerprint))
                self._cursors.clear()
            return self._space

    async def _embed_some(self, soul_id: str, space: Space) -> bool:
        """Embed a soul's next batch, and return True if there may be more."""
        known, after = self._cursors.pop(soul_id, ("", 0))

        def read(tx: Tx) -> tuple[_Cursor, dict[int, str]]:
            if (soul := souls.find(tx, soul_id)) is None:
                return ("", 0), {}
            found = vectors.missing(tx, soul, space, after if soul.uid == known else 0, _BATCH)
            return (soul.uid, max(found) if len(found) == _BATCH else soul.events), found

        def write(tx: Tx) -> None:
            # A soul that was deleted meanwhile must not leave vectors behind.
            if (soul := souls.find(tx, soul_id)) and soul.uid == cursor[0]:
                vectors.add(tx, soul, space, embedded)

        cursor, texts = await self._engine.read(read)
        if wanted := {id: text for id, text in texts.items() if text.strip()}:
            async with self._batches:
                embedded = await self._embed(space, wanted)
            await self._engine.write(write)
            self._failing, self._paused_until = False, -math.inf
        self._cursors[soul_id] = cursor
        if len(self._cursors) > _MOST_CURSORS:
            del self._cursors[next(iter(self._cursors))]
        return len(texts) == _BATCH

    async def _embed(self, space: Space, texts: dict[int, str]) -> dict[int, Vector]:
        """Return the texts' vectors, leaving out any text that a working embedder refuses."""
        for _ in range(1 if len(texts) > 1 else 2):
            try:
                found = await self._embedder.texts(list(texts.values()))
            except SoulmemError as error:
                refusal = error
                await self._embedder.texts([_PROBE])  # This raises if the fault is the embedder's.
            else:
                return dict(zip(texts, self._checked_length(space, found), strict=True))
        if len(texts) == 1:
            logger.warning("Event %d is found by its words alone for now. %s", *texts, refusal)
            return {}
        items, half = list(texts.items()), len(texts) // 2
        first = await self._embed(space, dict(items[:half]))
        return first | await self._embed(space, dict(items[half:]))

    def _checked_length(self, space: Space, found: list[Vector]) -> list[Vector]:
        if odd := {len(vector) for vector in found} - {space.dimensions}:
            self._space = None  # It may be another model now.
            raise InvalidOutputError(
                f"The embedder gave {min(odd)} numbers for a text, and {space.dimensions} before. "
                "All of its vectors must have one length."
            )
        return found

    def _failed(self, error: Exception, started: float) -> None:
        if not self._failing:
            logger.warning("Search goes by words alone until embedding works again. %s", error)
        self._failing = True
        self._failure.set()
        # Pause after a slow failure, so that a hanging embedder does not delay every search.
        cost = anyio.current_time() - started
        self._paused_until = anyio.current_time() + (
            min(10 * cost, 60) if cost > WAIT_SECONDS / 5 else 0
        )

    async def _sweep_after_each_failure(self) -> None:
        while True:
            started = anyio.current_time()
            try:
                await self._sweep()
            except SoulmemError as error:
                self._failed(error, started)
            await self._failure.wait()
            await anyio.sleep(RETRY_SECONDS)
            self._failure = anyio.Event()

    async def _sweep(self) -> None:
        space, after = await self._identify(), 0
        while page := await self._engine.read(
            partial(vectors.souls_behind, space=space, after=after, limit=500)
        ):
            for _, soul_id, behind in page:
                if behind:
                    await self.catch_up(soul_id)
            after = page[-1][0]
