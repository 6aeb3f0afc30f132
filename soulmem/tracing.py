"""`Tracer`: what turns and tools tell `soulmem.telemetry`. This one is in use while that is off."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from soulmem.core.content import ToolCall
from soulmem.core.model import ToolSpec


@dataclass(slots=True)
class TurnTrace:
    """A run of a soul. `name` is a job's or a subprocess's.

    `revision` is set once it commits, and `error` if it fails without raising.
    """

    soul_name: str
    soul_id: str
    kind: str
    name: str | None
    conversation: str | None
    revision: int | None = None
    error: Exception | None = None


@dataclass(slots=True)
class ToolTrace:
    """A call of a tool. `result` is set when it ends, and so is `error` if it did not work."""

    spec: ToolSpec
    call: ToolCall
    result: str | None = None
    error: str | None = None


class Tracer:
    """Traces nothing. A subclass reads each trace again when its block ends."""

    def turn(self, trace: TurnTrace) -> AbstractContextManager[object]:
        """Return the block in which a turn runs and commits."""
        return nullcontext()

    def tool(self, trace: ToolTrace) -> AbstractContextManager[object]:
        """Return the block in which a tool runs."""
        return nullcontext()

    def carrier(self) -> dict[str, str] | None:
        """Return JSON data with which another process can `join` the current trace, if any."""
        return None

    def join(self, carrier: Mapping[str, str] | None) -> AbstractContextManager[object]:
        """Return a block that is part of another process's trace."""
        return nullcontext()


_tracer = Tracer()


def current_tracer() -> Tracer:
    """Return this process's tracer."""
    return _tracer


def set_tracer(tracer: Tracer) -> None:
    """Replace this process's tracer."""
    global _tracer
    _tracer = tracer
