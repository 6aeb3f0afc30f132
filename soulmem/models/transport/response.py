"""Reads an HTTP response to its text and its reply, and always gives the connection back."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, Protocol

import anyio

from soulmem.core.errors import TruncatedError
from soulmem.core.model import Reply
from soulmem.models.metering import note_response
from soulmem.models.transport.events import EventReader
from soulmem.models.transport.failures import Failure, reported, unreachable
from soulmem.models.transport.replies import ReplyBuilder
from soulmem.models.transport.retries import Items

_LINGER_SECONDS = 0.25


class ReplyFilter(Protocol):
    """Changes a reply while it streams. What `feed` returned must start the finished text."""

    def feed(self, text: str) -> str:
        """Take the next piece of text, and return the text that is now certain."""

    def finish(self, reply: Reply) -> Reply:
        """Take the whole reply, of which the end may not have been fed, and return it changed."""


async def read_response(
    send: Callable[[], Awaitable[Any]],
    builder: ReplyBuilder,
    *,
    stream: bool,
    filters: Sequence[ReplyFilter] = (),
) -> Items:
    """Yield the pieces of text if `stream` is set, and then the reply. Raise `Failure`."""
    events = EventReader(json_lines=builder.json_lines)
    response = await send()
    note_response(builder)
    chunks, ended = response.aiter_bytes(), False
    dropped: Failure | None = None
    try:
        while not (ended or events.done or builder.ended):
            try:
                chunk = await anext(chunks, None)
            except Exception as error:  # A user's own client may bring its own kinds of error.
                chunk, dropped = None, unreachable(error, answering=True)
                if not events.streamed:
                    raise dropped from None
            ended = chunk is None
            found = events.feed(chunk) if chunk else []
            for event in found + events.flush() if ended or events.done else found:
                if (text := builder.add(event)) and stream:
                    for each in filters:
                        text = each.feed(text)
                    if text:
                        yield text
        if not ended:  # A connection is used again only if its body was read to the end.
            with anyio.move_on_after(_LINGER_SECONDS), suppress(Exception):
                await anext(chunks, None)
    except Failure as failure:
        failure.headers = response.headers
        raise
    finally:
        if not (ended and response.is_closed):
            with anyio.CancelScope(shield=True):
                await chunks.aclose()
                await response.aclose()
    if dropped and not (events.done or builder.finish_reason):
        raise dropped
    reply = _finish(events, builder, response)
    for each in filters:
        reply = each.finish(reply)
    yield reply


def _finish(events: EventReader, builder: ReplyBuilder, response: Any) -> Reply:
    streamed = events.streamed
    if not builder.answered:
        if events.stray:
            raise reported(events.stray)
        streamed = streamed or "event-stream" in response.headers.get("content-type", "")
    closed = events.done and not (builder.needs_finish_reason and builder.answered)
    if streamed and not closed and not builder.finish_reason:
        raise Failure("The stream ended before the reply was whole. Try again.", TruncatedError)
    return builder.finish()
