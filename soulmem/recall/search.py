"""Searches across a soul's layers of memory."""

from collections.abc import Iterable, Sequence
from typing import Unpack

from soulmem.recall.results import Result
from soulmem.recall.text import clip
from soulmem.recall.validity import FactHistory
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.log import EventLog
from soulmem.store.search.filters import Filters
from soulmem.store.search.query import asks_what_changed, keywords

BOOKKEEPING = (events.SUMMARY, events.TOOL_CALL, events.BLOCK_CHANGED, events.PROPOSAL, "soul")
ASIDES = (events.AGENT_THOUGHT, events.AUDIT, events.TOPIC)
"""The types that a soul may look up, but that are not worth a place in a prompt unasked."""

MOST_MATCHES = 1000
_LONGEST_CORRECTION = 600


async def search_layers(
    log: EventLog, query: str, limit: int, without: Iterable[str] = ()
) -> list[Event]:
    """Return the messages, facts, notes and application's events that best answer a query."""
    hits = await log.search(query, limit=limit, exclude_types=[*BOOKKEEPING, *without])
    if not (found := [hit.event for hit in hits]):
        return []
    replaced = asks_what_changed(query)
    history = await FactHistory.load(log, found, replaced=replaced)
    return history.brought_up_to_date(found, replaced=replaced)[:limit]


async def outdated_notes(log: EventLog, found: Sequence[Event]) -> dict[int, Result]:
    """Return, by event id, what a list must add: `outdated_by` for an event that is stale."""
    history = await FactHistory.load(log, found)
    notes: dict[int, Result] = {}
    for event in found:
        text = " ".join(fact.text for fact in history.corrections(event))
        notes[event.id] = {"outdated_by": clip(text, _LONGEST_CORRECTION)} if text else {}
    return notes


async def matching(log: EventLog, query: str, **filters: Unpack[Filters]) -> list[Event]:
    """Return the events that hold a query's words, best first, without the turns around them.

    If the whole log has none, return those that a search finds by meaning, date or speaker.
    """
    wanted = keywords(query)
    found = [hit.event for hit in await log.search(query, limit=MOST_MATCHES, **filters)]
    if holding := [event for event in found if wanted & keywords(event.text)]:
        return holding
    elsewhere = await log.search(query, limit=1) if found else []
    return [] if any(wanted & keywords(hit.event.text) for hit in elsewhere) else found
