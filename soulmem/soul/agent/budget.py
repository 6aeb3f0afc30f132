"""`ContextBudget`: how the standard agent keeps its memory within a model's context."""

from soulmem.core.errors import (
    ContextOverflowError,
    InvalidOutputError,
    RefusalError,
    TruncatedError,
)
from soulmem.core.memory import Role
from soulmem.core.working_memory import WorkingMemory
from soulmem.steps import compact
from soulmem.steps.tokens import shortened, size_of, tokens_in
from soulmem.store.background import logger

RECALLED = "recalled"
"""The region of what was recalled for one reply. It is not kept."""

_MOST_OVERFLOWS = 5
_LEAST_TOKENS = 64


class ContextBudget:
    """One turn's budget of tokens. Without `summarize`, old records are left to the log alone."""

    def __init__(self, max_tokens: int, *, summarize: bool) -> None:
        self._max_tokens = max_tokens
        self._summarize = summarize
        self._overflows = 0

    async def fit(self, memory: WorkingMemory) -> WorkingMemory:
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

    async def shrink(self, memory: WorkingMemory) -> WorkingMemory | None:
        """Shrink the memory to about half after a context overflow.

        Return None once five tries are used.
        """
        self._overflows += 1
        if self._overflows > _MOST_OVERFLOWS:
            return None
        memory = memory.without_regions(RECALLED)
        size = size_of(memory) + tokens_in(memory.blocks.compile())
        self._max_tokens = max(min(self._max_tokens, size) // 2, 1)
        return await self.fit(memory)


def _trimmed(memory: WorkingMemory, max_tokens: int) -> WorkingMemory:
    """If the conversation is over the budget, its newest exchanges that fill half of it."""
    talk = [record for record in memory if record.region is None and record.role is not Role.SYSTEM]
    if size_of(talk) <= max_tokens:
        return memory
    starts = [place for place, record in enumerate(talk) if record.role is Role.USER] or [0]
    start = starts.pop()
    while starts and size_of(talk[starts[-1] :]) <= max_tokens // 2:
        start = starts.pop()
    dropped = {record.id for record in talk[:start]}
    kept = {record.id for record in talk[start:]}
    memory = memory.filter(lambda record: record.id not in dropped)
    if size_of(talk[start:]) <= max_tokens:
        return memory
    share = max(max_tokens // len(kept), _LEAST_TOKENS)
    return memory.map(lambda record: shortened(record, share) if record.id in kept else record)
