"""Builds the log entries for what a soul heard, said, thought and called."""

from collections.abc import Iterator, Sequence

from soulmem.core.memory import Memory, Role
from soulmem.core.outbox import LogEntry
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.perception import Perception
from soulmem.store import events
from soulmem.store.events import RedactedEntry, Redaction

LOGGED_RESULT = 500
"""How many characters of a tool's result the log keeps."""


def heard_entry(perception: Perception, redaction: Redaction | None = None) -> LogEntry:
    """Return the entry for a client's perception. It always holds the raw text."""
    type, text, data = events.USER_MESSAGE, perception.text, perception.data
    if perception.action is not None:
        type, text = events.USER_ACTION, perception.to_memory().text
        data = {"action": perception.action}
    source = perception.name or "user"
    if redaction is None:
        return LogEntry(type, text, source=source, data=data)
    return RedactedEntry(type, text, source=source, data=data, redaction=redaction)


def find_redaction(
    perception: Perception, before: WorkingMemory, after: WorkingMemory
) -> Redaction | None:
    """Return what an integrator put in the memory, or None if that includes the whole message."""
    known = {record.id: record for record in before}
    # An integrator that adds no record may have joined the message to the last one.
    added = [r for r in after if r.id not in known] or [r for r in after[-1:] if r != known[r.id]]
    message = [r for r in added if r.role is Role.USER] or [r for r in added[-1:] if not r.region]
    raw, name = perception.to_memory().text, perception.name
    has_name = name is None or any(name == r.name or name in r.text for r in added)
    if raw and has_name and any(raw in record.text for record in added):
        return None
    source = name if has_name else next((record.name for record in message), None)
    return Redaction(text="\n".join(record.text for record in message), source=source or "user")


def speech_entry(
    text: str, soul_name: str, *, incomplete: bool, truncated: bool = False
) -> LogEntry:
    """Return the entry for one of the soul's messages. A token limit makes it `truncated`."""
    data = {"incomplete": True} if incomplete else {"truncated": True} if truncated else {}
    return LogEntry(events.AGENT_MESSAGE, text, source=soul_name, data=data)


def failure_entry(error: str, *, redacted: bool) -> LogEntry:
    """Return the entry for a failed run. If it is `redacted`, no model sees the error."""
    return (RedactedEntry if redacted else LogEntry)(events.FAILED, data={"error": error})


def record_entries(records: Sequence[Memory], name: str) -> Iterator[tuple[str, LogEntry]]:
    """Yield each thought and tool call in a soul's new records, after the id of its record."""
    results: dict[str | None, list[str]] = {}  # An id may be used again once its call is trimmed.
    for record in records:
        if record.role is Role.TOOL:
            results.setdefault(record.tool_call_id, []).append(record.text)
    for record in records:
        if record.step == "internal_monologue":
            thought = _unframed(record.text, name)
            yield record.id, LogEntry(events.AGENT_THOUGHT, thought, source=name)
        for call in record.tool_calls:
            result = (results.get(call.id) or [""]).pop(0)
            data = {"arguments": call.arguments, "result": result[:LOGGED_RESULT]}
            yield record.id, LogEntry(events.TOOL_CALL, call.name, source=name, data=data)


def _unframed(text: str, soul_name: str) -> str:
    """Strip `Ada thought: "..."` from around a thought."""
    _, framed, rest = text.partition(f'{soul_name} thought: "')
    return rest.rpartition('"')[0] if framed and '"' in rest else text
