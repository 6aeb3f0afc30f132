"""`Draft`: the result of a run before it is stored, and `DraftBuilder`, which collects it."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Any

from pydantic_core import to_jsonable_python

from soulmem.core.frozen import clean_text, freeze
from soulmem.core.memory import Memory
from soulmem.core.model import Usage
from soulmem.core.observe import StepTrace
from soulmem.core.outbox import LogEntry
from soulmem.core.working_memory import WorkingMemory, dropped_records
from soulmem.soul.errors import describe
from soulmem.soul.perception import Perception
from soulmem.soul.reply import Action, Output
from soulmem.soul.run.entries import record_entries, speech_entry
from soulmem.store import events
from soulmem.store.mind import Mind


@dataclass(frozen=True, slots=True)
class Draft:
    """What running a perception on the mind `start` has produced, up to any `error`."""

    perception: Perception
    start: Mind
    mind: Mind
    repeat: bool = False
    """Whether `start` already holds the perception, from a failed turn that had spoken."""
    integrated: WorkingMemory | None = None
    """The memory just after the integrator added the perception, if it did."""
    heard: tuple[LogEntry, ...] = ()
    """The log entry for the perception, if this run added it to the memory."""
    output: Output = ()
    entries: tuple[LogEntry, ...] = ()
    """What to log after `heard`, if the run succeeded."""
    steps: tuple[Mapping[str, Any], ...] = ()
    """A trace of each step, in the form that `StoredStep` is read from."""
    process: str | None = None
    """The name of the last function that ran, not counting the integrator."""
    error: BaseException | None = None
    delivered: tuple[str, ...] = ()
    """The speech that a client had received when the run failed."""
    merged: tuple[Perception, ...] = ()
    """The later messages that the same turn answers. If it fails, they are still to be run."""
    in_place_of: int | None = None
    """The turn that a regenerate or an edit takes back, if this draft succeeds."""
    interrupted: bool = False
    """Whether the process was stopped. The draft then holds what it had done by then."""

    @property
    def usage(self) -> Usage:
        """What all its steps spent, including those on discarded forks."""
        return sum((Usage(*step["usage"]) for step in self.steps), Usage())


class DraftBuilder:
    """Collects what one run says, logs and asks of its model."""

    def __init__(self, start: WorkingMemory, now: Callable[[], datetime]) -> None:
        self.soul_name = start.soul_name
        self.output: list[str | Action] = []
        self.speech: list[LogEntry] = []
        self.steps: list[dict[str, Any]] = []
        self._start = start
        self._entries: list[tuple[int, LogEntry]] = []
        # A fake clock may stand still, so the order of events is counted and not read from times.
        self._now, self._count = now, itertools.count()
        self._places: dict[str, int] = {}
        self._records: dict[str, Memory] = {}

    def stamp(self, record_id: str) -> datetime:
        """Note that a record is being made now, and return the time for it."""
        self._places[record_id] = next(self._count)
        return self._now()

    def log(self, entry: LogEntry) -> None:
        """Add a log entry."""
        self._entries.append((next(self._count), entry))

    def said(self, text: str, *, incomplete: bool = False, truncated: bool = False) -> None:
        """Add a message."""
        self.output.append(text)
        self.speech.append(
            speech_entry(text, self.soul_name, incomplete=incomplete, truncated=truncated)
        )
        self.log(self.speech[-1])

    def cut_speech(self, delivered: Sequence[str]) -> None:
        """Change the messages to what the client received of them."""
        for text in delivered[len(self.speech) :]:  # It was read just as the run was stopped.
            self.said(text)
        spoken, self.speech = self.speech, []
        for entry, text in zip(spoken, delivered, strict=False):
            part = speech_entry(text, self.soul_name, incomplete=True)
            self.speech.append(entry if entry.text == text else part)
        new, texts = dict(itertools.zip_longest(map(id, spoken), self.speech)), iter(delivered)
        self._entries = [(place, kept) for place, e in self._entries if (kept := new.get(id(e), e))]
        output = (next(texts, "") if isinstance(item, str) else item for item in self.output)
        self.output = list(filter(None, output))

    def emitted(self, action: Action) -> None:
        """Add an action."""
        self.output.append(action)
        name = self.soul_name
        self.log(LogEntry(events.AGENT_ACTION, action.name, source=name, data=action.data))

    def keep_records(self, memory: WorkingMemory) -> None:
        """Collect the records that a memory has gained in this run, even if it dropped them again.

        Only memories that were spoken or returned come here, so a discarded fork logs nothing.
        """
        start, dropped = self._start.memories, dropped_records(memory) or ()
        new: Sequence[Memory] = memory.memories[len(start) :]
        if dropped or memory.memories[: len(start)] != start:
            known = {record.id for record in start}
            new = [record for record in (*dropped, *memory) if record.id not in known]
        for record in new:
            self._records[record.id] = record
            self._places.setdefault(record.id, next(self._count))

    def trace(self, step: StepTrace) -> None:
        """Add a finished step."""
        reply = clean_text(step.reply.text) if step.reply else ""
        optional = {
            "command": step.command.text if step.command else "",
            "reply": reply,
            "calls": [call.to_dict() for call in step.reply.tool_calls] if step.reply else [],
            "error": describe(step.error) if step.error else "",
        }
        value = _as_json(step.value)
        self.steps.append(
            {"name": step.name, "usage": astuple(step.usage), "seconds": round(step.seconds, 4)}
            | {name: field for name, field in optional.items() if field}
            | ({} if value == reply else {"value": value})
        )

    def entries(self) -> list[LogEntry]:
        """Return the log entries, thoughts and tool calls in the order that they happened."""
        made = record_entries(list(self._records.values()), self.soul_name)
        placed = [*self._entries, *((self._places[id], entry) for id, entry in made)]
        return [entry for _, entry in sorted(placed, key=lambda pair: pair[0])]


def _as_json(value: object) -> Any:
    if isinstance(value, Memory):
        return value.text
    if isinstance(value, Iterator):  # Reading it here would leave it empty for the process.
        return repr(value)
    try:
        return freeze(to_jsonable_python(value, fallback=repr), "value")
    except ValueError:
        return clean_text(repr(value))
