"""`Stream`: a step's text as it arrives, and then its result."""

import time
from collections.abc import AsyncIterator
from typing import Any, Generic, Self, TypeVar

import anyio
from pydantic_core import from_json

from soulmem.core.errors import TruncatedError, UsageError
from soulmem.core.step.ask import Outcome, Progress, Run, ToolProgress
from soulmem.core.working_memory import WorkingMemory

V = TypeVar("V")

# Parsing after every piece would be quadratic. Parsing after each tenth of growth is linear.
_PARTIAL_GROWTH = 1.1
_PARTIAL_SECONDS = 0.05


class Stream(Generic[V]):
    """A running step. Use it with `async with`, so that leaving early closes the request.

    There is no background task: the reply is read only while you iterate or await `result()`.
    """

    def __init__(self, run: Run, progress: Progress[V]) -> None:
        self._run = run
        self._progress = progress
        self._outcome: Outcome[V] | None = None
        self._failure: Exception | None = None
        self._reading = False

    @property
    def step(self) -> str:
        """The name of the step."""
        return self._run.name

    @property
    def text(self) -> str:
        """The text that has arrived so far."""
        return "".join(self._run.pieces)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        while not isinstance(item := await self._read(), str):
            if item is None:
                raise StopAsyncIteration
        self._run.shown = len(self._run.pieces)
        return item

    async def items(self, *, tools: bool = False) -> AsyncIterator[str | ToolProgress]:
        """Yield the text, and with `tools`, a `ToolStarted` and a `ToolEnded` for each call."""
        while (item := await self._read()) is not None:
            if tools or isinstance(item, str):
                self._run.shown = len(self._run.pieces)
                yield item

    def partials(self) -> AsyncIterator[Any]:
        """Yield the typed reply so far as plain data. It is for display, and not validated."""
        return _Partials(self)

    async def result(self) -> tuple[WorkingMemory, V]:
        """Read the rest of the reply, and return what awaiting the step would have."""
        while self._outcome is None:
            await self._read()
        return self._outcome.memory, self._outcome.value

    async def aclose(self) -> None:
        """Close the request. If the reply was not read to its end, there will be no result."""
        if self._outcome is None and self._failure is None:
            self._failure = UsageError(
                "The stream was closed before its reply ended, so it has no result. "
                "Await result() inside the `async with`, or use .text for what arrived."
            )
        with anyio.CancelScope(shield=True):
            await self._progress.aclose()

    async def _read(self) -> str | ToolProgress | None:
        if self._outcome is not None:
            return None
        if self._failure is not None:
            raise self._failure
        if self._reading:
            raise UsageError("Two tasks are reading one stream. Read it in one, and pass text on.")
        self._reading = True
        try:
            item = await anext(self._progress)
        except BaseException as error:
            # A failed or cancelled generator looks finished on the next read.
            cut = TruncatedError("A read of this stream was cancelled. Run the step again.")
            self._failure = error if isinstance(error, Exception) else cut
            raise
        finally:
            self._reading = False
        if isinstance(item, str):
            self._run.pieces.append(item)
        if not isinstance(item, Outcome):
            return item
        self._outcome = item
        await self.aclose()
        return None


class _Partials:
    """The iterator of `partials`. A generator would need closing after a `break`."""

    def __init__(self, stream: Stream[Any]) -> None:
        self._stream = stream
        self._size = self._parsed_size = 0
        self._parsed_at = time.monotonic()
        self._last: list[Any] = []

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        async for text in self._stream:
            self._size += len(text)
            grown = self._size >= self._parsed_size * _PARTIAL_GROWTH
            if (grown or time.monotonic() - self._parsed_at >= _PARTIAL_SECONDS) and self._parse():
                return self._last[0]
        if self._size > self._parsed_size and self._parse():
            return self._last[0]
        raise StopAsyncIteration

    def _parse(self) -> bool:
        """Parse the text so far. Return True if the result has changed."""
        self._parsed_size, self._parsed_at = self._size, time.monotonic()
        try:
            parsed = [from_json(self._stream.text, allow_partial="trailing-strings")]
        except ValueError:
            return False
        changed, self._last = parsed != self._last, parsed
        return changed
