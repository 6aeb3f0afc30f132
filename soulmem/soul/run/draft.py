"""What a turn has said, logged and asked of its model, kept until it commits or is dropped."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple
from datetime import datetime
from typing import Any

from pydantic_core import to_jsonable_python

from soulmem.core.frozen import clean_text, freeze, utc
from soulmem.core.memory import Memory, Role
from soulmem.core.observe import StepTrace
from soulmem.core.outbox import LogEntry
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.errors import describe
from soulmem.soul.perception import Perception
from soulmem.soul.reply import Action
from soulmem.store import events

_THINKING = "internal_monologue"


class Journal:
    """One turn's messages, actions, log entries and steps."""

    def __init__(self, soul_name: str) -> None:
        self.soul_name = soul_name
        self.messages: list[str] = []
        self.actions: list[Action] = []
        self.steps: list[dict[str, Any]] = []
        self._entries: list[tuple[datetime, LogEntry]] = []

    def log(self, entry: LogEntry) -> None:
        """Note an entry, in order with all else that happens."""
        self._entries.append((utc(None), entry))

    def said(self, text: str, *, incomplete: bool = False) -> None:
        """Note a message."""
        self.messages.append(text)
        data = {"incomplete": True} if incomplete else {}
        self.log(LogEntry(events.AGENT_MESSAGE, text, source=self.soul_name, data=data))

    def emitted(self, action: Action) -> None:
        """Note an action."""
        self.actions.append(action)
        self.log(
            LogEntry(events.AGENT_ACTION, action.name, source=self.soul_name, data=action.data)
        )

    def trace(self, step: StepTrace) -> None:
        """Note a finished step, in the form that `StoredStep` reads."""
        reply = clean_text(step.reply.text) if step.reply else ""
        optional = {
            "command": step.command.text if step.command else "",
            "reply": reply,
            "calls": [call.to_dict() for call in step.reply.tool_calls] if step.reply else [],
            "error": clean_text(describe(step.error)) if step.error else "",
        }
        value = _as_json(step.value)
        self.steps.append(
            {"name": step.name, "usage": astuple(step.usage), "seconds": round(step.seconds, 4)}
            | {name: field for name, field in optional.items() if field}
            | ({} if value == reply else {"value": value})
        )

    def entries(self, before: WorkingMemory, after: WorkingMemory) -> list[LogEntry]:
        """What to log. Thoughts and tool calls are read from the memory, so a fork leaves none."""
        timed = [*self._entries, *self._from_records(_added(before, after))]
        return [entry for _, entry in sorted(timed, key=lambda pair: pair[0])] + list(after.outbox)

    def _from_records(self, records: Sequence[Memory]) -> Iterator[tuple[datetime, LogEntry]]:
        name = self.soul_name
        results = {r.tool_call_id: r.text for r in records if r.role is Role.TOOL}
        for record in records:
            if record.step == _THINKING:
                yield (
                    record.timestamp,
                    LogEntry(events.AGENT_THOUGHT, _thought(record, name), source=name),
                )
            for call in record.tool_calls:
                data = {"arguments": call.arguments, "result": results.get(call.id, "")[:500]}
                yield (
                    record.timestamp,
                    LogEntry(events.TOOL_CALL, call.name, source=name, data=data),
                )


def heard(perception: Perception) -> LogEntry:
    """The entry for a client's perception."""
    source = perception.name or "user"
    if perception.action is None:
        return LogEntry(events.USER_MESSAGE, perception.text, source=source, data=perception.data)
    data = {"action": perception.action}
    return LogEntry(events.USER_ACTION, perception.to_memory().text, source=source, data=data)


def _added(before: WorkingMemory, after: WorkingMemory) -> Sequence[Memory]:
    if after.memories[: len(before)] == before.memories:
        return after.memories[len(before) :]
    known = {record.id for record in before}
    return [record for record in after if record.id not in known]


def _thought(record: Memory, soul_name: str) -> str:
    """A thought without the words that frame it for the model."""
    _, framed, rest = record.text.partition(f'{soul_name} thought: "')
    return rest.rpartition('"')[0] if framed and '"' in rest else record.text


def _as_json(value: object) -> Any:
    if isinstance(value, Memory):
        return value.text
    if isinstance(value, Iterator):  # Reading it would leave the process an empty one.
        return repr(value)
    try:
        return freeze(to_jsonable_python(value, fallback=repr), "value")
    except ValueError:
        return clean_text(repr(value))
