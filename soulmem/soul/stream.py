"""`ReplyStream`: a soul's reply as it is spoken."""

from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Literal, Self, overload

import anyio
from anyio.lowlevel import checkpoint

from soulmem.core.errors import UsageError
from soulmem.core.step.ask import ToolProgress
from soulmem.soul.reply import Action, Listener, Piece, StartOver, TurnReply
from soulmem.store.background import Background, Task
from soulmem.store.db.engine import Signal

Item = str | Action | StartOver | ToolProgress
_Queued = tuple[Piece, anyio.Event] | Action | StartOver | ToolProgress

_PIECES_AT_ONCE = 64


class _StreamListener(Listener):
    """Holds the turn until each piece is read, so `delivered` is exactly what the client got."""

    def __init__(self) -> None:
        super().__init__()
        self.offered = Signal()
        self.restarts = 0
        self._items: deque[_Queued] = deque()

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

    def report(self, progress: ToolProgress) -> None:
        self._offer(progress)

    def start_over(self) -> None:
        self._offer(StartOver())

    def take(self) -> Item | None:
        """Return the next item, or None if there is none yet."""
        item = self._items.popleft() if self._items else None
        if isinstance(item, StartOver):
            self.delivered.clear()
            self.restarts += 1
        if not isinstance(item, tuple):
            return item
        self.delivered.append(item[0])
        item[1].set()
        return item[0].text

    def _offer(self, item: _Queued) -> None:
        self._items.append(item)
        self.offered.set()


class _PushingListener(Listener):
    """Hands each item over at once, to a reader that takes them all."""

    def __init__(self, put: Callable[[Item], object], tools: bool) -> None:
        super().__init__()
        self._put, self._tools = put, tools

    async def say(self, piece: Piece) -> None:
        self.delivered.append(piece)
        self._put(piece.text)
        if not len(self.delivered) % _PIECES_AT_ONCE:  # A model that never waits must not hog.
            await checkpoint()

    def emit(self, action: Action) -> None:
        self._put(action)

    def report(self, progress: ToolProgress) -> None:
        if self._tools:
            self._put(progress)

    def start_over(self) -> None:
        super().start_over()
        self._put(StartOver())


class ReplyStream:
    """A running turn. Iterate for its text inside `async with`, then await `result()`.

    Leaving early cancels the turn, and the soul remembers only the speech that you had read.
    """

    def __init__(
        self, background: Background, submit: Callable[[Listener], Awaitable[TurnReply]]
    ) -> None:
        self._background = background
        self._submit = submit
        self._listener = _StreamListener()
        self._task: Task | None = None
        self._outcome: TurnReply | BaseException | None = None

    @property
    def text(self) -> str:
        """The text that has been read so far."""
        return "".join(piece.text for piece in self._listener.delivered)

    @property
    def restarts(self) -> int:
        """How often the turn has restarted (see `StartOver`). Each restart clears `text`."""
        return self._listener.restarts

    async def __aenter__(self) -> Self:
        self._task = self._task or self._background.start(partial(self._run, self._listener))
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        if self._task is not None:
            await self._task.stop()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        while not isinstance(item := await self._next(), str):
            pass
        return item

    @overload
    def items(
        self, *, tools: Literal[False] = False
    ) -> AsyncIterator[str | Action | StartOver]: ...
    @overload
    def items(self, *, tools: bool) -> AsyncIterator[Item]: ...
    def items(self, *, tools: bool = False) -> AsyncIterator[Item]:
        """Iterate over the text and the actions in order, and any `StartOver`.

        With `tools`, there is also a `ToolStarted` and a `ToolEnded` for each tool call.
        """
        return _Items(self._next, tools)

    async def result(self) -> TurnReply:
        """Read the rest, and return the reply once its turn has committed."""
        while not isinstance(self._outcome, TurnReply):
            async for _ in self:
                pass
        return self._outcome

    async def _run(self, listener: Listener) -> None:
        try:
            self._outcome = await self._submit(listener)
        except Exception as error:
            self._outcome = error
        finally:
            self._listener.offered.set()

    async def _next(self) -> Item:
        if self._task is None:
            raise UsageError("Read a reply inside `async with soul.stream(...) as stream:`.")
        while (item := self._listener.take()) is None:
            if isinstance(self._outcome, TurnReply):
                raise StopAsyncIteration
            if self._outcome is not None:
                raise self._outcome
            if self._task.done.is_set():
                raise UsageError(
                    "The turn was cancelled, because its stream or its soul was closed. "
                    "Await result() inside the `async with`."
                )
            await self._listener.offered.wait()
        return item


async def push(stream: ReplyStream, put: Callable[[Item], object], *, tools: bool) -> TurnReply:
    """Run a stream's turn, and call `put` with each item. That costs less than reading it."""
    listener = _PushingListener(put, tools)
    stream._task = stream._background.start(partial(stream._run, listener))
    async with stream:
        await stream._task.done.wait()
        return await stream.result()


class _Items:
    def __init__(self, next_item: Callable[[], Awaitable[Item]], tools: bool) -> None:
        self._next_item, self._tools = next_item, tools

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Item:
        while isinstance(item := await self._next_item(), ToolProgress) and not self._tools:
            pass
        return item
