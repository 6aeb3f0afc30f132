"""Runs a turn in its own task, so that it finishes even if the client disconnects."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

from soulmem.core.content import Content
from soulmem.core.errors import (
    ContextOverflowError,
    ModelError,
    RateLimitError,
    SoulmemError,
)
from soulmem.core.step.ask import ToolProgress
from soulmem.server.access import Caller
from soulmem.server.errors import ApiError, to_api_error
from soulmem.server.sse import HEARTBEAT_SECONDS
from soulmem.soul import Action, Perception, ReplyStream, Soul, StartOver, TurnReply
from soulmem.soul.errors import RefusedError, describe
from soulmem.soul.stream import push
from soulmem.store.background import logger
from soulmem.store.zones import zone_name

Item = str | Action | StartOver | ToolProgress | TurnReply | Exception
"""An item of a `ReplyStream`. The last item of a turn is its reply or its error."""

_GATHER_SECONDS = 0.08  # Words that follow each other faster than this share a write.

_FAILURES: dict[type[Exception], tuple[int, str]] = {
    RateLimitError: (429, "rate_limit_exceeded"),
    ContextOverflowError: (400, "context_length_exceeded"),
    TimeoutError: (504, "timeout"),
    ModelError: (502, "model_error"),
}


class Operation(NamedTuple):
    """A way to start a turn: the method to await, and the one to stream, if there is one.

    One that `adds` input to the conversation creates the soul, if the developer asks for it.
    """

    run: Callable[[Soul], Awaitable[Any]]
    stream: Callable[[Soul], ReplyStream] | None = None
    adds: bool = False


def sending(message: Perception) -> Operation:
    """Return the operation that sends a message."""
    return Operation(lambda soul: soul.send(message), lambda soul: soul.stream(message), adds=True)


def hearing(message: Perception) -> Operation:
    """Return the operation that has a message heard. Its reply is empty."""

    async def hear(soul: Soul) -> TurnReply:
        return TurnReply(await soul.hear(message))

    return Operation(hear, adds=True)


def regenerating(if_revision: int | None = None) -> Operation:
    """Return the operation that answers the last message again."""
    return Operation(
        lambda soul: soul.regenerate(if_revision=if_revision),
        lambda soul: soul.stream_regenerate(if_revision=if_revision),
    )


def editing(id: str, content: Content | Perception, if_revision: int | None = None) -> Operation:
    """Return the operation that replaces the message that was sent with `id`."""
    return Operation(
        lambda soul: soul.edit(id, content, if_revision=if_revision),
        lambda soul: soul.stream_edit(id, content, if_revision=if_revision),
    )


class RunningTurn:
    """Starts a turn at once. With `tools`, its items include the progress of tool calls.

    A `zone` is stored as the soul's own before the turn.
    """

    def __init__(
        self,
        caller: Caller,
        soul_id: str,
        start: Perception | Operation,
        *,
        streamed: bool,
        tools: bool = False,
        zone: str | None = None,
    ) -> None:
        self._caller, self._soul_id = caller, soul_id
        self._operation = sending(start) if isinstance(start, Perception) else start
        self._streamed, self._tools, self._zone = streamed, tools, zone_name(zone)
        self._items: list[Item] = []
        self._arrived, self._ended = asyncio.Event(), asyncio.Event()
        caller.start(self._run())

    async def reply(self) -> TurnReply:
        """Wait for the committed reply, or raise the turn's error."""
        while True:
            for item in await self._next_batch():
                if isinstance(item, Exception):
                    raise item
                if isinstance(item, TurnReply):
                    return item

    async def batches(self) -> AsyncIterator[list[Item]]:
        """Return an iterator of the turn's items in batches. An empty batch is a heartbeat.

        If the first item is an error it is raised here, while it can still set the HTTP status.
        """
        first = await self._next_batch()
        if first and isinstance(first[0], Exception):
            raise first[0]

        async def follow(batch: list[Item]) -> AsyncIterator[list[Item]]:
            yield batch
            while not (batch and isinstance(batch[-1], TurnReply | Exception)):
                await _wait(self._ended, _GATHER_SECONDS)
                yield (batch := await self._next_batch())

        return follow(first)

    async def _next_batch(self) -> list[Item]:
        await _wait(self._arrived, HEARTBEAT_SECONDS)
        self._arrived.clear()
        items, self._items = self._items, []
        return items

    def _put(self, item: Item) -> None:
        self._items.append(item)
        self._arrived.set()
        if isinstance(item, TurnReply | Exception):
            self._ended.set()

    async def _run(self) -> None:
        create = self._caller.is_developer and self._operation.adds
        try:
            async with self._caller.host.soul(self._soul_id, create=create) as soul:
                if self._zone is not None:
                    await soul.set_zone(self._zone)
                try:
                    self._put(await self._run_turn(soul))
                except Exception as error:
                    self._put(self._to_api_error(error))
        except Exception as error:
            self._put(error)
        except asyncio.CancelledError:
            self._put(ApiError(503, "stopping", "The server stopped before the turn had ended."))
            raise

    async def _run_turn(self, soul: Soul) -> TurnReply:
        if not self._streamed or self._operation.stream is None:
            reply: TurnReply = await self._operation.run(soul)
            return reply
        return await push(self._operation.stream(soul), self._put, tools=self._tools)

    def _to_api_error(self, error: Exception) -> ApiError:
        if isinstance(error, RefusedError):
            return to_api_error(error)
        trace = None if isinstance(error, SoulmemError) else error
        logger.error("A turn of %r failed: %s", self._soul_id, describe(error), exc_info=trace)
        status, code = next(
            (answer for kind, answer in _FAILURES.items() if isinstance(error, kind)),
            (500, "turn_failed"),
        )
        # An error may quote the model's private thoughts, which an end user must not see.
        name = self._caller.host.blueprint.name
        message = describe(error) if self._caller.is_developer else f"{name} could not reply."
        # The model call was already retried, so tell OpenAI's clients not to repeat the turn.
        return ApiError(status, code, message, headers={"X-Should-Retry": "false"})


async def _wait(event: asyncio.Event, seconds: float) -> None:
    if not event.is_set():
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await event.wait()
