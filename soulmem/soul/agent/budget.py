"""`ContextBudget`: how the standard agent keeps its requests within a model's context window."""

from itertools import accumulate

from soulmem.core.errors import (
    ContextOverflowError,
    InvalidOutputError,
    RefusalError,
    TruncatedError,
)
from soulmem.core.memory import Role
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall.relevant import RECALL_TOKENS, recall_relevant
from soulmem.steps import compact
from soulmem.steps.tokens import shortened, size_of, tokens_in, with_margin
from soulmem.store.background import logger
from soulmem.store.log import EventLog
from soulmem.store.transfer.chats import is_talk

RECALLED = "recalled"
"""The region that holds what was recalled for one reply. It is removed after the reply."""

_BAD_SUMMARY = (InvalidOutputError, RefusalError, TruncatedError)
_MOST_OVERFLOWS = 5
_LEAST_TOKENS = 64
_LEAST_RECALL = 400
_MOST_TO_SUMMARIZE = 48_000  # Tokens before one reply. That is three summaries on a large model.


class ContextBudget:
    """The estimated tokens that one turn may spend on its memory, and on recalled text.

    Without `summarize`, old records are dropped with no summary. The event log still has them.
    A small model reads slowly and is easily misled, so with `is_small` less is recalled.
    """

    def __init__(self, max_tokens: int, *, summarize: bool, is_small: bool) -> None:
        self._max_tokens = max_tokens
        self._recall_tokens = min(
            max(0 if is_small else max_tokens // 3, _LEAST_RECALL), RECALL_TOKENS
        )
        self._summarize = summarize
        self._overflows = 0

    def keep_within(self, window: int, overhead: int) -> None:
        """Lower the budget so that a request and its reply fit in a context window.

        `overhead` is what each request holds besides the memory, such as the tools' schemas.
        """
        for_reply = window // 8
        free = max(with_margin(window - for_reply - overhead), _LEAST_TOKENS)
        self._recall_tokens = min(self._recall_tokens, free // 5)
        self._max_tokens = min(self._max_tokens, free - free // 5)

    def without_backlog(self, memory: WorkingMemory, window: int | None) -> WorkingMemory:
        """Drop the old records if a reply would wait for many summaries, as after a long import."""
        most = min(_MOST_TO_SUMMARIZE, 2 * window) if window else _MOST_TO_SUMMARIZE
        most = max(most, 3 * self._max_tokens)
        # `compact` reads only so much of one record, so a large paste is no backlog.
        sizes = (min(size_of([r]), self._max_tokens) for r in memory if is_talk(r))
        if any(total > most for total in accumulate(sizes)):
            return _trimmed(memory, self._max_tokens)
        return memory

    async def fit(self, memory: WorkingMemory) -> WorkingMemory:
        """Return the memory, compacted if it is over the budget."""
        if self._summarize:
            try:
                return await self._compacted(memory)
            except (ContextOverflowError, *_BAD_SUMMARY) as error:
                # The same request could fail on every turn, and the soul would never speak again.
                logger.warning("Old messages were dropped with no summary. %s", error)
        return _trimmed(memory, self._max_tokens)

    async def recall(
        self, memory: WorkingMemory, log: EventLog, *, limit: int | None, profile: bool
    ) -> WorkingMemory:
        """Add the events that bear on the user's last message, as far as they fit."""
        room = self._recall_tokens
        memory, _ = await recall_relevant(
            memory, log, region=RECALLED, limit=limit, max_tokens=room, profile=profile
        )
        return memory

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

    async def _compacted(self, memory: WorkingMemory) -> WorkingMemory:
        """Compact the memory. After an empty, cut or refused summary, ask for it once more."""
        try:
            memory, _ = await compact(memory, max_tokens=self._max_tokens)
        except _BAD_SUMMARY:
            memory, _ = await compact(memory, max_tokens=self._max_tokens)
        return memory


def _trimmed(memory: WorkingMemory, max_tokens: int) -> WorkingMemory:
    """If the conversation is over the budget, keep the newest exchanges that fill half of it."""
    talk = list(filter(is_talk, memory))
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
