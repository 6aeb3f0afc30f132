"""`Subscription`: a soul's events as they commit."""

import threading
from collections import deque
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import Self

import anyio

from soulmem.core.errors import StoreError
from soulmem.store import souls
from soulmem.store.db.database import Tx
from soulmem.store.db.engine import Engine
from soulmem.store.events import Event
from soulmem.store.search import listing
from soulmem.store.search.filters import Selection

_PAGE = 100
_LONGEST_BLOCK = 0.5

# A soul's uid, if it is known, and the id of the last event that was looked at.
_Position = tuple[str | None, int]


class Subscription:
    """An async iterator of events, which ends when the store closes.

    It holds nothing between events, so it needs no closing, and a cancelled wait loses nothing.
    """

    def __init__(self, engine: Engine, soul_id: str, selection: Selection) -> None:
        self._engine, self._soul_id, self._selection = engine, soul_id, selection
        self._ready: deque[Event] = deque()
        self._position: _Position | None = None
        self._start: Future[_Position] = Future()
        self._ended = False
        if "after" in selection.filters:
            self._position = None, selection.filters["after"]
        elif not engine.closed:
            # "From now" must mean this call, which cannot await. The read is of one row; the
            # thread keeps a database that hangs from hanging the event loop too.
            threading.Thread(target=self._find_start, daemon=True).start()
            wait([self._start], _LONGEST_BLOCK)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while not (self._ready or self._is_over()):
            with self._engine.watch(self._soul_id) as changed:
                try:
                    if not await self._fetch() and not self._is_over():
                        await changed.wait()
                except StoreError:
                    if not self._is_over():
                        raise
        if self._ready:
            return self._ready.popleft()
        raise StopAsyncIteration

    async def aclose(self) -> None:
        """End the iteration."""
        self._ended = True
        self._ready.clear()

    def _is_over(self) -> bool:
        return self._ended or self._engine.closed

    def _find_start(self) -> None:
        try:
            with self._engine.database.transaction(write=False) as tx:
                soul = souls.find(tx, self._soul_id)
            self._start.set_result((soul.uid, soul.events) if soul else (None, 0))
        except Exception as error:
            self._start.set_exception(error)

    async def _fetch(self) -> bool:
        while self._position is None and not self._start.done():
            await anyio.sleep(0.01)
        uid, after = self._position or self._start.result()

        def read(tx: Tx) -> tuple[_Position, list[Event]]:
            if (soul := souls.find(tx, self._soul_id)) is None:
                return (uid, after), []
            last = after if uid in (None, soul.uid) else 0  # A recreated soul starts at 1.
            selection = replace(self._selection, filters={**self._selection.filters, "after": last})
            page = listing.select(tx, soul, selection, _PAGE, newest=False)
            return (soul.uid, page[-1].id if len(page) == _PAGE else max(last, soul.events)), page

        self._position, page = await self._engine.read(read)
        self._ready += page
        return bool(page)
