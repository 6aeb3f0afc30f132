"""`Room`: how the standard agent keeps its memory within a model's context."""

from collections.abc import Iterable

from soulmem.core.errors import (
    ContextOverflowError,
    InvalidOutputError,
    RefusalError,
    TruncatedError,
)
from soulmem.core.memory import Memory, Role
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall.text import clip
from soulmem.steps import compact
from soulmem.store.background import logger

RECALLED = "recalled"
"""The region of what was recalled for one reply. It is not kept."""

_MOST_OVERFLOWS = 5
_BYTES_A_TOKEN = 4
_LEAST_TOKENS = 64


class Room:
    """One turn's budget of tokens. Without `summarize`, old records are left to the log alone."""

    def __init__(self, max_tokens: int, *, summarize: bool) -> None:
        self._max_tokens = max_tokens
        self._summarize = summarize
        self._overflows = 0

    async def keep(self, memory: WorkingMemory) -> WorkingMemory:
        """The memory, compacted if it is over the budget."""
        if self._summarize:
            try:
                memory, _ = await compact(memory, max_tokens=self._max_tokens)
                return memory
            except (
                ContextOverflowError,
                InvalidOutputError,
                RefusalError,
                TruncatedError,
            ) as error:
                # The same request would fail on every turn, and the soul would never speak again.
                logger.warning("Old messages were dropped with no summary. %s", error)
        return _trimmed(memory, self._max_tokens)

    async def make(self, memory: WorkingMemory) -> WorkingMemory | None:
        """About half of a memory that the model could not take, or None after too many tries."""
        self._overflows += 1
        if self._overflows > _MOST_OVERFLOWS:
            return None
        memory = memory.without_regions(RECALLED)
        size = _tokens(memory) + len(memory.blocks.compile()) // _BYTES_A_TOKEN
        self._max_tokens = max(min(self._max_tokens, size) // 2, 1)
        return await self.keep(memory)


def _trimmed(memory: WorkingMemory, max_tokens: int) -> WorkingMemory:
    """If the conversation is over the budget, its newest exchanges that fill half of it."""
    talk = [record for record in memory if record.region is None and record.role is not Role.SYSTEM]
    if _tokens(talk) <= max_tokens:
        return memory
    starts = [place for place, record in enumerate(talk) if record.role is Role.USER] or [0]
    start = starts.pop()
    while starts and _tokens(talk[starts[-1] :]) <= max_tokens // 2:
        start = starts.pop()
    dropped = {record.id for record in talk[:start]}
    kept = {record.id for record in talk[start:]}
    memory = memory.filter(lambda record: record.id not in dropped)
    if _tokens(talk[start:]) <= max_tokens:
        return memory
    share = max(max_tokens // len(kept), _LEAST_TOKENS)
    return memory.map(lambda record: _shortened(record, share) if record.id in kept else record)


def _shortened(record: Memory, tokens: int) -> Memory:
    if (size := _tokens([record])) <= tokens:
        return record
    return record.replace(
        content=clip(record.text, len(record.text) * tokens // size), incomplete=True
    )


def _tokens(records: Iterable[Memory]) -> int:
    return sum(4 + len(record.text.encode()) // _BYTES_A_TOKEN for record in records)
