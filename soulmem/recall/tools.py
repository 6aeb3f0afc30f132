"""`create_memory_tools`: the tools with which a model reads its event log, facts and notes."""

from collections.abc import Sequence
from typing import Literal

from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text
from soulmem.core.outbox import LogEntry
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall import results
from soulmem.recall.facts import time_said
from soulmem.recall.optional_memory import AsyncFunction, without_memory
from soulmem.recall.results import Result, at_most, errors_as_results, failure, fitting, iso_time
from soulmem.recall.search import matching, outdated_notes, search_layers
from soulmem.recall.summaries import DailySummaries
from soulmem.recall.text import clip, excerpt
from soulmem.store import events
from soulmem.store.log import EventLog
from soulmem.store.past_log import PastLog
from soulmem.store.search.query import search_terms
from soulmem.tools.bound import OwnTools

_MOST_EVENTS = 20
_MOST_MESSAGES = 100
_PREVIEW = 200
_LONGEST_NOTE = 4000
_SAVED = {"saved": True}
_SPEAKERS = {
    "user": [events.USER_MESSAGE],
    "agent": [events.AGENT_MESSAGE],
    "both": events.MESSAGES,
}
_FACT_KEYS = {"preference": "user_preferences", "topic": "key_topics"}
_LAYERS = {
    events.FACT: "summaries",
    events.TOPIC: "summaries",
    events.NOTE: "archive",
    events.AUDIT: "archive",
}


def create_memory_tools(
    log: EventLog, summaries: DailySummaries | None = None
) -> dict[str, AsyncFunction]:
    """Return one soul's memory tools by name. Pass them to `use_tools`, or await them yourself.

    Each returns JSON data of a bounded size, and a failure is `{"error", "suggestion"}`.
    """
    if not isinstance(log, EventLog):
        raise UsageError("create_memory_tools takes store.event_log(soul_id) or turn.events.")
    if not isinstance(summaries, DailySummaries | None):
        raise UsageError(f"summaries must be DailySummaries(log) or None, not {summaries!r:.80}.")
    tools = _MemoryTools(log.for_model(), summaries)  # Methods, so each schema is built once.
    return {name: getattr(tools, name) for name in vars(_MemoryTools) if not name.startswith("_")}


