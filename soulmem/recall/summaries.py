"""`DailySummaries`: a soul's mid-term memory, kept as facts in its event log."""

import math
import re
from collections.abc import Sequence
from datetime import tzinfo
from itertools import groupby

import anyio

from soulmem.core.errors import ConflictError, UsageError
from soulmem.core.frozen import clean_text
from soulmem.core.model import Model
from soulmem.core.outbox import LogEntry
from soulmem.core.support.checks import check_count
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall.batching import LEAST_PART, batches, extract_facts
from soulmem.recall.facts import Fact, FactKind, fact_entry, read_fact, speaker_of
from soulmem.recall.progress import PASSED_OVER, Progress
from soulmem.recall.text import local_day
from soulmem.recall.validity import FactHistory
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.log import EventLog
from soulmem.store.search.filters import Filters
from soulmem.store.search.query import asks_what_changed, keywords
from soulmem.store.soul_tx import LogTx

_PAGE = 2000
_MOST_LEARNED = 400
_THE_USER = re.compile(r"\buser('s)?(\b|_)", re.IGNORECASE)  # Every fact is about the user.
_FILLER = keywords("fact know remember key everything info information")
_KINDS_BY_WORDS: list[tuple[FactKind, set[str]]] = [
    ("user_name", keywords("name username called")),
    ("preference", keywords("preference prefer like dislike favorite favourite")),
    ("topic", keywords("topic discuss talk")),
]


class DailySummaries:
    """Extracts facts from each day of an event log, and finds them again.

    Days end at midnight in `zone`, which by default is the log's. A model reads up to `part_chars`
    characters of a day at once, or less if its context window is small.
    """

    def __init__(
        self, log: EventLog, *, zone: tzinfo | None = None, part_chars: int = 12_000
    ) -> None:
        if not isinstance(log, EventLog):
            raise UsageError("DailySummaries takes store.event_log(soul_id) or turn.events.")
        self._log = log.for_model().in_zone(log.zone if zone is None else zone)
        self._part_chars = check_count("part_chars", part_chars, least=LEAST_PART)

    async def facts(
        self, query: str = "", *, limit: int = 20, replaced: bool | None = None
    ) -> list[Fact]:
        """Return the current facts that best match a query, or with no query, the newest.

        A query that matches a replaced fact finds the fact that replaced it. With `replaced`, each
        is followed by those that it replaced. That is the default if the query asks about the past.
        """
        query = _THE_USER.sub("", clean_text(query, "query"))
        replaced = asks_what_changed(query) if replaced is None else replaced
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
        history = await FactHistory.load(self._log, found, replaced=replaced)
        return list(map(read_fact, history.brought_up_to_date(found, replaced=replaced)[:limit]))

    async def update(
        self, memory: WorkingMemory, *, seconds: float | None = None
    ) -> tuple[WorkingMemory, list[Fact]]:
        """Extract facts from the messages that no summary covers, into the memory's outbox.

        With nothing new, no model is called. After `seconds`, the rest is left for the next time.
        """
        deadline, drawn = _deadline(seconds), list[Fact]()
        while page := await self._unread(await self._progress(memory)):
            memory = await self._read(memory, page, drawn, deadline)
            if anyio.current_time() >= deadline:
                break
        return memory, drawn

    async def learn(
        self, memory: WorkingMemory, *, seconds: float | None = None
    ) -> tuple[WorkingMemory, list[Fact]]:
        """Internal. Do what `update` does for the latest messages, and leave the older ones."""
        progress = await self._progress(memory)
        page = await self._log.list(
            types=events.MESSAGES, after=progress.through, limit=_MOST_LEARNED + 1, newest=True
        )
        if len(page) > _MOST_LEARNED:
            memory = memory.with_log_entry(progress.mark_passed_over(page.pop(0).id))
        if page and not speaker_of(page[-1]) and "?" in page[-1].text:
            page.pop()  # The soul's question is read with its answer, which may be just "Yes".
        drawn: list[Fact] = []
        if any(map(speaker_of, page)):
            memory = await self._read(memory, page, drawn, _deadline(seconds))
        return memory, drawn

    async def run(self, model: Model | str) -> list[Fact]:
        """Do what `update` does outside a turn, and log each part as soon as it is read."""
        blank, drawn = WorkingMemory("Summarizer", model=model), list[Fact]()
        while True:
            before = await self._progress(blank)
            memory, facts = await self.update(blank, seconds=0)
            if not memory.outbox:
                return drawn
            await self._commit_part(before, memory.outbox, facts)
            drawn += facts

    async def exist(self) -> bool:
        """Internal. Return True if any message has been summarized."""
        return bool(await self._log.list(types=events.SUMMARY, exclude_types=PASSED_OVER, limit=1))

    async def _progress(self, memory: WorkingMemory) -> Progress:
        pending = [entry for entry in memory.outbox if entry.type.startswith(events.SUMMARY)]
        marks = pending or await self._log.list(types=events.SUMMARY, limit=1, newest=True)
        return Progress.of(marks)

    async def _unread(self, progress: Progress) -> list[Event]:
        """Return the first page of the messages that have not been read."""
        spans = [(first - 1, last + 1) for first, last in progress.unread]
        for after, before in [*spans, (progress.through, None)]:
            filters: Filters = {"types": events.MESSAGES, "after": after, "before": before}
            if page := await self._log.list(limit=_PAGE, **filters):
                return page
        return []

    async def _read(
        self, memory: WorkingMemory, messages: Sequence[Event], drawn: list[Fact], deadline: float
    ) -> WorkingMemory:
        """Put the facts of each part, and its mark, in the outbox. Add the facts to `drawn`."""
        log, size = self._log, self._part_chars
        for day, said in groupby(messages, lambda event: local_day(event.time, log.zone)):
            for part in batches(list(said), size):
                mark = (await self._progress(memory)).mark_read(day, part[0].id, part[-1].id)
                memory, facts = await extract_facts(log, memory, day, part, drawn, size)
                for entry in [*map(fact_entry, facts), mark]:
                    memory = memory.with_log_entry(entry)
                drawn += facts
                if anyio.current_time() >= deadline:
                    return memory
        return memory

    async def _commit_part(
        self, before: Progress, entries: Sequence[LogEntry], facts: Sequence[Fact]
    ) -> None:
        sources = {entries[-1].data["last"], *(id for fact in facts for id in fact.sources)}

        def check(log: LogTx) -> None:
            if log.count(ids=sources) < len(sources) or Progress.stored(log) != before:
                raise ConflictError(
                    f"Soul {self._log.soul_id!r} was rewound or summarized while its day was being "
                    "read. Run the summaries again."
                )

        await self._log.commit(entries, check)


def _deadline(seconds: float | None) -> float:
    return math.inf if seconds is None else anyio.current_time() + seconds
