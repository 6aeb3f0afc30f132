"""`DailySummaries`: a soul's mid-term memory, kept as facts in its event log."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, tzinfo
from itertools import groupby

import anyio

from soulmem.core.errors import (
    ConflictError,
    ContextOverflowError,
    RefusalError,
    TruncatedError,
    UsageError,
)
from soulmem.core.frozen import clean_text
from soulmem.core.model import Model
from soulmem.core.outbox import LogEntry
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall.drawing import draw_facts
from soulmem.recall.facts import Fact, FactKind, brought_up_to_date, newest
from soulmem.recall.kinds import MESSAGES, SUMMARY
from soulmem.recall.text import keywords
from soulmem.recall.writing import write
from soulmem.store import events, souls
from soulmem.store.background import logger
from soulmem.store.database import Tx
from soulmem.store.events import Event
from soulmem.store.log import EventLog
from soulmem.store.search import listing
from soulmem.store.search.filters import Selection

_PAGE = 2000
_LINE = 16  # What a message's number and speaker add to its length.
_LEAST_PART = 200
_THE_USER = re.compile(r"\buser('s)?(\b|_)", re.IGNORECASE)  # Whom every fact is about.
_FILLER = keywords("fact know remember key")
_KINDS_BY_WORDS: list[tuple[FactKind, set[str]]] = [
    ("user_name", keywords("name username called")),
    ("preference", keywords("preference prefer like dislike favorite favourite")),
    ("topic", keywords("topic discuss talk")),
]


class DailySummaries:
    """The facts of each day in a log. Days end at midnight in `zone`.

    A model reads up to `part_chars` characters of a day at once.
    """

    def __init__(self, log: EventLog, *, zone: tzinfo = UTC, part_chars: int = 12_000) -> None:
        if not isinstance(log, EventLog):
            raise UsageError("DailySummaries takes store.event_log(soul_id) or turn.events.")
        if not isinstance(zone, tzinfo):
            raise UsageError(f'zone must be such as ZoneInfo("Asia/Tokyo"), not {zone!r:.80}.')
        if type(part_chars) is not int or part_chars < _LEAST_PART:
            raise UsageError(f"part_chars must be {_LEAST_PART} or more, not {part_chars!r:.80}.")
        self.log = log
        self._zone = zone
        self._part_chars = part_chars

    async def facts(self, query: str = "", *, limit: int = 20) -> list[Fact]:
        """The facts that stand: the best for a query, or with none, the newest.

        A query that matches an outranked fact finds the fact that replaced it.
        """
        query = _THE_USER.sub("", clean_text(query, "query"))
        wanted = keywords(query) - _FILLER
        found: list[Event] = []
        if wanted:
            found += [h.event for h in await self.log.search(query, limit=limit, types=events.FACT)]
        kinds = [kind for kind, naming in _KINDS_BY_WORDS if wanted & naming]
        if kinds or not wanted:
            listed = await self.log.list(
                types=events.FACT, tags=kinds or None, limit=limit, newest=True
            )
            found += reversed(listed)
        current = await brought_up_to_date(self.log, found)
        return [Fact.from_event(event) for event in current[:limit]]

    async def update(
        self, memory: WorkingMemory, *, seconds: float | None = None
    ) -> tuple[WorkingMemory, list[Fact]]:
        """Draw facts from the messages that no summary covers, and put them in the outbox.

        With nothing new, no model is called. After `seconds`, the rest is left for the next time.
        """
        deadline = math.inf if seconds is None else anyio.current_time() + seconds
        pending = [entry.data["last"] for entry in memory.outbox if entry.type == SUMMARY]
        covered = max([await self._covered(), *pending])
        drawn: list[Fact] = []
        while page := await self.log.list(types=MESSAGES, after=covered, limit=_PAGE):
            for day, part in self._parts(page):
                memory, facts = await self._draw(memory, day, part, drawn, self._part_chars)
                covered = part[-1].id
                data = {"date": day.isoformat(), "first": part[0].id, "last": covered}
                mark = LogEntry(SUMMARY, source="summary", data=data)
                for entry in [*(fact.to_entry() for fact in facts), mark]:
                    memory = memory.with_log_entry(entry)
                drawn += facts
                if anyio.current_time() >= deadline:
                    return memory, drawn
        return memory, drawn

    async def run(self, model: Model | str | None = None) -> list[Fact]:
        """`update` outside a turn. Each part is logged as soon as it is read."""
        blank, drawn = WorkingMemory("Summarizer", model=model), list[Fact]()
        while True:
            memory, facts = await self.update(blank, seconds=0)
            if not memory.outbox:
                return drawn
            await self._log_part(memory.outbox, facts)
            drawn += facts

    async def _log_part(self, entries: Sequence[LogEntry], facts: Sequence[Fact]) -> None:
        span = entries[-1].data
        sources = {span["last"], *(id for fact in facts for id in fact.sources)}

        def work(tx: Tx) -> None:
            soul = souls.get(tx, self.log.soul_id)
            marks = listing.select(tx, soul, Selection.of({"types": SUMMARY}), 1, True)
            live = listing.count(tx, soul, Selection.of({"ids": sources}))
            if live < len(sources) or _last_covered(marks) >= span["first"]:
                raise ConflictError(
                    f"Soul {soul.id!r} was rewound or summarized while its day was being read. "
                    "Run the summaries again."
                )
            write(self.log, tx, soul, entries)

        await self.log._engine.write(work, about=self.log.soul_id)

    async def _covered(self) -> int:
        return _last_covered(await self.log.list(types=SUMMARY, limit=1, newest=True))

    def _parts(self, messages: Sequence[Event]) -> Iterator[tuple[date, list[Event]]]:
        for day, said in groupby(messages, lambda event: event.time.astimezone(self._zone).date()):
            yield from ((day, part) for part in _batches(list(said), self._part_chars))

    async def _draw(
        self, memory: WorkingMemory, day: date, part: list[Event], drawn: list[Fact], size: int
    ) -> tuple[WorkingMemory, list[Fact]]:
        """Read a part `size` characters at a time, and in halves where the model cannot take it."""
        facts: list[Fact] = []
        for batch in _batches([piece for event in part for piece in _pieces(event, size)], size):
            known = await self._known(batch, [*drawn, *facts], size // 4)
            alone = memory.replace(()).with_blocks(None)
            try:
                alone, found = await draw_facts(alone, day, batch, known)
                memory = memory.with_usage(alone.usage)
            except (ContextOverflowError, TruncatedError, RefusalError) as error:
                half = sum(len(event.text) + _LINE for event in batch) // 2
                if isinstance(error, RefusalError) and len(batch) == 1:
                    # It would be refused every day, and hold up all the messages after it.
                    logger.warning("The model would not summarize event %d: %s", batch[0].id, error)
                    continue
                if len(batch) == 1 and half < _LEAST_PART:
                    raise
                memory, found = await self._draw(memory, day, batch, [*drawn, *facts], half)
            facts += found
        return memory, facts

    async def _known(self, batch: list[Event], drawn: list[Fact], room: int) -> list[Fact]:
        """The earlier facts that these messages are likeliest to change, as far as they fit."""
        text = "\n".join(event.text for event in batch)
        hits = await self.log.search(text, limit=30, types=events.FACT)
        latest = await self.log.list(
            types=events.FACT, tags=["preference", "other"], limit=30, newest=True
        )
        stored = await brought_up_to_date(self.log, [hit.event for hit in hits] + latest)
        facts = newest([*map(Fact.from_event, stored), *drawn])
        wanted, known = keywords(text), []
        for fact in sorted(facts, key=lambda f: -len(wanted & keywords(f"{f.subject} {f.text}"))):
            if fact.kind != "topic" and (room := room - len(fact.subject + fact.text)) > 0:
                known.append(fact)
        return known


def _last_covered(marks: Sequence[Event]) -> int:
    return int(marks[-1].data.get("last", 0)) if marks else 0


def _pieces(event: Event, size: int) -> Iterator[Event]:
    """A message in pieces that each fit a batch, cut between words where it has any."""
    text, size = event.text.strip(), max(size, _LEAST_PART)
    while text:
        end = size if len(text) <= size else text.rfind(" ", size // 2, size) + 1 or size
        yield replace(event, text=text[:end])
        text = text[end:]


def _batches(messages: Sequence[Event], size: int) -> Iterator[list[Event]]:
    batch: list[Event] = []
    used = 0
    for event in messages:
        used += len(event.text) + _LINE
        if batch and used > size:
            yield batch
            batch, used = [], len(event.text) + _LINE
        batch.append(event)
    if batch:
        yield batch
