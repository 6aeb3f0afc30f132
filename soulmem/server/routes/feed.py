"""Streams a soul's events as they are committed. A client can resume after a disconnection."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Header, Query
from fastapi.responses import StreamingResponse

from soulmem import store
from soulmem.core.errors import StoreError
from soulmem.server import sse
from soulmem.server.access import AllowedId, Anyone, Caller
from soulmem.server.bodies import MAX_INTEGER
from soulmem.server.routes.events import Event
from soulmem.server.routes.souls import Soul
from soulmem.store import SoulInfo, events

router = APIRouter(tags=["Events"])

_POLL_SECONDS = 1
_BATCH = 200
_FOR_END_USERS = (
    *events.SAID,
    events.PROPOSAL,
    events.BLOCK_CHANGED,
    events.REWOUND,
    events.FORGOT,
)
_MARKS = ("incomplete", "truncated")


@router.get(
    "/souls/{soul_id}/feed",
    response_class=StreamingResponse,
    responses=sse.openapi_responses(
        "Server-sent events. Each unnamed one is an event of the log, under its id. `soul` gives "
        "the soul's summary, at first and after each revision. `deleted` ends the feed."
    ),
)
async def follow_events(
    caller: Anyone,
    soul_id: AllowedId,
    after: Annotated[
        int | None, Query(ge=0, le=MAX_INTEGER, description="An event's id. By default, from now.")
    ] = None,
    last_event_id: Annotated[
        int | None, Header(ge=0, le=MAX_INTEGER, description="Overrides `after`.")
    ] = None,
) -> StreamingResponse:
    """Follow a soul's events. To resume, send the last id that you got as `Last-Event-ID`.

    An end user gets the messages. Proposals, block changes and rewinds come without their text.
    """
    soul = caller.soul or await caller.host.get(soul_id)
    start = after if last_event_id is None else last_event_id
    if start is None:
        newest = await caller.host.store.event_log(soul_id).list(limit=1, newest=True)
        start = newest[0].id if newest else 0
    return sse.respond(_frames(caller, soul, start))


async def _frames(caller: Caller, soul: SoulInfo, after: int) -> AsyncIterator[str]:
    host, log = caller.host, caller.host.store.event_log(soul.id)
    types = None if caller.is_developer else _FOR_END_USERS
    # This id gives a client a place to resume from before it has had any event.
    yield sse.frame(Soul.model_validate(soul), "soul", str(after))
    written = time.monotonic()
    with suppress(StoreError):  # The client reconnects, and gets the error then.
        while not host.stopping:
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await anext(log.subscribe(after=after, types=types), None)
            batch = await log.list(after=after, types=types, limit=_BATCH)
            # Looked up after reading, so that no event of a new soul with this id gets through.
            now = await host.find(soul.id)
            if now is None or now.uid != soul.uid:
                yield sse.frame({"id": soul.id}, "deleted")
                return
            if caller.soul and now.token_version != caller.soul.token_version:
                return  # The client reconnects, and is told that its token was revoked.
            text = "".join(sse.frame(_visible_part(caller, e), id=str(e.id)) for e in batch)
            if now.revision != soul.revision:
                text += sse.frame(Soul.model_validate(now), "soul")
            soul, after = now, batch[-1].id if batch else after
            if text or time.monotonic() - written > sse.HEARTBEAT_SECONDS:
                yield text or sse.HEARTBEAT
                written = time.monotonic()


def _visible_part(caller: Caller, event: store.Event) -> Event:
    shown = Event.model_validate(event)
    if not caller.is_developer:
        shown.tags = []
        shown.text = event.text if event.type.startswith(events.SAID) else ""
        if event.type != events.AGENT_ACTION:
            marks = _MARKS if event.type == events.AGENT_MESSAGE else ()
            shown.data = {mark: True for mark in marks if event.data.get(mark)}
    return shown
