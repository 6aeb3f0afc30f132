"""`compact`: replaces old records with a running summary, so that the prompt fits a budget."""

from collections.abc import Sequence
from dataclasses import replace

from soulmem.core.errors import ContextOverflowError, InvalidOutputError, Retry, TruncatedError
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Reply, choose_model
from soulmem.core.step.ask import Outcome, Progress, Run, ask, outcome_of
from soulmem.core.step.cognitive_step import compound_step
from soulmem.core.support.checks import check_count
from soulmem.core.working_memory import WorkingMemory
from soulmem.models.transport.speakers import written_name
from soulmem.steps.tokens import (
    PER_RECORD,
    clip_middle,
    context_window_of,
    full_text,
    length_limit,
    shortened,
    size_of,
    tokens_in,
    with_margin,
)
from soulmem.steps.wording import IN_ITS_LANGUAGE, has_words, paragraphs

_STEP = "compact"
HEADING = "Summary of the conversation so far:\n"
UNSUMMARIZED = "soulmem_unsummarized"
"""The key in a summary's metadata for what forgetting has left to be summarized again."""

# All in tokens.
_FRAME = PER_RECORD + len(HEADING) // 4 + 1  # What a summary's record costs when it is empty.
_LEAST_SUMMARY = 64
_LONGEST_ASKED_FOR = 1200
_COMMAND = 100
_LEAST_RECORD = 256
_BATCH = 16_000


