"""Routes that list, search and count a soul's events."""

from datetime import UTC, date, datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Query
from pydantic import AwareDatetime, Field

from soulmem.server.access import Developer, PathParam
from soulmem.server.bodies import Before, Limit, Output, Page, page
from soulmem.server.errors import ApiError
from soulmem.store import EventLog, Filters

router = APIRouter(prefix="/souls/{soul_id}", tags=["Events"])


class Event(Output):
    id: int
    type: str = Field(description="Such as `conversation.user.message`.")
    text: str
    source: str
    tags: list[str]
    data: dict[str, Any]
    time: datetime
    conversation: str
    revision: int | None = Field(description="Null if the application appended it.")


class Hit(Output):
    event: Event
    score: float


class Activity(Output):
    total: int
    by_type: dict[str, int]
    by_source: dict[str, int]
    by_hour: dict[int, int]
    by_day: dict[date, int]


async def _log(caller: Developer, soul_id: PathParam) -> EventLog:
    await caller.host.get(soul_id)
    return caller.host.store.event_log(soul_id)


async def _filters(
    type: Annotated[list[str] | None, Query(description="These types, with subtypes.")] = None,
    tag: Annotated[list[str] | None, Query(description="With any of these tags.")] = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
    conversation: str | None = None,
) -> Filters:
    return Filters(types=type, tags=tag, since=since, until=until, conversation=conversation)


Log = Annotated[EventLog, Depends(_log)]
Filtered = Annotated[Filters, Depends(_filters)]


@router.get("/events")
async def list_events(
    log: Log, filters: Filtered, before: Before = None, limit: Limit = 50
) -> Page[Event]:
    """List a soul's events, newest first."""
    filters["before"] = before
    found = await log.list(limit=limit + 1, newest=True, **filters)
    return page([Event.model_validate(e) for e in reversed(found)], limit, lambda e: e.id)


@router.get("/search")
async def search_events(
    log: Log,
    filters: Filtered,
    q: Annotated[str, Query(description="Any text.")],
    offset: Annotated[int, Query(ge=0, le=10_000, description="The `next` of a page.")] = 0,
    limit: Limit = 20,
) -> Page[Hit]:
    """Search a soul's events, best match first."""
    found = await log.search(q, limit=offset + limit + 1, **filters)
    return page(
        [Hit.model_validate(hit) for hit in found[offset:]], limit, lambda _: offset + limit
    )


@router.get("/activity")
async def get_activity(
    log: Log,
    filters: Filtered,
    zone: Annotated[str, Query(description="A time zone, such as `Europe/Oslo`.")] = "UTC",
) -> Activity:
    """Count events by type, source, hour and day."""
    try:
        local = UTC if zone == "UTC" else ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        message = f"There is no time zone {zone!r:.100}. Use a name such as Europe/Oslo."
        raise ApiError(400, "invalid_request", message, param="zone") from None
    return Activity.model_validate(await log.statistics(zone=local, **filters))