class _MemoryTools(OwnTools):
    def __init__(self, log: EventLog, summaries: DailySummaries | None) -> None:
        self._log = log
        self._summaries = summaries
        self.mind_only = isinstance(log, PastLog)  # Any other log would show a replay its future.

    @errors_as_results
    async def search_memory(self, query: str, limit: int = 10) -> Result:
        """Search your past conversations with the user, and your old notes."""
        found = await search_layers(self._log, query, at_most(limit, _MOST_EVENTS))
        wanted, size = search_terms(query), results.chars_for_each(len(found))
        shown = fitting(
            {
                "layer": _LAYERS.get(event.type, "events"),
                "time": iso_time(time_said(event)),
                "type": clip(event.type, results.LONGEST_NAME),
                "source": clip(event.source, results.LONGEST_NAME),
                "text": excerpt(event.text, size, wanted),
            }
            | results.validity(event)
            for event in found
        )
        return {"query": clip(query, _PREVIEW), "results": shown}

    @errors_as_results
    async def search_recent_memory(
        self, hours: float = 24, query: str | None = None, event_type: str | None = None
    ) -> Result:
        """List or search your events of the last hours.

        Args:
            event_type: Such as "conversation.user.message".
        """
        log, types = self._log, event_type or None
        since, span = results.time_span(hours, log.clock.now())
        query = clean_text("" if query is None else query, "query").strip()
        wanted = search_terms(query)
        if query:
            found = await matching(log, query, since=since, types=types)
            count = len(found)
        else:
            found = await log.list(since=since, types=types, limit=_MOST_EVENTS, newest=True)
            found.reverse()
            count = await log.count(since=since, types=types)
        notes = await outdated_notes(log, found := found[:_MOST_EVENTS])
        shown = fitting(
            results.event_header(event)
            | {"preview": excerpt(results.text_or_data(event), _PREVIEW, wanted)}
            | notes[event.id]
            for event in found
        )
        return {
            "total_events": await log.count(since=since),
            "filtered_events": count,
            "time_range": span,
            "events": shown if query else shown[::-1],
        }

    @errors_as_results
    async def recall_conversation_history(
        self, limit: int = 10, message_type: Literal["user", "agent", "both"] = "both"
    ) -> Result:
        """Read the latest messages of your conversations. You are the "agent"."""
        if not isinstance(message_type, str) or message_type not in _SPEAKERS:
            raise UsageError(f"message_type is user, agent or both, not {message_type!r:.40}.")
        most = at_most(limit, _MOST_MESSAGES)
        found = await self._log.list(types=_SPEAKERS[message_type], limit=most, newest=True)
        shown = fitting(
            {
                "time": iso_time(event.time),
                "role": "user" if event.type.startswith(events.USER_MESSAGE) else "agent",
                "content": clip(event.text, results.chars_for_each(len(found))),
            }
            for event in sorted(found, key=lambda event: (event.time, event.id), reverse=True)
        )
        return {"message_count": len(shown), "messages": shown[::-1]}

    @errors_as_results
    async def get_memory_statistics(self, hours: float = 24) -> Result:
        """Count your events of the last hours by type, source and UTC hour."""
        since, span = results.time_span(hours, self._log.clock.now())
        counts = await self._log.statistics(since=since)
        by_hour = {f"{hour:02}:00": count for hour, count in counts.by_hour.items()}
        by_type = results.top_counts(counts.by_type)
        return {
            "total_events": counts.total,
            "time_window": span,
            "event_types": by_type,
            "sources": results.top_counts(counts.by_source),
            "activity_by_hour": by_hour,
            "most_active_hour": max(by_hour, key=by_hour.__getitem__, default=None),
            "most_common_type": next(iter(by_type), None),
        }

    @errors_as_results
    async def search_memory_by_tags(self, tags: list[str], match_all: bool = False) -> Result:
        """Find events and notes that have any of these tags, or all of them."""
        if not tags or not isinstance(tags, list | tuple | set):
            raise UsageError(f'tags must be a list such as ["work"], not {tags!r:.40}.')
        every = tags if match_all else None
        found = await self._log.list(tags=tags, all_tags=every, limit=_MOST_EVENTS, newest=True)
        notes = await outdated_notes(self._log, found)
        shown = fitting(
            results.event_header(event) | {"data": results.data_of(event)} | notes[event.id]
            for event in reversed(found)
        )
        return {
            "search_tags": results.short_tags(tags),
            "match_mode": "all" if match_all else "any",
            "found_events": await self._log.count(tags=tags, all_tags=every),
            "events": shown[::-1],
        }

    @errors_as_results
    async def recall_facts(self, query: str) -> Result:
        """Recall facts about the user from past days, such as "food preferences"."""
        query, summaries = clean_text(query, "query"), self._summaries
        facts = await summaries.facts(query) if summaries else []
        if not facts and not (summaries and await summaries.exist()):
            return failure(
                "Mid-term memory is not available: there are no daily summaries.",
                "Use search_recent_memory or search_memory instead.",
            )
        is_group = len({fact.about for fact in facts if fact.about}) > 1
        texts = fitting(results.fact_text(fact, with_owner=is_group) for fact in facts)
        facts, found = facts[: len(texts)], Result()
        for fact, text in zip(facts, texts, strict=True):
            if fact.kind == "user_name":
                found.setdefault("user_name", text)
            else:
                found.setdefault(_FACT_KEYS.get(fact.kind, "other_facts"), []).append(text)
        dates = sorted({fact.date.isoformat() for fact in facts})
        return {"query": clip(query, _PREVIEW), "found_facts": found, "source_dates": dates}

    @errors_as_results
    async def _insert_alone(self, content: str, tags: Sequence[str] | None = None) -> Result:
        await self._log.add(_note(content, tags, ""))
        return dict(_SAVED)

    @without_memory(_insert_alone)
    async def archival_memory_insert(
        self, memory: WorkingMemory, content: str, tags: list[str] | None = None
    ) -> tuple[WorkingMemory, Result]:
        """Save a note that makes sense on its own. search_memory finds it later."""
        try:
            return memory.with_log_entry(_note(content, tags, memory.soul_name)), dict(_SAVED)
        except UsageError as error:
            return memory, results.failure_for(error)


def _note(content: str, tags: Sequence[str] | None, source: str) -> LogEntry:
    if not 0 < (size := len(clean_text(content, "content").strip())) <= _LONGEST_NOTE:
        raise UsageError(f"A note has 1 to {_LONGEST_NOTE:,} characters, and this has {size:,}.")
    if not isinstance(tags, Sequence | None):
        raise UsageError(f'tags must be a list such as ["work"], not {tags!r:.40}.')
    return LogEntry(events.NOTE, content.strip(), source=source, tags=tags or ())