async def _compact(run: Run, memory: WorkingMemory, /, max_tokens: int = 4000) -> Progress[str]:
    """Fold the oldest records into a summary, if the prompt is over a budget.

    Blocks, regions, leading system records and the newest records stay. The value is the
    running summary, which is empty until there is one.

    Args:
        max_tokens: The budget for the whole prompt, in estimated tokens.
    """
    check_count("max_tokens", max_tokens)
    places = _conversation(memory)
    records = [memory[place] for place in places]
    summary = "\n".join(r.text.removeprefix(HEADING) for r in records if is_summary(r))
    movable = set(places)
    fixed = size_of(record for place, record in enumerate(memory) if place not in movable)
    fixed += tokens_in(memory.blocks.compile()) if memory.blocks else 0
    # The conversation gets some room even if the blocks and regions fill the whole budget.
    room = max(max_tokens - fixed, min(max_tokens // 4, _LEAST_RECORD))
    if size_of(records) > room:
        old, kept = _divide([r for r in records if not is_summary(r)], room)
        allowed = max(room - size_of(kept) - _FRAME, _LEAST_SUMMARY)
        if old or tokens_in(summary) > allowed:
            memory, summary = await _fold(run, memory, summary, old, allowed, max_tokens)
            record = _summary_record(summary, unsummarized(memory))
            memory = _rebuilt(memory, places, record, kept)
    if summary:
        yield summary
    yield Outcome(memory, summary)


compact = compound_step(_STEP, _compact)


def is_summary(record: Memory) -> bool:
    """Return True for the record that holds the running summary."""
    return record.step == _STEP and record.role is Role.SYSTEM


def unsummarized(memory: WorkingMemory) -> Sequence[Sequence[int]]:
    """Return the ranges of stored records that the summary should cover, and does not."""
    # This runs several times in each turn, so most records are passed over without a call.
    summary = next(filter(is_summary, [r for r in memory.memories if r.step == _STEP]), None)
    return () if summary is None else summary.metadata.get(UNSUMMARIZED, ())


async def _fold_in(
    run: Run,
    memory: WorkingMemory,
    /,
    records: Sequence[Memory],
    rest: Sequence[Sequence[int]],
    max_tokens: int,
) -> Progress[str]:
    """Add records to the running summary. `rest` is what is `unsummarized` afterwards."""
    old = next(filter(is_summary, memory))
    summary, allowed = old.text.removeprefix(HEADING), max(max_tokens // 4, _LEAST_SUMMARY)
    if records:
        memory, summary = await _fold(run, memory, summary, list(records), allowed, max_tokens)
    new = _summary_record(summary, rest)
    yield Outcome(memory.map(lambda record: new if record is old else record), summary)


fold_in = compound_step(_STEP, _fold_in)


def _summary_record(summary: str, rest: Sequence[Sequence[int]]) -> Memory:
    metadata = {UNSUMMARIZED: rest} if rest else {}
    return Memory(Role.SYSTEM, HEADING + summary, step=_STEP, metadata=metadata)


def _conversation(memory: WorkingMemory) -> list[int]:
    """Return the indexes of the records outside regions, after the leading system records."""
    places = [place for place, record in enumerate(memory) if record.region is None]
    for count, place in enumerate(places):
        if memory[place].role is not Role.SYSTEM or is_summary(memory[place]):
            return places[count:]
    return []


def _divide(records: list[Memory], room: int) -> tuple[list[Memory], list[Memory]]:
    """Return the records to summarize, and the newest ones, which fill up to half of `room`."""
    cuts = _cuts(records)
    start, size = len(records), 0
    for cut in reversed(cuts):
        size += size_of(records[cut:start])
        if size > room // 2 and start < len(records):
            break
        start = cut
    # Some providers refuse a history that opens with the assistant.
    start = next((cut for cut in cuts if cut >= start and records[cut].role is Role.USER), start)
    kept = records[start:]
    if size_of(kept) <= max(room - _FRAME - _LEAST_SUMMARY, _LEAST_RECORD):
        return records[:start], kept
    share = max(room // 2, _LEAST_RECORD // 2) // len(kept)
    shorter = [shortened(record, share) for record in kept]
    return (records if shorter != kept else records[:start]), shorter


def _cuts(records: Sequence[Memory]) -> list[int]:
    """Return the indexes at which a split leaves every tool call with its result."""
    cuts: list[int] = []
    callers: dict[str | None, int] = {}
    for place, record in enumerate(records):
        callers.update((call.id, place) for call in record.tool_calls)
        start = callers.get(record.tool_call_id, place)
        while cuts and cuts[-1] > start:
            cuts.pop()
        if start == place:
            cuts.append(place)
    return cuts


def _rebuilt(
    memory: WorkingMemory, places: list[int], summary: Memory, kept: list[Memory]
) -> WorkingMemory:
    """Return the memory with the summary and `kept` in the place of its conversation."""
    talk = [place for place in places if not is_summary(memory[place])]
    records: list[Memory | None] = list(memory)
    for place in places:
        records[place] = None
    for place, record in zip(reversed(talk), reversed(kept), strict=False):
        records[place] = record
    records.insert(places[0], summary)
    return memory.replace(record for record in records if record is not None)


async def _fold(
    run: Run, memory: WorkingMemory, summary: str, old: list[Memory], allowed: int, budget: int
) -> tuple[WorkingMemory, str]:
    """Summarize in batches that fit the model's context window. Halve them after an overflow."""
    longest = max(budget, 4 * _LEAST_RECORD)
    lines = [clip_middle(_line(record, memory.soul_name), longest) for record in old] or [""]
    limit = max(budget, _BATCH)
    if window := await context_window_of(choose_model(run.options.model, memory.model)):
        # A request holds the earlier summary and a batch, and must leave room for the new summary.
        usable = with_margin(window) - _COMMAND
        allowed = min(allowed, max(usable // 4, _LEAST_SUMMARY))
        limit = min(limit, max(usable - 2 * allowed, _LEAST_SUMMARY))
        if tokens_in(summary) > allowed:
            lines, summary = [summary, *filter(None, lines)], ""
    while lines:
        count = size = 0
        while count < len(lines) and (not count or size + tokens_in(lines[count]) <= limit):
            count, size = count + 1, size + tokens_in(lines[count]) + 1
        transcript = clip_middle("\n".join(lines[:count]), limit)
        try:
            memory, summary = await _summarize(run, memory, summary, transcript, allowed)
        except ContextOverflowError:
            limit = tokens_in(transcript) // 2
            if limit < _LEAST_SUMMARY // 2:
                raise
        else:
            del lines[:count]
    return memory, summary


async def _summarize(
    run: Run, memory: WorkingMemory, summary: str, transcript: str, allowed: int
) -> tuple[WorkingMemory, str]:
    length = length_limit(min(allowed, _LONGEST_ASKED_FOR), summary + transcript)

    async def accept(asked: WorkingMemory, reply: Reply) -> Outcome[str]:
        text = reply.text.strip()
        if reply.incomplete:
            raise TruncatedError("The summary was cut short. Raise the max_tokens option.")
        if not has_words(text):
            message = "The model's summary is empty, or has no words. Call compact again."
            raise InvalidOutputError(message, reply)
        if tokens_in(text) > allowed:
            raise Retry(f"It is too long. Use at most {length}.")
        return Outcome(memory.with_usage(asked.usage), text)

    sections = [
        HEADING + summary if summary else "",
        f"The conversation{' since then' if summary else ''}:\n{transcript}" if transcript else "",
        f"Write one summary of all of the above for {memory.soul_name} to remember, in at most "
        f"{length}. Keep names, numbers, facts, promises and open questions. Reply with only the "
        f"summary. {IN_ITS_LANGUAGE}",
    ]
    progress = ask(
        replace(run, streaming=False),
        choose_model(run.options.model, memory.model),
        memory.replace(()).with_blocks(None),
        accept,
        command=Memory(Role.USER, paragraphs(*sections)),
    )
    outcome = await outcome_of(progress)
    return outcome.memory, outcome.value


def _line(record: Memory, soul_name: str) -> str:
    """Return a record as a line of a transcript, in which nobody can pose as another speaker."""
    name = written_name(record.name or "")
    is_soul = record.role is Role.ASSISTANT
    speaker = (name or soul_name) if is_soul else f"{record.role.value} {name}".rstrip()
    return "\n  ".join(f"{speaker}: {full_text(record)}".splitlines())
