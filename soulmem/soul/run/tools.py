"""`TurnHost`: gives the tools of a turn their `Turn`, and keeps calls that wait for approval."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime

from soulmem.core.content import ToolCall
from soulmem.core.errors import UsageError
from soulmem.core.outbox import LogEntry
from soulmem.core.step.ask import ToolProgress
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.run.turn import Turn, TurnIO
from soulmem.store import events
from soulmem.store.mind import PendingCall
from soulmem.tools.bound import BoundTool
from soulmem.tools.host import ToolHost
from soulmem.tools.result import Result, failure
from soulmem.tools.tool import Tool, as_tools

_CALL_PREFIX = "call-"

UNKNOWN = Result(
    "This call was approved and started, but it is unknown whether it took effect.",
    "unknown",
    "Do not repeat it. Tell the user that a person has to check.",
)
_WAITING = Result(
    "Not done yet: this call has been passed on for approval, and you will be told the outcome. "
    "Tell the user that you have passed it on. Do not ask them to confirm.",
    "waiting",
)
_ALREADY_RUN = failure("This call was approved and run earlier.", "Do not repeat it.")
_JUST_DECIDED = failure("This call has just been decided.", "Tell the user the outcome.")


@dataclass(frozen=True, slots=True)
class _WaitingEntry(LogEntry):
    """Carries a call in a memory's outbox, so that a discarded fork leaves no call waiting."""


class TurnHost(ToolHost):
    """The host of every `use_tools` in one run. `calls` are those that the mind already has."""

    context: Turn

    def __init__(
        self,
        turn: Turn,
        io: TurnIO,
        calls: tuple[PendingCall, ...],
        on_call: Callable[[WorkingMemory], None],
    ) -> None:
        self.context, self._io, self._calls, self._on_call = turn, io, calls, on_call
        self._counts: Counter[str] = Counter()

    def check_can_wait(self, tools: Sequence[Tool]) -> None:
        listed = as_tools(self.context.config.tools) if tools else []
        for tool in tools:
            if not any((t.name, t.function) == (tool.name, tool.function) for t in listed):
                raise UsageError(
                    f'The tool "{tool.name}" needs approval, so it runs in a later turn, perhaps '
                    "after a restart. List it in Blueprint(tools=) too, where it can be found then."
                )

    async def put_on_hold(
        self, memory: WorkingMemory, call: ToolCall
    ) -> tuple[WorkingMemory, Result]:
        perception, wanted = self.context.perception, (call.name, call.arguments)
        decided = (perception.data.get("name"), perception.data.get("arguments"))
        if perception.kind == "decision" and decided == wanted:
            return memory, _JUST_DECIDED
        known = with_waiting(self._calls, memory.outbox, perception.time)
        earlier = next((old.id for old in known if (old.name, old.arguments) == wanted), None)
        id = earlier or self._stable_id(call, 0)
        if run := await self._io.find_run(id):
            return memory, _ALREADY_RUN if run.status == "finished" else UNKNOWN
        if earlier is None:
            data = {"call": id, "arguments": call.arguments}
            entry = _WaitingEntry(
                events.CALL_WAITING, call.name, source=memory.soul_name, data=data
            )
            memory = memory.with_log_entry(entry)
        return memory, _WAITING

    def call_id(self, call: ToolCall) -> str:
        first = self._stable_id(call, 0)
        self._counts[first] += 1
        return self._stable_id(call, self._counts[first] - 1)

    def stand_in(self, tool: BoundTool, call: ToolCall) -> Result | None:
        return self._io.stand_in(tool, call) if self._io.stand_in else None

    def letting_finish(self) -> AbstractContextManager[None]:
        return self._io.interruption.deferred()

    def report(self, progress: ToolProgress) -> None:
        if self._io.listener is not None:
            self._io.listener.report(progress)

    def keep(self, memory: WorkingMemory) -> None:
        self._on_call(memory)

    def _stable_id(self, call: ToolCall, repeat: int) -> str:
        """Return an id that is the same whenever this message, even edited, leads to this call."""
        soul = self._io.soul_uid or self._io.soul_id
        message = self.context.perception.replaces or self.context.perception.id
        parts = [soul, message, call.name, call.arguments, repeat]
        digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode())
        return _CALL_PREFIX + digest.hexdigest()[:16]


def is_call_id(id: object) -> bool:
    """Return True for the id of a call, as opposed to that of a proposal."""
    return isinstance(id, str) and id.startswith(_CALL_PREFIX)


def with_waiting(
    calls: tuple[PendingCall, ...], entries: Iterable[LogEntry], time: datetime
) -> tuple[PendingCall, ...]:
    """Add the calls that these log entries have put on hold."""
    added = [
        PendingCall(entry.data["call"], entry.text, entry.data["arguments"], time)
        for entry in entries
        if isinstance(entry, _WaitingEntry)
    ]
    return tuple({call.id: call for call in (*calls, *added)}.values()) if added else calls
