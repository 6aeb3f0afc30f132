"""`StoredResults`: answers the calls of the user's tools in a replay, so that none is run."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import count

from soulmem.core.content import ToolCall
from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory, Role
from soulmem.replay.stored import Moment
from soulmem.soul.run.entries import LOGGED_RESULT
from soulmem.store import events
from soulmem.store.history import Revision
from soulmem.store.store import Store
from soulmem.tools.bound import BoundTool
from soulmem.tools.result import Result, failure

Answered = list[tuple[ToolCall, Result]]

_UNAVAILABLE = failure(
    "This tool is unavailable for this call.", "Do not repeat it. Reply without its result."
)


class StoredResults:
    """The results of one stored turn's calls. `unavailable` lists the calls that matched none."""

    def __init__(self, answered: Answered, safe_tools: Collection[str]) -> None:
        self._answered = [pair for pair in answered if pair[1].status != "waiting"]
        self._safe_tools = safe_tools
        self.unavailable: list[ToolCall] = []

    def answer(self, tool: BoundTool, call: ToolCall) -> Result | None:
        """Return the result of an equal stored call, or None if the tool may run.

        Equal calls get their results in the stored order, and any more get the last one again.
        """
        if tool.mind_only or call.name in self._safe_tools:
            return None
        matches = [pair for pair in self._answered if same_call(pair[0], call)]
        if not matches:
            self.unavailable.append(call)
            return _UNAVAILABLE
        if len(matches) > 1:
            self._answered.remove(matches[0])
        return matches[0][1]


def same_call(one: ToolCall, other: ToolCall) -> bool:
    """Return True if two calls have the same tool and arguments."""
    return (one.name, one.arguments) == (other.name, other.arguments)


async def answered_calls(store: Store, soul_id: str, revision: Revision, at: Moment) -> Answered:
    """Return the calls that a revision made, with their results.

    They are in its memory, unless the process dropped them. Then the stored requests have them,
    and failing that the log has the start of each result.
    """
    old = {record.id for record in at.before.memory}
    answered = list(_paired(record for record in at.after.memory if record.id not in old))
    made = {call.id for step in revision.steps for call in step.tool_calls}
    if made - {call.id for call, _ in answered}:
        sent: dict[str, Memory] = {}
        with suppress(UsageError):  # There is no further request.
            for number in count():
                sent |= {r.id: r for r in await store.request(soul_id, revision.number, number)}
        records = sent | {record.id: record for record in at.after.memory}
        answered = list(_paired(record for id, record in records.items() if id not in old))
    for event in (event for event in revision.events if event.type == events.TOOL_CALL):
        call, text = ToolCall(event.text, event.data["arguments"]), event.data["result"]
        if not any(same_call(call, known) for known, _ in answered):
            answered.append((call, Result(text, was_cut=len(text) == LOGGED_RESULT)))
    return answered


def _paired(records: Iterable[Memory]) -> Iterator[tuple[ToolCall, Result]]:
    calls: dict[str | None, ToolCall] = {}
    for record in records:
        calls |= {call.id: call for call in record.tool_calls}
        if record.role is Role.TOOL and record.tool_call_id in calls:
            yield calls[record.tool_call_id], Result.from_record(record)
