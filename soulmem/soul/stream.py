"""`ReplyStream`: a soul's reply as it is spoken."""

from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Self

import anyio

from soulmem.core.errors import UsageError
from soulmem.soul.reply import Action, Listener, Piece, StartOver, TurnReply
from soulmem.store.background import Background, Job
from soulmem.store.db.engine import Signal

Item = str | Action | StartOver


class _Handover(Listener):
    """The turn waits until each piece is taken, so `delivered` is exactly what the client got."""

    def __init__(self) -> None:
        super().__init__()
        self.offered = Signal()
        self.used = False
        self.restarts = 0
        self._items: deque[tuple[Piece, anyio.Event] | Action | StartOver] = deque()

    async def say(self, piece: Piece) -> None:
        offer = (piece, anyio.Event())
        self._offer(offer)
        try:
            await offer[1].wait()
        finally:
            if not offer[1].is_set():
                self._items.remove(offer)

    def emit(self, action: Action) -> None:
        self._offer(action)

    def start_over(self) -> None:
        self._offer(StartOver())

    def replay(self, reply: TurnReply) -> None:
        """Offer a reply that was not spoken here, because its id had been answered before."""
        if reply.text:
            self._offer((Piece(reply.text, 0), anyio.Event()))
        for action in reply.actions:
            self._offer(action)

    def take(self) -> Item | None:
        """The next item, if one is on offer."""
        item = self._items.popleft() if self._items else None
        if isinstance(item, StartOver):
            self.delivered.clear()
            self.restarts += 1
        if not isinstance(item, tuple):
            return item
        self.delivered.append(item[0])
        item[1].set()
        return item[0].text

    def _offer(self, item: tuple[Piece, anyio.Event] | Action | StartOver) -> None:
        self.used = True
        self._items.append(item)
        self.offered.set()


class ReplyStream:
    """A running turn. Iterate for its text inside `async with`, then await `result()`.

    Leaving early cancels the turn, and the soul remembers just what you had read.
    """

    def __init__(
        self, background: Background, submit: Callable[[Listener], Awaitable[TurnReply]]
    ) -> None:
        self._background = background
        self._submit = submit
        self._handover = _Handover()
        self._job: Job | None = None
        self._outcome: TurnReply | BaseException | None = None

    @property
    def text(self) -> str:
        """The text that has been read so far."""
        return "".join(piece.text for piece in self._handover.delivered)

    @property
    def restarts(self) -> int:
        """How often the speech has started over because a worker was lost. `text` does so too."""
        return self._handover.restarts

    async def __aenter__(self) -> Self:
        self._job = self._job or self._background.start(self._run)
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        if self._job is not None:
            await self._job.stop()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        while not isinstance(item := await self._next(), str):
            pass
        return item

    def items(self) -> AsyncIterator[Item]:
        """The text and the emitted actions as they came, and with workers any `StartOver`."""
        return _Items(self._next)

    async def result(self) -> TurnReply:
        """Read the rest, and return the reply once its turn has committed."""
        while not isinstance(self._outcome, TurnReply):
            async for _ in self:
                pass
        return self._outcome

    async def _run(self) -> None:
        try:
            self._outcome = reply = await self._submit(self._handover)
            if not self._handover.used:
                self._handover.replay(reply)
        except Exception as error:
            self._outcome = error
        finally:
            self._handover.offered.set()

    async def _next(self) -> Item:
        if self._job is None:
            raise UsageError("Read a reply inside `async with soul.stream(...) as stream:`.")
        while (item := self._handover.take()) is None:
            if isinstance(self._outcome, TurnReply):
                raise StopAsyncIteration
            if self._outcome is not None:
                raise self._outcome
            if self._job.done.is_set():
                raise UsageError(
                    "The turn was cancelled, because its stream or its soul was closed. "
                    "Await result() inside the `async with`."
                )
            await self._handover.offered.wait()
        return item


class _Items:
    def __init__(self, next_item: Callable[[], Awaitable[Item]]) -> None:
        self._next_item = next_item

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Item:
        return await self._next_item()
