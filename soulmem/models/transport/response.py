"""Reads an HTTP response to its text and its reply, and always gives the connection back."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio

from soulmem.core.errors import TruncatedError
from soulmem.core.model import Reply
from soulmem.models.chat.replies import ReplyBuilder
from soulmem.models.transport.events import EventReader
from soulmem.models.transport.failures import Failure, reported, unreachable
from soulmem.models.transport.schemas import WireSchema
from soulmem.models.transport.typed_text import Unwrap, check_whole

_LINGER_SECONDS = 0.25


async def read_response(
    send: Callable[[], Awaitable[Any]],
    *,
    stream: bool,
    schema: WireSchema | None = None,
    translate: Callable[[Any], Any] | None = None,
    notice: Callable[[str, WireSchema], None] | None = None,
) -> AsyncGenerator[str | Reply, None]:
    """Yield the pieces of text if `stream` is set, and then the reply.

    `translate` puts another provider's events in OpenAI's form. `notice` sees a typed reply raw.
    """
    events, builder = EventReader(), ReplyBuilder()
    unwrap = Unwrap(schema) if schema and schema.wrapped else None
    response = await send()
    chunks, ended = response.aiter_bytes(), False
    dropped: Failure | None = None
    try:
        while not ended and not events.done:
            try:
                chunk = await anext(chunks, None)
            except Exception as error:  # A user's own client may bring its own kinds of error.
                chunk, dropped = None, unreachable(error, answering=True)
                if not events.streamed:
                    raise dropped from None
            ended = chunk is None
            found = events.feed(chunk) if chunk else []
            for event in found + events.flush() if ended or events.done else found:
                text = builder.add(translate(event) if translate else event)
                if text and (text := unwrap.feed(text) if unwrap else text) and stream:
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
    if schema and not reply.tool_calls and not reply.incomplete:
        if not builder.finish_reason:
            check_whole(reply.text)
        if notice:
            notice(reply.text, schema)
    yield unwrap.finish(reply) if unwrap else reply


def _finish(events: EventReader, builder: ReplyBuilder, response: Any) -> Reply:
    streamed = events.streamed
    if not builder.answered:
        if events.stray:
            raise reported(events.stray)
        streamed = streamed or "event-stream" in response.headers.get("content-type", "")
    if streamed and not events.done and not builder.finish_reason:
        raise Failure("The stream ended before the reply was whole. Try again.", TruncatedError)
    return builder.finish()
