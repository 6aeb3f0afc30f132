"""Has a model read part of a day, in batches that it can take."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from soulmem.core.errors import ContextOverflowError, RefusalError, TruncatedError
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall.fact_extraction import draw_facts
from soulmem.recall.facts import Fact, brought_up_to_date, newest, read_fact
from soulmem.store import events
from soulmem.store.background import logger
from soulmem.store.events import Event
from soulmem.store.log import EventLog
from soulmem.store.search.query import keywords

LEAST_PART = 200
_LINE = 16  # What a message's number and speaker add to its length.


async def read_part(
    log: EventLog, memory: WorkingMemory, day: date, part: list[Event], drawn: list[Fact], size: int
) -> tuple[WorkingMemory, list[Fact]]:
    """Read a part `size` characters at a time, and in halves where the model cannot take it."""
    facts: list[Fact] = []
    for batch in batches([piece for event in part for piece in _pieces(event, size)], size):
        known = await _known(log, batch, [*drawn, *facts], size // 4)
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
            if len(batch) == 1 and half < LEAST_PART:
                raise
            memory, found = await read_part(log, memory, day, batch, [*drawn, *facts], half)
        facts += found
    return memory, facts


async def _known(log: EventLog, batch: list[Event], drawn: list[Fact], room: int) -> list[Fact]:
    """The earlier facts that these messages are likeliest to change, as far as they fit."""
    text = "\n".join(event.text for event in batch)
    hits = await log.search(text, limit=30, types=events.FACT)
    latest = await log.list(types=events.FACT, tags=["preference", "other"], limit=30, newest=True)
    stored = await brought_up_to_date(log, [hit.event for hit in hits] + latest)
    facts = newest([*map(read_fact, stored), *drawn])
    wanted, known = keywords(text), []
    for fact in sorted(facts, key=lambda f: -len(wanted & keywords(f"{f.subject} {f.text}"))):
        if fact.kind != "topic" and (room := room - len(fact.subject + fact.text)) > 0:
            known.append(fact)
    return known


def _pieces(event: Event, size: int) -> Iterator[Event]:
    """A message in pieces that each fit a batch, cut between words where it has any."""
    text, size = event.text.strip(), max(size, LEAST_PART)
    while text:
        end = size if len(text) <= size else text.rfind(" ", size // 2, size) + 1 or size
        yield replace(event, text=text[:end])
        text = text[end:]


def batches(messages: Sequence[Event], size: int) -> Iterator[list[Event]]:
    """Messages in order, about `size` characters at a time. A longer one is a batch of its own."""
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
