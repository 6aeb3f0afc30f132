"""`DailySummaries`: a soul's mid-term memory, kept as facts in its event log."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, tzinfo
from itertools import groupby

import anyio

from soulmem.core.errors import ConflictError, UsageError
from soulmem.core.frozen import clean_text
from soulmem.core.model import Model
from soulmem.core.outbox import LogEntry
from soulmem.core.support.checks import check_count
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall.batching import LEAST_PART, batches, extract_facts
from soulmem.recall.facts import Fact, FactKind, brought_up_to_date, fact_entry, read_fact
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.log import EventLog
from soulmem.store.search.filters import check_zone
from soulmem.store.search.query import keywords
from soulmem.store.soul_tx import LogTx

_PAGE = 2000
_THE_USER = re.compile(r"\buser('s)?(\b|_)", re.IGNORECASE)  # Every fact is about the user.
_FILLER = keywords("fact know remember key everything info information")
_KINDS_BY_WORDS: list[tuple[FactKind, set[str]]] = [
    ("user_name", keywords("name username called")),
    ("preference", keywords("preference prefer like dislike favorite favourite")),
    ("topic", keywords("topic discuss talk")),
]


class DailySummaries:
    """Extracts facts from each day of an event log, and finds them again.

    Days end at midnight in `zone`. A model reads up to `part_chars` characters of a day at once,
    or less if its context window is small.
    """

    def __init__(self, log: EventLog, *, zone: tzinfo = UTC, part_chars: int = 12_000) -> None:
        if not isinstance(log, EventLog):
            raise UsageError("DailySummaries takes store.event_log(soul_id) or turn.events.")
        self._log = log.for_model()
        self._zone = check_zone(zone)
        self._part_chars = check_count("part_chars", part_chars, least=LEAST_PART)

    async def facts(self, query: str = "", *, limit: int = 20) -> list[Fact]:
        """Return the current facts that best match a query, or with no query, the newest.

        A query that matches a replaced fact finds the fact that replaced it.
        """
        query = _THE_USER.sub("", clean_text(query, "query"))
        wanted = keywords(query) - _FILLER
        found: list[Event] = []
        if wanted:
            found += [
                h.event for h in await self._log.search(query, limit=limit, types=events.FACT)
            ]
        kinds = [kind for kind, naming in _KINDS_BY_WORDS if wanted & naming]
        if kinds or not wanted:
            listed = await self._log.list(
                types=events.FACT, tags=kinds or None, limit=limit, newest=True
            )
            found += reversed(listed)
        current = await brought_up_to_date(self._log, found)
        return [read_fact(event) for event in current[:limit]]

    async def update(
        self, memory: WorkingMemory, *, seconds: float | None = None
    ) -> tuple[WorkingMemory, list[Fact]]:
        """Extract facts from the messages that no summary covers, into the memory's outbox.

        With nothing new, no model is called. After `seconds`, the rest is left for the next time.
        """
        deadline = math.inf if seconds is None else anyio.current_time() + seconds
        pending = [entry.data["last"] for entry in memory.outbox if entry.type == events.SUMMARY]
        covered = max([await self._covered(), *pending])
        drawn: list[Fact] = []
        while page := await self._log.list(types=events.MESSAGES, after=covered, limit=_PAGE):
            for day, part in self._parts(page):
                memory, facts = await extract_facts(
                    self._log, memory, day, part, drawn, self._part_chars
                )
                covered = part[-1].id
                data = {"date": day.isoformat(), "first": part[0].id, "last": covered}
                mark = LogEntry(events.SUMMARY, source="summary", data=data)
                for entry in [*map(fact_entry, facts), mark]:
                    memory = memory.with_log_entry(entry)
                drawn += facts
                if anyio.current_time() >= deadline:
                    return memory, drawn
        return memory, drawn

    async def run(self, model: Model | str) -> list[Fact]:
        """Do what `update` does outside a turn, and log each part as soon as it is read."""
        blank, drawn = WorkingMemory("Summarizer", model=model), list[Fact]()
        while True:
            memory, facts = await self.update(blank, seconds=0)
            if not memory.outbox:
                return drawn
            await self._commit_part(memory.outbox, facts)
            drawn += facts

    async def _commit_part(self, entries: Sequence[LogEntry], facts: Sequence[Fact]) -> None:
        span = entries[-1].data
        sources = {span["last"], *(id for fact in facts for id in fact.sources)}

        def check(log: LogTx) -> None:
            marks = log.list(types=events.SUMMARY, limit=1, newest=True)
            if log.count(ids=sources) < len(sources) or _last_covered(marks) >= span["first"]:
                raise ConflictError(
                    f"Soul {self._log.soul_id!r} was rewound or summarized while its day was being "
                    "read. Run the summaries again."
                )

        await self._log.commit(entries, check)

    async def exist(self) -> bool:
        """Return True if any message has been summarized."""
        return bool(await self._log.list(types=events.SUMMARY, limit=1))

    async def _covered(self) -> int:
        return _last_covered(await self._log.list(types=events.SUMMARY, limit=1, newest=True))

    def _parts(self, messages: Sequence[Event]) -> Iterator[tuple[date, list[Event]]]:
        for day, said in groupby(messages, lambda event: event.time.astimezone(self._zone).date()):
            yield from ((day, part) for part in batches(list(said), self._part_chars))


def _last_covered(marks: Sequence[Event]) -> int:
    return int(marks[-1].data.get("last", 0)) if marks else 0
