"""Searches across a soul's layers of memory."""

from collections.abc import Iterable
from typing import Unpack

from soulmem.recall.facts import brought_up_to_date
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.log import EventLog
from soulmem.store.search.filters import Filters
from soulmem.store.search.query import keywords

_BOOKKEEPING = (events.SUMMARY, events.TOOL_CALL, events.BLOCK_CHANGED, events.PROPOSAL, "soul")
ASIDES = (events.AGENT_THOUGHT, events.AUDIT, events.TOPIC)
"""What a soul may look up, but what is not worth a place in a prompt unasked."""

MOST_MATCHES = 1000


async def search_layers(
    log: EventLog, query: str, limit: int, without: Iterable[str] = ()
) -> list[Event]:
    """The messages, facts, notes and application's events that best answer a query."""
    hits = await log.search(query, limit=limit, exclude_types=[*_BOOKKEEPING, *without])
    return (await brought_up_to_date(log, [hit.event for hit in hits]))[:limit]


async def matching(log: EventLog, query: str, **filters: Unpack[Filters]) -> list[Event]:
    """The events that hold a query's words, best first, without the turns around them.

    If the whole log has none, they are those that a search finds by meaning, date or speaker.
    """
    wanted = keywords(query)
    found = [hit.event for hit in await log.search(query, limit=MOST_MATCHES, **filters)]
    if holding := [event for event in found if wanted & keywords(event.text)]:
        return holding
    elsewhere = await log.search(query, limit=1) if found else []
    return [] if any(wanted & keywords(hit.event.text) for hit in elsewhere) else found
