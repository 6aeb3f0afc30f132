"""`Mind`: everything that one revision stores."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from soulmem.core.core_memory import CoreMemory
from soulmem.core.frozen import (
    EMPTY,
    freeze,
    freeze_mapping,
    set_fields,
    thaw,
    unpickle_with_defaults,
    utc,
)
from soulmem.core.memory import Memory
from soulmem.core.working_memory import WorkingMemory, pins_of, with_pins


@dataclass(frozen=True, slots=True)
class Timer:
    """A process that is to run at a time. `id` is new each time that a `key` is scheduled."""

    key: str
    process: str
    due: datetime
    data: Mapping[str, Any]
    id: str

    def __post_init__(self) -> None:
        set_fields(self, due=utc(self.due), data=freeze_mapping(self.data, "A timer's data"))


@dataclass(frozen=True, slots=True)
class PendingCall:
    """A tool call that needs a person's approval. `time` is when the soul asked for it."""

    id: str
    name: str
    arguments: Mapping[str, Any]
    time: datetime

    def __post_init__(self) -> None:
        set_fields(self, arguments=freeze_mapping(self.arguments, "arguments"), time=utc(self.time))

    def to_dict(self) -> dict[str, Any]:
        """Internal. Return the call as JSON data."""
        fields = {"id": self.id, "name": self.name, "arguments": thaw(self.arguments)}
        return fields | {"time": self.time.isoformat()}


@dataclass(frozen=True, slots=True)
class Mind:
    """A soul at one revision. `process` is None until the first process has run.

    `turns` counts the messages that it has taken in, and `reflected` has that count at each
    subprocess's last run. `declared` holds the blueprint's name and block settings as last applied.
    `zone` is the soul's own time zone, if one was set. `calls` are the tool calls that wait for
    approval, and the approved ones whose outcome is unknown. `put_off` counts, for each subprocess
    that is due, the revisions that have gone before it.
    """

    memory: WorkingMemory
    process: str | None = None
    previous_process: str | None = None
    state: Any = None
    invocation_count: int = 0
    data: Mapping[str, Any] = EMPTY
    timers: tuple[Timer, ...] = ()
    turns: int = 0
    reflected: Mapping[str, int] = EMPTY
    declared: Mapping[str, Any] = EMPTY
    zone: str | None = None
    calls: tuple[PendingCall, ...] = ()
    put_off: Mapping[str, int] = EMPTY

    __setstate__ = unpickle_with_defaults


def to_document(mind: Mind) -> dict[str, Any]:
    """Return everything but the records as JSON data."""
    timers = {
        t.key: {"process": t.process, "due": t.due.isoformat(), "data": thaw(t.data), "id": t.id}
        for t in mind.timers
    }
    plain = {name: thaw(getattr(mind, name)) for name in _PLAIN}
    optional = {"zone": mind.zone, "pins": thaw(pins_of(mind.memory))}
    optional["calls"] = [call.to_dict() for call in mind.calls]
    optional["put_off"] = thaw(mind.put_off)
    plain |= {name: value for name, value in optional.items() if value}
    return {"memory": mind.memory[:0].to_dict(), "timers": timers, **plain}


def from_document(
    document: Mapping[str, Any], records: list[Memory], blocks_type: type[CoreMemory]
) -> Mind:
    """Build a mind from the result of `to_document` and its records."""
    memory = WorkingMemory.from_dict({**document["memory"], "memories": records}, blocks_type)
    return Mind(
        with_pins(memory, freeze_mapping(document.get("pins"), "pins")),
        zone=document.get("zone"),
        put_off=freeze_mapping(document.get("put_off"), "put_off"),
        calls=tuple(PendingCall(**call) for call in document.get("calls", ())),
        timers=tuple(Timer(key, **timer) for key, timer in document["timers"].items()),
        **{name: freeze(document[name], name) for name in _PLAIN},
    )


_PLAIN = (
    "process",
    "previous_process",
    "state",
    "invocation_count",
    "data",
    "turns",
    "reflected",
    "declared",
)
