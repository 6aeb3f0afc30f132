"""How a run is interrupted, and what its unfinished process leaves in the mind."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import anyio

from soulmem.core.errors import UsageError
from soulmem.core.frozen import freeze_mapping
from soulmem.core.memory import Memory, Role
from soulmem.core.outbox import LogEntry
from soulmem.core.working_memory import WorkingMemory, dropped_records
from soulmem.store.mind import Mind, Timer

_GRACE_SECONDS = 2


class Interruption:
    """A request to stop one run. Unlike a cancellation, it lets the run commit what it has done."""

    def __init__(self) -> None:
        self.requested = False
        self._scopes: set[anyio.CancelScope] = set()
        self._deferring = 0

    def request(self) -> None:
        """Cancel every `scope`, including those that are entered later."""
        self.requested = True
        for scope in self._scopes:
            if self._deferring:
                scope.deadline = min(scope.deadline, anyio.current_time() + _GRACE_SECONDS)
            else:
                scope.cancel()

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Make a request wait for the end of this block, but no longer than two seconds."""
        self._deferring += 1
        try:
            yield
        finally:
            self._deferring -= 1
            if self.requested:
                self.request()

    @contextmanager
    def scope(self) -> Iterator[anyio.CancelScope]:
        """Run a block that a request ends."""
        with anyio.CancelScope() as scope:
            if self.requested:
                scope.cancel()
            self._scopes.add(scope)
            try:
                yield scope
            finally:
                self._scopes.discard(scope)


class Unreturned:
    """The finished tool calls of the function that is running, in case it never returns.

    `mind` is what that function started on, and `said` counts the turn's messages until then.
    """

    def __init__(self, mind: Mind, said: int) -> None:
        self._mind, self._said = mind, said
        self._latest = mind.memory
        self._calls: dict[str, tuple[int, Memory]] = {}
        self._results: dict[str | None, Memory] = {}

    def keep_calls(self, memory: WorkingMemory, said: int) -> None:
        """Take note of the memory after a tool call, which came after `said` messages."""
        if dropped_records(memory) is None:  # It is a memory of the process's own, not the soul's.
            return
        self._latest, known = memory, {record.id for record in self._mind.memory}
        for record in (record for record in memory if record.id not in known):
            if record.tool_calls:
                self._calls[record.id] = (self._calls.get(record.id, (said,))[0], record)
            elif record.role is Role.TOOL:
                self._results[record.tool_call_id] = record

    def keep_data(self, data: Mapping[str, Any], timers: tuple[Timer, ...]) -> None:
        """Take note of the turn's data and timers, which a tool may have changed."""
        self._mind = replace(self._mind, timers=timers)
        with suppress(UsageError):  # Data need not be valid before the turn ends.
            self._mind = replace(self._mind, data=freeze_mapping(data, "turn.data"))

    def mind(self, speech: Sequence[LogEntry]) -> Mind:
        """Return the mind with the calls, their edits, and this function's part of the `speech`.

        Nothing else is taken from the function's memory, which may hold text that it would have
        removed again, such as what was recalled for one reply.
        """
        placed = [(said, self._with_results(record)) for said, record in self._calls.values()]
        for number, entry in list(enumerate(speech))[self._said :]:
            cut = "incomplete" in entry.data
            placed.append((number, [Memory(Role.ASSISTANT, entry.text, incomplete=cut)]))
        placed.sort(key=lambda pair: pair[0])
        start, latest = self._mind.memory, self._latest
        memory = start.concat(record for _, records in placed for record in records)
        for block in start.blocks.values():  # The process may have shown its model only some.
            if block.label not in latest.blocks:
                latest = latest.with_blocks(latest.blocks.with_block(block))
        for entry in latest.outbox[len(start.outbox) :]:
            memory = memory.with_log_entry(entry)
        memory = memory.with_blocks(latest.blocks).with_usage(latest.usage)
        return replace(self._mind, memory=memory)

    def _with_results(self, record: Memory) -> list[Memory]:
        """Return a call's record and its results. Any text beside the call is in the speech."""
        calls = [call for call in record.tool_calls if call.id in self._results]
        results = [self._results[call.id] for call in calls]
        return [record.replace(content="", tool_calls=calls), *results] if calls else []
