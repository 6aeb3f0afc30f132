"""Splits a day's messages into batches that fit a model, and extracts the facts from each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from soulmem.core.errors import ContextOverflowError, RefusalError, TruncatedError
from soulmem.core.model import choose_model
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall.fact_extraction import draw_facts
from soulmem.recall.facts import Fact, speaker_of
from soulmem.recall.validity import FactHistory, current
from soulmem.steps.tokens import clip_middle, context_window_of, tokens_in, with_margin
from soulmem.store import events
from soulmem.store.background import logger
from soulmem.store.events import Event
from soulmem.store.log import EventLog
from soulmem.store.search.query import keywords

LEAST_PART = 200
_MOST_KNOWN = 40
_LONGEST_MESSAGE = 25_000  # Tokens. A vast paste would cost hundreds of calls, and never finish.
_LINE = 16  # The characters that a message's number and speaker add to it.
_COMMAND_TOKENS = 600  # The command of `draw_facts`, with its schema.


async def extract_facts(
    log: EventLog, memory: WorkingMemory, day: date, part: list[Event], drawn: list[Fact], size: int
) -> tuple[WorkingMemory, list[Fact]]:
    """Extract facts from messages, at most `size` characters at a time.

    `drawn` are the facts of earlier parts, which the log does not have yet. A batch is split in
    half if it overflows, or if the model refuses it or its reply is cut.
    """
    size = min(size, await _characters_that_fit(memory, part) or size)
    before = await log.list(types=events.USER_MESSAGE, before=part[0].id, limit=200, newest=True)
    people = sorted({message.source for message in before})
    facts: list[Fact] = []
    for batch in batches([piece for event in part for piece in _pieces(event, size)], size):
        known = await _related_facts(log, batch, [*drawn, *facts], size // 4)
        alone = memory.replace(()).with_blocks(None)
        try:
            alone, found = await draw_facts(alone, day, batch, known, people)
            memory = memory.with_usage(alone.usage)
        except (ContextOverflowError, TruncatedError, RefusalError) as error:
            half = sum(len(event.text) + _LINE for event in batch) // 2
            if isinstance(error, RefusalError) and len(batch) == 1:
                # It would be refused every day, and hold up all the messages after it.
                logger.warning("The model would not summarize event %d: %s", batch[0].id, error)
                continue
            if len(batch) == 1 and half < LEAST_PART:
                raise
            memory, found = await extract_facts(log, memory, day, batch, [*drawn, *facts], half)
        facts += found
    return memory, facts


async def _characters_that_fit(memory: WorkingMemory, messages: list[Event]) -> int | None:
    """Return how much of these messages fits the model's context window, if that is known."""
    text = "".join(event.text for event in messages)
    if not text.strip() or not (window := await context_window_of(choose_model(memory.model))):
        return None
    # The other half of the room is for the earlier facts and the reply.
    tokens = with_margin(window - _COMMAND_TOKENS) // 2
    return max(tokens * len(text) // tokens_in(text), LEAST_PART)


async def _related_facts(
    log: EventLog, batch: list[Event], drawn: list[Fact], room: int
) -> list[Fact]:
    """Return the earlier facts that these messages most likely change, in `room` characters."""
    text = "\n".join(event.text for event in batch)
    hits = await log.search(text, limit=30, types=events.FACT)
    history = await FactHistory.load(log, [hit.event for hit in hits])
    facts = current([*(fact for _, fact in history.current), *drawn])
    if speakers := {name for message in batch if (name := speaker_of(message))}:
        facts = [fact for fact in facts if fact.about in speakers]  # Only their own can change.
    wanted, known = keywords(text), []
    for fact in sorted(facts, key=lambda f: -len(wanted & keywords(f"{f.subject} {f.text}"))):
        if fact.kind != "topic" and (room := room - len(fact.subject + fact.text)) > 0:
            known.append(fact)
    return known[:_MOST_KNOWN]


def _pieces(event: Event, size: int) -> Iterator[Event]:
    """Split a message into pieces that each fit a batch, at spaces where it has any."""
    text, size = clip_middle(event.text.strip(), _LONGEST_MESSAGE), max(size, LEAST_PART)
    while text:
        end = size if len(text) <= size else text.rfind(" ", size // 2, size) + 1 or size
        yield replace(event, text=text[:end])
        text = text[end:]


def batches(messages: Sequence[Event], size: int) -> Iterator[list[Event]]:
    """Group messages in order, about `size` characters at a time. A longer one goes alone."""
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
